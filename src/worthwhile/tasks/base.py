"""The seam between a study, which keeps the books, and a task, which knows its kind of query."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from worthwhile.core.forecast import Futures
from worthwhile.core.stop import Plan
from worthwhile.errors import InputError
from worthwhile.io.columns import Conventions
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History, Record

NOUNS = {"label": "label", "optimize": "experiment", "annotate": "sentence"}  # a query, by kind
NO_SCALE = "A forecast needs the outcome's scale. Give `range` under [belief], or more answers."
FAILED = object()
"""In place of an answer: the sheet says that the experiment failed."""


@dataclass(frozen=True)
class Entry:
    """An answer, and the inputs `at` which it was really measured, and the `seconds` that it
    took, if the user said. A task whose prices depend on the answer works out its `cost`.
    """

    answer: Any
    at: Mapping[str, Any] | None = None
    seconds: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Request:
    """Up to `count` queries, within `room` of money, stamped with the time `now`."""

    count: int
    source: str | None
    force: bool
    audit: bool
    room: float
    now: float

    def check_size(self, available: float, most: int, noun: str) -> None:
        """A greater count is harmless if no more than `most` are `available`."""
        if min(self.count, available) > most:
            raise InputError(f"Ask for at most {most:,} {noun}s at a time.")

    def query(
        self, history: History, n: int, source: str, cost: float, value: float, **fields: Any
    ) -> Event:
        """The event that opens a batch's query `n`, from 0. Its value joins any `forecast`."""
        fields["forecast"] = {"value": value, **fields.get("forecast", {})}
        return Event("asked", history.next_query + n, self.now, source=source, cost=cost, **fields)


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
    """`plan` is None when no query can be asked, and `affordable` says whether money is why.

    `forced` is whether to go on, and why, where no plan decides that. `abilities` holds each
    source's accuracy and its interval.
    """

    plan: Plan | None
    affordable: bool
    observations: int
    expected_payoff: float
    audit: Audit | None = None
    warnings: list[str] = field(default_factory=list)
    forced: tuple[bool, str] | None = None
    setting: dict[str, Any] | None = None
    classes: dict[str, float] = field(default_factory=dict)
    earned: float | None = None
    accuracy: float | None = None
    abilities: dict[str, list[float]] = field(default_factory=dict)


class Task(Protocol):
    """Each method is a function of the history alone.

    `noun` is what one query is called. `answer_columns` are a sheet's, each with the possible
    answers if they are few. `space` holds the inputs if an answer may be measured at others than
    were asked, and `notes` say what was guessed when the pool was read.
    """

    noun: str
    answer_columns: dict[str, list[str]]
    conventions: Conventions
    notes: tuple[str, ...]

    @property
    def space(self) -> Space | None: ...

    def current(self, event: Event) -> Event:
        """A stored event, with the names that outcomes and inputs have today."""
        ...

    def ask(self, history: History, request: Request) -> list[Event]:
        """The events that open the next queries."""
        ...

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        """An "added" event for each row of `frame`. One already in the history keeps its query."""
        ...

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        """The entry as the ledger stores it. One that cannot be is refused, naming `place`."""
        ...

    def doubts(self, history: History, record: Record, typed: Entry) -> list[str]:
        """Reasons to think that a valid entry is a slip, as sentences for whoever typed it."""
        ...

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        """What each row of a sheet says, or None. `inputs` maps inputs to the sheet's columns."""
        ...

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        """What each query is about today: its item and its inputs."""
        ...

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        """What the row of each record is called today, if it has a name."""
        ...

    def slots(self, history: History) -> float:
        """How many more queries the study's limits allow, money apart."""
        ...

    def assess(self, history: History, room: float) -> Assessment: ...

    def futures(self, history: History, room: float, gain: float) -> Futures:
        """Simulated runs, which go on until they no longer pay and have made this `gain`."""
        ...

    def warnings(self, history: History) -> list[str]:
        """Those that bear on decisions."""
        ...

    def decide(self, history: History, frame: Any) -> pd.DataFrame: ...
