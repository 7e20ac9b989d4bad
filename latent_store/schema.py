"""The tables. Any change here needs a migration, and a new `REVISION`."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0009"
APPLICATION_ID = int.from_bytes(b"PGTb")

# So that PostgreSQL holds the same numbers as SQLite, and sorts as it and Python do.
_Whole = Integer().with_variant(BigInteger(), "postgresql")
_Text = Text().with_variant(Text(collation="C"), "postgresql")


class _Json(TypeDecorator):
    """Halves of surrogate pairs were once stored. No reply or terminal takes them, so they read as U+FFFD."""

    impl = JSON
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        text = json.dumps(value, ensure_ascii=False)
        mended = (
            text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
        return value if mended == text else json.loads(mended)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _id() -> Column:
    return Column("id", _Whole, primary_key=True)


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _created_at() -> Column:
    return Column("created_at", _Text, nullable=False, default=now)


task_revisions = Table(
    "task_revisions",
    metadata,
    _id(),
    Column("task", _Text, nullable=False),
    Column("revision", _Whole, nullable=False),
    Column("definition", _Json, nullable=False),
    Column("builtin", Boolean, nullable=False),
    _created_at(),
    UniqueConstraint("task", "revision"),
)

lineages = Table(
    "lineages",
    metadata,
    _id(),
    Column("task", _Text, nullable=False),
    Column("fingerprint", _Text, nullable=False),
    Column("backbone", _Text, nullable=False),
    Column("versions", _Whole, nullable=False),
    Column("active_version", _Whole, nullable=False),
    UniqueConstraint("task", "fingerprint"),
)

skills = Table(
    "skills",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False),
    Column("version", _Whole, nullable=False),
    Column("latent", LargeBinary, nullable=False),
    Column("task_revision_id", ForeignKey("task_revisions.id"), nullable=False),
    Column("origin", _Text, nullable=False),
    Column("parent", _Whole),
    Column("optimizer", _Text),
    Column("reason", _Text, nullable=False),
    Column("details", _Json, nullable=False),
    _created_at(),
    Column("weights_file", _Text),
    Column("checksum", Text),
    Column("copied_from", _Json(none_as_null=True)),
    Column("note", _Text),
    UniqueConstraint("lineage_id", "version"),
)

scores = Table(
    "scores",
    metadata,
    Column("skill_id", ForeignKey("skills.id"), primary_key=True),
    Column("score", JSON, nullable=False),
)

removed_tasks = Table(
    "removed_tasks",
    metadata,
    Column("task", _Text, primary_key=True),
    _created_at(),
)

activations = Table(
    "activations",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("version", _Whole, nullable=False),
    Column("action", _Text, nullable=False),
    Column("reason", _Text, nullable=False),
    _created_at(),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    Column("key", _Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("checkpoint", JSON, nullable=False),
    Column("checkpoint_file", _Text),
    Column("finished", Boolean, nullable=False),
    _created_at(),
)

batches = Table(
    "batches",
    metadata,
    _id(),
    Column("run_id", ForeignKey("runs.id"), nullable=False, index=True),
    Column("name", _Text, nullable=False),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("task_revision_id", ForeignKey("task_revisions.id"), nullable=False),
    Column("split", _Text, nullable=False),
    Column("version", _Whole),
    Column("latent", LargeBinary, nullable=False),
    Column("sampling", JSON, nullable=False),
    _created_at(),
    Column("source", _Text, nullable=False, server_default="policy"),
    Column("weights_digest", _Text),
    Column("provenance", JSON(none_as_null=True)),
)

episodes = Table(
    "episodes",
    metadata,
    _id(),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("position", _Whole, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("stream", BigInteger, nullable=False),
    Column("steps", _Whole, nullable=False),
    Column("score", Double, nullable=False),
    Column("terminated", Boolean, nullable=False),
    Column("file", _Text),
    Column("events", JSON(none_as_null=True)),
    Column("variation", _Whole),
    UniqueConstraint("batch_id", "position"),
)

counters = Table(
    "counters",
    metadata,
    Column("name", _Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    _id(),
    Column("episode_id", ForeignKey("episodes.id"), nullable=False, index=True),
    Column("other_id", ForeignKey("episodes.id"), index=True),
    Column("verdict", _Text, nullable=False),
    _created_at(),
    Column("segment_start", _Whole),
    Column("other_start", _Whole),
    Column("segment_steps", _Whole),
    sqlite_autoincrement=True,  # So that a repeated undo cannot remove a later label.
)

blind_trials = Table(
    "blind_trials",
    metadata,
    _id(),
    Column("lineage_id", ForeignKey("lineages.id"), nullable=False, index=True),
    Column("candidate", _Whole, nullable=False),
    Column("rival", _Whole, nullable=False),
    Column("significance", Double, nullable=False),
    Column("state", _Text, nullable=False),
    Column("reason", _Text),
    _created_at(),
)

blind_pairs = Table(
    "blind_pairs",
    metadata,
    Column("trial_id", ForeignKey("blind_trials.id"), primary_key=True),
    Column("position", _Whole, primary_key=True),
    Column("left_id", ForeignKey("episodes.id"), nullable=False),
    Column("right_id", ForeignKey("episodes.id"), nullable=False),
    Column("candidate_side", _Text, nullable=False),
    Column("choice", _Text),
)

jobs = Table(
    "jobs",
    metadata,
    _id(),
    Column("kind", _Text, nullable=False),
    Column("task", _Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("continual", Boolean, nullable=False),
    Column("state", _Text, nullable=False, index=True),
    Column("attempts", _Whole, nullable=False),
    Column("progress", JSON(none_as_null=True)),
    Column("result", JSON(none_as_null=True)),
    Column("error", _Text),
    _created_at(),
    Column("started_at", _Text),
    Column("finished_at", _Text),
    Column("beats", _Whole, nullable=False, server_default="0"),
    Column("warnings", JSON(none_as_null=True)),
)

improvements = Table(
    "improvements",
    metadata,
    Column("lineage_id", ForeignKey("lineages.id"), primary_key=True),
    Column("backbone", _Text, nullable=False),
    Column("state", _Text, nullable=False, index=True),
    Column("budget", BigInteger, nullable=False),
    Column("spent", BigInteger, nullable=False),
    Column("patience", _Whole, nullable=False),
    Column("misses", _Whole, nullable=False),
    Column("trials", _Whole, nullable=False),
    Column("job_id", ForeignKey("jobs.id"), index=True),
)

script_runs = Table(
    "script_runs",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("script", _Json, nullable=False),
    Column("result", JSON, nullable=False),
    Column("video", _Text),
    _created_at(),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("batch", _Text, primary_key=True),
    Column("position", _Whole, primary_key=True),
    Column("outcome", JSON, nullable=False),
)

step_memory = Table(
    "step_memory",
    metadata,
    Column("world", _Text, primary_key=True),
    Column("fingerprint", _Text, primary_key=True),
    Column("skill", _Text, primary_key=True),
    Column("recipe", _Text, primary_key=True),
    Column("tries", JSON, nullable=False),
)

plan_memory = Table(
    "plan_memory",
    metadata,
    _id(),
    Column("world", _Text, nullable=False),
    Column("fingerprint", _Text, nullable=False),
    Column("goal", _Text, nullable=False, index=True),
    Column("steps", _Text, nullable=False),
    Column("tries", _Whole, nullable=False),
    Column("successes", _Whole, nullable=False),
)

plan_versions = Table(
    "plan_versions",
    metadata,
    Column("key", _Text, primary_key=True),
    Column("fingerprint", _Text, primary_key=True),
    Column("version", _Whole, primary_key=True, autoincrement=False),
    Column("name", _Text, nullable=False),
    Column("skills", JSON, nullable=False),
    Column("covering", JSON, nullable=False),
    Column("ignored_needs", JSON, nullable=False),
    _created_at(),
)

optimizer_states = Table(
    "optimizer_states",
    metadata,
    Column("optimizer", _Text, primary_key=True),
    Column("fingerprint", _Text, primary_key=True),
    Column("file", _Text, nullable=False),
)
