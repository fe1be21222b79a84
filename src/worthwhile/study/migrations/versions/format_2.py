"""Format 2: how long an answer took."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("events", sa.Column("seconds", sa.Double))
