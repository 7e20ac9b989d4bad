"""SQLite, set up so that a committed write survives anything and a failed one leaves no trace."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from latent_store import schema
from latent_store.errors import BankError, corrupt, explained
from latent_store.files import Files

BUSY_SECONDS = 60

log = logging.getLogger(__name__)


class Sqlite:
    """The file is made by the first write. Until then it reads as an empty bank."""

    is_shared = False

    def __init__(self, path: Path) -> None:
        self._path, self.name, self.location = path, str(path), str(path)
        self.files = Files(self.name, path.with_name(f"{path.name}.files"))
        # With no isolation level, the driver begins no transactions of its own.
        options = {"timeout": BUSY_SECONDS, "isolation_level": None}
        # The pool has no limit, or writers that wait for their turn could leave readers no connection.
        url = URL.create("sqlite", database=str(path))
        self._engine = create_engine(url, connect_args=options, max_overflow=-1)
        event.listen(self._engine, "connect", _configure)
        self._preparing = threading.Lock()
        self._current = self._checked = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with explained(self._path):
            if self._prepare(create=False):
                with self._engine.begin() as connection:
                    connection.exec_driver_sql("BEGIN")
                    yield connection
            else:
                with empty_bank() as connection:
                    yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with explained(self._path):
            self._prepare(create=True)
            with self._engine.begin() as connection:
                if not self._checked and connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise corrupt(self._path)
                self._checked = True
                # Taking the write lock first makes writers queue, where a late upgrade would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection

    def close(self) -> None:
        self._engine.dispose()

    def faults(self, connection: Connection) -> list[str]:
        found = [
            line for line in connection.exec_driver_sql("PRAGMA integrity_check").scalars() if line != "ok"
        ]
        loose = connection.exec_driver_sql("PRAGMA foreign_key_check")
        return found + [
            f"Row {row[1]} of {row[0]} points to a row of {row[2]} that is gone." for row in loose
        ]

    def after_copy(self, connection: Connection) -> None:
        """SQLite goes on from the highest number by itself."""

    def _prepare(self, create: bool) -> bool:
        """Make or upgrade the schema if need be, and say whether there is one."""
        with self._preparing:
            if self._current:
                return True
            revision = self._revision()
            if revision is None and not create:
                return False
            if revision != schema.REVISION:
                from latent_store import migrations

                if revision is not None:
                    migrations.refuse_newer(self._path, revision)
                with self.files.lock("schema"), self._engine.connect() as connection:
                    # Another process may have done the work while this one waited.
                    if (revision := self._revision()) != schema.REVISION:
                        migrations.upgrade(connection, self._path, revision)
                        log.info("%s the bank %s.", "Upgraded" if revision else "Created", self._path)
            self._current = True
            return True

    def _revision(self) -> str | None:
        if not self._path.exists():
            return None
        if self._path.is_dir():
            raise BankError(
                f"The bank {self._path} is a folder. Name a file, such as {self._path / 'skills.db'}."
            )
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            owner = connection.exec_driver_sql("PRAGMA application_id").scalar()
            if owner == schema.APPLICATION_ID:
                return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            if owner or connection.exec_driver_sql("SELECT 1 FROM sqlite_master").first():
                raise BankError(f"{self._path} is another program's database. Name another file as the bank.")
        return None


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")


@contextmanager
def empty_bank() -> Iterator[Connection]:
    engine = create_engine("sqlite://")
    try:
        with engine.begin() as connection:
            schema.metadata.create_all(connection)
            yield connection
    finally:
        engine.dispose()
