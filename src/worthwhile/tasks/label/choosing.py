"""Where a study that chooses one option for its whole pool stands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from worthwhile.acquisition import constants
from worthwhile.acquisition.active_inference import drawn_in_turn
from worthwhile.acquisition.pool.interval import LEVELS
from worthwhile.acquisition.pool.state import Queries
from worthwhile.acquisition.ranked import RankedProblem
from worthwhile.acquisition.selection import Cases, Totals
from worthwhile.arrays import Floats, Ints
from worthwhile.core.decision import CHANCES, SCORES
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.tasks.base import Summary
from worthwhile.tasks.label.goals import Choice
from worthwhile.tasks.label.whole_pool import WholePoolState

if TYPE_CHECKING:
    from worthwhile.tasks.label.task import LabelTask

MOST_CELLS, LEAST_ROWS = 2 * 10**7, 500  # rows × outcomes × options


class OptionPayoffs:
    """What each option pays on the `rows` that stand for the pool: all, or a sample of many."""

    def __init__(self, task: "LabelTask") -> None:
        self._task, self._terms, count = task, cast(Choice, task.goal).terms, len(task.pool)
        width = (len(task.answers.outcomes) or len(SCORES)) * len(self._terms)
        order = np.random.default_rng([task.settings.seed, 11]).permutation(count)
        self.rows = np.sort(order[: max(LEAST_ROWS, MOST_CELLS // width)])
        self._weights = task.end_use.weights * count / len(self.rows)

    def __call__(self, rows: Ints, answers: np.ndarray) -> Floats:
        """The payoffs in the whole end use for these rows' answers: (rows, cases, options)."""
        found = np.empty((len(rows), answers.shape[1], len(self._terms)))
        for n, term in enumerate(self._terms):
            found[..., n] = term(rows, answers) * self._weights[rows, None]
        return found

    @cached_property
    def classes(self) -> Cases:
        """The classes start out equally likely, or as a model that the study names has them."""
        task, count = self._task, len(self._task.answers.outcomes)
        logs = np.zeros((len(self.rows), count))
        if task.has_prediction:  # its word is tempered, since the options may repeat it
            logs = np.log(task.fitter.prior_forecasts(self.rows) + 0.1 / count) / 2
        return Cases(logs, self(self.rows, np.arange(count)[None]), True)


class ChoiceState(WholePoolState):
    """Positions in the `Totals` are those among the task's `option_payoffs.rows`."""

    @cached_property
    def conclusion(self) -> dict[str, Any]:
        return self.optimum().iloc[0].to_dict()

    def optimum(self) -> pd.DataFrame:
        """Every option with its expected payoff and its chance of being best, the best first."""
        names, totals = cast(Choice, self.task.goal).names, self._totals
        columns = {"action": names, "expected_payoff": totals.mean, "chance_best": totals.chances}
        ranked = pd.DataFrame(columns).sort_values(
            "expected_payoff", ascending=False, kind="stable"
        )
        return ranked.reset_index(drop=True)

    def problem(self, source: str | None) -> Problem:
        """Rows are drawn by their scores, so that a batch does not repeat one kind of row."""
        totals, rows, prices = (
            self._totals,
            self.task.option_payoffs.rows,
            self.right_prices(source),
        )
        costs, scores = prices.min(axis=0)[rows[totals.open]], totals.scores()
        is_open, is_exhausted = costs <= min(self.budget.money, 1e300), np.isinf(costs).all()
        rates = scores[is_open] / (costs[is_open] + 1e-9 * costs[is_open].sum() + 1e-300)
        sizes = (rates / (rates.max(initial=0) or 1)) ** constants.FOCUS + 1e-200
        order = totals.open[is_open][drawn_in_turn(sizes, np.random.default_rng(self.seed))[0]]
        queries = Queries.cheapest(rows[order], prices[:, rows[order]])
        if len(order) and not self.warm_up:
            pending = np.flatnonzero(np.isin(rows, self.pending_rows))
            queries = replace(
                queries, bonuses=totals.values(np.append(pending, order))[len(pending) :]
            )
        problem = RankedProblem(queries, self.budget, totals.evpi)
        problem.is_exhausted, problem.candidates = bool(is_exhausted), len(order)
        problem.override = self.warm_up
        return problem

    @property
    def warm_up(self) -> Override | None:
        return None if self.task.answers.outcomes else super().warm_up

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        return [{"forecast": {}, **self.task.reader.locator.describe(own.x)} for own in queries]

    def summary(self) -> Summary:
        totals, (rows, uses) = (
            self._totals,
            (self.task.option_payoffs.rows, self.task.settings.decision.uses),
        )
        best, none = int(totals.mean.argmax()), np.empty(0, int)
        first = Totals(self._cases, none, np.empty((0, len(totals.mean))), none).mean.argmax()
        own = self._cases.payoffs[..., best]
        # The rows to come differ from these, and the rows where all options agree are seldom asked.
        stakes, is_sample = np.ptp(own, axis=1), uses or len(rows) < len(self.task.pool)
        sampling = np.sum(stakes**2) / 4 * (1 + len(rows) / (uses or np.inf)) if is_sample else 0
        wrong = constants.MISSPECIFICATION * stakes[totals.open].sum() / 4
        sd = np.sqrt(max(totals.covariance[best, best], 0) + sampling + wrong**2)
        low, high = np.clip(
            totals.mean[best] + sd * ndtri(LEVELS), own.min(axis=1).sum(), own.max(axis=1).sum()
        )
        options = self.optimum().set_index("action")["chance_best"].to_dict()
        return Summary(
            self.labels.count,
            payoff := float(totals.mean[best]),
            self.warnings(),
            classes=options,
            conclusion=self.conclusion,
            no_forecast=None if self.task.answers.outcomes else self.no_forecast,
            payoff_low=min(float(low), payoff),
            payoff_high=max(float(high), payoff),
            baseline_payoff=float(totals.mean[first]),
        )

    def warnings(self) -> list[str]:
        found = self.task.reader.locator.warnings(self.history)
        if (count := len(self.task.option_payoffs.rows)) < len(self.task.pool):
            found.append(
                f"With so many rows, outcomes and options, the choice rests on {count:,} rows "
                "drawn at random, and the chances are about those."
            )
        return found

    @cached_property
    def _cases(self) -> Cases:
        """A number's cases are spread over the belief's forecast, made without the row's answer."""
        task, labels, payoffs = self.task, self.labels, self.task.option_payoffs
        if task.answers.outcomes:
            return payoffs.classes
        forecasts = task.fitter.forecasts(labels, payoffs.rows)
        told = np.array([label.row for label in labels.inside], int)
        if len(some := np.flatnonzero(np.isin(told, payoffs.rows))):
            forecasts[np.searchsorted(payoffs.rows, told[some])] = task.fitter.left_out(
                labels, some
            )
        answers = forecasts[:, :1] + forecasts[:, 1:] * SCORES
        logs = np.broadcast_to(np.log(CHANCES), answers.shape)
        return Cases(logs, payoffs(payoffs.rows, answers), False)

    @cached_property
    def _totals(self) -> Totals:
        (rows, answers), payoffs = self.labelled, self.task.option_payoffs
        kept = np.isin(rows, payoffs.rows)
        paid = payoffs(rows[kept], answers[kept, None])[:, 0]
        return Totals(self._cases, np.searchsorted(payoffs.rows, rows[kept]), paid, answers[kept])
