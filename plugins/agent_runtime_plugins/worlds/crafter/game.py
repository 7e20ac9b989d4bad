"""One life in Crafter: the stock rules, stepped without drawing."""

from operator import attrgetter

import crafter
from crafter import objects

from agent_runtime_plugins.worlds.crafter import terrain
from agent_runtime_plugins.worlds.crafter.grid import Grid, Position
from agent_runtime_plugins.worlds.crafter.names import ACTIONS

ACTIVE_DISTANCE = 18
SPAWNING_PERIOD = 10


class Game(crafter.Env):
    """Inherits the stock day cycle and spawning. It leaves out the stock views, which are slow to build."""

    def __init__(self, seed: int) -> None:
        land = terrain.generate(seed)
        self.grid = self._world = Grid(land)
        self.player = self._player = objects.Player(self.grid, terrain.CENTRE)
        self.grid.add(self.player)
        for kind, x, y in land.creatures:
            self.spawn(kind, (x, y))
        self.set_clock(0)

    def set_clock(self, step: int) -> None:
        self._step = step
        self._update_time()

    def spawn(self, kind: str, position: Position) -> None:
        if kind == "cow":
            creature = objects.Cow(self.grid, position)
        elif kind in ("plant", "ripe_plant"):
            creature = objects.Plant(self.grid, position)
            creature.grown = 301 if kind == "ripe_plant" else 0
        else:
            hostile = {"zombie": objects.Zombie, "skeleton": objects.Skeleton}[kind]
            creature = hostile(self.grid, position, self.player)
        self.grid.add(creature)

    def advance(self, action: int) -> None:
        self.set_clock(self._step + 1)
        player, *others = self.grid.objects
        player.action = ACTIONS[action]
        player.update()
        x, y = player.xy
        for other in others:
            if abs(other.xy[0] - x) + abs(other.xy[1] - y) < ACTIVE_DISTANCE:
                other.update()
        if self._step % SPAWNING_PERIOD == 0:
            for chunk, members in self.grid.chunks.items():
                # The stock package despawns from an unordered set, so its episodes do not repeat.
                self._balance_chunk(chunk, sorted(members, key=attrgetter("xy")))
