"""Numbers that are valid answers, and yet may have been mistyped."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from worthwhile.io.numbers import is_finite

LEAST_SEEN, FAR = 5, 20  # answers; and their usual distances from their median


def number_slips(name: str, value: float, plausible: Any, seen: Sequence[float]) -> list[str]:
    """A sentence if the value is outside the `plausible` pair, or else far from those `seen`."""
    if isinstance(plausible, Sequence) and len(plausible) == 2 and all(map(is_finite, plausible)):
        low, high = plausible
        if low <= value <= high:
            return []
        hint = f" If it is a percentage, type {value / 100:g}." if high <= 1 < value <= 100 else ""
        return [f"{name} is {value:g}, outside the expected {low:g} to {high:g}.{hint}"]
    if len(seen) < LEAST_SEEN:
        return []
    middle = np.median(seen)
    if abs(value - middle) > FAR * np.quantile(np.abs(np.subtract(seen, middle)), 0.75) > 0:
        return [f"{name} is {value:g}, far from the earlier {min(seen):g} to {max(seen):g}."]
    return []
