"""The bank: tasks, skills, runs, labels and jobs in SQLite, with bulky data in files beside it."""

from latent_store.bank import Bank, Transaction
from latent_store.blind_trials import BlindPair, BlindTrial
from latent_store.episodes import StoredEpisode
from latent_store.errors import BankError, ConflictError, MissingError
from latent_store.improvements import Improvement
from latent_store.jobs import JobRecord
from latent_store.labels import Label
from latent_store.runs import EpisodeRecord, RunRecord
from latent_store.skills import Activation, CopiedFrom, Lineage, Score, Skill, Standing
from latent_store.tasks import TaskRevision

__all__ = [
    "Activation",
    "Bank",
    "BankError",
    "BlindPair",
    "BlindTrial",
    "ConflictError",
    "CopiedFrom",
    "EpisodeRecord",
    "Improvement",
    "JobRecord",
    "Label",
    "Lineage",
    "MissingError",
    "Run",
    "RunRecord",
    "Score",
    "Skill",
    "Standing",
    "StoredEpisode",
    "TaskRevision",
    "Transaction",
]

Run = RunRecord
"""Its released name."""
