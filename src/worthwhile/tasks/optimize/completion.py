"""An outcome that is measured later completes an experiment's answer."""

from typing import Any

from worthwhile.io.cells import key
from worthwhile.storage.history import Event, Record, measured


def agrees(record: Record, answer: Any) -> bool:
    """Whether this answer and the record's both name their outcomes, and differ on none."""
    if not (isinstance(answer, dict) and isinstance(record.answer, dict)):
        return False
    before, now = measured(record.answer), measured(answer)
    return all(key(before[name]) == key(now[name]) for name in {*before} & {*now})


def completion(
    record: Record, answer: dict[str, Any], now: float, cost: float = 0.0
) -> list[Event]:
    """Return the event that adds the outcomes that only this `answer` has, if there are any."""
    whole = {**record.answer, **answer, **measured(record.answer)}
    told = Event("told", record.opening.query, now, cost=cost, inputs=record.moved, answer=whole)
    return [told] if len(measured(whole)) > len(measured(record.answer)) else []
