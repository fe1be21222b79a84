"""On-line optimize studies, in which each of a fixed number of trials really earns its payoff."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.bandit import BanditRollout, outcome
from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.online import DRAWS, POLICIES, OnlineProblem
from worthwhile.acquisition.experiments.state import Trials
from worthwhile.arrays import Floats
from worthwhile.beliefs.linear.kalman import KalmanBank
from worthwhile.core.belief import Observations
from worthwhile.core.problem import Budget, Override
from worthwhile.errors import InputError, WorthwhileError, listed
from worthwhile.io.axes import Axis, Choice
from worthwhile.io.spaces import keys
from worthwhile.storage.history import History, Record
from worthwhile.tasks.base import FAILED, Addition, Entry, Summary
from worthwhile.tasks.optimize.answers import bounded
from worthwhile.tasks.optimize.payoff import INTERVAL
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.state import OptimizeState
from worthwhile.tasks.optimize.task import OptimizeTask
from worthwhile.tasks.optimize.warnings import about_costs

HEADROOM = 1.25  # a mean count is kept below this many times the greatest declared or seen
NO_FORECAST = "An on-line study runs to its horizon. `status` says what it will pay."


@dataclass(frozen=True, eq=False)
class OnlinePicture:
    """For a plot: the trials so far, and today's `forecasts` along one `axis` through the best."""

    axis: Axis
    outcome: str
    trials: pd.DataFrame
    forecasts: pd.DataFrame


class OnlineTask(OptimizeTask):
    """An optimize task in which added results count as trials in time, but earn nothing."""

    policies = POLICIES

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        belief, decision = settings.belief, settings.decision
        allowed = {"outcomes", "range", "counts", "half_life", "payoff", "horizon", "renamed"}
        others = sorted((belief.model_fields_set | decision.model_fields_set) - allowed)
        if settings.max_experiments:
            others.append("max_experiments")
        for source in settings.sources.values():
            others += sorted(source.model_fields_set & {"batch_cost", "batch_size", "shared"})
            others += ["accuracy"] if source.accuracy != 1 else []
        if others:
            raise InputError(f"{origin}: a study with a `horizon` takes no {listed(others)}.")
        if belief.range is None or len(belief.outcomes) > 1:
            raise InputError(
                f"{origin}: a study with a `horizon` has one outcome, and needs its plausible "
                "values under [belief], as in range = [0, 100]."
            )
        super().__init__(settings, origin)
        ((self.low, self.high),) = self.measured.ranges
        if belief.counts and not (self.low >= 0 and self.high <= 1e12):
            raise InputError(f"{origin}: belief.range: counts run from 0 to 1e12.")
        self._start = KalmanBank.of(
            self.space, self.low, self.high, belief.counts, belief.half_life
        )
        self._seen = np.empty((0, self.space.width + 1)), self._start
        for y, sign in zip(*(own[0] for own in self.trials.known), strict=True):
            self._check(bounded(sign, y), "the `known` column")

    def state(self, history: History, now: float, money: float) -> "OnlineState":
        return OnlineState(self, history, money)

    def budget_of(self, trials: Trials, money: float) -> Budget:
        horizon = self.settings.decision.horizon or 0
        left = max(0, horizon - trials.count)
        return Budget(money, left, f"{left:,} of the {horizon:,} trials are left.")

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Addition]:
        rows = super().add(history, frame, cost, now)
        for event in (own for row in rows for own in row.events if own.answer is not None):
            self._check(self.answers.results(event.answer, "")[0], "the added table")
        return rows

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        entry = super().entry(record, typed, place)
        if entry.answer is not FAILED:
            self._check(self.answers.results(entry.answer, place)[0], place)
        return entry

    def bandit(self, trials: Trials) -> BanditRollout:
        """The belief goes on from the last one, if that saw the start of the same answers."""
        (seen, filters), told = self._seen, np.column_stack([trials.answered, trials.y[0]])
        if not np.array_equal(seen, told[: len(seen)]):
            seen, filters = seen[:0], self._start
        for y in told[len(seen) :, -1]:
            self._check(y, "The ledger")
        filters = filters.update(Observations(told[len(seen) :, :-1], told[len(seen) :, -1:]))
        self._seen = told, filters
        return BanditRollout(
            filters, told[:0, :-1], self.paid, HEADROOM * trials.y.max(initial=self.high)
        )

    def uninformed_bandit(self) -> BanditRollout:
        """The belief before any answer."""
        nothing = np.empty((0, self.space.width))
        return BanditRollout(self._start, nothing, self.paid, HEADROOM * self.high)

    def paid(self, settings: Floats, y: Floats) -> Floats:
        payoffs = paid(self.space, self.adoption, settings, y[None])
        if np.isnan(payoffs).any():
            odd = np.broadcast_to(y, payoffs.shape)[np.isnan(payoffs)][0]
            raise InputError(f"{self.adoption.payoff.place} is not a number where y is {odd:.4g}.")
        return payoffs

    def _check(self, y: Any, place: str) -> None:
        if isinstance(y, str):
            raise InputError(f"{place}: a trial that earns needs its exact result, not {y}.")
        if self._start.counts and not (0 <= y <= 1e12 and y == round(y)):
            raise InputError(f"{place}: a count is a whole number from 0 to 1e12, not {y:g}.")


