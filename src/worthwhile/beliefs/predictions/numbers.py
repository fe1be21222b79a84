"""The belief that starts from a model's predicted numbers.

    answer = prediction + a spline of the prediction + smoothed residuals + noise

The spline is a Bayesian linear regression. The logarithm of the noise's variance is a spline of the
confidence and of the prediction, fitted in turn with it (Harvey 1976).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.gp.least_squares.process import ANSWERS_FOR_A_SCALE, NO_SCALE_YET
from worthwhile.beliefs.predictions import constants
from worthwhile.beliefs.predictions.base import Recalibration, SavedReader
from worthwhile.beliefs.predictions.residuals import Residuals
from worthwhile.beliefs.predictions.statements import Statements, hats, knots_of
from worthwhile.beliefs.shift import GaussianShift, NormalLink
from worthwhile.core.belief import Diagnostics, Normal, Observations
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

PASSES, ANSWERS_TO_JUDGE, LEAST_CORRELATION = 4, 15, 0.2


@dataclass(frozen=True, eq=False)
class Regression:
    """Predictions have this `centre` and `spread`, with `knots`, and confidences have `levels`.

    The mean's `weights` have the covariance `root` times its transpose. The noise's log variance
    has the `variance_weights`. A smoothed residual, in units of the noise, counts by its `effect`,
    and leaves the share `unexplained` of the noise's variance.
    """

    centre: float
    spread: float
    knots: Floats
    levels: Floats
    weights: Floats
    root: Floats
    variance_weights: Floats
    effect: float = 0.0
    unexplained: float = 1.0

    def design(self, stated: Statements) -> tuple[Floats, Floats, Floats]:
        """The predictions, and the regressors of the mean and of the log variance."""
        predicted, ones = np.nan_to_num(stated.prediction, nan=self.centre), np.ones(len(stated))
        own, sure = hats(stated.prediction, self.knots), hats(stated.confidence, self.levels)
        rank = sure[:, :-1] @ (np.arange(len(self.levels)) - (len(self.levels) - 1) / 2)
        x = np.column_stack([ones, (predicted - self.centre) / self.spread, own])
        return predicted, x, np.column_stack([ones, rank / len(self.levels), sure, own])

    def parts(self, stated: Statements) -> tuple[Floats, Floats, Floats]:
        """Each row's mean, that mean's loadings on normal draws, and the noise's sd."""
        predicted, x, z = self.design(stated)
        return predicted + x @ self.weights, x @ self.root, np.exp(z @ self.variance_weights / 2)

    def __call__(self, stated: Statements, smoothed: Floats | None = None) -> Floats:
        mean, loadings, noise = self.parts(stated)
        if smoothed is not None:
            mean = mean + self.effect * noise * smoothed[:, 0]
        variance = np.einsum("rd,rd->r", loadings, loadings) + self.unexplained * noise**2
        return np.column_stack([mean, np.sqrt(variance)])

    @classmethod
    def from_fields(cls, fields: Fields) -> "Regression":
        size = len(weights := fields.floats("weights", None))
        return cls(
            fields.number("centre"),
            fields.number("spread", 0),
            fields.floats("knots", None),
            fields.floats("levels", None),
            weights,
            fields.floats("root", size, size),
            fields.floats("variance_weights", None),
            fields.number("effect", 0),
            fields.number("unexplained", 0),
        )


@dataclass(frozen=True, eq=False)
class NumberPredictor:
    """What a saved model keeps of a `RecalibratedNumber`."""

    tag: ClassVar[str] = "recalibrated_number"
    read: SavedReader
    regression: Regression

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.read.kinds

    def __call__(self, rows: TypedRows) -> Floats:
        return self.regression(*self.read(rows))

    def to_fields(self) -> dict[str, Any]:
        return {**self.read.to_fields(), **vars(self.regression)}

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        return cls(SavedReader.from_fields(fields, outcomes), Regression.from_fields(fields))


