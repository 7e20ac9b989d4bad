name: collect_stone
world: crafter
prompt: collect stone
horizon: 100
setup:
  inventory: {wood_pickaxe: 1}
reward: {collect_stone: 1}
metric: mean
provides: [stone]
vary: [{start: shore, time: noon}]
shifted:
  setup:
    start: forest
    time: dawn
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, iron_pickaxe: 1, wood: 4}
