"""Gradient training for optimizers. Importing this package imports torch."""

from agent_runtime.contracts.training.fitting import fit
from agent_runtime.contracts.training.learner import Learner
from agent_runtime.contracts.training.lessons import Lesson
from agent_runtime.contracts.training.passes import Pass, passes_of, side_by_side

__all__ = ["Learner", "Lesson", "Pass", "fit", "passes_of", "side_by_side"]
