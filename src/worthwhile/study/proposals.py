"""Queries that are chosen ahead of time, and written to the ledger only when someone takes one.

Until then they reserve no money and are nobody's open queries.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from worthwhile.core.source import Query
from worthwhile.storage.history import Event, History, Record
from worthwhile.study.engine import Engine
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.asking import Request

CORRECTION_SECONDS = 600  # for which an undone answer's row is left to whoever is correcting it


@dataclass(frozen=True)
class Proposal:
    """A query with no id yet, and the event that would open it."""

    event: Event
    query: Query


@dataclass(frozen=True, eq=False)
class Batch:
    """One source's proposals, best first, and the state of the ledger that they were chosen on.

    That had `length` events, `queries` queries and `answers` answers at `time`, and then the
    `assumed` event, if there is one. `is_all` says that no further query would have paid.
    """

    proposals: Sequence[Proposal]
    is_all: bool
    time: float
    length: int
    queries: int
    answers: int
    assumed: Event | None = None

    def is_exact(self, history: History) -> bool:
        """Whether `ask` would choose on the very same history."""
        if self.assumed is None:
            return history.length == self.length
        record = history.records[self.assumed.query]
        state = "answered" if self.assumed.kind == "told" else self.assumed.kind
        is_so = (record.state, record.answer) == (state, self.assumed.answer)
        return is_so and history.length == self.length + 1

    def age(self, history: History) -> int:
        """How many answers, and other events that open no query, have come since."""
        later = range(self.queries + 1, history.next_query)
        asked = sum(history.records[number].opening.kind == "asked" for number in later)
        return history.length - self.length - asked


def propose(
    study: Study, counts: Mapping[str, int], assumed: Event | None = None
) -> dict[str, Batch]:
    """A batch for each source in turn, given those before it. Nothing is written."""
    with (engine := engine_of(study)).locked() as ledger:
        now, real = time.time(), ledger.read()
        if assumed and real.records[assumed.query].state != "pending":
            assumed = None  # the real answer has come
        basis = now, real.length, len(real.records), len(real.having("answered")), assumed
        history = real.after([assumed] if assumed else [])
        history = history.after(engine.expiries(history, now))
        money, history, batches = engine.money(history), _while_corrected(history, now), {}
        is_first = True
        for source, count in counts.items():
            events = Request(engine.task, history, now, money, count, source).plan()
            queries = engine.queries([Record(event, "pending") for event in events])
            proposals = [*map(Proposal, events, queries)]
            batches[source] = Batch(proposals, is_first and len(events) < count, *basis)
            history, money = history.after(events), money - sum(event.cost for event in events)
            is_first = is_first and not events
    return batches


def claim(
    study: Study, choose: Callable[[History, Callable[[Batch], list[Proposal]]], list[Proposal]]
) -> list[Query]:
    """Open the proposals that `choose` returns, under the ledger's lock.

    It is given the history, and a function that lists those of a batch that can still be opened.
    """
    engine, opened = engine_of(study), list[Query]()

    def events(history: History) -> list[Event]:
        expired = engine.expiries(history, now := time.time())
        current, found = history.after(expired), []
        chosen = choose(history, lambda batch: _available(engine, batch, history, current))
        for number, own in enumerate(chosen, start=history.next_query):
            found.append(replace(own.event, query=number, time=now))
            opened.append(replace(own.query, id=f"q{number}"))
        return expired + found

    with engine.locked() as ledger:
        ledger.write_locked(events)
    return opened


def _available(engine: Engine, batch: Batch, history: History, current: History) -> list[Proposal]:
    """Those about subjects that nobody has touched since, as far as the budget and limits go."""
    if not batch.proposals:
        return []
    touched = set()
    if not batch.is_exact(history):
        touched = {
            _subject(record.opening)
            for number, record in history.records.items()
            if number > batch.queries or record.answered_at >= batch.time
        }
    budget, found = engine.task.budget(current, engine.money(current)), list[Proposal]()
    for own in batch.proposals:
        if (
            budget.queries >= 1
            and own.event.cost <= budget.money
            and _subject(own.event) not in touched
        ):
            found.append(own)
            budget = budget.after(own.event.cost)
    return found


def _subject(event: Event) -> Any:
    return repr(event.inputs) if event.item is None else event.item


def _while_corrected(history: History, now: float) -> History:
    """The history with answers that have just been undone as pending, so that they are not sold."""
    reopened = {
        record.opening.query: replace(record, state="pending")
        for record in history.having("undone")
        if record.opening.kind == "asked" and now - record.answered_at < CORRECTION_SECONDS
    }
    return replace(history, records=history.records | reopened) if reopened else history
