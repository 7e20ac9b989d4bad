"""The plugin class."""

from typing import Any, NoReturn

from agent_runtime.contracts import AgentRuntimeError, RecipeBook, World


class MinecraftWorld(World):
    """Minecraft 1.16.5's recipes, for `plan`. The game itself cannot be played."""

    name = "minecraft"
    scripted = ("craft", "smelt", "place")

    def make(self, setup: Any) -> NoReturn:
        raise AgentRuntimeError("World 'minecraft' has recipes and no simulator. Only `plan` works with it.")

    def recipes(self) -> RecipeBook:
        from agent_runtime_plugins.worlds.minecraft.recipes import book

        return book()
