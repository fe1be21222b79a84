"""Mixtures: inputs that add up to a total."""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.io.axes import decimals


@dataclass(frozen=True, eq=False)
class Mixture:
    """The inputs at `positions`, between `lows` and `highs`, in whole multiples of `step`."""

    positions: Ints
    total: float
    step: float
    lows: Floats
    highs: Floats

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Even blends, and blends of a few components, where the best one often is."""
        shape = rng.choice([0.3, 1.0], (count, 1))
        shares = rng.gamma(shape, size=(count, len(self.positions))) + 1e-300
        spare = self.total - self.lows.sum()
        return self.repaired(self.lows + spare * shares / shares.sum(axis=1, keepdims=True))

    def repaired(self, parts: Floats) -> Floats:
        """The nearest blends that keep to the total, the bounds and the step: (rows, parts)."""
        # One amount is added to every part. The sum is piecewise linear in it, with these knots.
        knots = np.sort(np.hstack([self.lows - parts, self.highs - parts]), axis=1)
        left, right = np.zeros(len(parts), int), np.full(len(parts), knots.shape[1] - 1)
        rows = np.arange(len(parts))

        def shifted(knot: Ints) -> Floats:
            return np.clip(parts + knots[rows, knot][:, None], self.lows, self.highs)

        for _ in range(knots.shape[1].bit_length()):
            middle = (left + right) // 2
            short = shifted(middle).sum(axis=1) < self.total
            left, right = np.where(short, middle, left), np.where(short, right, middle)
        below, above = shifted(left), shifted(right)
        share = (self.total - below.sum(axis=1)) / np.maximum((above - below).sum(axis=1), 1e-300)
        steps = (below + np.clip(share, 0, 1)[:, None] * (above - below)) / self.step
        whole = np.floor(steps + 1e-6)
        missing = np.round(self.total / self.step - whole.sum(axis=1, keepdims=True))
        whole += np.argsort(np.argsort(whole - steps, axis=1), axis=1) < missing
        return np.round(whole * self.step, decimals(self.step))
