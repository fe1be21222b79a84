"""Formulas over named columns: numbers, names, operators and listed functions, and nothing else."""

import ast
import functools
import itertools
import keyword
import operator
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from simpleeval import InvalidExpression, SimpleEval

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import Cased, key, text

MAX_LENGTH = 2000
MAX_DEPTH = 100
ROUNDING = 4 * np.finfo(float).eps  # of the terms in a comparison


def _unary(function: Callable[..., Any]) -> Callable[[Any], Any]:
    return lambda x: function(x)  # a ufunc would write into a second argument


def _folded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda first, second, *rest: functools.reduce(function, (second, *rest), first)


def _per_cell(measure: Callable[[str], int]) -> Callable[[Any], Floats]:
    return np.vectorize(lambda cell: measure(text(cell)), otypes=[float])


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    """In floats only: 9^9^9 overflows at once, and "a" * 10^9 is an error."""
    return lambda *operands: function(*(np.asarray(x, dtype=float) for x in operands))


def _equal(left: Any, right: Any) -> Any:
    if all(np.asarray(side).dtype.kind in "fiub" for side in (left, right)):
        return np.equal(left, right)
    sides = [np.asarray(side, dtype=object) for side in (left, right)]
    is_equal = np.equal(*map(_keys, sides))
    if not any(Cased in {*map(type, side.flat)} for side in sides):
        return is_equal
    is_cased = np.vectorize(lambda cell: isinstance(cell, Cased), otypes=[bool])
    return np.where(is_cased(sides[0]) | is_cased(sides[1]), np.equal(*sides), is_equal)


def _keys(cells: Any) -> np.ndarray:
    cells = np.asarray(cells, dtype=object)
    codes, different = pd.factorize(cells.ravel(), use_na_sentinel=False)
    return np.array([*map(key, different)], dtype=object)[codes].reshape(cells.shape)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: _unary(getattr(np, name))
        for name in "abs sqrt exp log log2 log10 log1p sin cos tan tanh floor ceil sign".split()  # noqa: SIM905
    },
    **{name: _unary(getattr(special, name)) for name in ("gammaln", "erf", "expit")},
    **dict.fromkeys(("minimum", "min"), _folded(np.minimum)),
    **dict.fromkeys(("maximum", "max"), _folded(np.maximum)),
    "round": lambda x, digits=0: np.round(x, int(digits)),
    "clip": lambda x, low, high: np.clip(x, low, high),
    "where": lambda condition, then, otherwise: np.where(condition, then, otherwise),
    "missing": lambda x: _per_cell(len)(x) == 0,
    "length": _per_cell(len),
    "words": _per_cell(lambda cell: len(cell.split())),
}
RESERVED = frozenset({"y", "first", *FUNCTIONS})

_magnitude = _arithmetic(np.abs)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _arithmetic(operator.add),
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
    ast.Pow: _arithmetic(operator.pow),
    ast.USub: _arithmetic(operator.neg),
    ast.UAdd: _arithmetic(operator.pos),
    ast.Not: np.logical_not,
    ast.Eq: _equal,
    ast.NotEq: lambda left, right: ~_equal(left, right),
    ast.Lt: _arithmetic(operator.lt),
    ast.LtE: _arithmetic(operator.le),
    ast.Gt: _arithmetic(operator.gt),
    ast.GtE: _arithmetic(operator.ge),
}
_NODES = (ast.Name, ast.Constant, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.Compare, ast.Call)
_ALLOWED = (*_NODES, *_OPERATORS, ast.And, ast.Or, ast.Load)
_TOKENS = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|\^|[^\W\d]\w*""")
_PYTHON_ONLY = frozenset(keyword.kwlist) - {"and", "or", "not", "True", "False"}


class _Evaluator(SimpleEval):
    """simpleeval, with `and`, `or` and chained comparisons taken element by element."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        super().__init__(operators=_OPERATORS, functions=FUNCTIONS, names=names)
        self.nodes: dict[type, Any] = {node: self.nodes[node] for node in _NODES}

    def _eval_boolop(self, node: ast.BoolOp) -> Any:
        join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
        return functools.reduce(join, map(self._eval, node.values))

    def _eval_compare(self, node: ast.Compare) -> Any:
        """Sides that differ only by binary rounding are equal, so 0.1 + 0.2 <= 0.3 holds."""
        sides, tests = [self._with_size(side) for side in (node.left, *node.comparators)], []
        for op, ((left, size), (right, other)) in zip(
            node.ops, itertools.pairwise(sides), strict=True
        ):
            is_numeric = all(np.asarray(own).dtype.kind in "fiub" for own in (left, right))
            if is_numeric and (np.any(size) or np.any(other)):
                is_tie = np.abs(_OPERATORS[ast.Sub](left, right)) < ROUNDING * (size + other)
                left = np.where(is_tie, right, left)
            tests.append(_OPERATORS[type(op)](left, right))
        return functools.reduce(np.logical_and, tests)

    def _with_size(self, node: ast.expr) -> tuple[Any, Any]:
        """A value, and the size of the terms whose rounding it may carry: 0 if it has none."""
        if not isinstance(node, ast.BinOp):
            return self._eval(node), 0.0
        (left, size), (right, other) = self._with_size(node.left), self._with_size(node.right)
        value = _OPERATORS[type(node.op)](left, right)
        if not isinstance(node.op, ast.Add | ast.Sub):
            return value, np.abs(value)
        terms = np.maximum(size, _magnitude(left)) + np.maximum(other, _magnitude(right))
        return value, terms


