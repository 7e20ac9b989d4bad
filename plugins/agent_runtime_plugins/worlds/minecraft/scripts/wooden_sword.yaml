# The world is eased as JARVIS-1's is: endless day, no monsters, night vision and an iron axe.
name: wooden_sword
world: minecraft
setup:
  seed: 19961103
  spawns: [[-79, 64, -512], [-145, 67, -495], [-312, 69, -509]]
  inventory: {"0": iron_axe}
  time: always_day
  effects: [night_vision]
  commands: [/difficulty peaceful]
steps:
  - obtain: wooden_sword
