"""The optimize study that stands for an Optuna study, and the next trial that it asks for."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from optuna.study import StudyDirection
from optuna.trial import TrialState
from scipy.stats import rankdata

from worthwhile.arrays import Flags
from worthwhile.optuna.candidates import candidate_sections
from worthwhile.optuna.conditions import Conditions
from worthwhile.optuna.prices import Prices, outcome_names
from worthwhile.optuna.run_time import Objective, RunTimeModel
from worthwhile.optuna.search_space import SearchSpace
from worthwhile.optuna.trials import Snapshot
from worthwhile.storage.history import Event
from worthwhile.study.results import Status
from worthwhile.study.study import Study, engine_of
from worthwhile.study.wording import money

SOURCE = "objective"
RESULTS_FOR_A_SCALE, MOST_FAILURES = 5, 10  # with no range, as in any optimize study


@dataclass(frozen=True)
class Review:
    """The `status`, and the recommended setting if a last trial of it is all that still pays."""

    status: Status
    last_params: dict[str, Any] | None = None


class Planning:
    """One `snapshot` of an Optuna study, posed as an optimize study. Nothing outlives it."""

    def __init__(self, snapshot: Snapshot, prices: Prices, seed: int) -> None:
        self.snapshot, self._prices, self._seed = snapshot, prices, seed
        self._review: Review | None = None
        self._space = space = SearchSpace(snapshot.distributions)
        self._trials = trials = [own for own in snapshot.trials if own.params or own.planned]
        self._is_running = self._in_state(TrialState.RUNNING)
        self._has_result = np.array([own.values is not None for own in trials], bool)
        self._results = np.reshape(
            [own.values for own in trials if own.values], (-1, len(snapshot.directions))
        )
        suggested = space.encode([own.params for own in trials])
        self._conditions = Conditions.learn(space, suggested, self._in_state(TrialState.COMPLETE))
        # A parameter that was planned and never suggested is taken as planned, unless a condition
        # explains its absence. Otherwise the same setting would be asked for again and again.
        planned = space.encode([own.planned for own in trials])
        self._settings = self._conditions.imputed(np.where(np.isnan(suggested), planned, suggested))
        # Likewise a plan that the objective's bounds refused counts as a setting that fails.
        is_refused = (np.abs(suggested - planned) > 0).any(axis=1)
        self._refused = self._conditions.imputed(planned)[is_refused]

    @cached_property
    def paying_params(self) -> dict[str, Any] | None:
        """The next trial, or None if no trial is worth its cost."""
        if self._review is None or self._review.last_params is None:
            with self._study(self._money) as study:
                if queries := study.ask():
                    return self._space.decode(queries[0].x)
                self._review = self._review or self._reviewed(study)
        return self._review.last_params

    @cached_property
    def forced_params(self) -> dict[str, Any] | None:
        """The best trial that the budget covers, whether it pays or not."""
        return self._forced(self._money)

    @cached_property
    def unbudgeted_params(self) -> dict[str, Any] | None:
        """The best trial, whether it pays or not, and whatever the budget."""
        return self._forced(None)

    @property
    def status(self) -> Status:
        """The study's status, in Optuna's parameters."""
        if self._review is None:
            with self._study(self._money) as study:
                self._review = self._reviewed(study)
        return self._review.status

    @property
    def awaits_scale(self) -> bool:
        """Whether the running trials' results are needed before anything can be valued."""
        failed = (~self._has_result & ~self._is_running).sum()
        is_early = len(self._results) < RESULTS_FOR_A_SCALE and failed < MOST_FAILURES
        return bool(self._prices.range is None and is_early and self._is_running.any())

    def _forced(self, budget: float | None) -> dict[str, Any] | None:
        with self._study(budget) as study:
            queries = study.ask(force=True)
        return self._space.decode(queries[0].x) if queries else None

    def _reviewed(self, study: Study) -> Review:
        """The status and, if the study would stop, whether to run the setting that it recommends.

        A study may adopt a setting that was never run, but Optuna's `best_params` is always a
        trial's. So the run is worth what that setting is expected to pay above the best trial's.
        """
        own = study.status()
        status = self._translated(own)
        finished = self._settings[self._has_result]
        if own.verdict == "continue" or own.setting is None or not len(finished):
            return Review(status)
        best = self._space.settings(own.setting)[None]
        tried = np.vstack([finished, self._settings[self._is_running]])
        payoffs = study.decide(self._space.frame(np.vstack([best, tried])))["expected_payoff"]
        gain, cost = payoffs.iat[0] - payoffs[1:].max(), float(self._objective.cost(best)[0])
        if gain <= cost or (self._money is not None and cost > self._money):
            return Review(status)
        reason = (
            f"A trial of the recommended setting would improve on the best trial by about "
            f"{money(gain, status.unit)} and cost {money(cost, status.unit)}."
        )
        params = self._space.decode(own.setting)
        return Review(replace(status, verdict="continue", reason=reason), params)

    @contextmanager
    def _study(self, budget: float | None) -> Iterator[Study]:
        """A study in memory that has been told every trial, and may spend this `budget`."""
        with Study(
            kind="optimize",
            seed=self._seed,
            budget=budget,
            unit=self._prices.unit,
            sources={SOURCE: self._objective},
            **self._prices.sections(self.snapshot.directions),
            **self._search_sections(),
        ) as study:
            if len(finished := self._finished()):
                study.add(finished)
            if self._is_running.any():
                running = self._space.frame(self._settings[self._is_running])
                _add_pending(study, running.to_dict("records"))
            yield study

    def _finished(self) -> pd.DataFrame:
        """The results and then the failures, as `Study.add` takes them."""
        directions = self.snapshot.directions
        failed = np.vstack([self._settings[~self._has_result & ~self._is_running], self._refused])
        table = self._space.frame(np.vstack([self._settings[self._has_result], failed]))
        results = self._prices.tempered(self._results, directions)
        for name, column in zip(outcome_names(len(directions)), results.T, strict=True):
            table[name] = [*column.tolist(), *["failed"] * len(failed)]
        return table

    def _search_sections(self) -> dict[str, Any]:
        fixed = self._space.encode([self.snapshot.fixed])[0]
        if not self._conditions.rules and np.isnan(fixed).all():
            return {"space": self._space.section()}
        signs = [1 if own == StudyDirection.MINIMIZE else -1 for own in self.snapshot.directions]
        order = np.argsort(rankdata(self._results * signs, axis=0).sum(axis=1), kind="stable")
        tried = self._settings[self._has_result][order]
        return candidate_sections(self._conditions, tried, fixed, np.random.default_rng(self._seed))

    @cached_property
    def _objective(self) -> Objective:
        """A crash says little about how long a trial takes, so failures are only a last resort."""
        seconds = np.array([own.seconds for own in self._trials], dtype=float)
        is_timed = ~np.isnan(seconds)
        if (has_run := is_timed & ~self._in_state(TrialState.FAIL)).any():
            is_timed = has_run
        if not (self._prices.cost_per_hour and is_timed.any()):
            return Objective(self._prices, None)
        model = RunTimeModel.fit(self._space, self._settings[is_timed], seconds[is_timed])
        return Objective(self._prices, model)

    @cached_property
    def _reserved(self) -> float:
        return float(self._objective.cost(self._settings[self._is_running]).sum())

    @cached_property
    def _money(self) -> float | None:
        """What is left of the budget. Three trials at 0.1 fit in 0.3, whatever rounding says."""
        if (budget := self._prices.budget) is None:
            return None
        return max(0.0, budget * (1 + 1e-9) - spent(self.snapshot, self._prices) - self._reserved)

    def _in_state(self, state: TrialState) -> Flags:
        return np.array([own.state == state for own in self._trials], bool)

    def _translated(self, status: Status) -> Status:
        """Warnings whose remedy is `undo` are left out, since Optuna cannot take a trial back."""
        return replace(
            status,
            reason=_reworded(status.reason),
            warnings=tuple(_reworded(own) for own in status.warnings if "`undo`" not in own),
            spent=spent(self.snapshot, self._prices),
            reserved=self._reserved,
            budget=self._prices.budget,
            setting=status.setting and self._active_params(status.setting),
            sources={},
        )

    def _active_params(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        masked = self._conditions.masked(self._space.settings(cells)[None])[0]
        pairs = zip(self._space.decode(cells).items(), np.isnan(masked), strict=True)
        return {name: value for (name, value), is_inactive in pairs if not is_inactive}


def spent(snapshot: Snapshot, prices: Prices) -> float:
    """What the finished trials have cost, with or without a result."""
    finished = [own for own in snapshot.trials if own.state.is_finished()]
    return float(sum(prices.cost(own.seconds or 0.0) for own in finished))


def _add_pending(study: Study, settings: list[dict[str, Any]]) -> None:
    """Open a query at each of these settings. The budget has already been reduced for them."""
    with engine_of(study).locked() as ledger:
        ledger.write(
            lambda history: [
                Event("asked", n, time.time(), source=SOURCE, inputs=own, forecast={"value": 0.0})
                for n, own in enumerate(settings, start=history.next_query)
            ]
        )


def _reworded(sentence: str) -> str:
    """A study's sentence in Optuna's words."""
    for old, new in (
        (" under [belief]", ""),
        ("an experiment", "a trial"),
        ("experiment", "trial"),
    ):
        sentence = sentence.replace(old, new)
    return sentence
