"""Where an optimisation stands: all that the planner is told."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.failures import SuccessModel
from worthwhile.acquisition.experiments.search import distances
from worthwhile.arrays import Flags, Floats, blocks
from worthwhile.core.problem import Budget
from worthwhile.decisions.adoption import Adoption
from worthwhile.io.spaces import Space, keys

Quotes = Callable[[Floats, Floats | None, Callable[[], Floats]], Floats]
"""Each source's prices, (sources, ..., settings), from the settings, the previous one,
(..., width), and a function that gives each setting's shortfall if the price depends on it."""

FAILURE_REACH = 0.2  # of a typical distance between two settings
SKIP_REACH = 0.25  # of a failure's reach: a setting so near to a skipped one is no alternative
SAFETY = 3  # an untried setting must be this many times as near to a success as to a failure
SAFE_CHANCE = 0.99  # and have this chance of working, to be adopted


@dataclass(frozen=True, eq=False)
class Trials:
    """Settings by outcome. `y`, (outcomes, rows), and `sources` go with `answered`.

    The `skipped` ones were declined without being run. `count` is how many were asked and not
    withdrawn, and `previous` is the last of those.
    """

    answered: Floats
    y: Floats
    failed: Floats
    pending: Floats
    skipped: Floats
    previous: Floats | None
    count: int
    sources: tuple[str | None, ...] = ()

    def having_asked(self, setting: Floats) -> "Trials":
        pending = np.vstack([self.pending, setting])
        return replace(self, pending=pending, previous=setting, count=self.count + 1)

    def emptied(self) -> "Trials":
        """The trials of the same study before it began."""
        none = self.answered[:0]
        return Trials(none, self.y[:, :0], none, none, none, None, 0)


@dataclass(frozen=True, eq=False)
class ExperimentState:
    """The `estimator` has seen the answered `trials`, and not the pending ones.

    With `repeats`, a setting that has an answer may be asked again. Values are multiplied by the
    `discount`.
    """

    space: Space
    estimator: Estimator
    adoption: Adoption
    quotes: Quotes
    trials: Trials
    repeats: bool
    budget: Budget
    discount: float = 1.0

    def having_asked(self, setting: Floats, cost: float) -> "ExperimentState":
        return replace(
            self, trials=self.trials.having_asked(setting), budget=self.budget.after(cost)
        )

    def is_open(self, settings: Floats) -> Flags:
        """Whether each may be asked, money apart. A failure closes every row with its inputs."""
        closed = np.vstack(
            [self.trials.pending, self.trials.answered[: 0 if self.repeats else None]]
        )
        size = len(self.space.axes)
        has_failed = np.isin(keys(settings[:, :size]), keys(self.trials.failed[:, :size]))
        is_closed = has_failed | np.isin(keys(settings), keys(closed))
        if len(self.trials.skipped):
            is_closed |= self._gaps(settings, self.trials.skipped) <= SKIP_REACH * self._reach
        return ~is_closed

    def success(self, settings: Floats) -> Floats:
        """The chance that each experiment gives an answer."""
        if not len(self.trials.failed):
            return np.ones(len(settings))
        return self._success_model.chances(settings)

    def is_adoptable(self, settings: Floats) -> Flags:
        """Once an experiment has failed, a setting must have worked or be far from failing.

        Pending ones count as having worked, as their imagined answers do. Until something has
        worked, it is enough to be far from the failures.
        """
        trials = self.trials
        if not len(trials.failed):
            return np.ones(len(settings), bool)
        worked = np.vstack([trials.answered, trials.pending])
        to_failure, to_success = (self._gaps(settings, to) for to in (trials.failed, worked))
        if not len(worked):
            return to_failure > self._reach
        is_safe = (to_failure > self._reach) & (self.success(settings) >= SAFE_CHANCE)
        is_safe |= to_success == 0
        return is_safe & (SAFETY * to_success <= to_failure)

    @cached_property
    def _success_model(self) -> SuccessModel:
        return SuccessModel.of(self.space, self.trials.failed, self.trials.answered)

    @property
    def _reach(self) -> float:
        return FAILURE_REACH * len(self.space.axes) ** 0.5

    def _gaps(self, settings: Floats, others: Floats) -> Floats:
        """From each setting to the nearest of the others."""
        space, gaps, unit = self.space, np.empty(len(settings)), self.space.unit(others)
        for part in blocks(len(settings), unit.size):
            gaps[part] = distances(space, space.unit(settings[part]), unit).min(1, initial=np.inf)
        return gaps