class RecalibratedNumber(Recalibration):
    """See `Recalibration`. With no answers, each row's mean is its prediction."""

    def predict(self, x: Any) -> Normal:
        """The distribution of the answer at each row."""
        x, (regression, residuals) = self.encode(x), self._fit
        smoothed = None if residuals is None else residuals.smoothed(x.points)
        return Normal(*regression(x.stated, smoothed).T)

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The joint posterior at `x`, for valuing queries. Its form is internal.

        The link has one noise for all rows, so the rest of each row's is a part of its latent.
        """
        x, (regression, residuals) = self.encode(x), self._fit
        found, (_, loadings, noise) = self.predict(x), regression.parts(x.stated)
        scale = float(found.sd.max(initial=0)) or 1.0
        loadings, variance = loadings / scale, (found.sd / scale) ** 2
        least = 0.1 * variance.min(initial=1)
        if residuals is not None:
            between = residuals.covariance(x.points)[1]
            share = regression.unexplained * min(1, regression.effect) / (1 + residuals.noise)
            sizes = share**0.5 * noise / scale

        def covariance(columns: Ints) -> Callable[[Ints], Floats]:
            def block(rows: Ints) -> Floats:
                shared = loadings[rows] @ loadings[columns].T
                if residuals is not None:
                    shared += sizes[rows, None] * between(rows, columns) * sizes[columns]
                same = rows[:, None] == columns
                return np.where(same, variance[columns] - least, shared)[None].astype("f4")

            return block

        link = NormalLink(found.mean, scale, least**0.5, (len(self._y) + 2) ** -0.5)
        return GaussianShift(0 * variance[None], variance[None] - least, covariance, link)

    def diagnostics(self) -> Diagnostics:
        """Whether the size of the errors is known, and whether the predictions say anything."""
        if len(self._y) < ANSWERS_FOR_A_SCALE:
            return Diagnostics(has_scale=False, warnings=[NO_SCALE_YET])
        regression = self._fit[0]
        predicted, (mean, sd) = regression.design(self._pool)[0], regression(self._pool).T
        joint = np.mean((predicted - predicted.mean()) * mean) / regression.spread
        correlation = joint / np.sqrt(mean.var() + np.mean(sd**2))
        if len(self._y) < ANSWERS_TO_JUDGE or correlation > LEAST_CORRELATION:
            return Diagnostics()
        warning = (
            f"The model's predictions seem to have a correlation of {correlation:.2f} with the "
            "answers. The study has allowed for that. Check that they belong to these rows."
        )
        return Diagnostics(warnings=[warning])

    def predictor(self) -> NumberPredictor:
        """What a saved model keeps of it."""
        regression, residuals = self._fit
        return NumberPredictor(self._reader(residuals), regression)

    def _answers(self, observations: Observations, count: int) -> tuple[Floats, dict[int, float]]:
        if (y := np.asarray(observations.y, float)).shape != (count,):
            raise InputError("Give one number for each row.")
        return y, {} if observations.noise is None else dict(enumerate(observations.noise))

    @cached_property
    def _fit(self) -> tuple[Regression, Residuals | None]:
        regression = self._regressed(len(self._y))
        if self._read is None:
            return regression, None

        def residuals(count: int, some: Ints) -> Floats:
            own = regression if count == len(self._y) else self._regressed(count)
            mean, _, noise = own.parts(self._x.stated.take(some))
            return ((self._y[some] - mean) / np.hypot(noise, self._errors[some]))[:, None]

        found = Residuals.of(self._x.points, residuals, self._first_answers, self._cache)
        y, smoothed = residuals(len(self._y), found.used)[:, 0], found.posterior.left_out[:, 0]
        prior = 4  # the precision of the effect about 1, and the answers that no gain counts as
        effect = max(0.0, float((y @ smoothed + prior) / (smoothed @ smoothed + prior)))
        unexplained = float((np.sum((y - effect * smoothed) ** 2) + prior) / (y @ y + prior))
        return replace(regression, effect=effect, unexplained=unexplained), found

    def _regressed(self, count: int) -> Regression:
        """From the first `count` answers. The weights' prior scales with the noise."""
        found, (shift, slope, knot) = self._prior, constants.MEAN_SDS
        predicted, x, z = found.design(self._x.stated.take(slice(count)))
        y, errors = self._y[:count] - predicted, self._errors[:count] ** 2
        sds = np.array([shift, slope, *[knot] * (x.shape[1] - 2)])
        usual = np.zeros(z.shape[1])
        usual[1], prior = (
            -constants.CONFIDENCE_EFFECT,
            np.eye(len(usual)) / constants.VARIANCE_SD**2,
        )
        guess, shape = (constants.ERROR_SHARE * found.spread) ** 2, usual
        size = (constants.ERROR_ANSWERS * guess + y @ y) / (constants.ERROR_ANSWERS + count)
        for _ in range(PASSES):
            relative = np.exp(z @ shape)
            variances = size * relative + errors
            # The slope may be wrong by as much as the predictions vary, however small the noise.
            widths = np.maximum(size, guess) * sds**2
            covariance = np.linalg.inv(np.diag(1 / widths) + (x.T / variances) @ x)
            weights = covariance @ (x.T @ (y / variances))
            shares, fitted = size * relative / variances, np.einsum("rd,rd->r", x @ covariance, x)
            squares = shares**2 * ((y - x @ weights) ** 2 + fitted) + shares * errors
            guessed = constants.ERROR_ANSWERS * guess + np.sum(squares / relative)
            size = guessed / (constants.ERROR_ANSWERS + count)
            centred = z - (z.mean(axis=0) if count else 0)
            pull = centred.T @ (squares / (size * relative) - 1) * constants.ERROR_WEIGHT / 2
            precision = prior + centred.T @ centred * constants.ERROR_WEIGHT / 2
            step = np.linalg.solve(precision, pull - prior @ (shape - usual)).clip(-1, 1)
            shape = shape + step
            size *= np.exp(-(z @ step).mean()) if count else 1
        shape[0] += np.log(size * (1 + 2 / (count + 2)))  # as Student's t widens it
        root = np.linalg.cholesky(covariance)
        return replace(found, weights=weights, root=root, variance_weights=shape)

    @property
    def _errors(self) -> Floats:
        found = np.zeros(len(self._y))
        found[[*self._unsure]] = [*self._unsure.values()]
        return found

    def _before_answers(self) -> Regression:
        """The regressors, with no weights yet."""
        predicted, none = self._pool.prediction, np.empty(0)
        given = predicted[~np.isnan(predicted)]
        centre = float(given.mean()) if len(given) else 0.0
        spread = float(given.std()) if len(given) and np.ptp(given) else abs(centre) or 1.0
        knots, levels = (
            knots_of(own, constants.KNOTS) for own in (predicted, self._pool.confidence)
        )
        return Regression(centre, spread, knots, levels, none, none, none)
