"""A set of skills outside a bank: a zip of `skills.json`, each skill's file, and the prompts' files."""

import json
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from agent_runtime.contracts import AgentRuntimeError, Settings, validate
from agent_runtime.contracts.settings import Count
from agent_runtime.contracts.texts import well_formed
from agent_runtime.formats import array_files, skill_files, user_files

SUFFIXES = (".zip",)
FORMAT = "agent-runtime-skill-set/1"
MANIFEST = "skills.json"
MAX_MEGABYTES = 4096
MAX_MANIFEST_MEGABYTES = 64
_Name = Annotated[str, Field(min_length=1, max_length=300)]
_Number = Annotated[Count, Field(ge=0, le=10**18)]


class SharedScore(Settings):
    """How a skill did where it was exported, under the definition that comes with it."""

    mean: float
    interval: tuple[float, float] | None = None
    metric: Literal["mean", "success"]
    events: dict[str, float] = Field(default_factory=dict)
    episodes: _Number | None = None


class SharedSkill(Settings):
    """One version. Its `file` is a member of the archive, which `latent register` also reads."""

    file: _Name
    version: _Number
    backbone: _Name
    fingerprint: _Name
    active: bool = False
    is_prompt: bool = False
    """Whether it is only the latent of its task's prompt."""
    optimizer: _Name | None = None
    note: str | None = None
    score: SharedScore | None = None
    made_for: dict[str, JsonValue] | None = None
    """The definition that it was made under, if that is an earlier one."""


class SharedTask(Settings):
    """A task's keys, in which a prompt's file is a member of the archive, and its skills."""

    definition: dict[str, JsonValue]
    skills: list[SharedSkill] = Field(min_length=1)


class Manifest(Settings):
    """The content of `skills.json`."""

    format: str
    tasks: list[SharedTask] = Field(min_length=1)


class Writer:
    """Adds the members of a new set."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names: set[str] = set()

    def add(self, name: str, content: bytes) -> None:
        if name not in self._names:  # Tasks may share a prompt's file.
            self._names.add(name)
            self._archive.writestr(name, content)

    def finish(self, tasks: list[SharedTask]) -> None:
        manifest = Manifest(format=FORMAT, tasks=tasks).model_dump_json(indent=2, exclude_none=True)
        self.add(MANIFEST, manifest.encode())


class Reader:
    """Members are only ever read by name, and never unpacked to the paths that they claim."""

    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive = archive
        self.path = path
        if sum(member.file_size for member in archive.infolist()) > MAX_MEGABYTES * 2**20:
            raise AgentRuntimeError(f"Unpacked, {path} is over the limit of {MAX_MEGABYTES} MB.")
        # A set that was unpacked and zipped again often sits in a folder.
        manifests = [name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST]
        if len(manifests) != 1:
            raise AgentRuntimeError(
                f"{path} is no set of skills from `bank export`, which holds one {MANIFEST}."
            )
        self._folder = manifests[0].removesuffix(MANIFEST)
        self.tasks = self._manifest().tasks

    def read(self, name: str, most_megabytes: int = MAX_MEGABYTES) -> bytes:
        try:
            member = self._archive.getinfo(self._folder + name)
        except KeyError:
            raise AgentRuntimeError(f"{self.path} lacks its file {name[:200]!r}. Export it again.") from None
        if member.file_size > most_megabytes * 2**20:
            raise AgentRuntimeError(f"{name} in {self.path} is over the limit of {most_megabytes} MB.")
        with _explained(self.path), self._archive.open(member) as file:
            return file.read(member.file_size)

    def _manifest(self) -> Manifest:
        source = f"{MANIFEST} in {self.path}"
        try:
            keys = well_formed(json.loads(self.read(MANIFEST, MAX_MANIFEST_MEGABYTES)))
        except (ValueError, RecursionError) as error:
            raise AgentRuntimeError(f"{source} is not JSON: {error}.") from None
        given = keys.get("format", FORMAT) if isinstance(keys, dict) else FORMAT
        if given != FORMAT:
            raise AgentRuntimeError(
                f"{source} has the format {given!r:.100}, not {FORMAT}. Upgrade agent-runtime."
            )
        return validate(Manifest, keys, source)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with (
        user_files.replacing(path, SUFFIXES) as unfinished,
        zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        yield Writer(archive)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    if path.suffix.lower() in skill_files.SUFFIXES:
        raise AgentRuntimeError(f"{path} is a single skill. Store it with `latent register TASK --file`.")
    with _explained(path):
        archive = zipfile.ZipFile(path)
    with archive:
        yield Reader(archive, path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, lzma.LZMAError, *array_files.FAULTS) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise AgentRuntimeError(f"Cannot read {path} as a set of skills: {cause}.") from error
