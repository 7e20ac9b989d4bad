"""The stock game's `info`, as the events and the inventory that scripts go by."""

from collections.abc import Mapping
from typing import Any

from agent_runtime_plugins.worlds.crafter.names import ACHIEVEMENTS, AREA, RULES
from agent_runtime_plugins.worlds.crafter.screen import player_tile

_AHEAD = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_START = (AREA // 2, AREA // 2)
Tile = tuple[int, int]


class StockInfoReader:
    """Follows one life. It counts as `engine/events.py` does, and never reads the map in `semantic`."""

    def __init__(self, inventory: Mapping[str, int]) -> None:
        """`inventory` is what is held at the start, where that differs from the stock game."""
        self._inventory = {item: facts["initial"] for item, facts in RULES["items"].items()} | dict(inventory)
        self._achievements: Mapping[str, int] = {}
        self._has_begun = False
        self._visited: set[Tile] = set()
        self._placed_stones: set[Tile] = set()
        self._most_stones_standing = 0

    def read(self, frame: Any, info: Mapping[str, Any] | None) -> Mapping[str, Any]:
        if info:
            inventory = {item: int(info["inventory"][item]) for item in RULES["items"]}
            # This world's own environment has counted already.
            events = info["events"] if "events" in info else self._events(frame, info, inventory)
            self._inventory = inventory
            found = {"inventory": inventory, "events": events, "terminated": inventory["health"] <= 0}
        elif self._has_begun:
            found = {}
        else:
            self._visited.add(_START)
            found = {"inventory": self._inventory}
        self._has_begun = True
        return found

    def _events(self, frame: Any, info: Mapping[str, Any], inventory: Mapping[str, int]) -> dict[str, int]:
        achievements = {name: int(info["achievements"][name]) for name in ACHIEVEMENTS}
        x, y = map(int, info["player_pos"])
        events = {name: count - self._achievements.get(name, 0) for name, count in achievements.items()}
        if self._has_begun:  # Or else the game was joined midway, and all this is in its past.
            self._drop_unearned(events, frame, (x, y))
        events["explore"] = (x, y) not in self._visited
        events["damage"] = self._inventory["health"] - inventory["health"]
        events["death"] = inventory["health"] <= 0
        self._achievements = achievements
        self._visited.add((x, y))
        return {name: int(count) for name, count in events.items() if count > 0}

    def _drop_unearned(self, events: dict[str, int], frame: Any, position: Tile) -> None:
        for item in ("drink", "sapling"):
            if self._inventory[item] == RULES["items"][item]["max"]:
                events[f"collect_{item}"] = 0
        if not (events["place_stone"] or events["collect_stone"]):
            return
        right, down = _AHEAD.get(player_tile(frame).pose, (0, 0))
        ahead = (position[0] + right, position[1] + down)
        if events["place_stone"]:
            self._placed_stones.add(ahead)
            events["place_stone"] = len(self._placed_stones) > self._most_stones_standing
            self._most_stones_standing += events["place_stone"]
        elif ahead in self._placed_stones:
            self._placed_stones.remove(ahead)
            events["collect_stone"] = 0
