"""The options' total payoffs on a pool whose answers are classes.

    p(outcome | row) ∝ forecast × exp(Σ_options weight × the option's payoff for that outcome)

This conditional logit has the options' total payoffs as its sufficient statistics. So it starts
from their consensus, yet the answers can show that any one of them is better than the rest say. The
weights have a normal prior and a Laplace posterior, and the totals are taken to be jointly normal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from worthwhile.acquisition import constants
from worthwhile.acquisition.totals import DRAWS, Totals
from worthwhile.arrays import Floats, Ints, blocks

NEWTON_STEPS, MOST_INTERCEPTS = 20, 30


@dataclass(frozen=True, eq=False)
class Cases:
    """Each row's possible outcomes, with their `logs` before any answer, (rows, cases), and each
    option's `payoffs`, (rows, cases, options).
    """

    logs: Floats
    payoffs: Floats

    @cached_property
    def scale(self) -> float:
        """How far an outcome usually moves a payoff."""
        return float(np.sqrt(np.mean(np.ptp(self.payoffs, axis=1) ** 2, dtype=float))) or 1.0

    @property
    def intercepts(self) -> int:
        return self.logs.shape[1] * (self.logs.shape[1] <= MOST_INTERCEPTS)

    def regressors(self, rows: Ints | slice) -> Floats:
        """The payoffs in units of `scale`, and then any intercepts: (rows, cases, weights)."""
        own, count = self.payoffs[rows] / self.scale, self.intercepts
        ones = np.broadcast_to(np.eye(own.shape[1], count), (*own.shape[:2], count))
        return np.concatenate([own, ones], axis=2)

    def moments(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        """The mean of each row's regressors, and deviations whose squares add up to their
        covariance: (rows, weights) and (rows, cases, weights).
        """
        x = self.regressors(rows)
        chances = softmax(self.logs[rows] + x @ weights, axis=1)
        means = np.einsum("rc,rcw->rw", chances, x)
        x -= means[:, None]
        return means, x * np.sqrt(chances)[..., None]

    def summed(self, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance of the total of these rows' regressors."""
        mean, covariance = np.zeros(len(weights)), np.zeros((len(weights), len(weights)))
        for part in blocks(len(rows), self.logs.shape[1] * len(weights)):
            means, deviations = self.moments(rows[part], weights)
            flat = deviations.reshape(-1, len(weights))
            mean, covariance = mean + means.sum(axis=0), covariance + flat.T @ flat
        return mean, covariance


class LogitTotals(Totals):
    """The options' total payoffs, once the rows `answered` have paid `paid`, (rows, options).

    Their outcomes were those `seen`.
    """

    def __init__(self, cases: Cases, answered: Ints, paid: Floats, seen: Ints) -> None:
        self._cases, self._count = cases, cases.payoffs.shape[2]
        self.open = np.setdiff1d(np.arange(len(cases.logs)), answered)
        counts = np.bincount(seen, minlength=cases.intercepts) if cases.intercepts else np.empty(0)
        statistics = np.append(paid.sum(axis=0) / cases.scale, counts)
        self._weights, self._precision = self._fitted(answered, statistics)
        mean, self._luck = cases.summed(self.open, self._weights)
        self.mean = cases.scale * (statistics + mean)[: self._count]
        self.covariance = self._covariance(self._luck, self._precision)

    def scores(self) -> Floats:
        """What each open row's answer adds to a plan of many: the variance that it explains of each
        difference between two contenders, by how likely those two are to be tied for the lead.
        """
        some = self._contenders
        chances, own = self.chances[some] + 1 / DRAWS, self.covariance[np.ix_(some, some)]
        gaps = np.sqrt(np.maximum(own.diagonal() + own.diagonal()[:, None] - 2 * own, 0))
        ties = np.outer(chances, chances) / np.where(gaps > 1e-6 * gaps.max(), gaps, np.inf)
        rates, modes = np.linalg.eigh(np.diag(ties.sum(axis=1)) - ties)
        moves = np.eye(len(self._weights)) + np.linalg.solve(self._precision, self._luck)
        directions = moves[:, some] @ (modes * np.sqrt(np.maximum(rates, 0)))
        found = np.empty(len(self.open))
        for part in blocks(len(found), self._cases.logs.shape[1] * len(self._weights)):
            deviations = self._cases.moments(self.open[part], self._weights)[1]
            moved = deviations.reshape(-1, len(self._weights)) @ directions
            found[part] = np.sum(moved.reshape(len(deviations), -1) ** 2, axis=1)
        return found

    def _explained(self, rows: Ints, counts: Ints) -> Iterator[Floats]:
        taken = 0 * self._luck
        for start, end in pairwise(counts.tolist()):
            taken = taken + self._cases.summed(rows[start:end], self._weights)[1]
            yield self.covariance - self._covariance(self._luck - taken, self._precision + taken)

    def _covariance(self, luck: Floats, precision: Floats) -> Floats:
        """That of the totals: from the open rows' own `luck`, and from the unknown weights."""
        own = luck[:, : self._count]
        return self._cases.scale**2 * (own[: self._count] + own.T @ np.linalg.solve(precision, own))

    def _fitted(self, answered: Ints, statistics: Floats) -> tuple[Floats, Floats]:
        """The weights' posterior mode and precision, by Newton's method."""
        cases, count = self._cases, self._count
        is_option = np.arange(len(statistics)) < count
        sds = np.where(is_option, constants.OPTION_SD * (2 / count) ** 0.25, constants.OUTCOME_SD)
        shared = constants.CONSENSUS_SD * is_option / count
        # The options' own says cancel where they all agree.
        own = np.diag(sds) - np.outer(is_option, sds * is_option) / count
        prior = np.linalg.inv(own @ own.T + np.outer(shared, shared))
        weights = usual = constants.CONSENSUS * is_option / count
        for _ in range(NEWTON_STEPS):
            mean, covariance = cases.summed(answered, weights)
            pull = statistics - mean - prior @ (weights - usual)
            step = np.linalg.solve(precision := prior + covariance, pull)
            longest = np.ptp(cases.regressors(answered[-500:]) @ step, axis=1).max(initial=0)
            weights = weights + step / max(1, longest / 2)
            if pull @ step < 1e-3:
                break
        return weights, precision
