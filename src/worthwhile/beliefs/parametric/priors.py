"""Priors over the parameters of a declared function class."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import special, stats

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.numbers import is_finite

Prior = Callable[[Floats], Floats]
"""Turns draws from a standard normal into draws of the parameter."""

_FAMILIES: dict[str, tuple[str, Callable[..., Any]]] = {
    "normal": ("[mean, standard deviation above 0]", lambda mean, sd: stats.norm(mean, sd)),
    "lognormal": (
        "[mean of the log, standard deviation of the log above 0]",
        lambda mean, sd: stats.lognorm(sd, scale=np.exp(mean)),
    ),
    "uniform": ("[low, high]", lambda low, high: stats.uniform(low, high - low)),
    "loguniform": ("[low above 0, high]", lambda low, high: stats.loguniform(low, high)),
    "beta": ("[a above 0, b above 0]", lambda a, b: stats.beta(a, b)),
    "gamma": ("[shape above 0, scale above 0]", lambda k, scale: stats.gamma(k, scale=scale)),
}
_KEYS = [*_FAMILIES, "choice", "low", "high"]


def prior(declared: Any, place: str) -> Prior:
    """Read a prior: a number, a table such as `{normal = [0, 1], low = 0}`, or a SciPy one.

    `place` says in an error message where it was declared.
    """
    if _are_numbers([declared]):
        return lambda draws: np.full_like(draws, declared)
    if hasattr(declared, "ppf"):
        return _truncated(declared, -np.inf, np.inf, place)
    if not isinstance(declared, Mapping):
        raise InputError(f"{place} must be a number or a prior such as {{ normal = [0.5, 0.2] }}.")
    for name in declared:
        if name not in _KEYS:
            raise InputError(f"{place}: unknown key {quoted(name)}. {suggestion(name, _KEYS)}")
    bounds = {name: declared[name] for name in ("low", "high") if name in declared}
    families = {name: declared[name] for name in declared if name not in bounds}
    if not _are_numbers([*bounds.values()]):
        raise InputError(f"{place}: low and high must be finite numbers.")
    if not families and len(bounds) == 2:
        families = {"uniform": [bounds["low"], bounds["high"]]}
    if len(families) != 1:
        raise InputError(f"{place}: name one of {listed(_KEYS[:-2])}.")
    ((family, numbers),) = families.items()
    if family == "choice":
        if bounds or not _are_numbers(numbers) or not numbers:
            raise InputError(f"{place}: choice takes a list of numbers, and no low or high.")
        edges = special.ndtri(np.arange(1, len(numbers)) / len(numbers))
        return lambda draws: np.sort(np.array(numbers, float))[np.searchsorted(edges, draws)]
    meaning, build = _FAMILIES[family]
    with np.errstate(all="ignore"):
        if (
            not _are_numbers(numbers)
            or len(numbers) != 2
            or not np.isfinite(build(*numbers).median())
        ):
            raise InputError(f"{place}: {family} takes {meaning}, not {quoted(numbers)}.")
    return _truncated(
        build(*numbers), bounds.get("low", -np.inf), bounds.get("high", np.inf), place
    )


def _truncated(distribution: Any, low: float, high: float, place: str) -> Prior:
    below, mass = distribution.cdf(low), distribution.cdf(high) - distribution.cdf(low)
    above = distribution.sf(high)
    if not mass > 1e-12:
        raise InputError(f"{place}: the prior puts nothing between low and high. Widen them.")

    def quantile(draws: Floats) -> Floats:
        # Each tail from its own end, so that a value far out in the prior can still be reached.
        tails, upper = mass * special.ndtr(-np.minimum(np.abs(draws), 37)), draws > 0
        values = np.empty_like(draws)
        values[upper] = distribution.isf(above + tails[upper])
        values[~upper] = distribution.ppf(below + tails[~upper])
        return np.clip(values, low, high)

    return quantile


def _are_numbers(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(map(is_finite, values))
