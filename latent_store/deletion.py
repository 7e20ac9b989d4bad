"""Deletes a removed task for good. Its rows go in one write, and only then its files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

from sqlalchemy import Column, Connection, Select, delete, func, select

from latent_store import numbering, schema, upkeep
from latent_store.bank import Bank, Transaction
from latent_store.errors import ConflictError, explained
from latent_store.files import task_key, video_prefix
from latent_store.schema import batches, episodes, lineages, runs, skills, task_revisions


def delete_task(bank: Bank, task: str, *, with_feedback: bool, dry_run: bool) -> dict[str, int]:
    """The size of each file that goes with it. A `ConflictError` says why the task must stay."""
    with _unused(bank, task):
        with bank.database.read() if dry_run else bank.database.write() as connection:
            transaction = Transaction(connection)
            removed_at = transaction.tasks.removed().get(task)
            if removed_at is None:
                raise ConflictError("It has been restored, or pruned already.")
            if not with_feedback:
                _require_no_feedback(transaction, task)
            sizes = {name: bank.files.size(name) for name in _files(bank, connection, task, removed_at)}
            if dry_run:
                return sizes
            for run_id in connection.scalars(_unfinished_runs(task, runs.c.id)).all():
                transaction.runs.finish(run_id)
            transaction.plans.forget(task)
            _delete_rows(connection, task)
        for name in sizes:
            bank.files.remove(name)
        # Nothing else is ever written to a batch's folder, since its number is not used again.
        for folder in {name.rpartition("/")[0] for name in sizes if name.startswith("episodes/")}:
            with suppress(OSError):
                (bank.files.folder / folder).rmdir()
    return sizes


@contextmanager
def _unused(bank: Bank, task: str) -> Iterator[None]:
    in_use = ConflictError("A command is still at work on it.")
    with bank.database.read() as view:
        keys = view.scalars(_unfinished_runs(task, runs.c.key)).all()
    with ExitStack() as held:
        if not held.enter_context(bank.files.unpinned(task_key(task))):
            raise in_use
        try:
            for key in keys:
                held.enter_context(bank.files.lock(key).acquire(blocking=False))
        except TimeoutError:
            raise in_use from None
        yield


def _require_no_feedback(transaction: Transaction, task: str) -> None:
    kept = transaction.episodes.counts(task)
    counts = {
        "labels": transaction.labels.count(task),
        "demonstrations": kept.get("demonstration"),
        "episodes of data sets": kept.get("dataset"),
    }
    if held := [f"{name} ({count:,})" for name, count in counts.items() if count]:
        raise ConflictError(f"It has {' and '.join(held)}. Prune with --feedback to delete those too.")


def _files(bank: Bank, view: Connection, task: str, removed_at: str) -> set[str]:
    its_episodes = select(episodes.c.file).where(episodes.c.batch_id.in_(_batches(task)))
    names = {*view.scalars(its_episodes), *view.scalars(_unfinished_runs(task, runs.c.checkpoint_file))}
    is_its_skill = skills.c.lineage_id.in_(_lineages(task))
    weights = select(skills.c.weights_file).distinct()
    shareable = {*view.scalars(weights.where(is_its_skill))} - {*view.scalars(weights.where(~is_its_skill))}
    if prompts := upkeep.prompt_files(view, task_revisions.c.task == task):
        shareable |= prompts - upkeep.prompt_files(view, task_revisions.c.task != task)
    folder = bank.files.folder
    removed_by = datetime.fromisoformat(removed_at).timestamp() + 1  # It is stored in whole seconds.
    with explained(bank.name):
        for name in filter(None, shareable):
            with suppress(FileNotFoundError):
                # One that was written again since is about to be named by another task.
                if (folder / name).stat().st_mtime < removed_by:
                    names.add(name)
        for fingerprint in view.scalars(select(lineages.c.fingerprint).filter_by(task=task)):
            videos = folder.glob(f"{video_prefix(task, fingerprint)}*")
            names.update(str(path.relative_to(folder)) for path in videos)
    return names - {None}


def _delete_rows(write: Connection, task: str) -> None:
    for table in (task_revisions, batches, episodes):
        numbering.remember_last_id(write, table)
    its_lineages = _lineages(task)
    its_episodes = select(episodes.c.id).where(episodes.c.batch_id.in_(_batches(task)))
    its_trials = select(schema.blind_trials.c.id).where(schema.blind_trials.c.lineage_id.in_(its_lineages))
    its_skills = select(skills.c.id).where(skills.c.lineage_id.in_(its_lineages))
    for column, values in (
        (schema.blind_pairs.c.trial_id, its_trials),
        (schema.blind_trials.c.lineage_id, its_lineages),
        (schema.labels.c.episode_id, its_episodes),
        (episodes.c.batch_id, _batches(task)),
        (batches.c.lineage_id, its_lineages),
        (schema.scores.c.skill_id, its_skills),
        (skills.c.lineage_id, its_lineages),
        (schema.activations.c.lineage_id, its_lineages),
        (schema.improvements.c.lineage_id, its_lineages),
    ):
        write.execute(delete(column.table).where(column.in_(values)))
    for table in (lineages, task_revisions, schema.removed_tasks):
        write.execute(delete(table).filter_by(task=task))
    remembered = func.substr(schema.step_memory.c.skill, 1, len(task) + 1)  # A skill is `TASK VERSION` there.
    write.execute(delete(schema.step_memory).where(remembered == f"{task} "))


def _lineages(task: str) -> Select:
    return select(lineages.c.id).filter_by(task=task)


def _batches(task: str) -> Select:
    return select(batches.c.id).where(batches.c.lineage_id.in_(_lineages(task)))


def _unfinished_runs(task: str, column: Column) -> Select:
    its_runs = select(batches.c.run_id).where(batches.c.lineage_id.in_(_lineages(task)))
    return select(column).where(~runs.c.finished, runs.c.id.in_(its_runs))
