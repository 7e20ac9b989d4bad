# Prompts, conditions, a loop, and what to do on failure.
name: homestead
world: crafter
horizon: 600
setup: {inventory: {sapling: 2}}
steps:
  - prompt: plant a sapling
    if: {sapling: 1}
    repeat: 2
    until: {place_plant: 1}
    max_steps: 15
    on_failure: continue
  - obtain: a wooden sword
  - skill: eat_cow
    until: {eat_cow: 1}
    max_steps: 40
    on_failure:
      - prompt: explore
        max_steps: 20
      - skill: eat_cow
        until: {eat_cow: 1}
        max_steps: 100
  - until: {wood: 6}
    max_steps: 200
    steps:
      - skill: collect_wood
        max_steps: 30
      - prompt: go north
        unless: {wood: 3}
        max_steps: 10
