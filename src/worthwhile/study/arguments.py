"""Checks on the numbers that a study's calls are given."""

import operator
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from worthwhile.errors import InputError
from worthwhile.io.inputs import MAX_AMOUNT


def count_of(n: Any) -> int:
    if not hasattr(n, "__index__") or n < 1:
        raise InputError(f"The number of queries must be a whole number of 1 or more, not {n!r}.")
    return operator.index(n)


def amount_of(amount: Any, what: str = "A cost") -> float | None:
    if amount is not None and not (pd.api.types.is_number(amount) and 0 <= amount <= MAX_AMOUNT):
        raise InputError(f"{what} must be a finite number of 0 or more, not {amount!r}.")
    return None if amount is None else float(amount)


def confidence_of(stated: Any) -> float | None:
    if stated is None:
        return None
    if not isinstance(stated, Real) or isinstance(stated, bool) or not 0 <= float(stated) <= 1:
        raise InputError(f"A confidence must be a number from 0 to 1, not {stated!r}.")
    return float(stated)


def inputs_of(at: Any) -> Mapping[str, Any] | None:
    """The argument `at`, checked."""
    if not isinstance(at, Mapping | None):
        raise InputError('`at` must map inputs to their values, as in {"temperature": 82}.')
    return at
