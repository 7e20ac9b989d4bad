"""The bank: tasks, skills, runs and episodes in SQLite, with bulky data in files beside it."""

from latent_store.bank import Bank, Transaction
from latent_store.errors import BankError
from latent_store.runs import EpisodeRecord, Run
from latent_store.skills import Activation, Lineage, Skill
from latent_store.tasks import TaskRevision

__all__ = [
    "Activation",
    "Bank",
    "BankError",
    "EpisodeRecord",
    "Lineage",
    "Run",
    "Skill",
    "TaskRevision",
    "Transaction",
]
