"""Minecraft Java Edition 1.16.5."""

from agent_runtime.contracts import World, hookimpl


@hookimpl
def worlds() -> list[type[World]]:
    from agent_runtime_plugins.worlds.minecraft.world import MinecraftWorld, MineRLWorld

    return [MinecraftWorld, MineRLWorld]
