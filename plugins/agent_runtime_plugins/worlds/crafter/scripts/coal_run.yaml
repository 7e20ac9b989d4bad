# A plan, then a skill by name.
name: coal_run
world: crafter
steps:
  - obtain: {stone_pickaxe: 1}
  - skill: collect_coal
    until: {coal: 2}
    max_steps: 300
