"""Where a study stood at a few earlier moments, worked out again from the start of its ledger."""

import time
from dataclasses import dataclass, field
from typing import Any

from worthwhile.arrays import last_milestone
from worthwhile.errors import WorthwhileError
from worthwhile.storage.history import History
from worthwhile.study.engine import Engine

GROWTH, MOST_MOMENTS = 1.7, 5
MOST_SECONDS = 10.0  # after which no earlier moment is begun


@dataclass(frozen=True)
class Moment:
    """What had been `spent`, and what the answers were then thought to have gained, with the ends
    of the payoff's interval on that scale. `conclusion` is as in `Status`.
    """

    spent: float
    gain: float
    low: float
    high: float
    conclusion: dict[str, Any] | None = field(hash=False)

    @classmethod
    def of(cls, spent: float, found: Any) -> "Moment":
        """From a `Status` or a `Summary`."""
        figures = found.expected_payoff, found.payoff_low, found.payoff_high
        gain, low, high = (own - found.baseline_payoff for own in figures)
        return cls(spent, gain, low, high, found.conclusion)


def earlier_moments(engine: Engine) -> list[Moment]:
    """Oldest first. They are at fixed counts of answers, so the engine keeps them for next time."""
    with engine.locked() as ledger:
        events = [*map(engine.task.current, ledger.events())]
    ends = [n + 1 for n, event in enumerate(events) if event.kind in ("told", "added")]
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
