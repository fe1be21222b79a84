"""The chance that a predicted class is right: a Bayesian logistic regression.

    log odds = stated log odds × (1 + slope) + shift + spline(confidence) + the class's shift

The prior is centred on what the model states. The posterior is a Gaussian variational one (Opper
and Archambeau 2009), which unlike Laplace's learns from right answers that were all but certain.
The classes' shifts are eliminated by a Schur complement, so that their number costs little.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.predictions import constants
from worthwhile.beliefs.predictions.statements import Statements, hats, knots_of
from worthwhile.storage.fields import Fields

MOST_STEPS, LONGEST_STEP, TOLERANCE = 40, 1.5, 0.01  # the last two in log odds


@dataclass(frozen=True, eq=False)
class LogOdds:
    """The log odds of some rows: their `mean`, plus `loadings` times normal draws that all share,
    plus a draw of the variance `own` that rows of the same class `top` share.
    """

    top: Ints
    mean: Floats
    loadings: Floats
    own: Floats

    @property
    def variance(self) -> Floats:
        return np.einsum("rd,rd->r", self.loadings, self.loadings) + self.own

    def covariance(self, rows: slice) -> Floats:
        """That of some of the rows with all of them, in single precision."""
        loadings = self.loadings.astype(np.float32)
        found = loadings[rows] @ loadings.T
        return np.add(
            found, self.own.astype("f4"), out=found, where=self.top[rows, None] == self.top
        )

    def chances(self, moderation: float = 1.0) -> tuple[Floats, Floats]:
        """Each row's chance of being right (MacKay 1992), and its answer's precision."""
        factors = (1 + moderation * np.pi / 8 * self.variance) ** -0.5
        found = expit(factors * self.mean)
        return found, factors * found * (1 - found)


@dataclass(frozen=True, eq=False)
class Trust:
    """The posterior of the shared `weights`, whose covariance is `root` times its transpose.

    Given those, each class's shift has its `variances`, and a mean that falls from `shifts` by its
    row of `couplings` times their departure. `knots` are levels of the stated log odds.
    """

    knots: Floats
    weights: Floats
    root: Floats
    shifts: Floats
    variances: Floats
    couplings: Floats

    @classmethod
    def prior(cls, stated: Statements, classes: int) -> "Trust":
        knots = knots_of(_logits(stated.confidence), constants.KNOTS)
        sds = [constants.SHIFT_SD, constants.SLOPE_SD, *[constants.KNOT_SD] * (len(knots) + 1)]
        sds += [constants.CLASS_SLOPE_SD] * (classes if classes <= constants.FEW_CLASSES else 0)
        zeros, spread = np.zeros((classes, len(sds))), np.full(classes, constants.CLASS_SD**2)
        return cls(knots, zeros[0], np.diag(sds), zeros[:, 0], spread, zeros)

    def __call__(self, stated: Statements) -> LogOdds:
        """A row with no prediction is certainly not right."""
        top = stated.prediction % len(self.shifts)
        found = self._log_odds(top, *self._design(stated))
        return replace(found, mean=np.where(top == stated.prediction, found.mean, -1e3))

    def fitted(self, stated: Statements, if_right: Floats, if_wrong: Floats) -> "Trust":
        """This prior's posterior, given each answer's likelihood if its prediction is right or not.

        Every row must have a prediction.
        """
        top, (offsets, x) = stated.prediction, self._design(stated)
        precision, classes = np.diag(self.root.diagonal() ** -2), len(self.shifts)
        found, spread = self, constants.CLASS_SD**2
        for _ in range(MOST_STEPS if len(top) else 0):
            chances, information = found._log_odds(top, offsets, x).chances()
            right = chances * if_right / (chances * if_right + (1 - chances) * if_wrong + 1e-300)
            information *= np.maximum(
                1 - right * (1 - right) / (chances * (1 - chances) + 1e-12), 0
            )
            weighted = x * information[:, None]
            between = np.transpose([np.bincount(top, own, classes) for own in weighted.T])
            variances = 1 / (1 / spread + np.bincount(top, information, classes))
            couplings = between * variances[:, None]
            covariance = np.linalg.inv(precision + weighted.T @ x - between.T @ couplings)
            pulls = np.bincount(top, right - chances, classes) - found.shifts / spread
            pull = x.T @ (right - chances) - precision @ found.weights - couplings.T @ pulls
            step = covariance @ pull
            steps = variances * pulls - couplings @ step
            longest = np.abs(x @ step + steps[top]).max()
            size = LONGEST_STEP / max(longest, LONGEST_STEP)
            weights, shifts = found.weights + size * step, found.shifts + size * steps
            root = np.linalg.cholesky(covariance)
            found = Trust(self.knots, weights, root, shifts, variances, couplings)
            if longest < TOLERANCE:
                break
            if classes > constants.FEW_CLASSES:  # MacKay's update of a prior variance
                count, known = constants.CLASS_EVIDENCE, np.sum(1 - variances / spread)
                spread = (shifts @ shifts + count * constants.CLASS_SD**2) / (known + count)
        return found

    def to_fields(self) -> dict[str, Any]:
        return {name: np.ascontiguousarray(own) for name, own in vars(self).items()}

    @classmethod
    def from_fields(cls, fields: Fields, classes: int) -> "Trust":
        size = len(weights := fields.floats("weights", None))
        return cls(
            fields.floats("knots", None),
            weights,
            fields.floats("root", size, size),
            fields.floats("shifts", classes),
            fields.floats("variances", classes),
            fields.floats("couplings", classes, size),
        )

    def _log_odds(self, top: Ints, offsets: Floats, x: Floats) -> LogOdds:
        mean = offsets + x @ self.weights + self.shifts[top]
        loadings = x @ self.root
        loadings -= (self.couplings @ self.root).take(top, axis=0)
        return LogOdds(top, mean, loadings, self.variances[top])

    def _design(self, stated: Statements) -> tuple[Floats, Floats]:
        """The stated log odds, and the regressors. This is a part of a saved model's format.

        With no probabilities to say otherwise, a prediction is likelier than any other class.
        """
        given, classes = _logits(stated.confidence), len(self.shifts)
        offsets = np.nan_to_num(given, nan=logit(constants.USUAL_CHANCE))
        if not stated.probabilities.size:
            offsets = np.maximum(offsets, logit(1 / classes) + 0.05)
        x = np.column_stack([np.ones(len(given)), offsets, hats(given, self.knots)])
        if len(self.weights) > x.shape[1]:
            is_own = stated.prediction[:, None] == np.arange(classes)
            x = np.hstack([x, is_own * (offsets - np.median(self.knots))[:, None]])
        return offsets, x


def _logits(confidence: Floats) -> Floats:
    return logit(np.clip(confidence, 1e-4, constants.MOST_CHANCE))
