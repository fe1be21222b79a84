"""The seam between a study, which keeps the ledger, and a task, which knows its kind of query."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from worthwhile.core.problem import Budget, PlannedQuery, Problem
from worthwhile.io.columns import Conventions
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.sources.prices import Sources
from worthwhile.storage.history import Event, History, Record

NOUNS = {"label": "label", "optimize": "experiment", "annotate": "sentence"}  # a query, by kind
NO_SCALE = "A forecast needs the outcome's scale. Give `range` under [belief], or more answers."
FAILED = object()
"""In place of an answer: the sheet says that the experiment failed."""


@dataclass(frozen=True)
class Entry:
    """An answer, and the inputs `at` which it was really measured, and the `seconds` that it
    took, if the user said. A task whose prices depend on the answer works out its `cost`.
    `confidence` is the source's own confidence in the answer, from 0 to 1.
    """

    answer: Any
    at: Mapping[str, Any] | None = None
    seconds: float | None = None
    cost: float | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Addition:
    """One answered row of an added table: the number of its `query`, and the `events` that record
    it. A row that repeats an answer has that answer's query, and no events.
    """

    query: int
    events: tuple[Event, ...] = ()


@dataclass(frozen=True)
class Audit:
    """What decisions on `rows` randomly drawn rows really paid.

    `payoff` is their mean, and `low` to `high` holds the true mean with probability `confidence`,
    whatever the belief. `forecast` is what the belief expected of them. Each was decided before
    its answer was seen, from between `answers[0]` and `answers[1]` other answers.

    `low` to `high` stays valid however often it is looked at. `fixed_low` to `fixed_high` is
    narrower, and holds if the number of rows was fixed in advance.
    """

    rows: int
    payoff: float
    low: float
    high: float
    confidence: float
    forecast: float
    answers: tuple[int, int]
    fixed_low: float = math.nan
    fixed_high: float = math.nan


@dataclass(frozen=True)
class Summary:
    """What a kind of study adds to its `Status`, whose fields these are.

    `abilities` holds each fallible source's accuracy and its interval, then any bias and scatter.
    `no_forecast` says why the rest of the study cannot be forecast, if it cannot.
    """

    observations: int
    expected_payoff: float
    warnings: list[str]
    audit: Audit | None = None
    setting: dict[str, Any] | None = None
    classes: dict[str, float] = field(default_factory=dict)
    earned: float | None = None
    accuracy: float | None = None
    abilities: dict[str, list[float]] = field(default_factory=dict)
    no_forecast: str | None = None
    conclusion: dict[str, Any] | None = None
    payoff_low: float = field(kw_only=True)
    payoff_high: float = field(kw_only=True)
    baseline_payoff: float = field(kw_only=True)


class Selection(Protocol):
    """What the next queries are chosen from: a pool, a box, a corpus, a stream's row or parts."""

    size: int
    """The number of answers in the belief's matrices, which decides how many threads pay."""

    def problem(self, source: str | None) -> Problem:
        """The choice that the planner faces, among all the sources or for this one."""
        ...

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        """Each query's fields in the ledger: its `item`, its `inputs` and its `forecast`."""
        ...


class TaskState(Selection, Protocol):
    """A study after some history. Equal histories give equal states."""

    def summary(self) -> Summary: ...

    def warnings(self) -> list[str]:
        """Those of the summary's warnings that bear on decisions."""
        ...

    def decide(self, frame: Any) -> pd.DataFrame: ...


class Task(Protocol):
    """A kind of study. It parses what users give, and assembles a `TaskState` from the history.

    `noun` is what one query is called. `answer_columns` are a sheet's, each with the possible
    answers if they are few. `space` holds the inputs if an answer may be measured at others than
    were asked, and `notes` say what was guessed when the pool was read.
    """

    noun: str
    max_batch: int
    sources: Sources
    answer_columns: dict[str, list[str]]
    conventions: Conventions
    notes: tuple[str, ...]

    @property
    def space(self) -> Space | None: ...

    def state(self, history: History, now: float, money: float) -> TaskState:
        """Where the study stands at the time `now`, with this much `money` left."""
        ...

    def budget(self, history: History, money: float) -> Budget:
        """That money, and how many more queries the study's limits allow."""
        ...

    def current(self, event: Event) -> Event:
        """A stored event, with the names that outcomes and inputs have today."""
        ...

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Addition]:
        """What each answered row of `frame` adds to the history, at `cost` each if given."""
        ...

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        """The entry as the ledger stores it. One that cannot be is refused, naming `place`."""
        ...

    def slips(self, history: History, record: Record, typed: Entry) -> list[str]:
        """Reasons to think that a valid entry was mistyped, as sentences for whoever typed it."""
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
