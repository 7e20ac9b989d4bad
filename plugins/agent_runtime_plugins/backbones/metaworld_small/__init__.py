"""The bundled Meta-World backbone."""

from agent_runtime.contracts import Backbone, hookimpl


@hookimpl
def backbones() -> list[type[Backbone]]:
    from agent_runtime_plugins.backbones.metaworld_small.backbone import MetaWorldSmall

    return [MetaWorldSmall]
