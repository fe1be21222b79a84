"""The belief that starts from a model's predicted classes.

    p(predicted class) = the chance that it is right        (trust.py)
    p(another class) = the rest × that class's share of errors    (confusions.py)

Where rows have other columns, smoothed residuals are then added to the log probabilities, by as
much as they have helped to forecast each answer from the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats, Ints, one_hot
from worthwhile.beliefs.predictions import constants
from worthwhile.beliefs.predictions.base import Recalibration, SavedReader
from worthwhile.beliefs.predictions.confusions import Confusions
from worthwhile.beliefs.predictions.residuals import Residuals
from worthwhile.beliefs.predictions.statements import Statements
from worthwhile.beliefs.predictions.trust import LogOdds, Trust
from worthwhile.core.belief import Categorical, Diagnostics, Observations, Sketch, likelihoods_of
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields

NEWTON_STEPS, LEAST_WEIGHT = 4, 0.01
ANSWERS_TO_JUDGE, JUDGED_ROWS = 15, 2000


@dataclass(frozen=True, eq=False)
class Calibration:
    """Forecasts from what the model states. They allow for the share `moderation` of the
    uncertainty in the log odds. `effects` are those of the smoothed residuals.
    """

    trust: Trust
    confusions: Confusions
    moderation: float
    effects: Floats

    def chances(self, stated: Statements) -> Floats:
        return self.trust(stated).chances(self.moderation)[0]

    def __call__(self, stated: Statements, smoothed: Floats | None = None) -> Floats:
        chances, found = self.chances(stated), self.confusions(stated)
        found *= 1 - chances[:, None]
        found[np.arange(len(found)), stated.prediction % found.shape[1]] += chances
        if smoothed is None:
            return found
        moves = np.tensordot(self.effects, _directions(stated, smoothed), 1)
        return softmax(np.log(found + 1e-300) + moves, axis=1)


@dataclass(frozen=True, eq=False)
class ClassesPredictor:
    """What a saved model keeps of a `RecalibratedClasses`."""

    tag: ClassVar[str] = "recalibrated_classes"
    read: SavedReader
    calibration: Calibration

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return self.read.kinds

    def __call__(self, rows: TypedRows) -> Floats:
        return self.calibration(*self.read(rows))

    def to_fields(self) -> dict[str, Any]:
        own = self.calibration
        parts = {"trust": own.trust.to_fields(), "confusions": own.confusions.to_fields()}
        return {**self.read.to_fields(), **vars(own), **parts}

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        calibration = Calibration(
            Trust.from_fields(fields.part("trust"), len(outcomes)),
            Confusions.from_fields(fields, "confusions", len(outcomes)),
            fields.number("moderation", 0),
            fields.floats("effects", 2),
        )
        return cls(SavedReader.from_fields(fields, outcomes), calibration)


class RecalibratedClasses(Recalibration):
    """See `Recalibration`. With no answers, its forecasts are what the model states."""

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row."""
        x, (calibration, residuals) = self.encode(x), self._fit
        smoothed = None if residuals is None else residuals.smoothed(x.points)
        return Categorical(self.outcomes, calibration(x.stated, smoothed))

    def sketch(self, outline: Statements) -> Sketch:
        """Forecasts from the prediction and its confidence alone."""
        calibration = self._fit[0]
        return Sketch(
            outline.prediction, calibration.chances(outline), calibration.confusions.table
        )

    def uncertainty(self, x: Any) -> tuple[LogOdds, Residuals | None]:
        """What is not known of these rows' log odds, and of the residuals. Both are internal."""
        return self._fit[0].trust(x.stated), self._fit[1]

    def diagnostics(self) -> Diagnostics:
        """Whether the answers show the model to be no better than a guess."""
        found = Diagnostics(knows_names=True)
        if len(self._y) < ANSWERS_TO_JUDGE:
            return found
        some = self._pool.take(slice(None, None, 1 + len(self._pool) // JUDGED_ROWS))
        if not len(some := some.take(some.prediction < len(self.outcomes))):
            return found
        sketch = self.sketch(some)
        right, shares = sketch.chances.mean(), sketch.shares()
        by_luck = shares[some.prediction].mean()
        if right > by_luck + 0.2 * (1 - by_luck):
            return found
        how = "little better than" if right > 0.6 * by_luck else "far worse than"
        warning = (
            f"The model's predictions seem to be right on {right:.0%} of the rows, which is {how} "
            f"chance ({by_luck:.0%}). The study has allowed for that. Check that they belong to "
            "these rows, and that no classes are swapped."
        )
        return replace(found, warnings=[warning])

    def predictor(self) -> ClassesPredictor:
        """What a saved model keeps of it."""
        calibration, residuals = self._fit
        return ClassesPredictor(self._reader(residuals), calibration)

    def _answers(self, observations: Observations, count: int) -> tuple[Ints, dict[int, Floats]]:
        y, classes = np.asarray(observations.y), len(self.outcomes)
        if y.shape != (count,) or not np.isin(y, range(classes)).all():
            raise InputError("Give one answer for each row, as its position in `outcomes`.")
        if observations.likelihoods is None:
            return y.astype(int), {}
        given = likelihoods_of(observations, count, classes)
        return given.argmax(axis=1), {n: own for n, own in enumerate(given) if own.max() < 1}

    @cached_property
    def _fit(self) -> tuple[Calibration, Residuals | None]:
        calibration = self._calibrated(len(self._y))
        if self._read is None:
            return calibration, None

        def residuals(count: int, some: Ints) -> Floats:
            stated = self._x.stated.take(some)
            before = (calibration if count == len(self._y) else self._calibrated(count))(stated)
            found = np.pad(self._after(some, before) - before, [(0, 0), (0, 1)])
            found[:, -1] = found[np.arange(len(some)), stated.prediction]
            return found

        found = Residuals.of(self._x.points, residuals, self._first_answers, self._cache)
        return replace(calibration, effects=self._effects(calibration, found)), found

    def _calibrated(self, count: int) -> Calibration:
        """From the first `count` answers. One that may be wrong counts by its likelihoods."""
        stated, y, classes = self._x.stated.take(slice(count)), self._y[:count], len(self.outcomes)
        top, unsure = stated.prediction, np.array([n for n in self._unsure if n < count], int)
        if_right, if_wrong = 1.0 * (y == top), 1.0 * (y != top)
        errors = np.setdiff1d(np.flatnonzero(if_wrong), unsure)
        truths, weights = y[errors], np.ones(len(errors))
        if len(unsure):
            given = np.array([self._unsure[n] for n in unsure])
            joint = given * Confusions.of(stated.take(errors), truths, weights, classes)(
                stated.take(unsure)
            )
            if_right[unsure] = given[np.arange(len(unsure)), top[unsure] % classes]
            if_wrong[unsure] = joint.sum(axis=1)
        has = top < classes
        trust = self._prior.fitted(stated.take(has), if_right[has], if_wrong[has])
        if len(unsure):
            chances = trust(stated.take(unsure)).chances()[0]
            totals = chances * if_right[unsure] + (1 - chances) * if_wrong[unsure]
            joint *= ((1 - chances) / (totals + 1e-300))[:, None]
            rows, columns = np.nonzero(joint > LEAST_WEIGHT)
            errors, truths = np.append(errors, unsure[rows]), np.append(truths, columns)
            weights = np.append(weights, joint[rows, columns])
        confusions = Confusions.of(stated.take(errors), truths, weights, classes)
        moderation = count / (count + constants.MODERATED_ANSWERS)
        return Calibration(trust, confusions, moderation, np.zeros(2))

    def _effects(self, calibration: Calibration, residuals: Residuals) -> Floats:
        """The most probable effects, by Fisher scoring on the leave-one-out residuals."""
        stated = self._x.stated.take(residuals.used)
        logs = np.log(calibration(stated) + 1e-300)
        directions = _directions(stated, residuals.posterior.left_out)
        effects = usual = np.array(constants.RESIDUAL_EFFECTS)
        prior = np.eye(2) / constants.RESIDUAL_EFFECT_SD**2
        for _ in range(NEWTON_STEPS if len(stated) else 0):
            chances = softmax(logs + np.tensordot(effects, directions, 1), axis=1)
            centred = directions - np.einsum("erc,rc->er", directions, chances)[..., None]
            pull = np.tensordot(centred, self._after(residuals.used, chances), 2)
            precision = prior + np.tensordot(centred * chances, centred, ([1, 2], [1, 2]))
            step = np.linalg.solve(precision, pull - prior @ (effects - usual))
            effects = np.maximum(effects + np.clip(step, -2, 2), 0)
        return effects

    def _after(self, some: Ints, before: Floats) -> Floats:
        """The forecasts of these answers' rows, once each has its own answer."""
        found = one_hot(self._y[some], len(self.outcomes))
        for n in np.flatnonzero(np.isin(some, [*self._unsure])):
            joint = self._unsure[some[n]] * before[n] + 1e-300
            found[n] = joint / joint.sum()
        return found

    def _before_answers(self) -> Trust:
        return Trust.prior(self._pool, len(self.outcomes))


def _directions(stated: Statements, smoothed: Floats) -> Floats:
    """How each class's residual, and that of being right, move the logs: (2, rows, classes)."""
    is_predicted = stated.prediction[:, None] == np.arange(smoothed.shape[1] - 1)
    return np.stack([smoothed[:, :-1], is_predicted * smoothed[:, -1:]])
