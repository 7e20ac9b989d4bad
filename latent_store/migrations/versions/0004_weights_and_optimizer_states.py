"""Skills that change weights, and what optimizers keep from one task to the next."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("skills", sa.Column("weights_file", sa.Text(), nullable=True))
    op.add_column("batches", sa.Column("weights_digest", sa.Text(), nullable=True))
    op.create_table(
        "optimizer_states",
        sa.Column("optimizer", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("optimizer", "fingerprint", name=op.f("pk_optimizer_states")),
    )
