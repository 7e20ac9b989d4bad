"""The bundled Crafter backbone."""

from agent_runtime.contracts import Backbone, hookimpl


@hookimpl
def backbones() -> list[type[Backbone]]:
    from agent_runtime_plugins.backbones.crafter_small.backbone import CrafterSmall

    return [CrafterSmall]
