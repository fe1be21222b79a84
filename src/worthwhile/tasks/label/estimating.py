"""Where a study that estimates its pool's mean stands: its draws, interval and next rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from worthwhile.acquisition import active_inference as inference
from worthwhile.acquisition.constants import MISSED_TERMS, PROJECTION_DRAWS
from worthwhile.acquisition.pool.interval import DecidedRows
from worthwhile.acquisition.pool.state import Queries
from worthwhile.acquisition.ranked import RankedProblem
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Override, PlannedQuery, Problem
from worthwhile.tasks.base import Summary
from worthwhile.tasks.label.goals import Mean
from worthwhile.tasks.label.sample import Sample
from worthwhile.tasks.label.whole_pool import WholePoolState

LEAST_DRAWS, LEAST_LISTED = 20, 1000
UNFORESEEN_VARIANCE = 0.1  # of all the terms', which early forecasts are taken to miss in each row
FORECAST_SPREAD = 0.3  # of the logarithm of the labels needed, before any is drawn
FIRST = "The first few labels show how far the answers vary."
SKIPPED = "Rows that were drawn and passed over must be answered, or else `fail`."


class EstimateState(WholePoolState):
    """A query's note in the ledger holds its `draw`: the row's `chance` among so many `rows`, its
    `controls`, and the chances' `unevenness`. A drawn row stays drawn, and is asked again until it
    is answered or has failed.
    """

    @cached_property
    def conclusion(self) -> dict[str, Any]:
        centre, reach = self._sample.estimate, self._sample.half_width
        ends = (
            self._sample.draws.interval(self._goal.level)
            if 0 < reach < np.inf
            else (centre - reach, centre + reach)
        )
        low, high = np.clip(ends, *self.task.moments.bounds)
        found = {"estimate": centre, "low": low, "high": high}
        found = {name: float(own) if np.isfinite(own) else np.nan for name, own in found.items()}
        if loss := self._goal.loss:
            action = loss.decide(self._decided.forecasts)[0]
            found |= {"action": float(action), "expected_payoff": self._decided.expected_payoff}
        return found

    def problem(self, source: str | None) -> Problem:
        prices, drawn = self.right_prices(source), self._sample.drawn
        cheapest, is_waiting = prices.min(axis=0), ~self._sample.is_closed[drawn.rows]
        again = drawn.rows[is_waiting & np.isfinite(cheapest[drawn.rows])]
        rows, chances = self._order
        sds, pending = self._projected(rows, chances), int(is_waiting.sum()) - len(again)
        needed = max(self._needed(sds) - pending, int(np.isin(again, self._sample.skipped).sum()))
        rows = np.append(again, rows)[: max(LEAST_LISTED, 2 * needed)]
        queries = Queries.cheapest(rows, prices[:, rows])
        # To pass over a row for a cheaper one would change the rows' chances.
        count = int(np.sum(queries.costs.cumsum() <= min(self.budget.money, 1e300)))
        losses = self._losses(np.append(self._sample.draws.sd, sds))[pending:]
        queries = replace(queries, bonuses=np.maximum(-np.diff(losses), 0)[: len(rows)])
        problem = RankedProblem(queries.take(np.arange(count)), self.budget, float(losses[0]))
        problem.is_exhausted, problem.candidates = not len(rows), len(rows)
        if self.no_forecast:  # the count rests on a guess, so it is not bought all at once
            problem.candidates = min(len(rows), 2 * LEAST_DRAWS)
        problem.override = self._override(needed)
        return problem

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        (order, chances), found = self._order, []
        expected = np.column_stack(
            [self._sample.residuals[0][order], self._sample.moments.means[order, 1]]
        )
        controls = inference.left_to_draw(expected) - expected / chances[:, None]
        uneven = inference.unevenness(chances)
        places = dict(zip(order[:LEAST_LISTED].tolist(), range(LEAST_LISTED), strict=False))
        for query in queries:
            note = {}
            if (n := places.get(query.x)) is not None:
                draw = {"chance": float(chances[n]), "rows": len(order) - n, "unevenness": uneven}
                note = {"draw": {**draw, "controls": controls[n].tolist()}}
            found.append({"forecast": note, **self.task.reader.locator.describe(query.x)})
        return found

    def summary(self) -> Summary:
        payoff = low = high = baseline = 0.0
        if self._goal.loss:
            decided, means = self._decided, self.task.moments.prior.means.sum(axis=0)
            first = np.array([[means[0] / (means[1] or 1), self._prior_sd]])
            payoff, (low, high) = decided.expected_payoff, decided.interval(0)
            baseline = decided.payoff_on(first) if self.labels.count else payoff
        known = {name: own if np.isfinite(own) else None for name, own in self.conclusion.items()}
        return Summary(
            self.labels.count,
            payoff,
            self.warnings(),
            conclusion={**known, "level": self._goal.level},
            no_forecast=None if self.task.has_prediction else self.no_forecast,
            payoff_low=low,
            payoff_high=high,
            baseline_payoff=baseline,
        )

    def warnings(self) -> list[str]:
        found = self.task.reader.locator.warnings(self.history)
        if self.no_forecast:
            found.append("How many labels it takes is a guess until about ten have been answered.")
        if skipped := len(self._sample.skipped):
            found.append(
                f"{skipped:,} of the drawn rows have no answer, though later ones do. If they are "
                "the hard ones, the estimate is off until they are answered."
            )
        if failed := int(self._sample.has_failed.sum()):
            found.append(
                f"No source could answer for {failed:,} of the rows, so the estimate is about "
                "those that can be answered."
            )
        if dropped := self._sample.drawn.dropped:
            found.append(
                f"The pool, its known answers or `among` have changed since {dropped:,} of the "
                "rows were drawn. Their answers still count, but no longer stand for other rows."
            )
        return found

    @property
    def _goal(self) -> Mean:
        return cast(Mean, self.task.goal)

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self, self._goal.level)

    @cached_property
    def _order(self) -> tuple[Ints, Floats]:
        """All the rows that are left, in the order of their draws, with each draw's chance."""
        is_left, task = ~self._sample.is_closed, self.task
        is_left[self._sample.drawn.rows] = is_left[self.pending_rows] = False
        if not len(rows := np.flatnonzero(is_left)):
            return rows, np.empty(0)
        prices = task.prices[task.sources.are_right][:, rows].min(axis=0)
        variances = self._sample.residuals[1][rows]
        if (
            len(draws := self._sample.draws) >= LEAST_DRAWS
        ):  # any error that the belief does not expect
            seen = draws.squares / np.sum(self._sample.draw_sizes**2)
            variances = variances + max(
                0, seen - self._sample.residuals[1][task.moments.counts].mean()
            )
        sizes = inference.draw_sizes(np.sqrt(variances), prices)
        order, chances = inference.drawn_in_turn(sizes, np.random.default_rng(self.seed))
        return rows[order], chances

    def _projected(self, rows: Ints, chances: Floats) -> Floats:
        """The standard error after each further answer: of the rows drawn, and then of these."""
        drawn, is_waiting = self._sample.drawn, ~self._sample.is_closed[self._sample.drawn.rows]
        left = np.append(drawn.left, len(rows) - np.arange(len(rows)))
        weights = inference.draw_weights(np.append(drawn.chances, chances), left)
        is_new = np.append(is_waiting, np.ones(len(rows), bool))
        if not is_new.any():
            return np.empty(0)
        unit = 0.0
        if len(rows):
            first = inference.first_chances(chances)
            means, variances = (own[rows] for own in self._sample.residuals)
            doubt = UNFORESEEN_VARIANCE * (means.var() + variances.mean())
            unit = (
                float(np.sum((variances + doubt / (1 + self.labels.count / 100)) / first))
                * weights[len(drawn.rows)]
            )
        uneven = np.append(drawn.unevenness, np.full(len(rows), inference.unevenness(chances)))
        sizes, counts = (
            weights * left * uneven,
            len(self._sample.draws) + np.arange(1, is_new.sum() + 1),
        )
        missed = self._sample.missed * (sizes[~is_new].sum() + sizes[is_new].cumsum()) / counts
        total = max(float(self._sample.terms[:, 1].sum()), 1e-300)
        found = inference.projected_sds(self._sample.draws, weights[is_new], unit, total, missed)
        return np.append(found[:-1], 0)

    def _needed(self, sds: Floats) -> int:
        """How many more answers it will take to reach the half-width, or to know the variance."""
        goal, count = self._goal, len(self._sample.draws)
        least = min(LEAST_DRAWS - count, len(sds))
        if goal.within is None:
            return 0 if self.task.answers.outcomes else max(0, least)
        if self._sample.half_width <= goal.within:
            return max(0, least)
        early = sds[: 1 + int(np.argmax(sds * inference.quantile(goal.level, 30) <= goal.within))]
        reaches = early * inference.quantile(goal.level, count + 1 + np.arange(len(early)))
        return max(least, 1 + int(np.argmax(np.append(reaches[:-1], 0) <= goal.within)))

    def _override(self, needed: int) -> Override | None:
        within, count = self._goal.within, len(self._sample.draws)
        if within is None:
            reason = SKIPPED if len(self._sample.skipped) else FIRST
            return Override(needed, reason) if needed else None
        reach, more = (
            f"±{self._sample.half_width:.2g}",
            f"{needed:,} more label{'s' * (needed != 1)}",
        )
        if self._sample.half_width <= within and not needed:
            return Override(0, f"The estimate is within {reach}, and ±{within:g} was asked for.")
        if self._sample.half_width <= within and len(self._sample.skipped):
            return Override(needed, SKIPPED)
        today = f"The estimate is within {reach}. " if np.isfinite(self._sample.half_width) else ""
        plan = f"About {more}" if needed else "The labels that have been asked for"
        spread = FORECAST_SPREAD * (count + needed) / max(needed, 1)
        spread *= (PROJECTION_DRAWS / (PROJECTION_DRAWS + count)) ** 0.5
        return Override(needed, f"{today}{plan} should make it ±{within:g}.", min(spread, 1))

    @cached_property
    def _prior_sd(self) -> float:
        """The standard deviation of one row's term, which stands for the mean's before any draw."""
        means, variances = self._sample.residuals
        spread = np.sqrt(np.mean(means**2 + variances)) / (self._sample.terms[:, 1].mean() or 1)
        least, most = self.task.moments.bounds
        return float(
            min(max(spread, self._sample.missed / MISSED_TERMS / 4), (most - least) / 12**0.5)
        )

    def _posterior_sds(self, sds: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return (np.float64(self._prior_sd) ** -2 + sds**-2.0) ** -0.5

    def _losses(self, sds: Floats) -> Floats:
        """What the estimate's error is expected to cost, at each of these standard errors."""
        if (loss := self._goal.loss) is None:
            return np.zeros(len(sds))
        forecasts = np.column_stack([np.zeros(len(sds)), self._posterior_sds(sds)])
        return -self._uses * loss.payoff(forecasts)

    @property
    def _uses(self) -> float:
        return 1.0 if (uses := self.task.settings.decision.uses) is None else uses

    @cached_property
    def _decided(self) -> DecidedRows:
        sd = self._posterior_sds(
            np.array([0.0 if self._sample.is_closed.all() else self._sample.draws.sd])
        )
        forecasts, weights = (
            np.array([[np.nan_to_num(self._sample.estimate), sd[0]]]),
            np.array([self._uses]),
        )
        assert self._goal.loss is not None
        return DecidedRows(self._goal.loss, forecasts, weights, np.ones(1), None)
