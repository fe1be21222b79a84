"""What pays: actions, outcomes and payoffs. Nothing here learns."""

from worthwhile.decisions.table import PayoffTable

__all__ = ["PayoffTable"]
