"""What a source is asked."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Query:
    """A question for `source` about the inputs `x`, which are those of the pool row `item`.

    `value` is the gross gain in the whole end use's payoff that this one answer is expected to
    bring, given the queries pending and those before it in its batch.
    """

    id: str
    item: str | None
    x: dict[str, Any]
    source: str
    value: float
    cost: float
