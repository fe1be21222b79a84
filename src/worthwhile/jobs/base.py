"""The seam between a study, which keeps the books, and a job, which knows its kind of query."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from worthwhile.jobs.history import Event, History, Record
from worthwhile.value.planner import Plan


@dataclass(frozen=True)
class Request:
    """Up to `count` queries, within `room` of money, stamped with the time `now`."""

    count: int
    source: str | None
    force: bool
    audit: bool
    room: float
    now: float


@dataclass(frozen=True)
class Audit:
    """What decisions on `rows` randomly drawn rows really paid.

    `payoff` is their mean, and `low` to `high` holds the true mean with probability `confidence`,
    whatever the belief. `forecast` is what the belief expected of them. Each was decided before
    its answer was seen, from between `answers[0]` and `answers[1]` other answers.
    """

    rows: int
    payoff: float
    low: float
    high: float
    confidence: float
    forecast: float
    answers: tuple[int, int]


@dataclass(frozen=True)
class Assessment:
    """`plan` is None when no query can be asked, and `affordable` says whether money is why."""

    plan: Plan | None
    affordable: bool
    observations: int
    expected_payoff: float
    audit: Audit | None = None
    warnings: list[str] = field(default_factory=list)


class Job(Protocol):
    """Each method is a function of the history alone.

    `noun` is what one query is called, and `choices` lists the possible answers, if they are few.
    """

    noun: str
    choices: list[str]

    def ask(self, history: History, request: Request) -> list[Event]:
        """The events that open the next queries."""
        ...

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        """An "added" event for each row of `frame`. One already in the history keeps its query."""
        ...

    def answer(self, typed: Any, place: str) -> Any:
        """The answer as the ledger stores it. One that cannot be is refused, naming `place`."""
        ...

    def subjects(self, records: list[Record]) -> list[tuple[str | None, dict[str, Any]]]:
        """What each query is about today: its item and its inputs."""
        ...

    def assess(self, history: History, room: float) -> Assessment: ...

    def decide(self, history: History, frame: Any) -> pd.DataFrame: ...
