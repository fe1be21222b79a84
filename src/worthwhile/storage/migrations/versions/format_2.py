"""Format 2: how long an answer took, and the digests of the web page's tokens."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("events", sa.Column("seconds", sa.Double))
    op.create_table(
        "tokens", sa.Column("digest", sa.Text, primary_key=True), sa.Column("source", sa.Text)
    )
