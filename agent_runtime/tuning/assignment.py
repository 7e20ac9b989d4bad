"""A task together with what plays it."""

from dataclasses import dataclass

from agent_runtime.contracts import Backbone, Task, World
from latent_store import Lineage


@dataclass(frozen=True)
class Assignment:
    task: Task
    world: World
    backbone: Backbone
    backbone_name: str
    """As the config knows it, which may differ from the plugin's name."""

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.task.full_name, self.backbone.fingerprint, self.backbone_name)
