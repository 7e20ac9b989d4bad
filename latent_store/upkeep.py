"""Copying and checking a bank, while others go on using it."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, func, insert, select

from latent_store import schema
from latent_store.bank import Bank
from latent_store.errors import BankError, ConflictError
from latent_store.postgres import IDENTITY
from latent_store.skills import LATENT_TYPE

ROWS_AT_ONCE = 1000
ATTEMPTS = 3
Progress = Callable[[str, int, int], None]
_FILE_COLUMNS = (
    schema.episodes.c.file,
    schema.skills.c.weights_file,
    schema.runs.c.checkpoint_file,
    schema.optimizer_states.c.file,
)


@dataclass(frozen=True)
class Census:
    bank: str
    rows: dict[str, int]
    files: int
    faults: list[str]


def copy(source: Bank, destination: Bank, progress: Progress) -> Census:
    """The bank as it is at one moment. Until it is whole, the destination holds no row."""
    if source.files.folder == destination.files.folder:
        raise ConflictError(f"{destination.name} has the bank's own files. Name another place.")
    with destination.database.read() as view:
        _require_empty(destination, view)
    with source.database.read() as view:
        if not any(_rows(view).values()):
            raise ConflictError(f"The bank {source.name} holds nothing to copy.")
    destination.prepare()
    # Most files go first, so that few are left for the moment in which they must not be dropped.
    _copy_files(source, destination, source.files.names(), progress)
    for _ in range(ATTEMPTS):
        with source.database.read() as view:
            named = _named_files(view)
            if lost := _copy_files(source, destination, sorted(named), progress):
                continue
            with destination.database.write() as write:
                _require_empty(destination, write)
                _copy_rows(view, write, progress)
                destination.database.after_copy(write)
                return Census(destination.name, _rows(write), len(named), [])
    raise BankError(
        f"The bank {source.name} lacks its file {lost[0]}. `agent-runtime bank check` lists all such."
    )


def check(bank: Bank, progress: Progress) -> Census:
    with bank.database.read() as view:
        rows, named = _rows(view), _named_files(view)
        faults = [*bank.database.faults(view), *_skill_faults(view)]
    if not any(rows.values()):  # Or a mistyped backup would pass for sound.
        faults.append("There is no bank here, or an empty one. Check the path or URL.")
    damaged = {}
    for done, name in enumerate(sorted(named), 1):
        digest = re.match(r"[0-9a-f]{32}", name.rpartition("/")[2])
        try:
            if digest and not hashlib.sha256(bank.files.read(name)).hexdigest().startswith(digest[0]):
                damaged[name] = "has been altered"
        except BankError:
            damaged[name] = "is missing or unreadable"
        progress("Checking files", done, len(named))
    with bank.database.read() as view:  # A file that was dropped meanwhile is no fault.
        faults += [
            f"The file {name} {damaged[name]}." for name in sorted(damaged.keys() & _named_files(view))
        ]
    return Census(bank.name, rows, len(named), faults)


def _copy_files(source: Bank, destination: Bank, names: list[str], progress: Progress) -> list[str]:
    """Returns those that are gone."""
    lost = []
    for done, name in enumerate(names, 1):
        if not destination.files.size(name) and not destination.files.take(source.files, name):
            lost.append(name)
        progress("Copying files", done, len(names))
    return lost


def _copy_rows(source: Connection, destination: Connection, progress: Progress) -> None:
    done, total = 0, sum(_rows(source).values())
    for table in schema.metadata.sorted_tables:
        query = select(table).where(*_own_rows(table)).execution_options(yield_per=ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            destination.execute(insert(table), [dict(row) for row in rows])
            progress("Copying rows", done := done + len(rows), total)


def _own_rows(table: object) -> list:
    return [schema.counters.c.name != IDENTITY] if table is schema.counters else []


def _rows(view: Connection) -> dict[str, int]:
    return {
        table.name: view.execute(
            select(func.count()).select_from(table).where(*_own_rows(table))
        ).scalar_one()
        for table in schema.metadata.sorted_tables
    }


def _require_empty(bank: Bank, view: Connection) -> None:
    if any(_rows(view).values()):
        raise ConflictError(f"The bank {bank.name} is not empty. Name a new one.")


def _named_files(view: Connection) -> set[str]:
    names = {
        name for column in _FILE_COLUMNS for name in view.scalars(select(column).where(column.is_not(None)))
    }
    for definition in view.scalars(select(schema.task_revisions.c.definition).filter_by(builtin=False)):
        names.update(definition["prompt"].values() if isinstance(definition.get("prompt"), dict) else ())
    return names


def _skill_faults(view: Connection) -> Iterator[str]:
    lineages, skills = schema.lineages, schema.skills
    counted = select(func.count()).where(skills.c.lineage_id == lineages.c.id).scalar_subquery()
    is_wrong = (counted != lineages.c.versions) | ~lineages.c.active_version.between(
        0, lineages.c.versions - 1
    )
    for task, backbone in view.execute(select(lineages.c.task, lineages.c.backbone).where(is_wrong)):
        yield f"{task} on {backbone} lacks a version."
    query = select(lineages.c.task, skills.c.version, skills.c.latent).join(lineages)
    for task, version, latent in view.execute(query.execution_options(yield_per=ROWS_AT_ONCE)):
        if len(latent) % 4 or not np.isfinite(np.frombuffer(latent, LATENT_TYPE)).all():
            yield f"Version {version} of {task} has a damaged latent."