@dataclass(frozen=True)
class Formula:
    """A checked formula. `uses` maps each name in `tree` to the column that it stands for."""

    source: str
    place: str
    tree: ast.expr
    uses: dict[str, str]

    @property
    def comparisons(self) -> tuple[tuple[str, str], ...]:
        """Each column that is compared with quoted text, and that text."""
        return tuple(
            (self.uses.get(name.id, name.id), other.value)
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Compare)
            for name, other in itertools.permutations([node.left, *node.comparators], 2)
            if isinstance(name, ast.Name)
            and isinstance(other, ast.Constant)
            and isinstance(other.value, str)
        )

    @property
    def equated(self) -> tuple[tuple[str, str], ...]:
        """Each two names that are tested for being equal, in both orders."""
        return tuple(
            (self.uses.get(one.id, one.id), self.uses.get(other.id, other.id))
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq)
            for one, other in itertools.permutations([node.left, node.comparators[0]])
            if isinstance(one, ast.Name) and isinstance(other, ast.Name)
        )

    def __call__(self, columns: Mapping[str, Any], rows: int) -> Floats:
        """The formula's value on each of `rows` rows, given the columns that it uses."""
        return np.broadcast_to(self.evaluate(columns), rows).copy()

    def evaluate(self, columns: Mapping[str, Any]) -> Floats:
        """Its value for columns of any shapes that broadcast."""
        names = {name: np.asarray(columns[column]) for name, column in self.uses.items()}
        try:
            with np.errstate(all="ignore"):
                result = _Evaluator({"pi": np.pi, **names}).eval(self.source, self.tree)
                return np.asarray(result, dtype=float)
        except (TypeError, ValueError, ArithmeticError, InvalidExpression) as error:
            raise InputError(
                f"{self.place}: cannot work out {quoted(self.source)} ({error}). Check that its "
                "arithmetic is on numbers and that each function has the right arguments."
            ) from None


def parse_formula(
    source: str, columns: Collection[str], place: str, own: Collection[str] = ()
) -> Formula:
    """Check `source`, which may name `columns` and the study's `own` words, such as `y`.

    Messages start with `place`.
    """
    if len(source) > MAX_LENGTH:
        raise InputError(f"{place}: a formula may have at most {MAX_LENGTH:,} characters.")
    known = [*own, *columns]
    by_key = {key(column): column for column in known}
    ticked: dict[str, str] = {}

    def rewrite(token: re.Match[str]) -> str:
        is_column = token[0] in _PYTHON_ONLY and (key(token[0]) in by_key or token[0] == "yield")
        if token[1] is None and not is_column:
            return "**" if token[0] == "^" else token[0]
        name = f"_backticks_{len(ticked)}"
        ticked[name] = token[0].strip("`").strip()
        return f" {name} "

    try:
        with warnings.catch_warnings(action="ignore"):
            python = _TOKENS.sub(rewrite, source.replace("\n", " ").strip().removeprefix("="))
            tree = ast.parse(python.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"{place}: cannot read the formula {quoted(source)}. Check its brackets and "
            "operators, and put `backticks` around a column name that is not a plain word."
        ) from None
    uses = {}
    for name in _names(tree, place, depth=0):
        wanted = ticked.get(name, name)
        column = wanted if wanted in known else by_key.get(key(wanted))
        if column is None and name == "pi":
            continue
        if column is None:
            noun = "name" if own else "column"
            hint = suggestion(wanted, known)
            raise InputError(f"{place}: there is no {noun} {quoted(wanted)}. {hint}")
        if name in RESERVED and column in columns:
            mend = ' To mean the outcome, write "outcome".' * (name == "y" and "outcome" in own)
            raise InputError(
                f"{place}: {name} is a reserved word. For the column, write `{name}`.{mend}"
            )
        uses[name] = column
    return Formula(source, place, tree, uses)


def _names(node: ast.AST, place: str, depth: int) -> list[str]:
    """The names that `node` reads. Anything but arithmetic is refused here, before it can run."""
    if depth > MAX_DEPTH:
        raise InputError(f"{place}: a formula may nest at most {MAX_DEPTH} deep.")
    odd_constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | float | str)
    odd_call = isinstance(node, ast.Call) and not isinstance(node.func, ast.Name)
    if not isinstance(node, _ALLOWED) or odd_constant or odd_call:
        raise InputError(
            f"{place}: a formula may hold only numbers, column names, + - * / ^, comparisons, "
            "and, or, not, and functions such as where(), log() and maximum()."
        )
    if isinstance(node, ast.Name):
        return [node.id]
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        if node.func.id not in FUNCTIONS:
            hint = suggestion(node.func.id, FUNCTIONS)
            raise InputError(f"{place}: there is no function {quoted(node.func.id)}. {hint}")
        children.remove(node.func)
    return [name for child in children for name in _names(child, place, depth + 1)]
