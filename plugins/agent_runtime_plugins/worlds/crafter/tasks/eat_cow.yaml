name: eat_cow
world: crafter
prompt: hunt cows
horizon: 100
reward: {eat_cow: 1}
metric: mean
provides: [food]
vary: [{start: shore, time: noon}]
shifted:
  setup:
    start: mountain
    time: dawn
    inventory: {wood_sword: 1, food: 4}
