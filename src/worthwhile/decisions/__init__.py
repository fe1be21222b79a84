"""What pays: actions, outcomes and payoffs. Nothing here learns."""

from worthwhile.core.decision import Decision
from worthwhile.decisions.table import PayoffTable

__all__ = ["Decision", "PayoffTable"]
