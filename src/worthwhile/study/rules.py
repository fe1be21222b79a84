"""What may happen to a query, and what it charges. Each rule gives the events to append."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from worthwhile.errors import WorthwhileError, quoted
from worthwhile.io.cells import key
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, Entry, Task
from worthwhile.tasks.optimize.completion import agrees, completion
from worthwhile.tasks.settings import SourceKeys

MAX_NOTES = 20  # on one query


@dataclass(frozen=True)
class Reply:
    """An answer to the query `id`. `place` says where it was written, for messages."""

    id: str
    entry: Entry
    cost: float | None = None
    place: str = ""


def expiries(history: History, sources: Mapping[str, SourceKeys], now: float) -> list[Event]:
    """The pending queries that have waited too long, or whose source has left the study."""
    return [
        Event("expired", record.opening.query, now)
        for record in history.having("pending")
        if (source := sources.get(record.opening.source or "")) is None
        or now - record.opening.time >= source.expires
    ]


def tellings(history: History, task: Task, replies: Iterable[Reply], now: float) -> list[Event]:
    """An answer is charged once, however late it is and however often it is repeated."""
    events: dict[int, Event] = {}
    for reply in replies:
        record, prefix = history.find(reply.id), f"{reply.place}: " if reply.place else ""
        for event in _telling(record, task, reply, prefix, now):
            first = events.setdefault(event.query, event)
            if (first.answer, first.inputs) != (event.answer, event.inputs):
                raise WorthwhileError(f"{prefix}{record.id} has two different answers. Keep one.")
    return list(events.values())


def _telling(record: Record, task: Task, reply: Reply, prefix: str, now: float) -> list[Event]:
    if reply.entry.answer is FAILED:
        at = reply.entry.at and task.entry(record, reply.entry, reply.place or reply.id).at
        return failure(record, reply.cost, now, dict(at) if at else None)
    entry = task.entry(record, reply.entry, reply.place or reply.id)
    moved = record.moved if entry.at is None else dict(entry.at) or None
    if record.state != "answered":
        is_settled = _was_paid(record) and reply.entry.seconds is None
        worked_out = None if is_settled else entry.cost
        cost = _charge(record, worked_out if reply.cost is None else reply.cost)
        told = Event(
            "told", record.opening.query, now, cost=cost, inputs=moved, answer=entry.answer
        )
        stated = reply.entry.confidence
        note = None if stated is None else {"confidence": stated}
        return [replace(told, seconds=reply.entry.seconds, forecast=note)]
    # An outcome that was measured later completes the answer.
    if len(task.answer_columns) > 1 and agrees(record, entry.answer) and moved == record.moved:
        cost = 0.0 if reply.cost is None else _charge(record, reply.cost)
        return completion(record, entry.answer, now, cost)
    if key(record.answer) != key(entry.answer) or (moved and moved != record.moved):
        where = " at other inputs" if key(record.answer) == key(entry.answer) else ""
        raise WorthwhileError(
            f"{prefix}{record.id} already has the answer {quoted(record.answer)}{where}. "
            "To change it, `undo` that answer and tell the new one."
        )
    return []


def settled(history: History, events: list[Event]) -> list[Event]:
    """The events, and charges for the withdrawn wells of any plate that has been run.

    A plate costs the same however many of its wells are used, so their shares are still due.
    """
    if not any(history.records[own.query].batch for own in events):
        return events
    records = [own for own in history.after(events).records.values() if own.batch]
    run = {own.batch["id"] for own in records if own.is_paid}
    return events + [
        Event(own.state, own.opening.query, events[0].time, cost=due, forecast=note)
        for own in records
        if own.state in ("cancelled", "expired") and own.batch["id"] in run
        for due, note in [(own.batch["share"] - own.charged, {"skipped": own.is_skipped})]
        if due > 0
    ]


def cancellation(record: Record, now: float) -> list[Event]:
    if record.state == "answered":
        raise WorthwhileError(f"{record.id} has been answered. To take that back, use `undo`.")
    if record.is_paid:
        raise WorthwhileError(
            f"{record.id} is not pending: it is {record.state} and stays charged."
        )
    return [Event("cancelled", record.opening.query, now)] if record.state == "pending" else []


def release(record: Record, now: float) -> list[Event]:
    """Cancel the query if it is still pending, and otherwise leave it as it is."""
    return cancellation(record, now) if record.state == "pending" else []


def failure(
    record: Record, cost: float | None, now: float, at: dict[str, Any] | None = None
) -> list[Event]:
    """`at` holds the inputs in which a failed experiment differed from the one asked."""
    if record.state == "answered":
        raise WorthwhileError(f"{record.id} has been answered. Use `undo` first.")
    if record.opening.kind == "added":
        raise WorthwhileError(f"{record.id} was added, not asked, so it cannot fail.")
    if record.state == "failed":
        return []
    return [Event("failed", record.opening.query, now, cost=_charge(record, cost), inputs=at)]


def skipping(record: Record, now: float, is_experiment: bool) -> list[Event]:
    """A skip is free, and keeps the query's subject from coming back.

    An experiment that is skipped has not failed, so it says nothing about the settings near it.
    """
    if record.state not in ("pending", "expired", "cancelled") or record.is_skipped:
        return []
    if is_experiment:
        return [Event("cancelled", record.opening.query, now, forecast={"skipped": True})]
    return failure(record, 0.0, now)


def undoing(record: Record, now: float) -> list[Event]:
    if record.state == "undone":
        return []
    if record.state not in ("answered", "failed"):
        mend = " To withdraw it, use `cancel`." if record.state == "pending" else ""
        raise WorthwhileError(f"{record.id} has no answer to undo: it is {record.state}.{mend}")
    return [Event("undone", record.opening.query, now)]


def undoing_by_source(record: Record, now: float) -> list[Event]:
    """A source can take back its own answer, unless the owner has corrected it."""
    if record.is_corrected:
        raise WorthwhileError(f"The owner has corrected {record.id}, so it cannot be undone here.")
    return undoing(record, now)


def correction(history: History, task: Task, reply: Reply, now: float) -> list[Event]:
    """Put this answer in the place of the query's own, if it has one, at no new charge."""
    record = history.find(reply.id)
    undone = undoing(record, now) if record.state in ("answered", "failed") else []
    told = tellings(history.after(undone), task, [reply], now)
    if record.state == "answered" and told[0].answer == record.answer:
        return []
    marked = [replace(own, forecast={"corrected": True}) for own in told]
    return settled(history, undone + marked)


def noting(record: Record, now: float, note: str, proposed: str) -> list[Event]:
    """A note for the owner, perhaps with an outcome that is missing. The same again is harmless."""
    written = {"note": note.strip(), "proposed": proposed.strip()}
    if not any(written.values()):
        raise WorthwhileError("The note is empty.")
    if any(own.forecast == written for own in record.notes):
        return []
    if len(record.notes) >= MAX_NOTES:
        raise WorthwhileError(f"This one has {MAX_NOTES} notes already, which is the limit.")
    return [Event("noted", record.opening.query, now, forecast=written)]


def _charge(record: Record, real_cost: float | None) -> float:
    """What brings the query's total to its real cost, or else to its quoted price.

    A well's real cost is its own, so its share of the plate's is added.
    """
    if real_cost is not None:
        return real_cost + float(record.batch.get("share", 0)) - record.charged
    return 0.0 if _was_paid(record) else max(0.0, record.opening.cost - record.charged)


def _was_paid(record: Record) -> bool:
    """Whether what was undone had been charged for, which a skip is not."""
    return record.state == "undone" and not record.is_skipped
