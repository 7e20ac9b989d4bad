"""Labels that compare stretches of episodes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("segment_start", "other_start", "segment_steps"):
        op.add_column("labels", sa.Column(name, sa.Integer(), nullable=True))
