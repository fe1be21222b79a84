"""The belief for text, pictures, vectors and many classes: Gaussian process least squares.

Classes are regressed as one-hot vectors (Rasmussen and Williams 2006, §6.5). They share one
posterior covariance, so the cost of a fit or of a value hardly grows with their number.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.gp.least_squares.features import Points
from worthwhile.beliefs.gp.least_squares.fitting import Evidence, Fit
from worthwhile.beliefs.gp.least_squares.link import PowerLink
from worthwhile.beliefs.gp.least_squares.names import names_of
from worthwhile.beliefs.gp.least_squares.predictor import LeastSquaresPredictor
from worthwhile.beliefs.gp.least_squares.rows import PointReader
from worthwhile.beliefs.shift import GaussianShift, NormalLink
from worthwhile.core.belief import Categorical, Diagnostics, Normal, Observations, likelihoods_of
from worthwhile.core.embedding import Embedder
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.storage.cache import Cache

MAX_ANSWERS, MAX_CELLS = 200_000, 10**8  # and answers × outcomes
ANSWERS_FOR_A_SCALE = 8
NO_SCALE_YET = (
    "Too few answers have differed, so the forecasts and the expected payoff rest on a guess at "
    "the outcome's scale."
)
EARLY_ANSWERS = 40  # until which the link is too unsure for its forecasts to justify a stop


class LeastSquaresProcess:
    """A belief about which of `outcomes` a row has or, with none, about its number.

    `rows` are unlabelled examples, and `kinds` overrides what a column is taken for. `encoders`
    has the embedder of each column that is to be embedded, and `vectors` the columns of each
    embedding that the rows hold already. The outcomes' names and `descriptions` count as examples,
    as far as the answers bear them out. With a `half_life`, the function drifts.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        outcomes: Sequence[str] = (),
        *,
        kinds: Mapping[str, Kind] | None = None,
        encoders: Mapping[str, Embedder] | None = None,
        vectors: Sequence[Sequence[str]] = (),
        descriptions: Mapping[str, str] | None = None,
        half_life: float | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.outcomes, self.half_life = tuple(outcomes), half_life
        self.encoders, self._cache = dict(encoders or {}), cache or Cache()
        if len(self.outcomes) == 1 or not len(rows):
            raise InputError("A belief needs at least one row, and two outcomes or none.")
        classes = len(self.outcomes)
        self._read = read = PointReader(
            rows, classes, kinds or {}, self.encoders, vectors, self._cache
        )
        names = None
        if classes:
            names = names_of(
                outcomes, descriptions or {}, read.features, self.encoders, self._cache
            )
        x, none = read.sample.take(slice(0)), np.empty(0)
        y = np.empty((0, classes or 1), np.float32)
        self._evidence = Evidence(x, y, none > 0, none, None, names, read.anchors, read.sample)
        self._times, self._now = none, -np.inf

    def encode(self, frame: pd.DataFrame) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        return frame if isinstance(frame, Points) else self._read(frame)

    def update(self, observations: Observations) -> "LeastSquaresProcess":
        """The belief after these further answers. The fit waits until it is needed."""
        x, told, classes = self.encode(observations.x), self._evidence, len(self.outcomes)
        if len(told.y) + len(x) > (most := min(MAX_ANSWERS, MAX_CELLS // (classes or 1))):
            raise InputError(f"This belief takes at most {most:,} answers.")
        if classes:
            y = likelihoods_of(observations, len(x), classes).astype(np.float32)
        elif (y := np.asarray(observations.y, float)[:, None]).shape != (len(x), 1):
            raise InputError("Give one number for each row.")
        chosen, errors, times = (
            np.zeros(len(x)) if own is None else own
            for own in (observations.chosen, observations.noise, observations.time)
        )
        evidence = replace(
            told,
            x=told.x.plus(self.held_out(x, np.full(len(x), -1))),
            y=np.vstack([told.y, y]),
            chosen=np.append(told.chosen, chosen).astype(bool),
            errors=np.append(told.errors, errors),
        )
        return self._with(_evidence=evidence, _times=np.append(self._times, times))

    def at(self, time: float) -> "LeastSquaresProcess":
        """The belief about the function at this time, in the unit of `half_life`."""
        return self._with(_now=float(time)) if self.half_life else self

    def predict(self, x: Any) -> Categorical | Normal:
        """The distribution of the answer at each row."""
        x = self.encode(x)
        found = self._predictor.forecasts(x)
        if len(held := np.flatnonzero(x.held_out >= 0)):
            found[held] = self._left_out(x.held_out[held])
        return Categorical(self.outcomes, found) if self.outcomes else Normal(*found.T)

    def leave_one_out(self) -> Floats:
        """Each answer's forecast from all the others, in the order told."""
        return self._left_out(np.arange(len(self._times)))

    def held_out(self, x: Points, answers: Ints) -> Points:
        """The same rows, each to be forecast without one answer. See `HoldingOut`."""
        return replace(x, held_out=answers)

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The scores' joint posterior at `x`, for valuing queries. Its form is internal."""
        x, posterior, link = self.encode(x), self._fit.posterior, self._fit.link
        coordinates = self._predictor.coordinates(x)
        between = self._predictor.between(coordinates)
        mean, whitened = between @ posterior.weights, posterior.whitened(between)
        held, inflation = np.flatnonzero(x.held_out >= 0), np.ones(len(x), np.float32)
        answers = x.held_out[held] - len(self._times)
        mean[held], inflation[held] = posterior.left_out[answers], posterior.inflation[answers]

        def covariance(columns: Ints) -> Callable[[Ints], Floats]:
            right, explained = coordinates[columns], whitened[columns]

            def block(rows: Ints) -> Floats:
                found = posterior.kernel(coordinates[rows], right) - whitened[rows] @ explained.T
                found *= inflation[columns]
                same = rows[:, None] == columns
                return np.where(same, found, found * inflation[rows, None])[None].astype("f4")

            return block

        variance = (posterior.variances(whitened) * inflation)[None]
        if isinstance(link, PowerLink):
            return GaussianShift(mean.T, variance, covariance, link)
        offsets, noise_sd = np.full(len(x), link.centre), (len(self._times) + 2) ** -0.5
        normal = NormalLink(offsets, link.scale, link.noise**0.5, noise_sd)
        return GaussianShift(mean.T, variance, covariance, normal)

    def diagnostics(self) -> Diagnostics:
        """Whether it goes by the classes' names, or knows a number's scale."""
        y = self._evidence.y
        if self.outcomes:
            knows_names = len(self._fit.posterior.left_out) > len(y)
            early = range(EARLY_ANSWERS)
            return Diagnostics(shares_covariance=True, knows_names=knows_names, early_answers=early)
        if len(y) >= ANSWERS_FOR_A_SCALE and np.ptp(y) > 0:
            return Diagnostics()
        return Diagnostics(has_scale=False, warnings=[NO_SCALE_YET])

    def predictor(self) -> LeastSquaresPredictor:
        """What a saved model keeps of it."""
        return self._predictor.lean()

    def _left_out(self, answers: Ints) -> Floats:
        posterior, link, ends = self._fit.posterior, self._fit.link, answers - len(self._times)
        if isinstance(link, PowerLink):
            return link(posterior.left_out[ends])
        return link(
            posterior.left_out[ends], posterior.noise[ends] * (posterior.inflation[ends] - 1)
        )

    def _with(self, **changes: Any) -> "LeastSquaresProcess":
        changed = copy.copy(self)
        for name in ("_fit", "_predictor"):
            vars(changed).pop(name, None)
        vars(changed).update(changes)
        return changed

    @cached_property
    def _fit(self) -> Fit:
        now = self._times.max(initial=self._now)
        ages = (now - self._times) / self.half_life if self.half_life else None
        return replace(self._evidence, ages=ages).fit(self._cache)

    @cached_property
    def _predictor(self) -> LeastSquaresPredictor:
        fit, posterior = self._fit, self._fit.posterior
        return LeastSquaresPredictor(
            self._read.columns.kinds,
            self._read.features,
            fit.smoothing,
            fit.table_weight,
            posterior.kernel,
            posterior.basis,
            posterior.weights,
            fit.link,
        )
