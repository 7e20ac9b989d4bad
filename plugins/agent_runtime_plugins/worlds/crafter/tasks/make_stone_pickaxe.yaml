name: make_stone_pickaxe
world: crafter
prompt: make a stone pickaxe
horizon: 60
reward: {make_stone_pickaxe: 1}
metric: success
provides: [stone_pickaxe]
vary: [{start: shore, time: noon}]
shifted:
  setup:
    start: forest
    time: dawn
    inventory: {wood_sword: 1}
