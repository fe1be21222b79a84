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
from worthwhile.acquisition.selection import Cases, LogitTotals
from worthwhile.acquisition.totals import SampledTotals, Totals
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.tasks.base import Summary
from worthwhile.tasks.label.goals import Choice
from worthwhile.tasks.label.whole_pool import WholePoolState

if TYPE_CHECKING:
    from worthwhile.tasks.label.task import LabelTask

MOST_CELLS, LEAST_ROWS = 2 * 10**7, 500  # rows × outcomes × options
LEAST_SAMPLE = 20  # answers that are numbers, before which nothing is valued
SAMPLING = "The first few labels show how far the options differ. Until then none can be valued."


class OptionPayoffs:
    """What each option pays on the `rows` that stand for the pool: all, or a sample of many."""

    def __init__(self, task: "LabelTask") -> None:
        self._task, self._terms, count = task, cast(Choice, task.goal).terms, len(task.pool)
        width = (len(task.answers.outcomes) or 1) * len(self._terms)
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
        return Cases(logs, self(self.rows, np.arange(count)[None]))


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
        """Rows are drawn by their scores, so that a batch does not repeat one kind of row.

        For a number they are a random sample, whatever their prices.
        """
        totals, rows, prices = (
            self._totals,
            self.task.option_payoffs.rows,
            self.right_prices(source),
        )
        costs, scores = prices.min(axis=0)[rows[totals.open]], totals.scores()
        is_open, is_exhausted = costs <= min(self.budget.money, 1e300), np.isinf(costs).all()
        rates = scores[is_open] / (costs[is_open] + 1e-9 * costs[is_open].sum() + 1e-300)
        rates = rates if self.task.answers.outcomes else scores[is_open]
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
        left = min(LEAST_SAMPLE - len(self.labelled[0]), len(self._totals.open))
        if self.task.answers.outcomes or left <= 0:
            return None
        return Override(max(0, left - len(self.pending_rows)), SAMPLING)

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        return [{"forecast": {}, **self.task.reader.locator.describe(own.x)} for own in queries]

    def summary(self) -> Summary:
        totals = self._totals
        payoff, sd = float(totals.mean.max()), np.sqrt(self._variance(int(totals.mean.argmax())))
        low, high = payoff + sd * ndtri(LEVELS)
        baseline = totals.mean.mean()  # for a number, nothing favours any option at first
        if self.task.answers.outcomes:
            cases, none = self.task.option_payoffs.classes, np.empty(0, int)
            prior = LogitTotals(cases, none, np.empty((0, len(totals.mean))), none)
            own, baseline = (
                cases.payoffs[..., totals.mean.argmax()],
                totals.mean[prior.mean.argmax()],
            )
            low, high = max(low, own.min(axis=1).sum()), min(high, own.max(axis=1).sum())
        return Summary(
            self.labels.count,
            payoff,
            self.warnings(),
            classes=self.optimum().set_index("action")["chance_best"].to_dict(),
            conclusion=self.conclusion,
            no_forecast=SAMPLING if self.warm_up else None,
            payoff_low=min(float(low), payoff),
            payoff_high=max(float(high), payoff),
            baseline_payoff=float(baseline),
        )

    def _variance(self, option: int) -> float:
        """That of what an option will really pay. Rows to come differ from the pool's, and the rows
        on which all the options agree are seldom asked.
        """
        totals, payoffs, uses = (
            self._totals,
            self.task.option_payoffs,
            self.task.settings.decision.uses,
        )
        found, count = max(totals.covariance[option, option], 0), len(payoffs.rows)
        if self.task.answers.outcomes:
            stakes = np.ptp(payoffs.classes.payoffs[..., option], axis=1)
            found += (constants.MISSPECIFICATION * stakes[totals.open].sum() / 4) ** 2
            between = np.sum(stakes**2) / 4  # the most that it can be
        else:
            between = count * self._paid[:, option].var() if len(self._paid) else 0
        is_sample = uses or count < len(self.task.pool)
        return float(found + (between * (1 + count / (uses or np.inf)) if is_sample else 0))

    def warnings(self) -> list[str]:
        found = self.task.reader.locator.warnings(self.history)
        if self.warm_up:
            found.append(f"With under {LEAST_SAMPLE} labels, the payoffs and chances mean little.")
        if (count := len(self.task.option_payoffs.rows)) < len(self.task.pool):
            found.append(
                f"With so many rows, outcomes and options, the choice rests on {count:,} rows "
                "drawn at random, and the chances are about those."
            )
        return found

    @cached_property
    def _answers(self) -> tuple[Ints, np.ndarray]:
        """The answered rows among those that stand for the pool, and their answers."""
        rows, answers = self.labelled
        kept = np.isin(rows, self.task.option_payoffs.rows)
        return rows[kept], answers[kept]

    @cached_property
    def _paid(self) -> Floats:
        return self.task.option_payoffs(self._answers[0], self._answers[1][:, None])[:, 0]

    @cached_property
    def _totals(self) -> Totals:
        (rows, answers), payoffs = self._answers, self.task.option_payoffs
        places = np.searchsorted(payoffs.rows, rows)
        if self.task.answers.outcomes:
            return LogitTotals(payoffs.classes, places, self._paid, answers)
        return SampledTotals(len(payoffs.rows), places, self._paid)
