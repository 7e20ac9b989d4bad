# Plays for all 22 achievements. Few lives outlast the first night, so what is quick or needs daylight comes first.
# The outer group goes round again for whatever is still missing.
name: achievements
world: crafter
horizon: 10000
judged_by:
  achievements: [collect_coal, collect_diamond, collect_drink, collect_iron, collect_sapling, collect_stone, collect_wood,
    defeat_skeleton, defeat_zombie, eat_cow, eat_plant, make_iron_pickaxe, make_iron_sword, make_stone_pickaxe,
    make_stone_sword, make_wood_pickaxe, make_wood_sword, place_furnace, place_plant, place_stone, place_table, wake_up]
steps:
  - repeat: 20
    steps:
      - {skill: collect_sapling, unless: {collect_sapling: 1}, until: {sapling: 1}, max_steps: 30, on_failure: continue}
      - {prompt: plant a sapling, if: {sapling: 1}, unless: {place_plant: 1}, until: {place_plant: 1}, max_steps: 10, on_failure: continue}
      - {obtain: {wood_pickaxe: 1, wood_sword: 1, wood: 5}, unless: {make_wood_sword: 1, make_wood_pickaxe: 1}, on_failure: continue}
      - {obtain: {stone_pickaxe: 1, stone_sword: 1}, on_failure: continue}
      - {obtain: placed_stone, unless: {place_stone: 1}, max_steps: 30, on_failure: continue}
      - {obtain: furnace, unless: {place_furnace: 1}, max_steps: 50, on_failure: continue}
      - {obtain: iron_pickaxe, max_steps: 200, on_failure: continue}
      - {skill: defeat_skeleton, unless: {defeat_skeleton: 1}, until: {defeat_skeleton: 1}, max_steps: 50, on_failure: continue}
      - {prompt: sleep, unless: {wake_up: 1}, until: {wake_up: 1}, max_steps: 150, on_failure: continue}
      - {obtain: iron_sword, max_steps: 200, on_failure: continue}
      - {skill: collect_drink, unless: {collect_drink: 1}, until: {collect_drink: 1}, max_steps: 100, on_failure: continue}
      - {skill: eat_cow, unless: {eat_cow: 1}, until: {eat_cow: 1}, max_steps: 100, on_failure: continue}
      - {obtain: diamond, max_steps: 300, on_failure: continue}
      - {skill: defeat_zombie, unless: {defeat_zombie: 1}, until: {defeat_zombie: 1}, max_steps: 100, on_failure: continue}
      - {prompt: eat fruit, unless: {eat_plant: 1}, until: {eat_plant: 1}, max_steps: 400, on_failure: continue}
