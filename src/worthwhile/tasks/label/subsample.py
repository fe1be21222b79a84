"""A pool too large to encode whole is worked on through a subsample of it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, priority_sample

WHOLE_ROWS, CANDIDATES, TARGETS = 30_000, 16_000, 16_000
MOST_FOCUS, FOCUSED_FROM = 2.0, 300  # answers
SLIDE = 25  # fresh candidates for each answer
LEAST_SAMPLED, MOST_CELLS = 4096, 2**23  # rows; and rows × outcomes


class Sizes(NamedTuple):
    """A pool of over `whole` rows has so many `candidates` and `targets`, up to this `focus`."""

    whole: int
    candidates: int
    targets: int
    focus: float


def sizes_for(is_least_squares: bool, outcomes: int, answers_settle: bool) -> Sizes:
    """A least-squares belief's values vary smoothly, so a small sample finds good queries. Where
    each answer settles its row, every doubtful row has to be found, and the sample is larger.
    """
    if not is_least_squares:
        return Sizes(WHOLE_ROWS, CANDIDATES, TARGETS, MOST_FOCUS)
    rows = max(LEAST_SAMPLED, min(TARGETS, MOST_CELLS // max(1, outcomes)) * answers_settle)
    return Sizes(min(2 * rows, WHOLE_ROWS), rows, rows, 1.0)


class LazyRows:
    """Stands for `encode(inputs)`, but encodes rows when they are first taken, and keeps `most`."""

    _kept: Any

    def __init__(
        self, inputs: pd.DataFrame, encode: Callable[[pd.DataFrame], Any], most: int
    ) -> None:
        self._inputs, self._encode, self._most = inputs, encode, most
        self._forget()

    def __len__(self) -> int:
        return len(self._inputs)

    def take(self, rows: Any) -> Any:
        rows = np.asarray(rows, dtype=int)
        new = np.unique(rows[self._places[rows] < 0])
        if len(self._kept) + len(new) > self._most:
            self._forget()
            return self._encode(self._inputs.take(rows))
        if len(new):
            self._places[new] = len(self._kept) + np.arange(len(new))
            self._kept = self._kept.plus(self._encode(self._inputs.take(new)))
        return self._kept.take(self._places[rows])

    def _forget(self) -> None:
        self._places, self._kept = np.full(len(self), -1), self._encode(self._inputs[:1])
        self._places[0] = 0


class Subsample:
    """Which rows stand for the rest. The draw is fixed by the seed, so that few rows are new
    from one round to the next.
    """

    def __init__(
        self, weights: Floats, promise: Floats, seed: int, is_whole: bool, sizes: Sizes
    ) -> None:
        """`weights` are the targets', and `promise` is how far each row of the pool is favoured."""
        self._is_whole, self._sizes = is_whole, sizes
        # The same luck picks both, so that most targets are candidates and are encoded once.
        luck = 1 - np.random.default_rng([seed, 8]).random(max(len(promise), len(weights)))
        self._order = np.argsort(luck[: len(promise)] / np.maximum(promise, 1e-300))
        self.targets: Ints = np.arange(len(weights))
        self.factors: Floats = np.ones(len(weights))
        if len(weights) > sizes.whole and not is_whole:
            self.targets, self.factors = priority_sample(
                weights, sizes.targets, luck[: len(weights)]
            )

    def focus(self, answers: int) -> float:
        """See `PoolState`."""
        return 1 if self._is_whole else 1 + (self._sizes.focus - 1) * min(1, answers / FOCUSED_FROM)

    def candidates(self, is_open: np.ndarray, answers: int) -> Ints:
        """Half stay. Half slide on as answers come, since the best are used up. Their number grows
        with the focus, because fewer and fewer rows come near the best.
        """
        rows = self._order[is_open[self._order]]
        half = int(self._sizes.candidates * self.focus(answers) / 2)
        if self._is_whole or len(rows) <= max(self._sizes.whole, 2 * half):
            return np.sort(rows)
        later = rows[half:].take(SLIDE * answers + np.arange(half), mode="wrap")
        return np.sort(np.append(rows[:half], later))
