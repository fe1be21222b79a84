"""What a function, a program or a chat model hands back for a query."""

from dataclasses import dataclass
from typing import Any

from worthwhile.errors import WorthwhileError


@dataclass(frozen=True)
class Answer:
    """The answer as it was given, with the source's `confidence` and its real `cost`, if known."""

    value: Any
    confidence: float | None = None
    cost: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Failure:
    """The source was asked and gave no answer. It is charged its real `cost`, or else its quote."""

    reason: str
    cost: float | None = None


class Unavailable(WorthwhileError):
    """The source could not be reached about one query, which is neither charged nor failed."""
