"""A reading: what one frame shows, as 80 small integers. These are the backbone's features."""

from agent_runtime_plugins.worlds.crafter.names import ITEMS, MATERIALS, SPRITES, VIEW_COLUMNS, VIEW_ROWS

SYMBOLS = [*MATERIALS, *SPRITES, "unseen"]
SYMBOL_IDS = {name: index for index, name in enumerate(SYMBOLS)}
LIGHT_LEVELS = 4
COUNT_LEVELS = 10

TILE_COUNT = VIEW_COLUMNS * VIEW_ROWS
TILES = slice(0, TILE_COUNT)
"""Map tiles, row by row."""
COUNTS = slice(TILE_COUNT, TILE_COUNT + len(ITEMS))
LIGHT = COUNTS.stop
READING_SIZE = LIGHT + 1

PLAYER_TILE = TILE_COUNT // 2
STEPS = {"left": -1, "right": 1, "up": -VIEW_COLUMNS, "down": VIEW_COLUMNS}
"""How a tile's index changes with each direction."""
