"""Copying and checking a bank, while others go on using it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from sqlalchemy import ColumnElement, Connection, func, insert, select

from latent_store import schema
from latent_store.bank import Bank
from latent_store.errors import BankError, ConflictError, explained
from latent_store.files import Files
from latent_store.numbering import last_id
from latent_store.postgres import IDENTITY
from latent_store.skills import LOST, is_damaged

ROWS_AT_ONCE = 1000
ATTEMPTS = 3
MISSING = "is missing"
ALTERED = "has been altered"
UNREADABLE = "cannot be read"
Progress = Callable[[str, int, int], None]
_FILE_COLUMNS = (
    schema.episodes.c.file,
    schema.runs.c.checkpoint_file,
    schema.optimizer_states.c.file,
    schema.script_runs.c.video,
)


@dataclass(frozen=True)
class BankReport:
    """What a bank holds, and what is wrong with it."""

    bank: str
    rows: dict[str, int]
    files: int
    faults: list[str]
    repairs: list[str] = field(default_factory=list)
    """What `repair` did."""
    replaced: str | None = None
    """Where `restore` put the bank that was there."""


def copy(source: Bank, destination: Bank, progress: Progress) -> BankReport:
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
    for _ in range(ATTEMPTS):  # A later view no longer names a file that was dropped meanwhile.
        with source.database.read() as view:
            missing = _copy_files(source, destination, sorted(named_files(view)), progress)
            if missing := [name for name in missing if not name.startswith("videos/")]:
                continue
            with destination.database.write() as write:
                _require_empty(destination, write)
                _copy_rows(view, write, progress)
                destination.database.after_copy(write)
        report = _report(destination, progress)  # Of the copy, so that a fault in copying shows too.
        return replace(report, faults=lag_faults(source) + report.faults)
    raise BankError(
        f"The bank {source.name} lacks its file {missing[0]}. Put it back, or go on without it by "
        "`agent-runtime bank check --repair`."
    )


def check(bank: Bank, progress: Progress) -> BankReport:
    report = _report(bank, progress)
    return replace(report, faults=lag_faults(bank) + report.faults)


def lag_faults(bank: Bank) -> list[str]:
    """Signs that the database is behind its folder."""
    faults = bank.database.lag_faults()
    if not faults and (unknown := unknown_batches(bank)):
        return [
            f"The database is behind its folder: it lacks {len(unknown):,} batches of episodes that are "
            "there, and perhaps later skills. Put back its `-wal` file or a newer database, or go on "
            "without them by `agent-runtime bank check --repair`."
        ]
    return faults


def unknown_batches(bank: Bank) -> list[str]:
    """The folders of batches that the database has never had. A batch's row comes before its files."""
    with explained(bank.name):
        found = [path.name for path in bank.files.folder.glob("episodes/*") if path.name.isdecimal()]
    with bank.database.read() as transaction:
        newest = last_id(transaction, schema.batches)
    return [f"episodes/{name}" for name in found if int(name) > newest]


def digest_in(name: str) -> str | None:
    """That of the content, for a file that is named by it."""
    match = re.match(r"[0-9a-f]{32}", name.rpartition("/")[2])
    return match[0] if match else None


def file_faults(files: Files, names: Collection[str], progress: Progress) -> dict[str, str]:
    faults = {}
    for done, name in enumerate(sorted(names), 1):
        if fault := _fault_in(files, name):
            faults[name] = fault
        progress("Checking files", done, len(names))
    return faults


def named_files(view: Connection) -> set[str]:
    names = {
        name for column in _FILE_COLUMNS for name in view.scalars(select(column).where(column.is_not(None)))
    }
    skills = schema.skills
    with_weights = select(skills.c.weights_file, skills.c.details).where(skills.c.weights_file.is_not(None))
    names.update(file for file, details in view.execute(with_weights) if LOST not in details)
    revisions = schema.task_revisions
    latest = select(func.max(revisions.c.id)).group_by(revisions.c.task)
    return names | prompt_files(view, revisions.c.id.in_(latest))


def prompt_files(view: Connection, *conditions: ColumnElement[bool]) -> set[str]:
    """Those of the revisions of users' tasks that meet the conditions."""
    revisions = schema.task_revisions
    definitions = view.scalars(select(revisions.c.definition).where(~revisions.c.builtin, *conditions))
    prompts = (definition.get("prompt") for definition in definitions)
    return {name for prompt in prompts if isinstance(prompt, dict) for name in prompt.values()}


def damaged_latents(view: Connection) -> Iterator[tuple[int, str, int]]:
    """The row, task and version of each skill whose latent has changed, and is not yet marked as lost."""
    skills = schema.skills
    query = select(schema.lineages.c.task, *skills.c["id", "version", "latent", "checksum"])
    rows = view.execute(query.join(schema.lineages).execution_options(yield_per=ROWS_AT_ONCE))
    for row in [row for row in rows if is_damaged(row.latent, row.checksum)]:
        if LOST not in view.execute(select(skills.c.details).filter_by(id=row.id)).scalar_one():
            yield row.id, row.task, row.version


def _report(bank: Bank, progress: Progress) -> BankReport:
    with bank.database.read() as transaction:
        rows = _rows(transaction)
        named = named_files(transaction)
        faults = [*bank.database.faults(transaction), *_skill_faults(transaction)]
    if not any(rows.values()):  # Or a mistyped backup would pass for sound.
        faults.append("There is no bank here, or an empty one. Check the path or URL.")
    damaged = file_faults(bank.files, named, progress)
    with bank.database.read() as transaction:  # A file that was dropped meanwhile is no fault.
        for name in sorted(damaged.keys() & named_files(transaction)):
            advice = (
                " Add its task again, with that prompt or another." if name.startswith("prompts/") else ""
            )
            faults.append(f"The file {name} {damaged[name]}.{advice}")
    return BankReport(bank.name, rows, len(named), faults)


def _fault_in(files: Files, name: str) -> str | None:
    try:
        with (files.folder / name).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return MISSING
    except OSError:
        return UNREADABLE
    return None if digest.startswith(digest_in(name) or "") else ALTERED


def _copy_files(source: Bank, destination: Bank, names: list[str], progress: Progress) -> list[str]:
    """Returns those that are gone."""
    missing = []
    for done, name in enumerate(names, 1):
        if not destination.files.size(name) and not destination.files.take(source.files, name):
            missing.append(name)
        progress("Copying files", done, len(names))
    return missing


def _copy_rows(source: Connection, destination: Connection, progress: Progress) -> None:
    done = 0
    total = sum(_rows(source).values())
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


def _skill_faults(view: Connection) -> Iterator[str]:
    lineages = schema.lineages
    skills = schema.skills
    counted = select(func.count()).where(skills.c.lineage_id == lineages.c.id).scalar_subquery()
    is_wrong = (counted != lineages.c.versions) | ~lineages.c.active_version.between(
        0, lineages.c.versions - 1
    )
    for task, backbone in view.execute(select(lineages.c.task, lineages.c.backbone).where(is_wrong)):
        yield f"{task} on {backbone} lacks a version."
    for _, task, version in damaged_latents(view):
        yield f"Version {version} of {task} has a damaged latent."
