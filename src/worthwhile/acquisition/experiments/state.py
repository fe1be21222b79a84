"""Where an optimisation stands: all that the planner is told."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from worthwhile.acquisition.experiments.estimator import Route
from worthwhile.acquisition.experiments.search import distances
from worthwhile.arrays import Flags, Floats, blocks
from worthwhile.decisions.adoption import Adoption
from worthwhile.io.spaces import Space, keys

Prices = Callable[[Floats, Floats | None, Callable[[], Floats]], Floats]
"""Costs, (..., settings), from the settings, the previous one, (..., width), and a function that
gives each setting's shortfall. It is called only if the cost depends on it."""

FAILURE_REACH = 0.2  # of a typical distance between two settings
SKIP_REACH = 0.25  # of a failure's reach: a setting so near to a skipped one is no alternative
SAFETY = 3
BENEFIT_OF_DOUBT = 0.2  # successes, assumed at every setting


@dataclass(frozen=True, eq=False)
class Bench:
    """`route` has not seen the `pending` settings. `previous` is the one asked last.

    With `repeats`, a setting that has an answer may be asked again. `room` is the money left and
    `slots` the experiments. The `skipped` settings were declined without being run.
    """

    space: Space
    route: Route
    adoption: Adoption
    prices: Prices
    answered: Floats
    failed: Floats
    pending: Floats
    previous: Floats | None
    repeats: bool
    room: float
    slots: int
    skipped: Floats

    def having_asked(self, setting: Floats, cost: float) -> "Bench":
        pending = np.vstack([self.pending, setting])
        return replace(
            self, pending=pending, previous=setting, room=self.room - cost, slots=self.slots - 1
        )

    def is_open(self, settings: Floats) -> Flags:
        """Whether each may be asked, money apart. A failure closes every row with its inputs."""
        closed = np.vstack([self.pending, self.answered[: 0 if self.repeats else None]])
        size = len(self.space.axes)
        has_failed = np.isin(keys(settings[:, :size]), keys(self.failed[:, :size]))
        is_closed = has_failed | np.isin(keys(settings), keys(closed))
        if len(self.skipped):
            is_closed |= self._gaps(settings, self.skipped) <= SKIP_REACH * self._reach
        return ~is_closed

    def success(self, settings: Floats) -> Floats:
        """The chance that each experiment gives an answer: the share of those nearby that did."""
        chances = np.ones(len(settings))
        if not len(self.failed):
            return chances
        tried = self.space.unit(np.vstack([self.failed, self.answered]))
        for part in blocks(len(settings), tried.size):
            gaps = distances(self.space, self.space.unit(settings[part]), tried)
            nearness = np.exp(-((gaps / self._reach) ** 2))
            failures = nearness[:, : len(self.failed)].sum(axis=1)
            chances[part] = 1 - failures / (BENEFIT_OF_DOUBT + nearness.sum(axis=1))
        return chances

    def is_adoptable(self, settings: Floats) -> Flags:
        """A setting near a failure is not one to adopt, unless it is much nearer to a success."""
        if not len(self.failed):
            return np.ones(len(settings), bool)
        to_failure, to_success = (self._gaps(settings, to) for to in (self.failed, self.answered))
        return (to_failure > self._reach) | (SAFETY * to_success <= to_failure)

    @property
    def _reach(self) -> float:
        return FAILURE_REACH * len(self.space.axes) ** 0.5

    def _gaps(self, settings: Floats, others: Floats) -> Floats:
        """From each setting to the nearest of the others."""
        space, gaps, unit = self.space, np.empty(len(settings)), self.space.unit(others)
        for part in blocks(len(settings), unit.size):
            gaps[part] = distances(space, space.unit(settings[part]), unit).min(1, initial=np.inf)
        return gaps
