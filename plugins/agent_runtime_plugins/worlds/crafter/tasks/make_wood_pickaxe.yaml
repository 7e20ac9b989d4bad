name: make_wood_pickaxe
world: crafter
prompt: make a wood pickaxe
horizon: 25
reward: {make_wood_pickaxe: 1}
metric: success
provides: [wood_pickaxe]
vary: [{start: forest, time: noon}]
shifted:
  setup:
    start: shore
    time: dusk
    inventory: {sapling: 2}
    nearby: {cow: 2}
