"""Which of the pool's columns a [belief] section names as a model's predictions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from worthwhile.beliefs.predictions.statements import ModelColumns
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.io.typed_rows import TypedRows
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import LabelBelief

KEYS = ("prediction", "confidence", "probabilities")
LEAST_PERCENTAGE = 10  # percentages are often above 1, and their greatest is above this


def model_columns(
    keys: LabelBelief, pool: Pool, outcomes: tuple[str, ...], renamed: Mapping[str, str], place: str
) -> ModelColumns:
    """The columns, once all of the pool's cells in them have been read."""
    if keys.prediction is None and keys.probabilities is None:
        raise InputError(f"{place}.confidence goes with `prediction`, the column that it is about.")
    if keys.probabilities is not None and (keys.confidence or not outcomes):
        raise InputError(
            f"{place}.probabilities is for classes, and takes the place of `confidence`."
        )
    prediction, confidence = (
        name and _input(pool, name, f"{place}.{own}")
        for own, name in zip(KEYS, (keys.prediction, keys.confidence), strict=False)
    )
    found = ModelColumns(outcomes, prediction, confidence, renamed=renamed)
    if keys.probabilities is not None:
        columns = _probabilities(keys.probabilities, pool, outcomes, f"{place}.probabilities")
        found = replace(found, probabilities=columns)
    if len(found.kinds) < len([*filter(None, (prediction, confidence, *found.probabilities))]):
        raise InputError(f"{place} names one column twice.")
    try:
        rows = TypedRows.of(pool.typed_as(found.kinds), found.kinds)
    except InputError as error:  # to list the column as a category would not help
        raise InputError(str(error).partition(" If the column holds")[0]) from None
    greatest = np.fmax.reduce(rows.numbers, axis=1, initial=0)
    is_percent = greatest.max() > LEAST_PERCENTAGE and np.mean(greatest[greatest > 0] > 1) > 0.1
    found = replace(found, certainty=100.0) if outcomes and is_percent else found
    stated = found(rows, pool.table.place).prediction
    if np.all(stated == len(outcomes) if outcomes else np.isnan(stated)):
        raise InputError(f"{place}: the model's columns hold no prediction. They are blank.")
    return found


def _input(pool: Pool, name: str, place: str) -> str:
    if (column := pool.table.column(name, f"named by {place}")) not in pool.kinds:
        raise InputError(
            f"{place}: the column {quoted(column)} must be an input, so it cannot be under `id`, "
            "`known` or `ignore`."
        )
    return column


def _probabilities(
    given: Any, pool: Pool, outcomes: tuple[str, ...], place: str
) -> tuple[str | None, ...]:
    """Each outcome's column, from a pattern, a list in the outcomes' order, or a table of them."""
    if isinstance(given, str):
        named = _matching(given, pool, place)
        numbered = [*map(str, range(len(outcomes)))]
        if {*named} == {*numbered} and {*named} != {*map(_plain, outcomes)}:
            named = {_plain(own): named[n] for own, n in zip(outcomes, numbered, strict=True)}
    elif isinstance(given, Mapping):
        named = {_plain(outcome): str(column) for outcome, column in given.items()}
    elif isinstance(given, list | tuple) and len(given) == len(outcomes):
        named = dict(zip(map(_plain, outcomes), map(str, given), strict=True))
    else:
        raise InputError(f'{place} must be a pattern such as "p_*", or a column for each outcome.')
    lacking = [own for own in outcomes if _plain(own) not in named]
    if len(lacking) > (len(outcomes) == 2):
        raise InputError(
            f"{place}: there is no column for the outcome {listed(lacking)}. In a pattern, * "
            'stands for the name of an outcome. Or give a table: { good = "p0", bad = "p1" }.'
        )
    columns = (named.get(_plain(own)) for own in outcomes)
    return tuple(own and _input(pool, own, place) for own in columns)


def _matching(pattern: str, pool: Pool, place: str) -> dict[str, str]:
    """The columns that fit a pattern, by what its * stands for. With no *, it names lists."""
    before, _, after = key(pattern if "*" in pattern else f"{pattern}.*").partition("*")
    form = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
    found = {
        _plain(own[1]): name for name in pool.table.cells if (own := form.fullmatch(key(name)))
    }
    if not found and pool.table.find(pattern):
        raise InputError(
            f"{place}: say which outcome {quoted(pattern)} is the probability of, as in "
            f'{{ OUTCOME = "{pattern}" }}, or to `init` as OUTCOME={pattern}.'
        )
    if not found:
        raise InputError(
            f"{place}: no columns match {quoted(pattern)}. {suggestion(pattern, pool.kinds)}"
        )
    return found


def _plain(name: Any) -> str:
    return key(name).replace("_", " ")
