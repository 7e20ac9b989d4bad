name: collect_drink
world: crafter
prompt: drink water
horizon: 40
setup:
  inventory: {drink: 4}
reward: {collect_drink: 1}
metric: success
provides: [drink]
vary: [{start: forest, time: dawn}]
shifted:
  setup:
    start: mountain
    time: noon
    inventory: {drink: 2, wood_pickaxe: 1}
