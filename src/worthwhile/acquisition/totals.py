"""Which of several options pays most on a whole pool, and what answers would show of that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from worthwhile.arrays import Floats, Ints

CONTENDERS, DRAWS = 24, 4000


class Totals(ABC):
    """A normal belief about each option's total payoff, while the rows `open` have no answer."""

    mean: Floats
    covariance: Floats
    open: Ints

    @abstractmethod
    def scores(self) -> Floats:
        """How much each open row's answer is expected to show."""

    @abstractmethod
    def _explained(self, rows: Ints, counts: Ints) -> Iterator[Floats]:
        """The covariance that the first so many `rows` explain, for each count after the first."""

    @cached_property
    def chances(self) -> Floats:
        """Each option's chance of paying most. Options that always pay the same share theirs."""
        drawn = self.mean + _normal_draws(self.covariance)
        spread = np.sqrt(self.covariance.diagonal().max(initial=0))
        slack = 1e-5 * spread + 1e-9 * np.abs(self.mean).max()
        is_best = drawn >= drawn.max(axis=1, keepdims=True) - slack
        return (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)

    @property
    def evpi(self) -> float:
        return self._gain(self.covariance)

    def values(self, rows: Ints) -> Floats:
        """What each answer gains when these open rows are asked in order.

        The first few seldom change the choice, so each is given an equal part in the gain of the
        plan that it starts: these are the slopes of the gains' concave envelope.
        """
        grid = np.unique(np.geomspace(1, len(rows), 2 + int(2 * np.log2(len(rows)))).round())
        counts: Ints = np.append(0, grid).astype(int)
        gains = [0.0, *map(self._gain, self._explained(rows, counts))]
        found, at = np.zeros(len(rows)), 0
        while at < len(counts) - 1:
            slopes = (np.array(gains[at + 1 :]) - gains[at]) / (counts[at + 1 :] - counts[at])
            end = at + 1 + int(slopes.argmax())
            found[counts[at] : counts[end]], at = max(slopes.max(), 0), end
        return found

    @cached_property
    def _contenders(self) -> Ints:
        """The leader, and the options that are fewest standard deviations behind it."""
        best, own = self.mean.argmax(), self.covariance
        gaps = np.sqrt(np.maximum(own.diagonal() + own[best, best] - 2 * own[best], 1e-300))
        return np.argsort((self.mean[best] - self.mean) / gaps, kind="stable")[:CONTENDERS]

    def _gain(self, covariance: Floats) -> float:
        """The expected gain from choosing after the means have moved with this covariance."""
        some = self._contenders
        drawn = self.mean[some] - self.mean.max() + _normal_draws(covariance[np.ix_(some, some)])
        return max(0.0, float(drawn.max(axis=1).mean()))


class SampledTotals(Totals):
    """From what the options `paid`, (rows, options), on rows that are taken to be a random sample.

    It needs no belief about the answers. The variance is that of Student's t.
    """

    def __init__(self, rows: int, answered: Ints, paid: Floats) -> None:
        self.open, self._count = np.setdiff1d(np.arange(rows), answered), len(paid)
        centred = paid - paid.sum(axis=0) / max(1, len(paid))
        self._each = centred.T @ centred / max(len(paid) - 3, 1)
        self.mean = paid.sum(axis=0) * rows / max(1, len(paid))
        self.covariance = self._after(0)

    def scores(self) -> Floats:
        return np.ones(len(self.open))

    def _explained(self, rows: Ints, counts: Ints) -> Iterator[Floats]:
        return (self.covariance - self._after(count) for count in counts[1:].tolist())

    def _after(self, more: int) -> Floats:
        left = len(self.open) - more
        return self._each * (left + left**2 / max(1, self._count + more))


def _normal_draws(covariance: Floats) -> Floats:
    """Draws of mean 0, in antithetic pairs, from the same numbers each time: (DRAWS, options)."""
    rates, modes = np.linalg.eigh(covariance)
    root = (modes * np.sqrt(np.maximum(rates, 0))) @ modes.T
    drawn = _standard_draws(len(root)) @ root
    return np.vstack([drawn, -drawn])


@lru_cache(4)
def _standard_draws(options: int) -> Floats:
    return np.random.default_rng(0).standard_normal((DRAWS // 2, options))
