name: collect_iron
world: crafter
prompt: collect iron
horizon: 100
setup:
  inventory: {wood_pickaxe: 1, stone_pickaxe: 1}
reward: {collect_iron: 1}
metric: mean
provides: [iron]
vary: [{start: shore, time: noon}]
shifted:
  setup:
    start: forest
    time: dawn
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, iron_pickaxe: 1, stone_sword: 1}
