"""The rows that have been drawn for an estimate, read from the ledger, and what they show."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from worthwhile.acquisition import active_inference as inference
from worthwhile.acquisition.active_inference import Draws
from worthwhile.acquisition.constants import MISSED_TERMS
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.storage.history import Record
from worthwhile.tasks.label.moments import Moments
from worthwhile.tasks.label.whole_pool import WholePoolState

DRIFT = 0.005  # the share by which the rows left may differ from those that a draw was made among


class Drawn(NamedTuple):
    """The draws that count, in order: their `rows`, and what the ledger says of each.

    `earlier` is the total of the terms of the rows taken before each, and `left` is how many others
    there were. `scales` makes up for a small difference between that and the recorded count. So
    many draws were `dropped` for a greater one.
    """

    rows: Ints
    chances: Floats
    controls: Floats
    unevenness: Floats
    earlier: Floats
    left: Ints
    scales: Floats
    dropped: int


class Sample:
    """The draws of a study in this `state`, whose interval has this `level`."""

    def __init__(self, state: WholePoolState, level: float) -> None:
        self._state, self._task, self._level = state, state.task, level

    @cached_property
    def moments(self) -> Moments:
        return self._task.moments(self._state.labels)

    @cached_property
    def has_failed(self) -> Flags:
        """The rows with no answer on which every source that is right has failed."""
        sources, found = self._task.sources, np.zeros(self._task.prices.shape, bool)
        for row, record in self._state.located("failed"):
            if record.opening.source in sources and row not in self._state.labels.of_row:
                found[sources.names.index(record.opening.source), row] = True
        return found[sources.are_right].all(axis=0)

    @cached_property
    def is_closed(self) -> Flags:
        """The rows whose terms are known."""
        found = self.has_failed | ~self._task.moments.counts
        found[self._state.labelled[0]] = True
        return found

    @cached_property
    def terms(self) -> Floats:
        """Each row's numerator and denominator or, where those are not known, their forecasts."""
        (rows, answers), found = self._state.labelled, self.moments.means.copy()
        found[self.has_failed] = 0
        found[rows] = self._task.moments.terms(rows, answers[:, None])[:, 0]
        return found

    @cached_property
    def drawn(self) -> Drawn:
        """A row has left the draw once it is known, drawn, or answered without being drawn."""
        records, counts = [*self._state.history.records.values()], self._task.moments.counts
        wanted = [
            own
            for own in records
            if _draw(own) or (own.state == "answered" and self._task.is_right(own))
        ]
        located = self._task.reader.locator.rows(self._state.history, wanted)
        taken: dict[int, Any] = dict.fromkeys(self._task.reader.known)
        for row, record in zip(located, wanted, strict=True):
            if row is not None and (_draw(record) or row in self._state.labels.of_row):
                taken.setdefault(row, _draw(record))
        rows, places = np.array([*taken], int), np.flatnonzero([*map(bool, taken.values())])
        draws = [own for own in taken.values() if own]
        recorded = np.array([own["rows"] for own in draws], int)
        # A draw among all the rows serves as well as one among those that count today.
        lefts = len(counts) - places, (counts.sum() - counts[rows].cumsum() + counts[rows])[places]
        left = np.where(np.abs(lefts[0] - recorded) <= np.abs(lefts[1] - recorded), *lefts)
        kept = np.abs(left - recorded) <= DRIFT * len(counts)
        return Drawn(
            rows[places][kept],
            np.array([own["chance"] for own in draws])[kept],
            np.array([own["controls"] for own in draws]).reshape(-1, 2)[kept],
            np.array([own["unevenness"] for own in draws])[kept],
            (self.terms[rows].cumsum(axis=0) - self.terms[rows])[places][kept],
            left[kept],
            (left / np.maximum(recorded, 1))[kept],
            int(np.sum(~kept)),
        )

    @cached_property
    def skipped(self) -> Ints:
        """The rows that still have no answer, and were drawn before one that has."""
        is_closed = self.is_closed[self.drawn.rows]
        last = np.flatnonzero(is_closed).max(initial=0)
        return self.drawn.rows[:last][~is_closed[:last]]

    @cached_property
    def draw_sizes(self) -> Floats:
        """What a term of 1 would add to each answered draw, if all rows had equal chances."""
        drawn = self.drawn
        sizes = inference.draw_weights(drawn.chances, drawn.left) * drawn.left
        return sizes[self.is_closed[drawn.rows]]

    @cached_property
    def draws(self) -> Draws:
        """Those that have been answered."""
        drawn, kept = self.drawn, self.is_closed[self.drawn.rows]
        totals = drawn.earlier + self.terms[drawn.rows] * (drawn.scales / drawn.chances)[:, None]
        weights, controls = inference.draw_weights(drawn.chances, drawn.left), drawn.controls
        usual = np.mean(self.draw_sizes * drawn.unevenness[kept]) if kept.any() else 0.0
        controls = controls * drawn.scales[:, None]
        return Draws(totals[kept], controls[kept], weights[kept], self.missed * float(usual))

    @cached_property
    def forecast(self) -> float:
        """The belief's own forecast of the mean."""
        numerator, denominator = self.terms.sum(axis=0)
        return float(numerator / denominator) if denominator > 0 else np.nan

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        return self.moments.residuals(np.nan_to_num(self.forecast))

    @cached_property
    def missed(self) -> float:
        """The size of a term that the interval allows for, though none like it has been drawn."""
        spans = self.moments.spans[self._task.moments.counts]
        ratio = np.nan_to_num(self.forecast)
        moved = np.maximum(np.abs(spans[:, 0] - abs(ratio) * spans[:, 1]), abs(ratio) * spans[:, 1])
        return MISSED_TERMS * float(np.sqrt(np.mean(moved**2)))

    @cached_property
    def estimate(self) -> float:
        """That of the draws or, while they give none and once all rows are known, the forecast."""
        is_drawn = not self.is_closed.all() and np.isfinite(self.draws.sd)
        found = self.draws.estimate if is_drawn else self.forecast
        return float(np.clip(found, *self._task.moments.bounds))

    @property
    def half_width(self) -> float:
        return 0.0 if self.is_closed.all() else self.draws.half_width(self._level)


def _draw(record: Record) -> dict[str, Any] | None:
    return (record.opening.forecast or {}).get("draw")
