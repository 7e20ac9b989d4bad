name: collect_wood
world: crafter
prompt: collect wood
horizon: 100
reward: {collect_wood: 1}
metric: mean
provides: [wood]
vary: [{start: mountain, time: noon}]
shifted:
  setup:
    start: shore
    time: dusk
    inventory: {wood_pickaxe: 1, stone_sword: 1}
