"""Simulated runs: possible futures of a study, side by side.

Pending queries, batches and the look-ahead are one mechanism. Draw an answer in each run, and value
the candidates again. The values met along a run add up, on average, to the gain of its plan.
"""

from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np
from scipy.special import ndtri

from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.shift import GaussianShift, Shifting


@dataclass(frozen=True)
class Effort:
    """How much a route can afford: candidate-target pairs in a sweep, its candidates, the
    candidates kept for simulated runs, the runs, and their steps.
    """

    pairs: int
    candidates: int
    shortlist: int
    runs: int
    horizon: int


class Runs(Protocol):
    """`count` futures of a situation, in each of which its pending queries have been answered."""

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None: ...

    @staticmethod
    def serves(situation: Situation) -> bool:
        """Whether the belief offers this route's preview."""
        ...

    @staticmethod
    def effort(situation: Situation) -> Effort: ...

    @staticmethod
    def sweep(situation: Situation) -> Floats:
        """Each candidate's EVSI today, with pending queries ignored: (candidates,)."""
        ...

    def values(self) -> Floats:
        """Each candidate's EVSI in each run: (runs, candidates)."""
        ...

    def answer(self, picks: Ints) -> None:
        """In each run, draw an answer for the candidate at that run's position in `picks`."""
        ...

    def distant_gains(self, counts: Ints) -> Floats:
        """Estimated gains from that many answers spread over rows like the candidates, or zeros."""
        ...


def draw_answers(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One answer a run from (runs, outcomes), stratified so that few runs cover the range."""
    runs, outcomes = probabilities.shape
    below = probabilities.cumsum(axis=1) < _quantiles(runs, rng)[:, None]
    return np.minimum(below.sum(axis=1), outcomes - 1)


def draw_scores(runs: int, rng: np.random.Generator) -> Floats:
    """Likewise, one standard normal number a run."""
    return ndtri(_quantiles(runs, rng))


def preview(situation: Situation, rows: Ints) -> tuple[GaussianShift, Ints]:
    """A Gaussian shift that covers the `rows`, and each row's position in it."""
    if situation.previewed and np.isin(rows, situation.previewed[0]).all():
        return situation.previewed[1], np.searchsorted(situation.previewed[0], rows)
    distinct, positions = np.unique(rows, return_inverse=True)
    return cast(Shifting, situation.belief).gaussian_shift(situation.x.take(distinct)), positions


def learned_from_many(covariance: Floats, precisions: Floats, targets: int, counts: Ints) -> Floats:
    """The variance that each count of answers would take from the targets' latents, if they were
    shared evenly among the candidates: (counts, latents, targets).

    `covariance` is (latents, candidates, the targets and then the candidates), and `precisions`,
    (latents, candidates), is that of one answer.
    """
    rows, root = precisions.shape[1], np.sqrt(precisions)[..., None]
    among = root * covariance[..., targets : targets + rows] * root.transpose(0, 2, 1)
    rates, modes = np.linalg.eigh(among)
    loadings = (modes.transpose(0, 2, 1) @ (root * covariance[..., :targets])) ** 2
    shares = 1 / (np.maximum(rates, 0) + rows / counts[:, None, None])
    return np.einsum("clm,lmt->clt", shares, loadings)


def _quantiles(runs: int, rng: np.random.Generator) -> Floats:
    return (rng.permutation(runs) + rng.random(runs)) / runs
