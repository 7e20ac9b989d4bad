# From nothing to a diamond. The planner finds the way, and plans again when a step fails.
name: diamond
world: crafter
steps:
  - obtain: diamond
