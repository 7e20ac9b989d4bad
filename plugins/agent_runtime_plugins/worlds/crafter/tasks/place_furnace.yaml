name: place_furnace
world: crafter
prompt: place a furnace
horizon: 50
reward: {place_furnace: 1}
metric: success
provides: [furnace]
vary: [{start: forest, time: dawn}]
shifted:
  setup:
    start: shore
    time: noon
    inventory: {wood: 2, wood_sword: 1}
