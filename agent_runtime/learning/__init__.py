"""The training toolkit for optimizers.

`fit` runs Adam on an `Objective`'s loss, over `Batch`es that a `TrainablePolicy` scores from a
`PreferenceDataset`. `LatentScorer` and `KLLineSearch` serve updates that are not Adam's.

Names load on first use, and all but `Objective`, `Batch` and the dataset then import torch. So a plugin that
writes `from agent_runtime import learning` and `learning.fit(...)` stays quick to list.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_runtime.learning.advantages import step_advantages
    from agent_runtime.learning.batch import Batch
    from agent_runtime.learning.dataset import PreferenceDataset
    from agent_runtime.learning.fitting import fit
    from agent_runtime.learning.held_out import Subset, held_out_metrics, train_test_split
    from agent_runtime.learning.line_search import KLLineSearch, bisection_rule, probe_rows, secant_rule
    from agent_runtime.learning.objective import Objective
    from agent_runtime.learning.padded_batches import PaddedBatch, micro_batches, thread_map
    from agent_runtime.learning.policy import ScoredBatch, TrainablePolicy
    from agent_runtime.learning.scoring import LatentScorer, LatentScores

__all__ = [
    "Batch",
    "KLLineSearch",
    "LatentScorer",
    "LatentScores",
    "Objective",
    "PaddedBatch",
    "PreferenceDataset",
    "ScoredBatch",
    "Subset",
    "TrainablePolicy",
    "bisection_rule",
    "fit",
    "held_out_metrics",
    "micro_batches",
    "probe_rows",
    "secant_rule",
    "step_advantages",
    "thread_map",
    "train_test_split",
]

_NAMES_BY_MODULE = {
    "advantages": ("step_advantages",),
    "batch": ("Batch",),
    "dataset": ("PreferenceDataset",),
    "fitting": ("fit",),
    "held_out": ("Subset", "held_out_metrics", "train_test_split"),
    "line_search": ("KLLineSearch", "bisection_rule", "probe_rows", "secant_rule"),
    "objective": ("Objective",),
    "padded_batches": ("PaddedBatch", "micro_batches", "thread_map"),
    "policy": ("ScoredBatch", "TrainablePolicy"),
    "scoring": ("LatentScorer", "LatentScores"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
