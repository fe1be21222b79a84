"""Where a study stood at a few earlier moments, worked out again from the start of its ledger."""

import time
from dataclasses import dataclass, field
from typing import Any

from worthwhile.arrays import last_milestone
from worthwhile.errors import WorthwhileError
from worthwhile.storage.history import History
from worthwhile.study.engine import Engine
from worthwhile.study.results import Status
from worthwhile.tasks.base import Summary

GROWTH, MOST_MOMENTS = 1.7, 5
MOST_SECONDS = 10.0  # after which no earlier moment is begun


@dataclass(frozen=True)
class Moment:
    """What had been `spent`, and what the answers were then thought to have gained. `conclusion`
    is as in `Status`.
    """

    spent: float
    gain: float
    conclusion: dict[str, Any] | None = field(hash=False)

    @classmethod
    def of(cls, spent: float, found: Status | Summary) -> "Moment":
        return cls(spent, found.expected_payoff - found.baseline_payoff, found.conclusion)


def earlier_moments(engine: Engine) -> list[Moment]:
    """Oldest first. They are at fixed counts of answers, so the engine keeps them for next time."""
    with engine.locked() as ledger:
        events, records = [*map(engine.task.current, ledger.events())], ledger.read().records
    # A plate's results count as one answer, which comes with the last of them.
    answers = {
        ("plate", batch["id"]) if (batch := records[event.query].batch) else n: n + 1
        for n, event in enumerate(events)
        if event.kind in ("told", "added")
    }
    ends = sorted(answers.values())
    found, count, start = list[Moment](), len(ends), time.monotonic()
    while len(found) < MOST_MOMENTS and (count := last_milestone(int(0.9 * count), GROWTH)):
        if (length := ends[count - 1]) not in engine.moments:
            if time.monotonic() - start > MOST_SECONDS:
                break
            history = History({}).after(events[:length])
            try:
                with engine.state(history) as state:
                    engine.moments[length] = Moment.of(history.spent, state.summary())
            except WorthwhileError:  # it rested on an answer that has since been corrected
                break
        found.append(engine.moments[length])
    return found[::-1]
