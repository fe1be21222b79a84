"""A pool too large to encode whole is worked on through a subsample of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, priority_sample

WHOLE_ROWS, CANDIDATES, TARGETS = 30_000, 16_000, 16_000
MOST_FOCUS, FOCUSED_FROM = 2.0, 300  # answers
SLIDE, MOST_KEPT = 25, 120_000  # fresh candidates for each answer; encoded rows


class LazyRows:
    """Stands for `encode(inputs)`, but encodes rows when they are first taken."""

    _kept: Any

    def __init__(self, inputs: pd.DataFrame, encode: Callable[[pd.DataFrame], Any]) -> None:
        self._inputs, self._encode = inputs, encode
        self._forget()

    def __len__(self) -> int:
        return len(self._inputs)

    def take(self, rows: Any) -> Any:
        rows = np.asarray(rows, dtype=int)
        new = np.unique(rows[self._places[rows] < 0])
        if len(self._kept) + len(new) > MOST_KEPT:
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

    def __init__(self, weights: Floats, promise: Floats, seed: int, is_whole: bool) -> None:
        """`weights` are the targets', and `promise` is how far each row of the pool is favoured."""
        self._is_whole = is_whole
        # The same luck picks both, so that most targets are candidates and are encoded once.
        luck = 1 - np.random.default_rng([seed, 8]).random(max(len(promise), len(weights)))
        self._order = np.argsort(luck[: len(promise)] / np.maximum(promise, 1e-300))
        self.targets: Ints = np.arange(len(weights))
        self.factors: Floats = np.ones(len(weights))
        if len(weights) > WHOLE_ROWS and not is_whole:
            self.targets, self.factors = priority_sample(weights, TARGETS, luck[: len(weights)])

    def focus(self, answers: int) -> float:
        """See `PoolState`."""
        return 1 if self._is_whole else 1 + (MOST_FOCUS - 1) * min(1, answers / FOCUSED_FROM)

    def candidates(self, is_open: np.ndarray, answers: int) -> Ints:
        """Half stay. Half slide on as answers come, since the best are used up. Their number grows
        with the focus, because fewer and fewer rows come near the best.
        """
        rows = self._order[is_open[self._order]]
        half = int(CANDIDATES * self.focus(answers) / 2)
        if self._is_whole or len(rows) <= max(WHOLE_ROWS, 2 * half):
            return np.sort(rows)
        later = rows[half:].take(SLIDE * answers + np.arange(half), mode="wrap")
        return np.sort(np.append(rows[:half], later))
