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

    pairs: Count = Field(
        default=512,
        ge=2,
        le=MAX_EPISODES,
        description="The most seeds that the candidate and the active skill both play in a trial.",
    )
    significance: float = Field(
        default=0.05,
        gt=0,
        lt=0.5,
        description="The chance that a candidate which is no better gets promoted.",
    )
    blind_pairs: Count = Field(
        default=30,
        ge=5,
        le=1000,
        description="The most pairs of episodes that a person judges in a blind trial.",
    )
    stop_early: bool = Field(default=True, description="Whether a trial ends as soon as it is decided.")


class ServerSettings(Settings):
    """The key `server`: a host's limits."""

    allowed_hosts: list[Name] = Field(
        default_factory=list, description="Further host names that requests may use."
    )
    jobs_at_once: Count = Field(
        default=1, ge=1, le=MAX_WORKERS, description="How many jobs run together, each with its own workers."
    )
    queue_length: Count = Field(default=1000, ge=1, le=100_000, description="The most jobs that may wait.")
    stall_seconds: float = Field(
        default=900, gt=0, description="The host stops a job that reports no progress for this long."
    )
    takeover_seconds: float = Field(
        default=120,
        ge=1,
        description="On PostgreSQL, other hosts take over the jobs of a host that is silent for this long.",
    )
    sessions: Count = Field(
        default=256, ge=1, le=100_000, description="The most acting sessions that may be open."
    )
    session_idle_seconds: float = Field(
        default=600, gt=0, description="An unused session ends after this long."
    )
    retention_megabytes: float = Field(
        default=10_000,
        ge=0,
        description="How much of unlabelled episodes, videos and checkpoints the host keeps.",
    )


class Config(Settings):
    """The keys of runtime.yaml."""

    bank: str = Field(
        default="skills.db",
        description="A path or a `postgresql://` URL. `--bank` and `AGENT_RUNTIME_BANK` override it.",
    )
    world: Name = Field(
        default=_DEFAULTS["world"], description="The world of tasks that are named without one."
    )
    backbone: Name | None = Field(
        default=None, description="The backbone for that world's tasks. The default is the world's own."
    )
    optimizer: Name = Field(
        default=_DEFAULTS["optimizer"], description="The optimizer of `tune` and `improve`."
    )
    planner: Name = Field(
        default=_DEFAULTS["planner"], description="The planner of `plan`, `run` and `improve`."
    )
    workers: Count | None = Field(
        default=None,
        ge=1,
        le=MAX_WORKERS,
        description="How many processes play episodes. The default is one for each core.",
    )
    envs_per_worker: Count | None = Field(
        default=None,
        ge=1,
        le=1024,
        description="How many episodes a worker plays at once, by default 8 to 128. It can change rounding.",
    )
    side_by_side: Count | None = Field(default=None, ge=1, le=1024)
    """The released name of `envs_per_worker`."""
    device: Device = Field(
        default="auto", description="`auto`, `cpu` or `cuda`, for every backbone that has this setting."
    )
    executor: Annotated[Literal["local", "ray"], AnyCase] = Field(
        default="local", description="`local`, or `ray` to play episodes on a cluster."
    )
    ray_address: str = Field(default="auto", description="The address of the Ray cluster's head.")
    trial: TrialSettings = Field(default_factory=TrialSettings)
    report_episodes: Count = Field(
        default=256, ge=2, le=MAX_EPISODES, description="How many episodes stand behind each printed score."
    )
    server: ServerSettings = Field(default_factory=ServerSettings)
    plugins: list[str] = Field(default_factory=list, description="Python files to load as plugins.")
    worlds: PluginEntries = Field(default_factory=dict)
    backbones: PluginEntries = Field(default_factory=dict)
    optimizers: PluginEntries = Field(default_factory=dict)
    planners: PluginEntries = Field(default_factory=dict)
    rewards: PluginEntries = Field(default_factory=dict)
    loggers: PluginEntries = Field(
        default_factory=dict, description="The loggers that are told of each round, with their settings."
    )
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
