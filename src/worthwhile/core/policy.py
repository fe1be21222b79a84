"""How queries are ranked: by their return on investment (§6.2, §9.5), or by a named baseline."""

from collections.abc import Collection, Mapping

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, quoted, suggestion

FEW_QUERIES = 8


def policy_name(
    typed: str, known: Collection[str], place: str, synonyms: Mapping[str, str] | None = None
) -> str:
    """Which of the `known` policies is meant, however its words were joined."""
    name = "_".join(typed.lower().replace("-", " ").split())
    name = (synonyms or {}).get(name, name)
    if name not in known:
        hint = suggestion(typed, known)
        raise InputError(f"{place}: this study has no policy {quoted(typed)}. {hint}")
    return name


def returns(values: Floats, costs: Floats) -> Floats:
    """Value ÷ cost, except that free queries of any value come first, in the order of value."""
    paid = values / np.where(costs > 0, costs, 1)
    free = (costs == 0) & (values > 0)
    if not free.any():
        return paid
    top = np.nanmax(np.where(free, 0, paid)) or 1.0
    return np.where(free, top * (2 + values / np.nanmax(values)), paid)


def limited_returns(values: Floats, costs: Floats, remaining: float) -> Floats:
    """The `returns` when only `remaining` more queries may be asked.

    Using up one of the last few costs as much as the best net value, so that then comes first.
    """
    if remaining == np.inf:
        return returns(values, costs)
    best = np.nanmax(values - costs, axis=-1, keepdims=True).clip(0)
    return returns(values, costs + best * min(1, FEW_QUERIES / max(remaining, 1)))
