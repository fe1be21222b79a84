"""The beliefs in scikit-learn's conventions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from worthwhile.arrays import Floats
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.errors import InputError, listed

__all__ = ["BayesianClassifier"]


class BayesianClassifier(ClassifierMixin, BaseEstimator):
    """The classifier behind label studies: a calibrated Gaussian process with nothing to tune.

    `X` is an array of numbers, or a DataFrame of numbers, categories, dates and text. Cells may be
    missing.

    Parameters
    ----------
    classes : list, optional
        Every class, seen or not. With it `y` may hold None or NaN for unlabelled rows, which show
        the model the data's shape, and there need be no label at all.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted, in the order of `predict_proba`'s columns.
    """

    def __init__(self, classes: ArrayLike | None = None) -> None:
        self.classes = classes

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the labelled rows of `X`."""
        rows = self._frame(X, reset=True)
        if y is None:
            raise InputError(
                "BayesianClassifier requires y to be passed, but the target y is None."
            )
        y = column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        labelled = np.ones(len(y), bool) if self.classes is None else pd.notna(y)
        if self.classes is None:
            if pd.isna(y).any():
                raise InputError(
                    "Input y contains NaN or None. For unlabelled rows, pass `classes`."
                )
            check_classification_targets(y)
        self.classes_ = np.unique(y if self.classes is None else self.classes)
        positions = pd.Index(self.classes_).get_indexer(y[labelled])
        if (positions < 0).any():
            strangers = pd.unique(y[labelled][positions < 0])
            raise InputError(f"y holds {listed(strangers)}, which `classes` does not list.")
        self._belief = None
        if len(self.classes_) > 1 and len(rows):
            prior = ProbitProcess(rows, [str(n) for n in range(len(self.classes_))])
            self._belief = prior.update(Observations(rows[labelled], positions))
            self._belief.predict(rows[:1])  # a belief fits when first asked
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class: (rows, classes)."""
        check_is_fitted(self)
        rows = self._frame(X, reset=False)
        if self._belief is None:
            return np.full((len(rows), len(self.classes_)), 1 / len(self.classes_))
        return self._belief.predict(rows).probabilities

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class. For other payoffs than 0 and 1, see `decisions.PayoffTable`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        least = int(self.classes is None)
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
