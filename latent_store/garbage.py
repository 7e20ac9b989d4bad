"""Removes the files that killed or finished work has left, and that no row names."""

import time
from contextlib import nullcontext, suppress
from pathlib import PurePosixPath

from sqlalchemy import select

from latent_store import schema, upkeep
from latent_store.bank import Bank
from latent_store.runs import Runs

GRACE_SECONDS = 3600
"""A file is written before its row, so a new one may yet be named."""
LONG_GRACE_SECONDS = 24 * 3600
_COLLECTED = ("episodes", "demonstrations", "runs", "optimizers", "videos")
_SLOW_TO_BE_NAMED = ("datasets", "weights", "prompts")
"""These can wait far longer for their rows."""


def collect(bank: Bank, *, is_thorough: bool = False, dry_run: bool = False) -> int:
    """Returns how many bytes were freed. Only a thorough collection takes data sets, weights and prompts."""
    files = bank.files
    freed = 0 if dry_run else files.remove_unfinished()
    if upkeep.lag_faults(bank):  # The rest may belong to rows that can still be got back.
        return freed
    kinds = _COLLECTED + _SLOW_TO_BE_NAMED if is_thorough else _COLLECTED
    candidates = [name for name in files.names() if name.partition("/")[0] in kinds]
    with bank.database.read() as transaction:
        named = upkeep.named_files(transaction) | Runs(transaction).unfinished_videos()
        named |= upkeep.prompt_files(transaction) if is_thorough else set()
        finished = set(map(str, transaction.scalars(select(schema.runs.c.id).filter_by(finished=True))))
    for name in set(candidates) - named:
        kind, owner, *_ = PurePosixPath(name).parts
        if kind == "videos" and not upkeep.digest_in(name):  # A skill's video has no row.
            continue
        # A demonstration may have been removed while a run was reading it.
        pin = files.unpinned(owner) if kind in ("demonstrations", "datasets") else nullcontext(True)
        with suppress(FileNotFoundError), pin as is_free:
            status = (files.folder / name).stat()
            grace = LONG_GRACE_SECONDS if kind in _SLOW_TO_BE_NAMED else GRACE_SECONDS
            is_spent = (kind == "runs" and owner in finished) or time.time() - status.st_mtime > grace
            if is_free and is_spent:
                if not dry_run:
                    files.remove(name)
                freed += status.st_size
    return freed
