"""The classifier of label studies."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from worthwhile.arrays import Floats
from worthwhile.beliefs import Observations, ProbitProcess
from worthwhile.errors import InputError
from worthwhile.estimators.tables import TableEstimator, outcome_names, positions_in


class BayesianClassifier(ClassifierMixin, TableEstimator):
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
        rows = self._frame(X, reset=True, least=int(self.classes is None))
        y = self._column(y, rows)
        labelled = np.ones(len(y), bool) if self.classes is None else pd.notna(y)
        if self.classes is None:
            if pd.isna(y).any():
                raise InputError(
                    "Input y contains NaN or None. For unlabelled rows, pass `classes`."
                )
            check_classification_targets(y)
        self.classes_ = np.unique(y if self.classes is None else self.classes)
        positions = positions_in(self.classes_, y[labelled])
        self._belief = None
        if len(self.classes_) > 1 and len(rows):
            prior = ProbitProcess(rows, outcome_names(self.classes_))
            self._belief = prior.update(Observations(rows[labelled], positions))
            self._belief.predict(rows[:1])  # a belief fits when first asked
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class: (rows, classes)."""
        check_is_fitted(self)
        rows = self._frame(X, reset=False, least=int(self.classes is None))
        if self._belief is None:
            return np.full((len(rows), len(self.classes_)), 1 / len(self.classes_))
        return self._belief.predict(rows).probabilities

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class. For other payoffs than 0 and 1, see `decisions.PayoffTable`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
