"""Where a skill came from, its note and its score, the tasks that were removed, and improved plans."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ROWS_AT_ONCE = 1000
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_WHOLE = sa.Integer().with_variant(sa.BigInteger(), "postgresql")
_TUNED = sa.text(
    "SELECT tuned.id, parents.id AS parent_id, revision, tuned.details FROM skills AS tuned "
    "JOIN skills AS parents ON parents.lineage_id = tuned.lineage_id AND parents.version = tuned.parent "
    "JOIN task_revisions ON task_revisions.id = tuned.task_revision_id "
    "WHERE tuned.id > :last ORDER BY tuned.id LIMIT :rows"
).columns(details=sa.JSON)


def upgrade() -> None:
    op.add_column("skills", sa.Column("copied_from", sa.JSON(), nullable=True))
    op.add_column("skills", sa.Column("note", _TEXT, nullable=True))
    op.create_table(
        "removed_tasks",
        sa.Column("task", _TEXT, nullable=False),
        sa.Column("created_at", _TEXT, nullable=False),
        sa.PrimaryKeyConstraint("task", name="pk_removed_tasks"),
    )
    op.create_table(
        "plan_versions",
        sa.Column("key", _TEXT, nullable=False),
        sa.Column("fingerprint", _TEXT, nullable=False),
        sa.Column("version", _WHOLE, nullable=False, autoincrement=False),
        sa.Column("name", _TEXT, nullable=False),
        sa.Column("skills", sa.JSON(), nullable=False),
        sa.Column("covering", sa.JSON(), nullable=False),
        sa.Column("ignored_needs", sa.JSON(), nullable=False),
        sa.Column("created_at", _TEXT, nullable=False),
        sa.PrimaryKeyConstraint("key", "fingerprint", "version", name="pk_plan_versions"),
    )
    scores = op.create_table(
        "scores",
        sa.Column("skill_id", _WHOLE, nullable=False),
        sa.Column("score", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("skill_id", name="pk_scores"),
        sa.ForeignKeyConstraint(["skill_id"], ["skills.id"], name="fk_scores_skill_id"),
    )
    op.bulk_insert(scores, [{"skill_id": key, "score": score} for key, score in _reported_scores().items()])


def _reported_scores() -> dict[int, dict[str, Any]]:
    """By skill, from the reports of the tunes that made it or began from it."""
    found = {}
    last = 0
    while rows := op.get_bind().execute(_TUNED, {"last": last, "rows": ROWS_AT_ONCE}).all():
        for row in rows:
            details = row.details
            for skill_id, end, moment in ((row.parent_id, "start", "before"), (row.id, "candidate", "after")):
                if details.get(end) and "goal" not in details:
                    found[skill_id] = {
                        "mean": details[end]["mean"],
                        "interval": details[end]["interval"],
                        "metric": details.get("metric", "mean"),
                        "task_revision": row.revision,
                        "events": details.get("events", {}).get(moment, {}),
                    }
        last = rows[-1].id
    return found
