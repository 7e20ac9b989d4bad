name: collect_sapling
world: crafter
prompt: collect saplings
horizon: 40
reward: {collect_sapling: 1}
metric: mean
provides: [sapling]
vary: [{start: mountain, time: noon}]
shifted:
  setup:
    start: shore
    time: dusk
    inventory: {wood: 3, wood_sword: 1}
