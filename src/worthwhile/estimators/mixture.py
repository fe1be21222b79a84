"""The generative belief, for rows with few labels or none."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.base import ClassifierMixin
from sklearn.mixture import GaussianMixture
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, check_scalar

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs import Mixture, Observations
from worthwhile.decisions.clustering import best_clustering
from worthwhile.errors import InputError
from worthwhile.estimators.tables import TableEstimator, positions_in

MOST_TRIED = 8
SAMPLE_ROWS = 2000
MAX_PAIRS = 10**8
MAX_CLUSTERED = 50_000


class BayesianMixture(ClassifierMixin, TableEstimator):
    """Classes as normal clusters of rows, learned from unlabelled rows too (Eq. 2.1–2.7).

    In `y`, None, NaN, "" or −1 marks an unlabelled row, unless the labels are just −1 and 1.

    Parameters
    ----------
    classes : int or list, optional
        Every class, seen or not, or with no labels how many there are. By default those in `y`,
        or with no labels the number up to 8 with the best Bayesian information criterion.
    components : int
        Clouds in each class.
    random_state : int

    Attributes
    ----------
    classes_ : ndarray
        With no labels they are 0, 1, …, and which is which means nothing.
    belief_ : beliefs.Mixture
    """

    def __init__(
        self, classes: ArrayLike | None = None, *, components: int = 1, random_state: Any = 0
    ) -> None:
        self.classes = classes
        self.components = components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from all the rows of `X`, and the labels that there are."""
        rows = self._frame(X, reset=True)
        labelled, labels = self._labels(y, rows)
        if self.classes is None:
            self.classes_ = np.unique(labels) if len(labels) else np.arange(_class_count(rows))
        elif isinstance(self.classes, Integral):
            check_scalar(self.classes, "classes", Integral, min_val=1)
            is_all = len(np.unique(labels)) == self.classes
            if not is_all and labels.dtype.kind in "OU":
                raise InputError(
                    "y does not show that many classes. List their names as `classes`."
                )
            self.classes_ = np.unique(labels) if is_all else np.arange(int(self.classes))
        else:
            self.classes_ = np.unique(self.classes)
        seed = int(check_random_state(self.random_state).randint(2**31))
        names = [str(n) for n in range(len(self.classes_))]
        told = Observations(rows[labelled], positions_in(self.classes_, labels))
        belief = Mixture(rows, names, components=self.components, seed=seed)
        self.belief_ = belief.update(told) if len(labels) else belief
        chances = self.belief_.hypotheses(rows[:: -(-len(rows) // SAMPLE_ROWS)])
        self._namings = np.tile(np.arange(len(names)), (len(chances), 1))
        if not len(labels):  # each draw names the classes in its own way, so match them up
            matches = (linear_sum_assignment(chances[-1].T @ own, True)[1] for own in chances)
            self._namings = np.array(list(matches))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class: (rows, classes)."""
        rows, namings = self._encoded(X), self._namings[:, None]
        return np.vstack(
            [
                np.take_along_axis(self.belief_.hypotheses(rows.take(part)), namings, 2).mean(
                    axis=0
                )
                for part in blocks(len(rows), namings.size)
            ]
        )

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that it gets right."""
        found = self.predict(X)
        labelled, labels = self._labels(y, pd.DataFrame(found))
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return (
            float(np.average(found[labelled] == labels, weights=weights)) if len(labels) else np.nan
        )

    def same_class_proba(self, X: Any, Y: Any = None) -> Floats:
        """The probability that a row of `X` and a row of `Y` share a class (Eq. 2.5).

        Without `Y` it is among the rows of `X`.
        """
        left = self._encoded(X)
        right = left if Y is None else self._encoded(Y)
        if len(left) * len(right) > MAX_PAIRS or max(len(left), len(right)) > MAX_CLUSTERED:
            raise InputError(f"Ask about at most {MAX_CLUSTERED:,} rows and {MAX_PAIRS:,} pairs.")
        chances = [self.belief_.hypotheses(rows) for rows in (left, right)]
        shared = np.tensordot(chances[0], chances[1], axes=([0, 2], [0, 2])) / len(chances[0])
        if Y is None:
            np.fill_diagonal(shared, 1)
        return shared

    def cluster(self, X: Any, *, joined: float = 1.0, parted: float = 1.0) -> Ints:
        """The clustering of `X` with the best expected payoff (Eq. 2.15), largest cluster first.

        `joined` is the cost of putting two rows of different classes together, and `parted` that of
        keeping two of one class apart. A doubtful row can be left in a cluster of its own.
        """
        for name, cost in (("joined", joined), ("parted", parted)):
            check_scalar(cost, name, Real, min_val=1e-100, max_val=1e100)
        rows = self._encoded(X)
        if len(rows) > MAX_CLUSTERED:
            raise InputError(f"Cluster at most {MAX_CLUSTERED:,} rows. For more, use `predict`.")
        return best_clustering(self.belief_.hypotheses(rows), joined, parted)

    def _encoded(self, X: Any) -> Any:
        check_is_fitted(self, "belief_")
        return self.belief_.encode(self._frame(X, reset=False))

    def _labels(self, y: Any, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        if y is None:
            return np.zeros(len(rows), bool), np.empty(0, int)
        column = pd.Series(self._column(y, rows))
        labelled = column.notna() & ~column.isin(["", "-1"])
        if self.classes is None and not labelled.any():
            raise InputError("Input y contains NaN alone. Leave y out, or pass `classes`.")
        if {*column[labelled]} != {-1, 1} or self.classes is not None:
            is_listed = -1 in np.ravel(self.classes).tolist()  # type: ignore[arg-type]
            labelled &= (column != -1) | is_listed
        labels = column[labelled].infer_objects().to_numpy()
        if len(labels):
            assert_all_finite(labels, input_name="y")
            check_classification_targets(labels)
        return labelled.to_numpy(), labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _class_count(rows: pd.DataFrame) -> int:
    sample = Mixture(rows, ["any"]).encode(rows[:: -(-len(rows) // SAMPLE_ROWS)])
    x = sample.numbers if sample.numbers.size else sample.indicators
    most = min(MOST_TRIED, len(np.unique(x, axis=0)) // 5)
    fits = [
        GaussianMixture(count, covariance_type=shape, reg_covar=0.01, random_state=0).fit(x)
        for count in range(1, most + 1)
        for shape in ("full", "diag")
    ]
    return int(min(fits, key=lambda fit: fit.bic(x)).n_components) if fits else 1
