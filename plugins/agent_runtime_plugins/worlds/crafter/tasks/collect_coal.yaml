name: collect_coal
world: crafter
prompt: collect coal
horizon: 100
setup:
  inventory: {wood_pickaxe: 1}
reward: {collect_coal: 1}
metric: mean
provides: [coal]
vary: [{start: forest, time: noon}]
shifted:
  setup:
    start: shore
    time: dawn
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, wood: 4}
