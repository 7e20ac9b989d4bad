name: collect_diamond
world: crafter
prompt: collect diamond
horizon: 140
setup:
  inventory: {wood_pickaxe: 1, stone_pickaxe: 1, iron_pickaxe: 1}
reward: {collect_diamond: 1}
metric: success
provides: [diamond]
vary: [{start: forest, time: dawn}]
shifted:
  setup:
    start: cave
    time: noon
    inventory: {wood_pickaxe: 1, stone_pickaxe: 1, iron_pickaxe: 1, iron_sword: 1, wood: 2, stone: 5}
