"""Tokens for the web page. The ledger holds only their digests."""

import hashlib
import secrets
from collections.abc import Callable, Iterable

from worthwhile.storage.ledger import Ledger


def digest(token: str) -> str:
    """A token has 192 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def grant(ledger: Ledger, holders: Iterable[str | None]) -> dict[str | None, str]:
    """A new token for each source, or for None, the owner."""
    tokens = {holder: secrets.token_urlsafe(24) for holder in holders}
    ledger.change_tokens({digest(token): holder for holder, token in tokens.items()}, [])
    return tokens


def revoke(ledger: Ledger, whose: Callable[[str | None], bool]) -> int:
    """Returns how many."""
    revoked = [own for own, holder in ledger.tokens().items() if whose(holder)]
    ledger.change_tokens({}, revoked)
    return len(revoked)
