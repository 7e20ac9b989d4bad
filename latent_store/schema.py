"""The tables. Any change here needs a migration, and a new `REVISION`."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0005"
APPLICATION_ID = int.from_bytes(b"PGTb")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _id() -> Column:
    return Column("id", Integer, primary_key=True)


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _created_at() -> Column:
    return Column("created_at", Text, nullable=False, default=now)


task_revisions = Table(
    "task_revisions",
    metadata,
    _id(),
    Column("task", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("definition", JSON, nullable=False),
    Column("builtin", Boolean, nullable=False),
    _created_at(),
    UniqueConstraint("task", "revision"),
)

lineages = Table(
    "lineages",
    metadata,
    _id(),
    Column("task", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("backbone", Text, nullable=False),
    Column("versions", Integer, nullable=False),
    Column("active_version", Integer, nullable=False),
    UniqueConstraint("task", "fingerprint"),
)

skills = Table(
    "skills",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False),
    Column("version", Integer, nullable=False),
    Column("latent", LargeBinary, nullable=False),
    Column("task_revision_id", ForeignKey("task_revisions.id"), nullable=False),
    Column("origin", Text, nullable=False),
    Column("parent", Integer),
    Column("optimizer", Text),
    Column("reason", Text, nullable=False),
    Column("details", JSON, nullable=False),
    _created_at(),
    Column("weights_file", Text),
    UniqueConstraint("lineage_id", "version"),
)

activations = Table(
    "activations",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("version", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("reason", Text, nullable=False),
    _created_at(),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    Column("key", Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("checkpoint", JSON, nullable=False),
    Column("checkpoint_file", Text),
    Column("finished", Boolean, nullable=False),
    _created_at(),
)

batches = Table(
    "batches",
    metadata,
    _id(),
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("task_revision_id", ForeignKey("task_revisions.id"), nullable=False),
    Column("split", Text, nullable=False),
    Column("version", Integer),
    Column("latent", LargeBinary, nullable=False),
    Column("sampling", JSON, nullable=False),
    _created_at(),
    Column("source", Text, nullable=False, server_default="policy"),
    Column("weights_digest", Text),
)

episodes = Table(
    "episodes",
    metadata,
    _id(),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("stream", BigInteger, nullable=False),
    Column("steps", Integer, nullable=False),
    Column("score", Double, nullable=False),
    Column("terminated", Boolean, nullable=False),
    Column("file", Text),
    UniqueConstraint("batch_id", "position"),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    _id(),
    Column("episode_id", ForeignKey("episodes.id"), nullable=False, index=True),
    Column("other_id", ForeignKey("episodes.id"), index=True),
    Column("verdict", Text, nullable=False),
    _created_at(),
    Column("segment_start", Integer),
    Column("other_start", Integer),
    Column("segment_steps", Integer),
    sqlite_autoincrement=True,  # So that a repeated undo cannot remove a later label.
)

blind_trials = Table(
    "blind_trials",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("candidate", Integer, nullable=False),
    Column("rival", Integer, nullable=False),
    Column("significance", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    _created_at(),
)

blind_pairs = Table(
    "blind_pairs",
    metadata,
    Column("trial_id", ForeignKey("blind_trials.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("left_id", ForeignKey("episodes.id"), nullable=False),
    Column("right_id", ForeignKey("episodes.id"), nullable=False),
    Column("candidate_side", Text, nullable=False),
    Column("choice", Text),
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    Column("kind", Text, nullable=False),
    Column("task", Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("continual", Boolean, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("attempts", Integer, nullable=False),
    Column("progress", JSON(none_as_null=True)),
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    _created_at(),
    Column("started_at", Text),
    Column("finished_at", Text),
)

improvements = Table(
    "improvements",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("backbone", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("budget", BigInteger, nullable=False),
    Column("spent", BigInteger, nullable=False),
    Column("patience", Integer, nullable=False),
    Column("misses", Integer, nullable=False),
    Column("trials", Integer, nullable=False),
    Column("job_id", ForeignKey("jobs.id"), index=True),
)

script_runs = Table(
    "script_runs",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("script", JSON, nullable=False),
    Column("result", JSON, nullable=False),
    Column("video", Text),
    _created_at(),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("batch", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("outcome", JSON, nullable=False),
)

step_memory = Table(
    "step_memory",
    metadata,
    Column("world", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("skill", Text, primary_key=True),
    Column("recipe", Text, primary_key=True),
    Column("tries", JSON, nullable=False),
)

plan_memory = Table(
    "plan_memory",
    metadata,
    _id(),
    Column("world", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("goal", Text, nullable=False, index=True),
    Column("steps", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("successes", Integer, nullable=False),
)

optimizer_states = Table(
    "optimizer_states",
    metadata,
    Column("optimizer", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("file", Text, nullable=False),
)
