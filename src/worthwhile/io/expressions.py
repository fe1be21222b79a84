"""A number, a formula or a Python function of named arrays, behind one interface."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.io.formulas import parse_formula

Arrays = Mapping[str, Any]


@dataclass(frozen=True)
class Expression:
    """`names` are the arrays that it reads, whose shapes broadcast against each other.

    `declared` is the number or the formula that it was made from, and None for a function.
    """

    source: str
    place: str
    names: frozenset[str]
    evaluate: Callable[[Arrays], Any]
    comparisons: tuple[tuple[str, str], ...] = ()
    declared: str | float | None = None
    equated: tuple[tuple[str, str], ...] = ()

    def __call__(self, arrays: Arrays, shape: tuple[int, ...]) -> Floats:
        """A read-only result of this shape."""
        with np.errstate(all="ignore"):
            result = self.evaluate(arrays)
        try:
            return np.broadcast_to(np.asarray(result, dtype=float), shape)
        except (TypeError, ValueError):
            raise InputError(
                f"{self.place}: the function must return a number for each row, element by element."
            ) from None


def expression(
    declared: Any, columns: Collection[str], place: str, own: Collection[str] = ()
) -> Expression:
    """Check what a user `declared`. It may name `columns`, and the study's `own` words."""
    if callable(declared):
        return _of_function(declared, [*columns, *own], place)
    if not isinstance(declared, str):
        constant = partial(_constant, declared)
        return Expression(f"{declared:g}", place, frozenset(), constant, declared=float(declared))
    is_column = key(declared) in map(key, columns) and not declared.strip().isidentifier()
    formula = parse_formula(f"`{declared}`" if is_column else declared, columns, place, own)
    names = frozenset(formula.uses.values())
    return Expression(
        declared, place, names, formula.evaluate, formula.comparisons, declared, formula.equated
    )


def _constant(value: float, _: Arrays) -> float:
    return value


class Named(dict[str, Any]):
    """A dict whose entries can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def by_name(
    function: Callable[..., Any], names: Collection[str]
) -> tuple[list[str], Callable[[Arrays], Any]]:
    """The names that `function` reads, and a caller for it.

    A parameter with one of `names` gets that value, `**rest` gets the others, and any other
    parameter without a default gets a dict of them all.
    """
    parameters = list(inspect.signature(function).parameters.values())
    plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    passed = [p for p in plain if p.name in names or p.default is p.empty]
    takes_rest = any(p.kind == p.VAR_KEYWORD for p in parameters)
    takes_all = takes_rest or any(p.name not in names for p in passed)

    def call(values: Arrays) -> Any:
        given = {p.name: values[p.name] if p.name in names else Named(values) for p in passed}
        first = [given.pop(p.name) for p in passed if p.kind == p.POSITIONAL_ONLY]
        rest = {n: values[n] for n in names if takes_rest and n not in (p.name for p in passed)}
        return function(*first, **given, **rest)

    return list(names) if takes_all else [p.name for p in passed], call


def _of_function(function: Callable[..., Any], names: list[str], place: str) -> Expression:
    reads, call = by_name(function, names)

    def evaluate(arrays: Arrays) -> Any:
        try:
            return call(arrays)
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise InputError(
                f"{place}: the function failed with {quoted(repr(error), most=200)}. It is given "
                f"NumPy arrays, by parameter name, from among {listed(names)}."
            ) from error

    return Expression(getattr(function, "__name__", "function"), place, frozenset(reads), evaluate)
