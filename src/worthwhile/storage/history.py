"""Events, which are all that a study stores, and the state of each query that follows from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from worthwhile.errors import WorthwhileError, quoted

Kind = Literal[
    "asked", "told", "added", "cancelled", "expired", "failed", "undone", "audited", "noted"
]
QueryState = Literal["pending", "answered", "cancelled", "expired", "failed", "undone"]
ANSWER_COLUMNS = ("id", "item", "answer", "source", "cost", "time", "seconds")

_STATE_AFTER: dict[str, QueryState] = {
    "told": "answered",
    "cancelled": "cancelled",
    "expired": "expired",
    "failed": "failed",
    "undone": "undone",
}


@dataclass(frozen=True)
class Event:
    """One line of the ledger. `time` is in seconds since 1970, UTC.

    `cost` is the quoted price on "asked", and on any other event the money that it charges.
    `inputs`, `answer` and `forecast` hold JSON values, so an answer can be a class, a number or a
    mapping of several outcomes. `fingerprint` tells apart rows whose inputs are the same.
    `seconds` is how long an answer took. An answer's `forecast` can hold its `confidence`, and
    that of a "noted" event has the `note`, and any outcome that was `proposed`.
    """

    kind: Kind
    query: int
    time: float
    item: str | None = None
    source: str | None = None
    cost: float = 0.0
    inputs: dict[str, Any] | None = None
    answer: Any = None
    forecast: dict[str, Any] | None = None
    fingerprint: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Record:
    """Where one query stands. `opening` is the event that asked or added it.

    `moved` holds the inputs in which the answer's setting differs from the one asked. `is_skipped`
    says that the source passed it over at no charge, and has not answered it since.
    `confidence` is the source's own confidence in the answer, from 0 to 1, if it stated one.
    `notes` are the "noted" events about it. `is_corrected` says that the answer is the owner's.
    """

    opening: Event
    state: QueryState
    answer: Any = None
    answered_at: float = 0.0
    charged: float = 0.0
    audit: dict[str, Any] | None = None
    moved: dict[str, Any] | None = None
    seconds: float | None = None
    is_skipped: bool = False
    confidence: float | None = None
    notes: tuple[Event, ...] = ()
    is_corrected: bool = False

    @property
    def id(self) -> str:
        return f"q{self.opening.query}"

    @property
    def is_paid(self) -> bool:
        return self.state in ("answered", "failed", "undone")

    @property
    def batch(self) -> dict[str, Any]:
        """If it was asked on a plate: that plate's `id`, its `well`, and its `share` of the batch
        cost, which is part of its price.
        """
        return dict((self.opening.forecast or {}).get("batch", {}))

    @property
    def was_forecast_with_scale(self) -> bool:
        """A query that was given no value, unless it was drawn, came before the scale was known."""
        note = self.opening.forecast or {}
        return bool(note.get("value") or note.get("drawn"))

    def corrections(self, tags: Sequence[str]) -> int:
        """How many of a sentence's `tags` differ from those offered with it."""
        offered = (self.opening.inputs or {})["tags"]
        return sum(before != after for before, after in zip(offered, tags, strict=True))


@dataclass(frozen=True)
class History:
    """Every query's record after the ledger's first `length` events."""

    records: dict[int, Record]
    length: int = 0

    def after(self, events: Iterable[Event]) -> "History":
        """This history, continued by `events`."""
        if not (new := [*events]):
            return self
        records = dict(self.records)
        for event in new:
            records[event.query] = _advance(records.get(event.query), event)
        return History(records, self.length + len(new))

    def having(self, *states: QueryState) -> list[Record]:
        """The records in any of `states`, oldest query first."""
        return [record for record in self.records.values() if record.state in states]

    def find(self, query_id: object) -> Record:
        """The record of an id such as "q12"."""
        typed = str(query_id).strip().lower()
        number = typed.removeprefix("q")
        if typed == number and number.isdecimal():
            raise WorthwhileError(
                f"{quoted(query_id)} is not a query id. Give the id that `ask` returned, such as "
                "q1, rather than the row's own id."
            )
        if not (number.isdecimal() and len(number) < 18 and int(number) in self.records):
            known = (
                f"Ids run from q1 to q{len(self.records)}" if self.records else "It has none yet"
            )
            raise WorthwhileError(f"This study has no query {quoted(query_id)}. {known}.")
        return self.records[int(number)]

    @property
    def next_query(self) -> int:
        return len(self.records) + 1

    @property
    def spent(self) -> float:
        return float(sum(record.charged for record in self.records.values()))

    @property
    def reserved(self) -> float:
        return float(sum(record.opening.cost for record in self.having("pending")))


def measured(answer: dict[str, Any]) -> dict[str, Any]:
    """An experiment's answer, without the outcomes that were not measured."""
    return {name: result for name, result in answer.items() if result is not None}


def _advance(record: Record | None, event: Event) -> Record:
    if event.kind == "asked":
        return Record(event, "pending")
    confidence = (event.forecast or {}).get("confidence")
    if event.kind == "added":
        added = Record(event, "answered", event.answer, event.time, event.cost)
        return replace(added, seconds=event.seconds, confidence=confidence)
    if record is None or event.kind not in (*_STATE_AFTER, "audited", "noted"):
        raise WorthwhileError(
            f"The ledger is damaged: it has q{event.query} {event.kind}, which cannot have "
            "happened. Restore it from a backup."
        )
    if event.kind == "audited":
        return replace(record, audit=event.forecast)
    if event.kind == "noted":
        return replace(record, notes=(*record.notes, event))
    is_free_failure = event.kind == "failed" and not (event.cost or record.is_paid)
    is_skip = is_free_failure or bool((event.forecast or {}).get("skipped"))
    return replace(
        record,
        is_skipped=record.is_skipped if event.kind == "undone" else is_skip,
        is_corrected=event.kind != "undone"
        and (record.is_corrected or "corrected" in (event.forecast or {})),
        state=_STATE_AFTER[event.kind],
        answer=event.answer,
        answered_at=event.time,
        moved=record.moved if event.kind == "undone" else event.inputs,
        charged=record.charged + event.cost,
        seconds=record.seconds if event.seconds is None else event.seconds,
        confidence=confidence if event.kind == "told" else None,
    )
