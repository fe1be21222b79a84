"""Format 1: the events, and facts about the study as a whole."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "about",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("query", sa.Integer, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("item", sa.Text),
        sa.Column("source", sa.Text),
        sa.Column("cost", sa.Double, nullable=False),
        sa.Column("inputs", sa.JSON),
        sa.Column("answer", sa.JSON),
        sa.Column("forecast", sa.JSON),
        sa.Column("fingerprint", sa.Text),
    )
