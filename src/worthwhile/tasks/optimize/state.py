"""Where an optimize study stands: its open experiments, and the setting to adopt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.choice import best_setting, optimum
from worthwhile.acquisition.experiments.problem import ExperimentProblem
from worthwhile.acquisition.experiments.state import ExperimentState, Quotes, Trials
from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.gp.regression.process import ANSWERS_FOR_A_SCALE
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.errors import quoted
from worthwhile.io.spaces import keys
from worthwhile.storage.history import History
from worthwhile.tasks.base import NO_SCALE, Summary
from worthwhile.tasks.optimize.costs import CostCorrection
from worthwhile.tasks.optimize.payoff import INTERVAL, PayoffPosterior, reported_names
from worthwhile.tasks.optimize.picture import picture
from worthwhile.tasks.optimize.warm_up import DISCOUNT, warm_up

if TYPE_CHECKING:
    from worthwhile.tasks.optimize.task import OptimizeTask

MIXTURE_TOLERANCE = 0.02
MANY_FAILURES, MANY_FAILED_SHARE = 3, 0.25
UNSCALED = "The scale of the outcome is not known yet."


class OptimizeState:
    """See `TaskState` in tasks/base.py."""

    def __init__(self, task: "OptimizeTask", history: History, money: float) -> None:
        self._task, self._history, self._trials = task, history, task.trials.read(history)
        self._budget, self._seed = (
            task.budget_of(self._trials, money),
            (task.settings.seed, history.length),
        )
        self.size = len(self._trials.answered)

    def problem(self, source: str | None) -> Problem:
        """Until the outcome has a scale, experiments are spread out whatever their value."""
        state = replace(self._state, quotes=self._quotes(source), trials=self._trials)
        policy, trials = self._task.policy, self._trials
        if self._task.posterior(trials).diagnostics.has_scale:
            if not self._task.lacks_range:
                return ExperimentProblem(state, policy, self._seed)
            problem = ExperimentProblem(replace(state, discount=DISCOUNT), policy, self._seed)
            problem.override = warm_up(problem, state)
            return problem
        problem = ExperimentProblem(state, policy if policy == "random" else "spread", self._seed)
        tried = max(len(trials.answered) + len(trials.pending), len(trials.failed))
        if tried < max(10, 2 * len(state.space.axes)):
            problem.override = Override(np.inf, UNSCALED)
        elif len(trials.answered) < ANSWERS_FOR_A_SCALE:  # else all the answers have been the same
            problem.override = Override(0, UNSCALED)
        return problem

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        space, settings = self._task.space, np.array([query.x for query in queries])
        means, sds = (
            pd.DataFrame(own.T, columns=self._task.outcomes).to_dict("records")
            for own in self._moments(settings)
        )
        return [
            {"item": space.item(x), "inputs": space.cells(x), "forecast": {"mean": mean, "sd": sd}}
            for x, mean, sd in zip(settings, means, sds, strict=True)
        ]

    def summary(self) -> Summary:
        state, floor = self._state, self._state.adoption.floor
        setting, payoff = best_setting(state, self._rng())
        low = high = baseline = floor
        if payoff > floor:
            low, high = state.estimator.quantiles(setting[None], INTERVAL)[:, 0].tolist()
        if not np.isfinite(floor):
            guess = state.estimator.forecast(self._first_guess()[None], False, self._rng())
            # It can be ahead of today's choice only by being a setting that would fail.
            baseline = min(float(guess.expected[0]), payoff)
        diagnostics = self._task.posterior(self._trials).diagnostics
        return Summary(
            self.size,
            max(payoff, floor),
            self.warnings(),
            setting=self._task.space.cells(setting) if payoff > floor else None,
            classes=dict(diagnostics.class_probabilities),
            no_forecast=None if diagnostics.has_scale else NO_SCALE,
            payoff_low=low,
            payoff_high=high,
            baseline_payoff=baseline,
        )

    def warnings(self) -> list[str]:
        found = self._task.posterior(self._trials).warnings()
        if not self.size:
            found.append("There is no result yet, so the best setting is the prior's guess.")
        for mixture in self._task.space.mixtures:
            sums = self._trials.answered[:, mixture.positions].sum(axis=1)
            if len(odd := sums[np.abs(sums / mixture.total - 1) > MIXTURE_TOLERANCE]):
                found.append(
                    f"In {len(odd)} of the results a mixture does not add up to {mixture.total:g}: "
                    f"the first comes to {odd[0]:g}. If that is a slip, `undo` them."
                )
        failed = len(self._trials.failed)
        if failed >= max(MANY_FAILURES, MANY_FAILED_SHARE * (failed + self.size)):
            found.append(
                f"{failed} of {failed + self.size} experiments have failed, so a setting is "
                "adopted only if it has worked or is far from them all. If you know where they "
                "fail, add a constraint."
            )
        return found + self._about_costs()

    def _about_costs(self) -> list[str]:
        return [
            f"The real cost of an experiment from {quoted(name)} has lately been "
            f"{own.billed / own.count:.3g}, against a declared {own.declared / own.count:.3g}. Its "
            "quotes now allow for that. If the price has changed for good, edit its `cost`."
            for name, own in self._corrections.items()
            if own.is_notable
        ]

    def decide(self, frame: Any) -> pd.DataFrame:
        task, fallback = self._task, self._task.adoption.fallback
        if frame is not None:
            table = task.conventions.read(frame, "the settings to judge")
            judged = self._judged(task.trials.settings_in(table))
            return judged.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else judged
        best = self._judged(self._best()[None])
        if best["expected_payoff"].iat[0] > fallback:
            return best
        kept = dict.fromkeys(("expected_payoff", "payoff_low", "payoff_high"), fallback)
        return pd.DataFrame([dict.fromkeys(best) | kept | {"tried": False, "adopt": False}])

    def optimum(self) -> pd.DataFrame:
        settings, chances = optimum(self._state, self._rng())
        return self._task.trials.frame(settings).assign(chance_best=chances)

    def listing(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._task.trials.listing(self._history)

    def picture(self, first: Sequence[str]) -> Any:
        task, names = (
            self._task,
            [self._task.readings.input_name(name, "the plot") for name in first],
        )
        return picture(
            task.space, task.outcomes, self._best(), self._judged, names, *self.listing()
        )

    def _judged(self, settings: Floats) -> pd.DataFrame:
        """The settings, with what each is expected to pay and to give."""
        names = reported_names(self._task.outcomes)
        parts = [
            pd.DataFrame(dict(zip(names, self._figures(settings[part]), strict=True)))
            for part in blocks(len(settings), 8192)
        ]
        report = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
        return pd.concat([self._task.trials.frame(settings), report], axis=1)

    def _figures(self, settings: Floats) -> list[Any]:
        """A column for each of the `reported_names`."""
        figures, size = (
            self._task.posterior(self._trials).figures(settings),
            len(self._task.space.axes),
        )
        tried = np.isin(keys(settings[:, :size]), keys(self._trials.answered[:, :size]))
        adopt = (figures[0] > self._task.adoption.fallback) & self._state.is_adoptable(settings)
        return [*figures, tried, adopt]

    def _moments(self, settings: Floats) -> tuple[Floats, Floats]:
        return self._state.estimator.forecast(settings, False, self._rng()).moments()

    def _best(self) -> Floats:
        return best_setting(self._state, self._rng())[0]

    def _first_guess(self) -> Floats:
        """The setting that would have been adopted with no results."""
        state = self._state_of(self._task.uninformed, self._trials.emptied())
        return best_setting(state, self._rng(answers=0))[0]

    @cached_property
    def _state(self) -> ExperimentState:
        """It leaves out the pending experiments, which have not yet shown that they work."""
        settled = replace(self._trials, pending=self._trials.pending[:0])
        return self._state_of(self._task.posterior(self._trials), settled)

    def _state_of(self, posterior: PayoffPosterior, trials: Trials) -> ExperimentState:
        task = self._task
        return ExperimentState(
            task.space,
            posterior.estimator,
            posterior.adoption,
            self._quotes(None),
            trials,
            task.table is None or task.settings.data.repeats,
            self._budget,
        )

    def _quotes(self, source: str | None) -> Quotes:
        return partial(self._task.prices.quotes, source, corrections=self._corrections)

    @cached_property
    def _corrections(self) -> dict[str, CostCorrection]:
        return self._task.prices.corrections(self._history, self._task.trials.settings)

    def _rng(self, answers: int | None = None) -> np.random.Generator:
        """It is seeded by the answers alone, so that asking does not move the decision."""
        count = len(self._history.having("answered")) if answers is None else answers
        return np.random.default_rng([self._seed[0], count, 9])
