"""Jobs, continual improvement, labels, blind trials and demonstrations."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("continual", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("progress", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Text(), nullable=True),
        sa.Column("finished_at", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
    )
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"], unique=False)
    op.create_index(op.f("ix_jobs_task"), "jobs", ["task"], unique=False)
    op.create_table(
        "blind_trials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("lineage_id", sa.Integer(), nullable=False),
        sa.Column("candidate", sa.Integer(), nullable=False),
        sa.Column("rival", sa.Integer(), nullable=False),
        sa.Column("significance", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["lineage_id"], ["lineages.id"], name=op.f("fk_blind_trials_lineage_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blind_trials")),
    )
    op.create_index(op.f("ix_blind_trials_lineage_id"), "blind_trials", ["lineage_id"], unique=False)
    op.create_table(
        "improvements",
        sa.Column("lineage_id", sa.Integer(), nullable=False),
        sa.Column("backbone", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("budget", sa.BigInteger(), nullable=False),
        sa.Column("spent", sa.BigInteger(), nullable=False),
        sa.Column("patience", sa.Integer(), nullable=False),
        sa.Column("misses", sa.Integer(), nullable=False),
        sa.Column("trials", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_improvements_job_id")),
        sa.ForeignKeyConstraint(["lineage_id"], ["lineages.id"], name=op.f("fk_improvements_lineage_id")),
        sa.PrimaryKeyConstraint("lineage_id", name=op.f("pk_improvements")),
    )
    op.create_index(op.f("ix_improvements_job_id"), "improvements", ["job_id"], unique=False)
    op.create_index(op.f("ix_improvements_state"), "improvements", ["state"], unique=False)
    op.create_table(
        "blind_pairs",
        sa.Column("trial_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("left_id", sa.Integer(), nullable=False),
        sa.Column("right_id", sa.Integer(), nullable=False),
        sa.Column("candidate_side", sa.Text(), nullable=False),
        sa.Column("choice", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["left_id"], ["episodes.id"], name=op.f("fk_blind_pairs_left_id")),
        sa.ForeignKeyConstraint(["right_id"], ["episodes.id"], name=op.f("fk_blind_pairs_right_id")),
        sa.ForeignKeyConstraint(["trial_id"], ["blind_trials.id"], name=op.f("fk_blind_pairs_trial_id")),
        sa.PrimaryKeyConstraint("trial_id", "position", name=op.f("pk_blind_pairs")),
    )
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("episode_id", sa.Integer(), nullable=False),
        sa.Column("other_id", sa.Integer(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["episode_id"], ["episodes.id"], name=op.f("fk_labels_episode_id")),
        sa.ForeignKeyConstraint(["other_id"], ["episodes.id"], name=op.f("fk_labels_other_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_labels")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_labels_episode_id"), "labels", ["episode_id"], unique=False)
    op.create_index(op.f("ix_labels_other_id"), "labels", ["other_id"], unique=False)
    op.add_column("batches", sa.Column("source", sa.Text(), server_default="policy", nullable=False))
