"""Format 3: notes, plates, and results that are censored or partial.

The tables are as they were. The number tells an older version that it cannot read these events.
"""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
