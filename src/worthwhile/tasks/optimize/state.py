"""Where an optimize study stands: its open experiments, and the setting to adopt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.choice import best_setting, optimum
from worthwhile.acquisition.experiments.plates import PlateProblem
from worthwhile.acquisition.experiments.problem import ExperimentProblem
from worthwhile.acquisition.experiments.state import ExperimentState, Quotes, Trials
from worthwhile.arrays import Flags, Floats, blocks
from worthwhile.beliefs.gp.regression.agreement import agreement
from worthwhile.beliefs.gp.regression.process import ANSWERS_FOR_A_SCALE, GaussianProcess
from worthwhile.core.planner import best_problem
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.errors import WorthwhileError
from worthwhile.io.spaces import keys
from worthwhile.storage.history import History
from worthwhile.tasks.base import NO_SCALE, Summary
from worthwhile.tasks.optimize import warnings
from worthwhile.tasks.optimize.costs import CostCorrection
from worthwhile.tasks.optimize.defaults import about_guesses
from worthwhile.tasks.optimize.groups import Group, well_names
from worthwhile.tasks.optimize.insights import Insights
from worthwhile.tasks.optimize.payoff import INTERVAL, PayoffPosterior, reported_names
from worthwhile.tasks.optimize.picture import picture
from worthwhile.tasks.optimize.warm_up import DISCOUNT, warm_up

if TYPE_CHECKING:
    from worthwhile.tasks.optimize.task import OptimizeTask

LEAST_PRICE = 0.01  # of the dearest source's: sources are compared as if none cost less
UNSCALED = "The scale of the outcome is not known yet."
GUESSES = 64  # settings over which the payoff with nothing bought is averaged


class OptimizeState:
    """See `TaskState` in tasks/base.py."""

    def __init__(self, task: "OptimizeTask", history: History, money: float) -> None:
        self._task, self._history, self._trials = task, history, task.trials.read(history)
        self._budget, self._seed = (
            task.budget_of(self._trials, money),
            (task.settings.seed, history.length),
        )
        self._pooled = self._trials.pooled()
        self.size = len(self._pooled.answered)

    def problem(self, source: str | None) -> Problem:
        """That of the group of sources whose next experiments return most for their cost."""
        groups = self._task.groups
        if source is not None:
            groups = [replace(own, names=(source,)) for own in groups if source in own.names]
        if len(groups) == 1:
            return self._problem(groups[0])
        prices = self._typical_prices(groups)
        if not self._posterior.diagnostics.has_scale:  # the cheapest can show the scale
            groups = [groups[n] for n in np.argsort(prices, kind="stable")]
        makers = [partial(self._problem, own) for own in groups]
        return best_problem(makers, max(LEAST_PRICE * max(prices), 1e-150))

    def _problem(self, group: Group) -> Problem:
        """Until the outcome has a scale, experiments are spread out whatever their value."""
        task, trials, has_scale = self._task, self._pooled, self._posterior.diagnostics.has_scale
        state = replace(
            self._state,
            estimator=self._posterior.valuer,
            quotes=self._quotes(group.names),
            trials=self._trials,
            source=group.related,
            discount=DISCOUNT if has_scale and task.lacks_range and not self._related else 1.0,
        )
        policy = task.policy if has_scale or task.policy == "random" else "spread"
        problem = (
            PlateProblem(state, policy, self._seed, group.plate)
            if group.plate
            else ExperimentProblem(state, policy, self._seed)
        )
        tried = max(len(trials.answered) + len(trials.pending), len(trials.failed))
        if has_scale:
            if task.lacks_range and not group.plate:
                problem.override = self._warm_up(problem, state)
        elif tried < max(10, 2 * len(state.space.axes)):
            problem.override = Override(np.inf, UNSCALED)
        elif len(trials.answered) < ANSWERS_FOR_A_SCALE:  # else all the answers have been the same
            problem.override = Override(0, UNSCALED)
        return problem

    def _warm_up(self, problem: ExperimentProblem, state: ExperimentState) -> Override | None:
        """Related results stand in for the right sources' own, while most draws rely on them."""
        if state.source is not None:
            return warm_up(problem, state, self._pooled)
        belief = self._posterior.belief
        is_helped = (
            self._related and isinstance(belief, GaussianProcess) and belief.relies_on_related
        )
        return None if is_helped else warm_up(problem, state, self._trials)

    def _typical_prices(self, groups: Sequence[Group]) -> list[float]:
        sample = self._task.space.sample(16, np.random.default_rng(0))
        quotes = self._quotes(None)(sample, self._trials.previous, lambda: np.zeros(len(sample)))
        prices = dict(zip(self._task.sources, quotes.mean(axis=1).tolist(), strict=True))
        return [
            min(map(prices.__getitem__, own.names))
            + (own.plate.cost / own.plate.usual_size if own.plate else 0)
            for own in groups
        ]

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        """The forecasts are of the truth, whichever source is asked."""
        task, settings = self._task, np.array([query.x for query in queries])
        means, sds = (
            pd.DataFrame(own.T, columns=task.outcomes).to_dict("records")
            for own in self._moments(settings)
        )
        notes = [{"mean": mean, "sd": sd} for mean, sd in zip(means, sds, strict=True)]
        if plate := task.plate(task.sources.names[queries[0].source]):
            for note, query, well in zip(
                notes, queries, well_names(len(queries), plate), strict=True
            ):
                note["batch"] = {"id": self._history.length, "well": well, "share": query.share}
        return [
            {"item": task.space.item(x), "inputs": task.space.cells(x), "forecast": note}
            for x, note in zip(settings, notes, strict=True)
        ]

    def summary(self) -> Summary:
        state, floor = self._state, self._state.adoption.floor
        setting, payoff = self._choice
        low = high = baseline = floor
        if payoff > floor:
            low, high = state.estimator.quantiles(setting[None], INTERVAL)[:, 0].tolist()
        if not np.isfinite(floor):
            guess = state.estimator.forecast(self._first_guesses(), False, self._rng())
            # It can be ahead of today's choice only by being a setting that would fail.
            baseline = min(float(guess.expected.mean()), payoff)
        diagnostics = self._posterior.diagnostics
        return Summary(
            self.size,
            max(payoff, floor),
            self.warnings(),
            setting=self._task.space.cells(setting) if payoff > floor else None,
            classes=dict(diagnostics.class_probabilities),
            abilities=self._abilities(),
            no_forecast=None if diagnostics.has_scale else NO_SCALE,
            payoff_low=low,
            payoff_high=high,
            baseline_payoff=baseline,
        )

    def warnings(self) -> list[str]:
        task, found = self._task, self._posterior.warnings()
        if not (self.size or task.campaigns):
            found.append("There is no result yet, so the best setting is the prior's guess.")
        recorded = (r.opening.inputs or {} for r in self._history.having("answered"))
        found += about_guesses(task.space, task.defaults, recorded)
        found += warnings.about_mixtures(task.space, self._pooled)
        found += warnings.about_failures(self._trials)
        if (related := self._related) and self._choice[1] > self._state.adoption.floor:
            is_tried = bool(self._is_tried(self._choice[0][None])[0])
            found += [] if is_tried else [warnings.unconfirmed(related, task.groups[0].names[0])]
        return found + warnings.about_costs(self._corrections)

    @property
    def _related(self) -> list[str]:
        """The related sources and the earlier campaigns that have results."""
        sources = [name for name, own in self._trials.related.items() if len(own.answered)]
        return sources + [own.name for own in self._task.campaigns if len(own.results.x)]

    def _abilities(self) -> dict[str, list[float]]:
        belief = self._posterior.belief
        if not (isinstance(belief, GaussianProcess) and belief.related):
            return {}
        sources = self._task.sources
        right = {name: [1.0, 1, 1, 0, 0] for name in sources if sources[name].is_right}
        return right | agreement(belief.processes, self._rng())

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

    def insights(self) -> Insights:
        if not (self.size or self._task.campaigns):
            raise WorthwhileError("There is no result yet, so there is nothing to show.")
        unit = self._task.settings.unit
        earlier = (own.results.x for own in self._task.campaigns)
        seen = np.vstack([self._pooled.answered, *earlier])
        return Insights(
            self._state, self._posterior, self._judged, self._best(), unit, self._rng(), seen
        )

    def listing(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self._task.trials.listing(self._history)

    def picture(self, first: Sequence[str]) -> Any:
        task, names = (
            self._task,
            [self._task.readings.input_name(name, "the plot") for name in first],
        )
        seen = picture(
            task.space, task.outcomes, self._best(), self._judged, names, *self.listing()
        )
        return replace(seen, related=[*self._trials.related])

    def _judged(self, settings: Floats, posterior: PayoffPosterior | None = None) -> pd.DataFrame:
        """The settings, with what each is expected to pay and to give."""
        names = reported_names(self._task.outcomes)
        parts = [
            pd.DataFrame(dict(zip(names, self._figures(settings[part], posterior), strict=True)))
            for part in blocks(len(settings), 8192)
        ]
        report = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
        return pd.concat([self._task.trials.frame(settings), report], axis=1)

    def _figures(self, settings: Floats, posterior: PayoffPosterior | None) -> list[Any]:
        """A column for each of the `reported_names`."""
        figures = (posterior or self._posterior).figures(settings)
        adopt = (figures[0] > self._task.adoption.fallback) & self._state.is_adoptable(settings)
        return [*figures, self._is_tried(settings), adopt]

    def _is_tried(self, settings: Floats) -> Flags:
        """Whether a right source has a result for each."""
        size = len(self._task.space.axes)
        return np.isin(keys(settings[:, :size]), keys(self._trials.answered[:, :size]))

    def _moments(self, settings: Floats) -> tuple[Floats, Floats]:
        return self._state.estimator.forecast(settings, False, self._rng()).moments()

    def _best(self) -> Floats:
        return self._choice[0]

    @cached_property
    def _choice(self) -> tuple[Floats, float]:
        return best_setting(self._state, self._rng())

    @property
    def _posterior(self) -> PayoffPosterior:
        return self._task.posterior(self._trials)

    def _first_guesses(self) -> Floats:
        """The setting that would have been adopted with no results, and some that tied with it."""
        state = self._state_of(self._task.uninformed, self._trials.emptied())
        rng = self._rng(answers=0)
        settings = np.vstack([best_setting(state, rng)[0], state.space.sample(GUESSES, rng)])
        expected = state.estimator.expected(settings).mean(axis=0)
        return settings[np.isclose(expected, expected[0], rtol=1e-9, atol=0)]

    @cached_property
    def _state(self) -> ExperimentState:
        """It leaves out the pending experiments, which have not yet shown that they work."""
        settled = replace(self._trials, pending=self._trials.pending[:0])
        return self._state_of(self._posterior, settled)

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

    def _quotes(self, sources: Sequence[str] | None) -> Quotes:
        return partial(self._task.prices.quotes, sources, corrections=self._corrections)

    @cached_property
    def _corrections(self) -> dict[str, CostCorrection]:
        return self._task.prices.corrections(self._history, self._task.trials.settings)

    def _rng(self, answers: int | None = None) -> np.random.Generator:
        """It is seeded by the answers alone, so that asking does not move the decision."""
        count = len(self._history.having("answered")) if answers is None else answers
        return np.random.default_rng([self._seed[0], count, 9])
