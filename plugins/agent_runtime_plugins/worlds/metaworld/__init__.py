"""Meta-World: a simulated robot arm."""

from agent_runtime.contracts import World, hookimpl


@hookimpl
def worlds() -> list[type[World]]:
    from agent_runtime_plugins.worlds.metaworld.world import MetaWorld

    return [MetaWorld]
