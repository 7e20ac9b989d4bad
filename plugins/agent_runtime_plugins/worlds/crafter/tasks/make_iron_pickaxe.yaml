name: make_iron_pickaxe
world: crafter
prompt: make an iron pickaxe
horizon: 120
setup:
  inventory: {wood_pickaxe: 1, stone_pickaxe: 1, wood: 3}
reward: {make_iron_pickaxe: 1}
metric: success
provides: [iron_pickaxe]
vary: [{start: forest, time: 30}]
shifted:
  setup:
    start: mountain
    time: dawn
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, stone_sword: 1, coal: 1}
