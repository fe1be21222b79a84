"""A study's task and its ledger, and the steps that join them.

`Study` is the public face of this. The command line, the server, the report and the replay use it
directly, through `engine_of`.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from worthwhile.arrays import threads_for
from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, quoted, suggestion, warn
from worthwhile.io.cells import key
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.storage.ledger import Ledger
from worthwhile.study import rules
from worthwhile.study.campaigns import with_campaigns
from worthwhile.study.file import read_study_file
from worthwhile.study.orphans import lost_ledger
from worthwhile.tasks.asking import Request
from worthwhile.tasks.base import Addition, TaskState
from worthwhile.tasks.kinds import assemble, kind_of

if TYPE_CHECKING:
    from worthwhile.core.belief import Belief
    from worthwhile.tasks.label.task import LabelTask

MAX_GENERATIONS = 50  # of studies that start from one another


class Engine:
    """Assembled from the `declared` keys, whose messages name `origin`.

    `notes` are the warnings that were given when it was opened.
    """

    def __init__(
        self, declared: dict[str, Any], origin: str, file: Path | None = None, generation: int = 0
    ) -> None:
        if kind_of(declared, origin) == "label":
            declared = {
                **declared,
                "belief": _inherited(declared.get("belief"), origin, generation),
            }
        if kind_of(declared, origin) == "optimize":
            declared = with_campaigns(declared, origin, file, type(self))
        self.settings, self.task = assemble(
            declared, origin, Cache(file and file.with_suffix(".cache"))
        )
        self.ledger = Ledger(self.settings.ledger, self.settings.kind, self.task.current)
        warn(*(lost := lost_ledger(file, self.ledger.path, self.settings.kind)))
        self.notes = (*lost, *dict.fromkeys(self.task.notes))
        self.moments: dict[int, Any] = {}  # see progress.py
        self._lock, self._is_closed = threading.RLock(), False

    @contextmanager
    def locked(self) -> Iterator[Ledger]:
        """The ledger, while no other thread uses it or the task."""
        with self._lock:
            if self._is_closed and self.ledger.is_in_memory:
                raise WorthwhileError("This study was kept in memory and has been closed.")
            yield self.ledger

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.ledger.close()

    def history(self) -> History:
        """The ledger's history, in which queries that have waited too long have expired."""
        with self.locked() as ledger:
            return (history := ledger.read()).after(self.expiries(history, time.time()))

    @contextmanager
    def state(self, history: History | None = None, is_bulk: bool = False) -> Iterator[TaskState]:
        """The task's state today, under the lock.

        Its matrices get the threads that suit their size, unless the work `is_bulk`: on many rows.
        """
        with self.locked():
            history = history or self.history()
            state = self.task.state(history, time.time(), self.money(history))
            with nullcontext() if is_bulk else threads_for(state.size):
                yield state

    def state_of(self, kind: str, what: str, is_bulk: bool = False) -> AbstractContextManager[Any]:
        """The `state` for the call `what`, which uses what only this `kind` of study has."""
        self.require(kind, what)
        return self.state(is_bulk=is_bulk)

    def ask(
        self, choose: Callable[[Request], Sequence[Event]] = Request.plan, **wanted: Any
    ) -> list[Query]:
        """Open the queries that `choose` gives for a `Request` with the `wanted` fields.

        If another process writes to the ledger meanwhile, they are chosen again.
        """

        def propose(history: History) -> list[Event]:
            expired = self.expiries(history, now := time.time())
            history = history.after(expired)
            return [
                *expired,
                *choose(Request(self.task, history, now, self.money(history), **wanted)),
            ]

        with self.locked() as ledger:
            events = ledger.write(propose)
            return self.queries([Record(e, "pending") for e in events if e.kind == "asked"])

    def tell(self, replies: Sequence[rules.Reply]) -> Sequence[Event]:
        """Record every reply or none. Returns the events of those that were new."""

        def propose(history: History) -> list[Event]:
            return rules.settled(history, rules.tellings(history, self.task, replies, time.time()))

        with self.locked() as ledger:
            return [own for own in ledger.write(propose) if own.kind in ("told", "failed")]

    def add(self, frame: Any, cost: float | None) -> list[str]:
        """Record all of a table's new answers or none. Returns the id of each row's query."""
        rows: list[Addition] = []

        def propose(history: History) -> list[Event]:
            rows[:] = self.task.add(history, frame, cost, time.time())
            return [event for row in rows for event in row.events]

        with self.locked() as ledger:
            ledger.write(propose)
            return [ledger.latest.records[row.query].id for row in rows]

    def apply(self, rule: Callable[[Record, float], list[Event]], ids: Sequence[str]) -> None:
        """Record what a rule, such as `rules.undoing`, makes of each of these queries."""

        def propose(history: History) -> list[Event]:
            records = {record.id: record for record in map(history.find, ids)}
            events = [event for record in records.values() for event in rule(record, time.time())]
            return rules.settled(history, events)

        with self.locked() as ledger:
            ledger.write(propose)

    def expiries(self, history: History, now: float) -> list[Event]:
        return rules.settled(history, rules.expiries(history, self.settings.sources, now))

    def money(self, history: History) -> float:
        """What is left of the budget. Three labels at 0.1 fit in 0.3, whatever rounding says."""
        if self.settings.budget is None:
            return math.inf
        return max(0.0, self.settings.budget * (1 + 1e-12) - history.spent - history.reserved)

    def source(self, typed: str | None) -> str | None:
        """The name of the source that is meant, in any letter case."""
        sources = self.settings.sources
        if typed is None or typed in sources:
            return typed
        found = next((known for known in sources if key(known) == key(typed)), None)
        if found is None:
            raise InputError(f"There is no source {quoted(typed)}. {suggestion(typed, sources)}")
        return found

    def queries(self, records: list[Record]) -> list[Query]:
        queries = []
        with self.locked() as ledger:
            subjects = self.task.subjects(ledger.latest, records)
        for record, (item, x) in zip(records, subjects, strict=True):
            asked = record.opening
            value = (asked.forecast or {})["value"]
            source, well = asked.source or "", record.batch.get("well")
            queries.append(Query(record.id, item, x, source, value, asked.cost, well))
        return queries

    def require(self, kind: str, what: str) -> None:
        """Refuse the call or argument `what`, unless the study is of this `kind`."""
        if self.settings.kind != kind:
            raise WorthwhileError(
                f"`{what}` is for {kind} studies, and this one's kind is {self.settings.kind}."
            )

    def label_task(self, what: str) -> "LabelTask":
        self.require("label", what)
        return cast("LabelTask", self.task)

    def row_task(self, what: str) -> "LabelTask":
        """The task, for the call `what`, which needs a decision for each row."""
        (task := self.label_task(what)).require_rows(what)
        return task

    @property
    def is_about_the_pool(self) -> bool:
        """Whether it is a label study with one decision for its whole pool."""
        return self.settings.kind == "label" and self.label_task("").goal is not None

    def belief(self) -> "Belief":
        with self.state_of("label", "belief") as state:
            return state.belief


def _inherited(belief: Any, origin: str, generation: int) -> Any:
    """The belief of the study that a [belief] section starts from, or else the section."""
    if not isinstance(belief, Mapping) or belief.get("start_from") is None:
        return belief
    path, place = belief["start_from"], f"{origin}: belief.start_from"
    if len(belief) > 1 or not isinstance(path, str | os.PathLike):
        raise InputError(
            f"{place} names a study file, whose belief is taken as it is. Remove the other keys."
        )
    if generation >= MAX_GENERATIONS:
        raise InputError(f"{place}: studies start from each other, or over {generation} in a row.")
    declared = read_study_file(Path(path), is_main=False)
    with closing(Engine(declared, str(path), generation=generation + 1)) as earlier:
        return earlier.belief()
