"""Where an optimisation stands: all that the planner is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.acquisition.experiments.estimator import Estimator
from worthwhile.acquisition.experiments.failures import SuccessModel
from worthwhile.acquisition.experiments.search import distances
from worthwhile.arrays import Flags, Floats, Ints, blocks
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
    """The right sources' settings, by outcome, and each `related` source's own trials.

    `y` and `censored`, each (outcomes, rows), go with `answered`. The `skipped` ones were declined
    without being run. `count` is how many were asked of any source and not withdrawn, and
    `previous` is the last of those.
    """

    answered: Floats
    y: Floats
    censored: Ints
    failed: Floats
    pending: Floats
    skipped: Floats
    previous: Floats | None
    count: int
    related: Mapping[str, "Trials"] = field(default_factory=dict)

    def having_asked(self, setting: Floats, source: str | None = None) -> "Trials":
        if source is not None:
            own = self.related[source].having_asked(setting)
            asked = replace(self, related={**self.related, source: own})
        else:
            asked = replace(self, pending=np.vstack([self.pending, setting]))
        return replace(asked, previous=setting, count=self.count + 1)

    def emptied(self) -> "Trials":
        """The trials of the same study before it began."""
        none = self.answered[:0]
        return Trials(none, self.y[:, :0], self.censored[:, :0], none, none, none, None, 0)

    def pooled(self) -> "Trials":
        """The trials of all the sources together, the right ones first."""
        parts = [self, *self.related.values()]
        rows: dict[str, Any] = {
            name: np.concatenate([getattr(own, name) for own in parts], axis=axis)
            for axis, names in enumerate((("answered", "failed", "pending"), ("y", "censored")))
            for name in names
        }
        return replace(self, related={}, **rows)


@dataclass(frozen=True, eq=False)
class ExperimentState:
    """The `estimator` has seen the answered `trials`, and not the pending ones.

    Experiments are for a related `source`, or for the right ones if that is None. With `repeats`,
    a setting that has an answer may be asked again. Values are multiplied by the `discount`. The
    inputs at the positions `shared` must be as in the setting `held`, once there is one.
    """

    space: Space
    estimator: Estimator
    adoption: Adoption
    quotes: Quotes
    trials: Trials
    repeats: bool
    budget: Budget
    discount: float = 1.0
    source: str | None = None
    shared: tuple[int, ...] = ()
    held: Floats | None = None

    @property
    def own(self) -> Trials:
        """The trials of the source that is to be asked."""
        return self.trials if self.source is None else self.trials.related[self.source]

    @cached_property
    def askable(self) -> Space:
        """The part of the space in which experiments can be asked for."""
        return self.space if self.held is None else self.space.holding([*self.shared], self.held)

    def holding(self, setting: Floats) -> "ExperimentState":
        """The state in a batch that has this setting in it."""
        return replace(self, held=setting) if self.shared else self

    def having_asked(self, setting: Floats, cost: float) -> "ExperimentState":
        trials = self.trials.having_asked(setting, self.source)
        return replace(self, trials=trials, budget=self.budget.after(cost))

    def is_open(self, settings: Floats) -> Flags:
        """Whether each may be asked, money apart. A failure closes every row with its inputs."""
        own, size = self.own, len(self.space.axes)
        closed = np.vstack([own.pending, own.answered[: 0 if self.repeats else None]])
        has_failed = np.isin(keys(settings[:, :size]), keys(own.failed[:, :size]))
        is_closed = has_failed | np.isin(keys(settings), keys(closed))
        if len(own.skipped):
            is_closed |= self._gaps(settings, own.skipped) <= SKIP_REACH * self._reach
        if self.held is not None:
            is_closed |= (settings != self.held)[:, self.shared].any(axis=1)
        return ~is_closed

    def success(self, settings: Floats) -> Floats:
        """The chance that each experiment gives an answer."""
        return self._chances(settings, self.source)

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
        is_safe = (to_failure > self._reach) & (self._chances(settings, None) >= SAFE_CHANCE)
        is_safe |= to_success == 0
        return is_safe & (SAFETY * to_success <= to_failure)

    def _chances(self, settings: Floats, source: str | None) -> Floats:
        model = self._success_models.get(source)
        return np.ones(len(settings)) if model is None else model.chances(settings)

    @cached_property
    def _success_models(self) -> dict[str | None, SuccessModel]:
        return {
            source: SuccessModel.of(self.space, own.failed, own.answered)
            for source, own in {None: self.trials, self.source: self.own}.items()
            if len(own.failed)
        }

    @property
    def _reach(self) -> float:
        return FAILURE_REACH * len(self.space.axes) ** 0.5

    def _gaps(self, settings: Floats, others: Floats) -> Floats:
        """From each setting to the nearest of the others."""
        space, gaps, unit = self.space, np.empty(len(settings)), self.space.unit(others)
        for part in blocks(len(settings), unit.size):
            gaps[part] = distances(space, space.unit(settings[part]), unit).min(1, initial=np.inf)
        return gaps