class OnlineState(OptimizeState):
    """A state whose figures are for the next trial, and whose intervals are of its mean payoff."""

    _task: OnlineTask

    def problem(self, source: str | None) -> OnlineProblem:
        task, quotes = self._task, self._quotes(None if source is None else [source])
        problem = OnlineProblem(
            task.space, self._bandit, self._trials, quotes, self._budget, task.policy, self._seed
        )
        problem.override = Override(np.inf, self._budget.limit)
        return problem

    def summary(self) -> Summary:
        paid, rng = self._earnings()["paid"], self._rng()
        earned = float(paid.sum())
        ahead = float(self._judged(self._trials.pending)["expected_payoff"].sum())
        problem, start = self.problem(None), self._trials.pending[:0]
        if self._budget.queries and len((found := problem.next_trials(rng)).settings):
            ahead += float(found.pay[found.options.scores.argmax()])
            start = found.settings[[found.options.scores.argmax()]]
        setting = self._task.space.cells(self._best(rng))
        draws = problem.earnings(start, rng)
        low, high = (earned + ahead + np.quantile(draws - draws.mean(), INTERVAL)).tolist()
        trials = len(paid) + len(self._trials.pending) + len(start) * self._budget.queries
        guess = replace(self._bandit, settings=self._first_guess()[None])
        return Summary(
            self.size,
            earned + ahead,
            self.warnings(),
            setting=setting,
            earned=earned,
            no_forecast=NO_FORECAST,
            payoff_low=low,
            payoff_high=high,
            baseline_payoff=trials * float(guess.expected[0]),
        )

    def warnings(self) -> list[str]:
        low, high, found = self._task.low, self._task.high, about_costs(self._corrections)
        if (np.abs(self._trials.y - (low + high) / 2) > high - low).any():
            found.append(
                "Some answers lie well outside the declared `range`. Check them, or widen it."
            )
        return found

    def optimum(self) -> pd.DataFrame:
        settings, favoured, _, _ = self._unlimited.contenders(self._rng())
        chances = pd.Series(favoured).value_counts(normalize=True)
        return self._task.trials.frame(settings[chances.index]).assign(
            chance_best=chances.to_numpy()
        )

    def insights(self) -> NoReturn:
        raise WorthwhileError("That is for a study that adopts one setting, and has no `horizon`.")

    def picture(self, first: Sequence[str]) -> OnlinePicture:
        task, space = self._task, self._task.space
        at = space.names.index(task.readings.input_name(first[0], "the plot")) if first else 0
        axis, cut = space.axes[at], np.tile(self._best(), (80, 1))
        cut[:, at] = axis.at(np.linspace(0, 1, len(cut)))
        forecasts = self._judged(cut[np.unique(cut[:, at], return_index=True)[1]])
        if isinstance(axis, Choice):
            forecasts[axis.name] = forecasts[axis.name].astype(str)
        return OnlinePicture(axis, task.outcomes[0], self._earnings(), forecasts)

    def _figures(self, settings: Floats, posterior: Any) -> list[Any]:
        bandit, (mean, sd) = replace(self._bandit, settings=settings), self._moments(settings)
        tried = np.isin(keys(settings), keys(self._trials.answered))
        return [
            bandit.expected,
            *np.quantile(bandit.cases, INTERVAL, axis=0),
            *mean,
            *sd,
            tried,
            True,
        ]

    def _moments(self, settings: Floats) -> tuple[Floats, Floats]:
        filters = self._bandit.filters
        draws = filters.draws(settings, DRAWS, np.random.default_rng(0))
        y = outcome(filters, draws, self._bandit.ceiling)[None]
        return y.mean(axis=1), y.std(axis=1)

    def _best(self, rng: np.random.Generator | None = None) -> Floats:
        return self._best_in(self._unlimited, rng or self._rng())

    def _first_guess(self) -> Floats:
        trials, bandit = self._trials.emptied(), self._task.uninformed_bandit()
        return self._best_in(replace(self._unlimited, trials=trials, bandit=bandit), self._rng(0))

    @staticmethod
    def _best_in(problem: OnlineProblem, rng: np.random.Generator) -> Floats:
        settings, _, order, _ = problem.contenders(rng)
        if not len(settings):
            raise WorthwhileError("Every setting has failed. `undo` a failure, or widen the space.")
        return settings[order[replace(problem.bandit, settings=settings[order]).expected.argmax()]]

    def _earnings(self) -> pd.DataFrame:
        task = self._task
        records = [r for r in self._history.having("answered") if r.opening.kind == "asked"]
        settings = task.trials.settings(records)
        y = task.answers.stored([r.answer for r in records], [r.id for r in records])[0][0]
        frame = task.trials.frame(settings).set_axis(range(1, len(y) + 1))
        paid = pd.Series(task.paid(settings, y), frame.index, name="paid")
        return frame.assign(**{task.outcomes[0]: y}).join(paid)

    @cached_property
    def _bandit(self) -> BanditRollout:
        return self._task.bandit(self._trials)

    @property
    def _unlimited(self) -> OnlineProblem:
        return replace(self.problem(None), budget=Budget())
