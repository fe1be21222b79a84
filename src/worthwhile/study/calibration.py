"""How the forecasts in a ledger compare with the answers that then came."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.confusion import Z90
from worthwhile.io.cells import is_number, key
from worthwhile.storage.history import History, Record

LEAST, RECENT = 15, 200
MISSES = {
    "classes": "answers differed from the likeliest one",
    "numbers": "results fell outside their 90% interval",
    "tags": "tags were corrected",
}


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """For each forecast in turn: the misses `expected`, their `variance`, and those `found`."""

    what: str
    expected: Floats
    variance: Floats
    found: Floats

    @property
    def is_poor(self) -> bool:
        """Whether recent misses are half as many again as expected, and not by chance."""
        expected, variance, found = (
            own[-RECENT:].sum() for own in (self.expected, self.variance, self.found)
        )
        bar = max(1.5 * expected, expected + 2.5 * variance**0.5)
        return bool(len(self.found) >= LEAST and found > bar)

    def sentence(self, last: int = 0) -> str:
        expected, found = (own[-last:].sum() for own in (self.expected, self.found))
        return f"{found:,.0f} {self.what}, where the model expected {expected:,.0f}."

    def warnings(self) -> list[str]:
        if not self.is_poor:
            return []
        return [
            f"The forecasts have been too sure of themselves: lately {self.sentence(RECENT)} The "
            "real loss may be higher than stated, and the stop early."
        ]


def track_record(history: History, accuracies: Mapping[str, float]) -> TrackRecord:
    """A source that is right with these `accuracies` adds misses of its own."""
    answered = sorted(history.having("answered"), key=lambda record: record.answered_at)
    cases = [own for record in answered for own in _cases(record, accuracies)]
    what = MISSES[cases[-1][0] if cases else "classes"]
    expected, variance, found = np.array([own[1:] for own in cases], float).reshape(-1, 3).T
    return TrackRecord(what, expected, variance, found)


def _cases(
    record: Record, accuracies: Mapping[str, float]
) -> list[tuple[str, float, float, float]]:
    forecast, answer = record.opening.forecast or {}, record.answer
    if chances := forecast.get("probabilities"):
        likeliest, right = (
            max(chances, key=chances.get),
            accuracies.get(record.opening.source or "", 1),
        )
        hit = chances[likeliest] * right + (1 - chances[likeliest]) * (1 - right) / (
            max(1, len(chances) - 1)
        )
        return [("classes", 1 - hit, hit * (1 - hit), key(answer) != key(likeliest))]
    if "corrections" in forecast:
        made = record.corrections(answer)
        return [("tags", forecast["corrections"], 2 * forecast["corrections"], made)]
    is_right = accuracies.get(record.opening.source or "", 1) == 1
    if "sd" not in forecast or record.moved or not (is_right and record.was_forecast_with_scale):
        return []
    means, sds = forecast["mean"], forecast["sd"]
    if isinstance(answer, Mapping) and isinstance(means, Mapping) and len(answer) + len(means) > 2:
        names = answer.keys() & means.keys()
        answer, means, sds = ({name: own[name] for name in names} for own in (answer, means, sds))
    triples = zip(*map(_listed, (answer, means, sds)), strict=False)
    return [
        ("numbers", 0.1, 0.09, abs(float(y) - mean) > Z90 * sd)
        for y, mean, sd in triples
        if is_number(y) and sd
    ]


def _listed(given: Any) -> list[Any]:
    return [given[name] for name in sorted(given)] if isinstance(given, Mapping) else [given]
