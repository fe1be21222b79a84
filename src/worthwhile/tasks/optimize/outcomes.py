"""What an optimize study measures: each outcome's name, and what has been declared of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key, text
from worthwhile.io.numbers import is_finite
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.settings import BeliefKeys


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`ranges` and `limits` are (outcomes, 2): NaN, and infinite, where none is declared.

    Limits that are both finite stand in for a range, and a pass or a failure has 0 to 1 for both.
    """

    names: list[str]
    is_named: bool
    ranges: Floats
    limits: Floats
    is_binary: list[bool]

    @classmethod
    def of(cls, keys: BeliefKeys, space: Space, origin: str) -> "Outcomes":
        names, place = _names(keys, space, origin), f"{origin}: belief"
        ranges = _pairs(keys.range, names, f"{place}.range", (np.nan, np.nan))
        limits = _pairs(keys.limits, names, f"{place}.limits", (-np.inf, np.inf))
        is_binary = _binary(keys.binary, names, f"{place}.binary")
        ranges[is_binary] = limits[is_binary] = 0, 1
        is_bounded = np.isnan(ranges) & np.isfinite(limits).all(axis=1, keepdims=True)
        ranges = np.clip(np.where(is_bounded, limits, ranges), limits[:, :1], limits[:, 1:])
        if (is_empty := ranges[:, 0] == ranges[:, 1]).any():
            name = quoted(names[is_empty.argmax()])
            raise InputError(f"{place}: the `range` of {name} lies outside its `limits`.")
        return cls(names, bool(keys.outcomes), ranges, limits, is_binary)


def per_outcome(given: Any, outcomes: list[str], place: str, shared: bool) -> list[Any]:
    """An entry for each outcome, from a table by name or, if it may be `shared`, from one value."""
    if isinstance(given, Mapping) and set(given) == set(outcomes):
        return [given[name] for name in outcomes]
    if isinstance(given, Mapping) or (len(outcomes) > 1 and not shared):
        raise InputError(f"{place} must have one entry for each outcome: {listed(outcomes)}.")
    return [given] * len(outcomes)


def for_some(given: Any, outcomes: list[str], place: str) -> list[Any]:
    """Like `per_outcome`, with None for the outcomes that a table leaves out."""
    if isinstance(given, Mapping):
        given = dict.fromkeys(outcomes) | {_named(n, outcomes, place): v for n, v in given.items()}
    return per_outcome(given, outcomes, place, shared=True)


def _names(keys: BeliefKeys, space: Space, origin: str) -> list[str]:
    """An unnamed outcome is `y`, unless a column has that name."""
    names = keys.outcomes or ["outcome" if "y" in space.readable else "y"]
    if (
        len({*map(key, names)}) < len(names)
        or not all(map(text, names))
        or {*names} & {*space.readable}
    ):
        raise InputError(
            f"{origin}: belief.outcomes: {listed(names)} must differ from each other and from "
            "the inputs."
        )
    if taken := [name for name in names if key(name) in ("id", "item", "source")]:
        raise InputError(f"{origin}: belief.outcomes: sheets use {listed(taken)}. Rename it.")
    return names


def _named(name: str, outcomes: list[str], place: str) -> str:
    if (found := next((own for own in outcomes if key(own) == key(name)), None)) is None:
        hint = suggestion(name, outcomes)
        raise InputError(f"{place}: there is no outcome {quoted(name)}. {hint}")
    return found


def _binary(given: bool | list[str], outcomes: list[str], place: str) -> list[bool]:
    if isinstance(given, bool):
        return [given] * len(outcomes)
    named = [_named(name, outcomes, place) for name in given]
    return [name in named for name in outcomes]


def _pairs(given: Any, outcomes: list[str], place: str, unset: tuple[float, float]) -> Floats:
    """Each outcome's low and high. An end may be infinite where that is what `unset` has."""
    pairs = np.tile(unset, (len(outcomes), 1))
    for n, pair in enumerate(for_some(given, outcomes, place)):
        if pair is None:
            continue
        is_pair = isinstance(pair, Sequence | np.ndarray) and len(pair) == 2
        are_numbers = is_pair and all(is_finite(end) or end in unset for end in [*pair])
        if not (are_numbers and pair[0] < pair[1]):
            raise InputError(
                f"{place} must be [low, high] with low below high, not {quoted(pair)}."
            )
        pairs[n] = pair
    return pairs
