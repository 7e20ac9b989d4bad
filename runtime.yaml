# Every key is optional, and these are the defaults. docs/configuration.md describes them.
bank: skills.db
world: crafter
backbone: crafter-small
optimizer: pgt
planner: recipes
trial:
  pairs: 512
  significance: 0.05
report_episodes: 256
