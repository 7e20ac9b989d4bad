"""STEVE-1 and GROOT, as MineStudio publishes them."""

from agent_runtime.contracts import Backbone, hookimpl


@hookimpl
def backbones() -> list[type[Backbone]]:
    from agent_runtime_plugins.backbones.minecraft.groot import Groot
    from agent_runtime_plugins.backbones.minecraft.steve1 import Steve1

    return [Steve1, Groot]
