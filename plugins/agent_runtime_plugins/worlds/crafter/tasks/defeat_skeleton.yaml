name: defeat_skeleton
world: crafter
prompt: defeat skeletons
horizon: 100
setup:
  inventory: {wood_pickaxe: 1, wood_sword: 1}
reward: {defeat_skeleton: 1}
metric: mean
vary: [{start: forest, time: noon}]
shifted:
  setup:
    start: mountain
    time: dawn
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, stone_sword: 1}
