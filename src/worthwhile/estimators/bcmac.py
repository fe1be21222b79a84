"""The Bayesian CMAC, for numbers and for classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from worthwhile.arrays import Floats
from worthwhile.beliefs import BCMAC, Observations
from worthwhile.beliefs.cmac.belief import KEPT_ROWS
from worthwhile.errors import InputError, listed
from worthwhile.estimators.tables import TableEstimator, outcome_names, positions_in


class _Tiled(TableEstimator):
    """The first rows are kept, so that tiles lie where one fit on them all would put them."""

    belief_: BCMAC
    _kept: Observations | None
    _count: int

    def _prior(self, rows: pd.DataFrame) -> BCMAC:
        raise NotImplementedError

    def _learn(self, rows: pd.DataFrame, y: np.ndarray, time: Any, afresh: bool) -> Self:
        count = 0 if afresh else self._count
        times = (
            count + np.arange(len(y), dtype=float) if time is None else self._numbers(time, rows)
        )
        told, kept = Observations(rows, y, time=times), None if afresh else self._kept
        if kept is not None:
            rows = pd.concat([kept.x, rows], ignore_index=True)
            told = Observations(rows, np.append(kept.y, y), time=np.r_[kept.time, times])
        keeps = afresh or kept is not None
        self.belief_ = (self._prior(rows) if keeps else self.belief_).update(told)
        self._kept = told if keeps and len(rows) <= KEPT_ROWS else None
        if self._kept is not None:  # the caller may reuse its arrays
            self._kept = Observations(rows.copy(), told.y.copy(), time=np.array(told.time))
        self._count = count + len(y)
        return self

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "belief_")
        return self._frame(X, reset=False)


class BCMACRegressor(RegressorMixin, _Tiled):
    """The Bayesian CMAC (§8.3): a sum of overlapping tiles' weights, with their whole posterior.

    By default it lays its own tiles, over single inputs and the pairs and triples that help.

    Parameters
    ----------
    kernel : "tile", "gaussian" or callable
        "gaussian" is the KCMAC. A callable maps an array of distances to tiles' centres, in tiles
        and up to 2.5, to their say.
    layers, tiles, groups : optional
        Any of these lays the tiles by hand: 8 `layers` of 6 `tiles` along each input, over each of
        the `groups` of inputs. By default up to three inputs are one group, and more stand alone.
    bounds : (low, high) or dict of them by input, optional
        Tile evenly between these, in place of over the rows' own spread.
    prior : "evidence", "empirical", "wide", (mean, variance) or BCMAC
        The function's variance is chosen by evidence for each group, or is that of `y` (§8.4.2), or
        100 times that. A pair is for each weight. Another model's `belief_` goes on from there.
    noise : float, optional
        The standard deviation of an answer. By default it is chosen by evidence.
    expert, expert_sd : optional
        A function of `X` that is expected to be near the truth (§8.5), and how near. Without
        `expert_sd`, the answers show how near.
    half_life : float, optional
        The function drifts: its correlation with its old self halves in this much `time`.

    Attributes
    ----------
    belief_ : beliefs.BCMAC
    """

    def __init__(
        self,
        kernel: str | Callable[..., Any] = "tile",
        *,
        layers: int | None = None,
        tiles: int | None = None,
        groups: Any = None,
        bounds: Any = None,
        prior: Any = "evidence",
        noise: float | None = None,
        expert: Callable[..., Any] | None = None,
        expert_sd: float | None = None,
        half_life: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.layers = layers
        self.tiles = tiles
        self.groups = groups
        self.bounds = bounds
        self.prior = prior
        self.noise = noise
        self.expert = expert
        self.expert_sd = expert_sd
        self.half_life = half_life

    def fit(self, X: Any, y: Any, *, time: ArrayLike | None = None) -> Self:
        """`time` is when each answer was given. By default it is the row's number."""
        rows = self._frame(X, reset=True)
        self._learn(rows, self._numbers(y, rows), time, afresh=True)
        self.belief_._means(rows[:1])  # a belief fits when first asked
        return self

    def partial_fit(self, X: Any, y: Any, *, time: ArrayLike | None = None) -> Self:
        """Up to 5,000 rows in all, this gives just what one `fit` on them all would. After that,
        the tiles stay as they are, and each update is exact for them.
        """
        afresh = not hasattr(self, "belief_")
        rows = self._frame(X, reset=afresh)
        return self._learn(rows, self._numbers(y, rows), time, afresh)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean and, if asked, the standard deviation of a new observation."""
        rows = self._rows(X)
        if not return_std:
            return self.belief_._means(rows)
        found: Any = self.belief_.predict(rows)
        return found.mean, found.sd

    def _prior(self, rows: pd.DataFrame) -> BCMAC:
        options = self.get_params(deep=False)
        if isinstance(self.prior, BCMAC):
            del options["prior"]
            if self.prior.outcomes:
                raise InputError("That `prior` is about classes, and this model is about a number.")
            if taken := [n for n, v in options.items() if not (v is None or str(v) == "tile")]:
                raise InputError(
                    f"A belief as `prior` has its own {listed(taken)}. Leave that out."
                )
            return self.prior
        if callable(self.expert) and not hasattr(self, "feature_names_in_"):
            options["expert"] = _OfArrays(self.expert)
        return BCMAC(rows, **options)


class BCMACClassifier(ClassifierMixin, _Tiled):
    """A classifier on the tiles of `BCMACRegressor`, whose parameters these are.

    It has a probit link, fitted by expectation propagation. Rows past 5,000 are taken in one pass.
    """

    def __init__(
        self,
        kernel: str | Callable[..., Any] = "tile",
        *,
        layers: int | None = None,
        tiles: int | None = None,
        groups: Any = None,
        bounds: Any = None,
        half_life: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.layers = layers
        self.tiles = tiles
        self.groups = groups
        self.bounds = bounds
        self.half_life = half_life

    def fit(self, X: Any, y: Any, *, time: ArrayLike | None = None) -> Self:
        """`time` is when each answer was given. By default it is the row's number."""
        rows = self._frame(X, reset=True)
        y = self._classes(y, rows)
        self.classes_ = np.unique(y)
        self._learn(rows, positions_in(self.classes_, y), time, afresh=True)
        self.belief_.predict(rows[:1])  # a belief fits when first asked
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: ArrayLike | None = None, *, time: ArrayLike | None = None
    ) -> Self:
        """The first call needs all the `classes`."""
        afresh = not hasattr(self, "belief_")
        rows = self._frame(X, reset=afresh)
        y = self._classes(y, rows)
        if afresh and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if afresh:
            self.classes_ = np.unique(np.asarray(classes))
        return self._learn(rows, positions_in(self.classes_, y), time, afresh)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class: (rows, classes)."""
        rows = self._rows(X)
        found: Any = self.belief_.predict(rows)
        return found.probabilities if len(self.classes_) > 1 else np.ones((len(rows), 1))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _classes(self, y: Any, rows: pd.DataFrame) -> np.ndarray:
        column = self._column(y, rows)
        assert_all_finite(column, input_name="y")
        check_classification_targets(column)
        return column

    def _prior(self, rows: pd.DataFrame) -> BCMAC:
        return BCMAC(rows, outcome_names(self.classes_), **self.get_params(deep=False))


@dataclass(frozen=True)
class _OfArrays:
    function: Callable[..., Any]

    def __call__(self, rows: pd.DataFrame) -> Any:
        return self.function(rows.to_numpy())
