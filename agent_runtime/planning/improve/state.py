"""All that `improve` needs to go on after an interruption."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import TypeAdapter

from agent_runtime.planning.improve.drafts import Draft
from agent_runtime.planning.improve.results import TurnReport
from agent_runtime.planning.improve.training import PlanTraining
from agent_runtime.runs.run import Run
from agent_runtime.tuning.rounds import Arrays, prefixed, within


@dataclass
class LoopState:
    """Between two rounds, or two turns."""

    first_versions: dict[str, int]
    """What the plan played when the run began, by task."""
    before: dict[int, float]
    """Its scores then, on report seeds."""
    events_before: dict[str, float]
    persistent_state: Arrays
    """The optimizer's."""
    turns: list[TurnReport] = field(default_factory=list)
    draft: Draft = field(default_factory=Draft)
    """A change that neither won its trial nor fell behind, and that the next turn builds on."""
    training: PlanTraining | None = None
    """Of the turn in progress."""
    critic_weights: Arrays = field(default_factory=dict)

    @property
    def episodes(self) -> int:
        return sum(turn.episodes for turn in self.turns)

    def figures(self) -> dict[str, Any]:
        return {
            "loop": {
                "first_versions": self.first_versions,
                "before": list(self.before.items()),
                "events_before": self.events_before,
                "turns": [asdict(turn) for turn in self.turns],
                "draft": self.draft.packed()[0],
                "training": self.training and self.training.packed()[0],
            }
        }

    def arrays(self) -> Arrays:
        return (
            prefixed("draft", self.draft.packed()[1])
            | prefixed("training", self.training.packed()[1] if self.training else {})
            | prefixed("critic", self.critic_weights)
            | prefixed("persistent", self.persistent_state)
        )

    def save(self, run: Run) -> None:
        run.save(self.figures(), self.arrays())

    @classmethod
    def saved(cls, run: Run) -> "LoopState | None":
        figures = run.checkpoint.get("loop")
        if figures is None:
            return None
        arrays = run.checkpoint_arrays()
        persistent_state = within(arrays, "persistent")
        training = figures["training"]
        return cls(
            figures["first_versions"],
            dict(figures["before"]),
            figures["events_before"],
            persistent_state,
            TypeAdapter(list[TurnReport]).validate_python(figures["turns"]),
            Draft.unpacked(figures["draft"], within(arrays, "draft")),
            training and PlanTraining.unpacked(training, within(arrays, "training"), persistent_state),
            within(arrays, "critic"),
        )
