"""What the estimators share: `X` as a table of any columns, and `y` checked against it."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed


class TableEstimator(BaseEstimator):
    """`X` is an array, or a DataFrame of numbers, categories, dates and text, with blanks."""

    def _frame(self, X: Any, reset: bool, least: int = 1) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and len(X) >= least and X.shape[1]:
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            is_mixed = not hasattr(X, "nnz") and np.asarray(X).dtype.kind in "OUS"
            X = validate_data(
                self,
                X,
                reset=reset,
                dtype=object if is_mixed else float,
                ensure_all_finite=False if is_mixed else "allow-nan",
                ensure_min_samples=least,
            )
        frame = pd.DataFrame(X)
        return frame.set_axis(getattr(self, "feature_names_in_", range(frame.shape[1])), axis=1)

    def _column(self, y: Any, rows: pd.DataFrame) -> np.ndarray:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        column = column_or_1d(y, warn=True)
        check_consistent_length(rows, column)
        return column

    def _numbers(self, y: Any, rows: pd.DataFrame) -> Floats:
        return check_array(self._column(y, rows), ensure_2d=False, dtype=float, input_name="y")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def positions_in(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    positions = pd.Index(classes).get_indexer(y)
    if (positions < 0).any():
        strangers = pd.unique(y[positions < 0])
        raise InputError(f"y holds {listed(strangers)}, which `classes` does not list.")
    return positions


def outcome_names(classes: np.ndarray) -> list[str]:
    """A belief needs two outcomes, so a lone class gets a companion."""
    return [str(n) for n in range(max(2, len(classes)))]
