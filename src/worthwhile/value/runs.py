"""Simulated runs: possible futures of a study, side by side.

Pending queries, batches and the look-ahead are one mechanism. Draw an answer in each run, and value
the candidates again. The values met along a run add up, on average, to the gain of its plan.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.value.situation import Situation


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

    form: ClassVar[type]
    """The preview that a belief must offer for this route."""

    def __init__(self, situation: Situation, count: int, rng: np.random.Generator) -> None: ...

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
    quantiles = (rng.permutation(runs) + rng.random(runs)) / runs
    return np.minimum((probabilities.cumsum(axis=1) < quantiles[:, None]).sum(axis=1), outcomes - 1)
