"""One bank: its database and its files."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from latent_store.blind_trials import BlindTrials
from latent_store.episodes import Episodes
from latent_store.errors import BankError
from latent_store.improvements import Improvements
from latent_store.jobs import Jobs
from latent_store.labels import Labels
from latent_store.memory import PlanStatistics
from latent_store.optimizer_states import OptimizerStates
from latent_store.plans import Plans
from latent_store.postgres import SCHEMES, Postgres
from latent_store.postgres_urls import EXAMPLE, resembles_connection_string
from latent_store.runs import Runs
from latent_store.script_runs import ScriptRuns
from latent_store.skills import Skills
from latent_store.sqlite import Sqlite
from latent_store.tasks import Tasks


class Transaction:
    """The bank's tables, all read or written in one database transaction."""

    def __init__(self, connection: Connection) -> None:
        self.tasks = Tasks(connection)
        self.skills = Skills(connection)
        self.runs = Runs(connection)
        self.episodes = Episodes(connection)
        self.labels = Labels(connection)
        self.blind_trials = BlindTrials(connection)
        self.jobs = Jobs(connection)
        self.improvements = Improvements(connection)
        self.script_runs = ScriptRuns(connection)
        self.memory = PlanStatistics(connection)
        self.plans = Plans(connection)
        self.optimizer_states = OptimizerStates(connection)


class Bank:
    """Many threads and processes may use one bank at once."""

    def __init__(self, location: str | Path) -> None:
        self.database = _database_at(str(location))
        self.files = self.database.files
        self.is_shared = self.database.is_shared
        self.name = self.database.name
        self.location = self.database.location
        """Only the location may hold a password."""

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view. It neither waits for writers nor creates the bank."""
        with self.database.read() as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All of the block's changes, or none. Other writers wait, so keep it short."""
        with self.database.write() as connection:
            yield Transaction(connection)

    def prepare(self) -> None:
        """Create the bank, or refuse a foreign or corrupt one, before anything is put beside it."""
        with self.write():
            pass

    def close(self) -> None:
        self.database.close()


def _database_at(location: str) -> Sqlite | Postgres:
    if location.partition("://")[0] in SCHEMES and "://" in location:
        return Postgres(location)
    path = location.removeprefix("sqlite:///")
    if "://" in path:
        # Only a scheme is repeated, since the rest may hold a password.
        scheme = re.match(r"[\w+]+://", path)
        given = f"not {scheme[0]}..." if scheme else f"such as {EXAMPLE}"
        raise BankError(f"A bank is a file or a postgresql:// URL, {given}")
    if resembles_connection_string(path):
        if not os.path.isfile(os.path.expanduser(path)):  # noqa: PTH111, PTH113 (pathlib's errors repeat it)
            raise BankError(
                "The bank is named like a connection string, but is no postgresql:// URL. "
                f"Write it like {EXAMPLE}, or choose a plainer name for a file."
            )
        logging.getLogger(__name__).warning(
            "The bank is a SQLite file that is named like a connection string. "
            "Rename the file or, for PostgreSQL, write a URL like %s",
            EXAMPLE,
        )
    if path in ("", ":memory:") or not Path(path).resolve().name:
        raise BankError(f"A bank needs a file, such as skills.db, not {location!r}.")
    return Sqlite(Path(path).expanduser().resolve())
