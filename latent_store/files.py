"""The folder beside the database. A file is whole and synced before any row names it."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from latent_store.errors import explained

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Files:
    def __init__(self, bank: str, folder: Path) -> None:
        self._bank, self.folder = bank, folder

    @staticmethod
    def name_for(kind: str, content: bytes, suffix: str) -> str:
        """Files are named by their content, so a name always means the same bytes."""
        return f"{kind}/{hashlib.sha256(content).hexdigest()[:32]}{suffix}"

    def add(self, kind: str, contents: Sequence[bytes], suffix: str) -> list[str]:
        """Store files under the subfolder `kind`, and return their names."""
        names = [self.name_for(kind, content, suffix) for content in contents]
        if names:
            with explained(self._bank):
                _make_folder(self.folder / kind)
                for name, content in zip(names, contents, strict=True):
                    _write(self.folder / name, content)
                _sync_folder(self.folder / kind)
        return names

    def put(self, name: str, content: bytes) -> None:
        """Store a file that no row names and that can be made again, such as a video."""
        with explained(self._bank):
            _make_folder((self.folder / name).parent)
            _write(self.folder / name, content)

    def names(self) -> list[str]:
        """Of all the contents, which are in subfolders. Locks and half-written files are none."""
        with explained(self._bank):
            found = [path.relative_to(self.folder) for path in self.folder.glob("*/**/*") if path.is_file()]
        return sorted(str(path) for path in found if path.parts[0] != "locks" and path.suffix != ".part")

    def take(self, other: Files, name: str) -> bool:
        """Copy one of another bank's files, unless that no longer has it."""
        with explained(other._bank), suppress(FileNotFoundError):
            self.put(name, (other.folder / name).read_bytes())
            _sync_folder((self.folder / name).parent)
            return True
        return False

    def size(self, name: str) -> int:
        """In bytes; 0 if there is no such file."""
        with explained(self._bank), suppress(FileNotFoundError):
            return (self.folder / name).stat().st_size
        return 0

    def read(self, name: str) -> bytes:
        with explained(self._bank):
            return (self.folder / name).read_bytes()

    def remove(self, name: str) -> None:
        with explained(self._bank):
            (self.folder / name).unlink(missing_ok=True)

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system frees if its holder dies."""
        from filelock import FileLock  # It imports asyncio, which commands that only read can do without.

        with explained(self._bank):
            _make_folder(self.folder / "locks")
        return FileLock(self.folder / "locks" / name)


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
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
