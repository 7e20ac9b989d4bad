# What applies where runtime.yaml is silent. It is data so that the host's code names no plugin.
world: crafter
optimizer: pgt
planner: recipes
