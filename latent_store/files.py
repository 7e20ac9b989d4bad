"""The folder beside the database. A file is whole and synced before any row names it."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from latent_store import locks
from latent_store.errors import BankError, explained

if TYPE_CHECKING:
    from filelock import BaseFileLock

SET_ASIDE = "set-aside"


def task_key(task: str) -> str:
    """Stands for a task in the names of files."""
    return hashlib.sha256(task.encode()).hexdigest()[:16]


def video_prefix(task: str, fingerprint: str) -> str:
    """Begins the names of the videos of a task's skills on one backbone."""
    return f"videos/{task_key(f'{task} {fingerprint}')}-"


class Files:
    """The bank's folder of episodes, weights, checkpoints and videos."""

    def __init__(self, bank: str, folder: Path) -> None:
        self._bank = bank
        self.folder = folder

    @staticmethod
    def name_for(kind: str, content: bytes, suffix: str) -> str:
        """Files are named by their content, so a name always means the same bytes."""
        return f"{kind}/{hashlib.sha256(content).hexdigest()[:32]}{suffix}"

    def add(self, kind: str, contents: Sequence[bytes], suffix: str) -> list[str]:
        """Store files under the subfolder `kind`, and return their names."""
        names = [self.name_for(kind, content, suffix) for content in contents]
        if names:
            with explained(self._bank), locks.shared(self.lock_file("adding")):
                _make_folder(self.folder / kind)
                for name, content in zip(names, contents, strict=True):
                    _write(self.folder / name, content)
                sync_folder(self.folder / kind)
        return names

    def put(self, name: str, content: bytes) -> None:
        """Store a file that no row names and that can be made again, such as a video."""
        with explained(self._bank), locks.shared(self.lock_file("adding")):
            _make_folder((self.folder / name).parent)
            _write(self.folder / name, content)

    def names(self) -> list[str]:
        """Of all the contents, which are in subfolders. Locks, half-written and set-aside files are none."""
        with explained(self._bank):
            found = [path.relative_to(self.folder) for path in self.folder.glob("*/**/*") if path.is_file()]
        return sorted(
            str(path)
            for path in found
            if path.parts[0] not in ("locks", SET_ASIDE) and path.suffix != ".part"
        )

    def take(self, other: Files, name: str) -> bool:
        """Copy one of another bank's files, unless that no longer has it."""
        with explained(other._bank), suppress(FileNotFoundError):
            self.put(name, (other.folder / name).read_bytes())
            sync_folder((self.folder / name).parent)
            return True
        return False

    def size(self, name: str) -> int:
        """In bytes; 0 if there is no such file."""
        with explained(self._bank), suppress(FileNotFoundError):
            return (self.folder / name).stat().st_size
        return 0

    def read(self, name: str) -> bytes:
        with explained(self._bank), suppress(FileNotFoundError):
            return (self.folder / name).read_bytes()
        raise BankError(
            f"The bank {self._bank} lacks its file {name}. Put it back in {self.folder}, or go on without it "
            "by `agent-runtime bank check --repair`."
        )

    def remove(self, name: str) -> None:
        with explained(self._bank):
            (self.folder / name).unlink(missing_ok=True)

    def set_aside(self, name: str) -> None:
        """Moves a file or a folder, if it is there, to where the bank neither uses nor removes it."""
        aside = self.folder / SET_ASIDE / f"{name}.{uuid.uuid4().hex[:8]}"
        with explained(self._bank):
            if (self.folder / name).exists():
                _make_folder(aside.parent)
                (self.folder / name).rename(aside)

    def remove_unfinished(self) -> int:
        """Removes what killed writers left half written, unless any is at work. Returns the bytes freed."""
        freed = 0
        with explained(self._bank):
            found = list(self.folder.glob("**/*.part"))
            with locks.if_free(self.lock_file("adding")) if found else nullcontext(False) as is_idle:
                for path in filter(Path.exists, found if is_idle else ()):
                    freed += path.stat().st_size
                    path.unlink()
        return freed

    @contextmanager
    def pinned(self, key: str) -> Iterator[None]:
        """No episode of the task with this `task_key` is deleted during the block."""
        with locks.shared(self.lock_file(f"task-{key}")) if self.folder.exists() else nullcontext():
            yield

    def unpinned(self, key: str) -> AbstractContextManager[bool]:
        """Says whether that task's episodes may be deleted during the block."""
        return locks.if_free(self.lock_file(f"task-{key}"))

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system frees if its holder dies."""
        from filelock import FileLock  # It imports asyncio, which commands that only read can do without.

        return FileLock(self.lock_file(name))

    def lock_file(self, name: str) -> Path:
        with explained(self._bank):
            _make_folder(self.folder / "locks")
        return self.folder / "locks" / name


def _write(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
