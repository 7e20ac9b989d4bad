"""runtime.yaml."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from agent_runtime.contracts import AnyCase, Settings, validate
from agent_runtime.contracts.devices import Device
from agent_runtime.contracts.settings import Count
from agent_runtime.formats import yaml_files

DEFAULT_FILE = Path("runtime.yaml")
MAX_EPISODES = 100_000
MAX_WORKERS = 512
Name = Annotated[str, AnyCase]
PluginEntries = Annotated[dict[str, Annotated[dict[str, Any], AnyCase] | None], AnyCase]
"""Settings by name. The key `plugin` says which plugin a name of the user's own stands for."""

_DEFAULTS = yaml_files.read(Path(__file__).with_name("defaults.yaml"), "built-in defaults")

log = logging.getLogger(__name__)


class TrialSettings(Settings):
    """The key `trial`: how much evidence a promotion takes."""

    pairs: Count = Field(default=512, ge=2, le=MAX_EPISODES)
    significance: float = Field(default=0.05, gt=0, lt=0.5)
    blind_pairs: Count = Field(default=30, ge=5, le=1000)
    stop_early: bool = True


class ServerSettings(Settings):
    """The key `server`: a host's limits."""

    allowed_hosts: list[Name] = Field(default_factory=list)
    jobs_at_once: Count = Field(default=1, ge=1, le=MAX_WORKERS)
    queue_length: Count = Field(default=1000, ge=1, le=100_000)
    stall_seconds: float = Field(default=900, gt=0)
    takeover_seconds: float = Field(default=120, ge=1)
    sessions: Count = Field(default=256, ge=1, le=100_000)
    session_idle_seconds: float = Field(default=600, gt=0)
    retention_megabytes: float = Field(default=10_000, ge=0)


class Config(Settings):
    """The keys of runtime.yaml."""

    bank: str = "skills.db"
    world: Name = _DEFAULTS["world"]
    backbone: Name | None = None
    optimizer: Name = _DEFAULTS["optimizer"]
    planner: Name = _DEFAULTS["planner"]
    workers: Count | None = Field(default=None, ge=1, le=MAX_WORKERS)
    envs_per_worker: Count | None = Field(default=None, ge=1, le=1024)
    side_by_side: Count | None = Field(default=None, ge=1, le=1024)
    """The released name of `envs_per_worker`."""
    device: Device = "auto"
    executor: Annotated[Literal["local", "ray"], AnyCase] = "local"
    ray_address: str = "auto"
    trial: TrialSettings = Field(default_factory=TrialSettings)
    report_episodes: Count = Field(default=256, ge=2, le=MAX_EPISODES)
    server: ServerSettings = Field(default_factory=ServerSettings)
    plugins: list[str] = Field(default_factory=list)
    worlds: PluginEntries = Field(default_factory=dict)
    backbones: PluginEntries = Field(default_factory=dict)
    optimizers: PluginEntries = Field(default_factory=dict)
    planners: PluginEntries = Field(default_factory=dict)
    rewards: PluginEntries = Field(default_factory=dict)
    loggers: PluginEntries = Field(default_factory=dict)
    benchmarks: PluginEntries = Field(default_factory=dict)

    _file: Path = PrivateAttr(default=DEFAULT_FILE)

    @field_validator("plugins", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_name(self) -> Self:
        if self.envs_per_worker and self.side_by_side:
            raise ValueError("side_by_side is an earlier name of envs_per_worker, so give only one")
        return self

    @classmethod
    def load(cls, file: str | Path | None = None) -> "Config":
        """Read `file` or, failing one, the working directory's runtime.yaml if there is one."""
        if file is None and not DEFAULT_FILE.exists():
            return cls()
        path = DEFAULT_FILE if file is None else Path(file)
        content = yaml_files.read(path, "config")
        config = validate(cls, {} if content is None else content, str(path))
        config._file = path.absolute()
        if config.executor != "ray" and config.ray_address != "auto":
            log.warning("%s: ray_address has no effect without `executor: ray`.", path)
        return config

    @property
    def file(self) -> Path:
        return self._file

    @property
    def source(self) -> str | None:
        """The file that it was read from. None for the defaults."""
        return None if self._file == DEFAULT_FILE else str(self._file)

    def locate(self, path: str | Path) -> Path:
        """Relative paths in a config start from its own folder."""
        return (self._file.parent / Path(path).expanduser()).absolute()

    def plugin_files(self) -> list[Path]:
        return [self.locate(path) for path in self.plugins]

    def bank_location(self) -> str | Path:
        return os.environ.get("AGENT_RUNTIME_BANK") or (
            self.bank if "://" in self.bank else self.locate(self.bank)
        )
