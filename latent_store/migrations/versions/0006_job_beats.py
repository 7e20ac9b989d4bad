"""A sign of life for running jobs, by which another host knows when to take one over."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("beats", sa.Integer(), server_default="0", nullable=False))
