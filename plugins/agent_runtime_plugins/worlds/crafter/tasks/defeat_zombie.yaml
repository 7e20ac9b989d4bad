name: defeat_zombie
world: crafter
prompt: defeat zombies
horizon: 100
setup:
  inventory: {wood_sword: 1}
reward: {defeat_zombie: 1}
metric: mean
vary: [{start: shore, time: noon}]
shifted:
  setup:
    start: forest
    time: dusk
    inventory: {stone_sword: 1}
