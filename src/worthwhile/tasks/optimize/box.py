"""From a [space] section to a box of inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.axes import RESOLUTION, Axis, Choice, Number, decimals
from worthwhile.io.cells import level_keys, text
from worthwhile.io.columns import Conventions
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.mixtures import Mixture
from worthwhile.io.numbers import is_finite
from worthwhile.io.spaces import Box
from worthwhile.tasks.optimize.levels import MAX_LEVELS, described
from worthwhile.tasks.optimize.settings import Blend, Range
from worthwhile.tasks.settings import checked

MAX_INPUTS = 300
MAX_STEPS = 1e12
MAX_CONSTRAINTS = 100


def box(declared: Mapping[str, Any], origin: str, conventions: Conventions | None = None) -> Box:
    entries = {name: entry for name, entry in declared.items() if name != "constraints"}
    blends = {
        name: checked(Blend, entry, origin, f"space.{name}")
        for name, entry in entries.items()
        if isinstance(entry, Mapping) and {"components", "total"} & set(entry)
    }
    parts = [part for blend in blends.values() for part in blend.components]
    names = [n for name in entries for n in (blends[name].components if name in blends else [name])]
    names = list(dict.fromkeys(names))
    check_input_count(len(names), f"{origin}: space")
    if len(set(parts)) < len(parts) or set(parts) & set(blends) or not all(map(text, names)):
        raise InputError(
            f"{origin}: space: each component needs a name of its own, in one mixture."
        )
    axes = {
        name: described(name, entries[name], conventions or Conventions(), origin)
        if is_described(entries[name])
        else _axis(name, entries[name], origin)
        for name in names
        if name in entries
    }
    mixtures = [_mixture(blend, axes, names, f"{origin}: space.{n}") for n, blend in blends.items()]
    return Box([axes[name] for name in names], mixtures, constraints(declared, names, origin))


def is_described(entry: Any) -> bool:
    """Whether an entry of [space] names a table of levels."""
    return isinstance(entry, Mapping) and "table" in entry


def constraints(declared: Mapping[str, Any], columns: list[str], origin: str) -> list[Expression]:
    given, place = declared.get("constraints", []), f"{origin}: space.constraints"
    rules = given if isinstance(given, list | tuple) else [given]
    if len(rules) > MAX_CONSTRAINTS or not all(isinstance(r, str) or callable(r) for r in rules):
        raise InputError(
            f'{place} must list up to {MAX_CONSTRAINTS} formulas, as in ["a + b <= 10"].'
        )
    return [expression(rule, columns, place) for rule in rules]


def check_input_count(count: int, place: str) -> None:
    if not 1 <= count <= MAX_INPUTS:
        raise InputError(f"{place} has {count:,} inputs, and a study takes 1 to {MAX_INPUTS}.")


def _axis(name: str, entry: Any, origin: str) -> Axis:
    place = f"{origin}: space.{name}"
    if isinstance(entry, tuple) and len(entry) == 2 and all(map(is_finite, entry)):
        entry = {"low": entry[0], "high": entry[1]}
    if isinstance(entry, Mapping):
        return _number(name, checked(Range, entry, origin, f"space.{name}"), place)
    is_list = hasattr(entry, "__len__") and not isinstance(entry, str)
    if is_list and not 1 <= len(entry) <= MAX_LEVELS:
        raise InputError(f"{place} lists {len(entry):,} values, and takes 1 to {MAX_LEVELS:,}.")
    cells = sorted(entry, key=str) if isinstance(entry, set) else entry if is_list else [entry]
    levels = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    if all(map(is_finite, levels)):
        return Number.among(name, np.array(levels, dtype=float))
    if not all(isinstance(level, str | bool) or is_finite(level) for level in levels):
        raise InputError(
            f"{place} must be a range such as {{ low = 0, high = 1 }}, or a list of names or "
            "finite numbers."
        )
    names = [*map(text, levels)]
    if len({*level_keys(names)}) < len(levels) or not all(names):
        raise InputError(
            f"{place}: each value needs a name of its own, and words that differ only in letter "
            f"case are one name: {listed(levels)}."
        )
    return Choice(name, levels)


def _number(name: str, keys: Range, place: str) -> Number:
    low, high, step = keys.low, keys.high, keys.step
    if keys.integer:
        low, high, step = float(np.ceil(low)), float(np.floor(high)), step or 1.0
        if step != round(step):
            raise InputError(f"{place}: an integer's step must be whole, not {step:g}.")
    if not high - low > max(1e-9 * abs(high), 1e-100):
        raise InputError(
            f"{place} is empty: low ({low:g}) must be below high ({high:g}). To hold an input "
            "fixed, give its one value."
        )
    if keys.log and low < 1e-100:
        raise InputError(f"{place}: on a log scale, low must be above 0.")
    if step and not 1 - 1e-9 <= (high - low) / step <= MAX_STEPS:
        raise InputError(
            f"{place}: the step ({step:g}) must fit between low and high 1 to 1e12 times."
        )
    return Number(name, low, high, step, keys.log)


def _mixture(blend: Blend, axes: dict[str, Axis], names: list[str], place: str) -> Mixture:
    """Also gives each component its axis."""
    if len(blend.components) < 2:
        raise InputError(f"{place}: a mixture needs at least two components.")
    finest = 10.0 ** -max(
        np.ceil(-np.log10(RESOLUTION * blend.total)), min(12, decimals(blend.total))
    )
    step = blend.step or float(f"{finest:.0e}")
    count = blend.total / step
    if (
        abs(count - round(count)) > 1e-6 * (blend.step is not None or count)
        or not 1 <= count <= MAX_STEPS
    ):
        raise InputError(f"{place}: the total ({blend.total:g}) must be a whole number of steps.")
    bounds = []
    for name in blend.components:
        own = axes.get(name, Number(name, 0, blend.total))
        if (
            isinstance(own, Choice)
            or own.step
            or own.log
            or (own.levels is not None and own.low < own.high)
            or own.low < 0
        ):
            raise InputError(
                f"{place}: the component {quoted(name)} may have only a low of 0 or more and a "
                "high. A step belongs to the mixture."
            )
        ends = [np.ceil(own.low / step - 1e-6), np.floor(min(own.high, blend.total) / step + 1e-6)]
        low, high = np.round(np.multiply(ends, step), decimals(step)).tolist()
        bounds.append((low, high))
        axes[name] = Number(name, low, high, step)
    lows, highs = np.transpose(bounds)
    if (lows > highs).any() or not lows.sum() - step / 2 < blend.total < highs.sum() + step / 2:
        raise InputError(
            f"{place}: within their bounds and steps the components cannot add up to "
            f"{blend.total:g}. Their lows add up to {lows.sum():g}, their highs to {highs.sum():g}."
        )
    positions = np.array([names.index(name) for name in blend.components])
    return Mixture(positions, blend.total, step, lows, highs)
