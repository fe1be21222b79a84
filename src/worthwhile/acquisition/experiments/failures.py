"""The chance that an experiment gives a result, by indicator kriging.

Successes are 1 and failures 0, and a Gaussian process with an exponential kernel interpolates them.
So the chance falls steadily from a success to a failure, and stays low beyond a row of failures.
The evidence weighs such regions against failures that strike at random. Interpolation is too slow
to reach 0 and 1 at a sharp edge, so once some trials have worked, the odds are raised to the power
that forecasts held-out trials best.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, log_expit, logit, softmax

from worthwhile.acquisition.experiments.search import distances
from worthwhile.arrays import Floats, blocks
from worthwhile.io.spaces import Space

# These were set by hand, and checked on simulated edges, holes, levels and random failures.
PRIOR_CHANCE, MEAN_VARIANCE = 0.9, 0.1
LENGTHS = (0.2, 0.8)  # times √inputs
RANDOM_SHARES = (0.001, 0.3, 0.9)  # of the variance
VARIANCE = 0.25
POWERS = np.array([1, 1.5, 2, 3])
SURPRISE = 0.02  # no held-out forecast counts as surer than this
MOST_TRIALS = 400
LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class SuccessModel:
    """The chance is the `mean` plus kernels at the `tried` unit rows, whose `weights` are
    (lengths, tried), with its odds raised to the `power`.
    """

    space: Space
    tried: Floats
    weights: Floats
    mean: float
    power: float

    @classmethod
    def of(cls, space: Space, failed: Floats, answered: Floats) -> "SuccessModel":
        """Fit the latest settings that have failed, and the latest that have been answered."""
        failed, answered = failed[-MOST_TRIALS:], answered[-MOST_TRIALS:]
        tried = space.unit(np.vstack([failed, answered]))
        worked = np.arange(len(tried)) >= len(failed)
        residuals, kernels = worked - PRIOR_CHANCE, _kernels(space, tried, tried)
        weights, evidence, held_out = [], [], []
        for kernel, share in product(kernels, RANDOM_SHARES):
            covariance = (1 - share) * kernel + share * np.eye(len(tried))
            factor = cho_factor(VARIANCE * covariance + MEAN_VARIANCE)
            alpha = cho_solve(factor, residuals)
            held_out.append(worked - alpha / cho_solve(factor, np.eye(len(tried))).diagonal())
            weights.append([(1 - share) * VARIANCE * alpha, MEAN_VARIANCE * alpha])
            evidence.append(-residuals @ alpha / 2 - np.log(factor[0].diagonal()).sum())
        weighted = softmax(evidence)[:, None, None] * weights
        by_length = weighted[:, 0].reshape(len(LENGTHS), -1, len(tried)).sum(axis=1)
        odds = logit(np.clip(softmax(evidence) @ held_out, SURPRISE, 1 - SURPRISE))
        fits = log_expit(POWERS[:, None] * np.where(worked, odds, -odds)).sum(axis=1)
        mean = PRIOR_CHANCE + float(weighted[:, 1].sum())
        power = float(softmax(fits) @ POWERS) if len(answered) else 1.0
        return cls(space, tried, by_length, mean, power)

    def chances(self, settings: Floats) -> Floats:
        """Return the chance that each of these experiments gives a result."""
        found = np.empty(len(settings))
        for part in blocks(len(settings), self.tried.size):
            kernels = _kernels(self.space, self.space.unit(settings[part]), self.tried)
            found[part] = self.mean + np.einsum("lst,lt->s", kernels, self.weights)
        return np.maximum(expit(self.power * logit(np.clip(found, 0, 1))), LEAST_CHANCE)


def _kernels(space: Space, a: Floats, b: Floats) -> Floats:
    """Return the correlations between unit rows: (lengths, rows of a, rows of b)."""
    gaps = np.vstack([distances(space, a[part], b) for part in blocks(len(a), b.size)])
    return np.exp(-np.divide.outer(gaps, LENGTHS).transpose(2, 0, 1) / len(space.axes) ** 0.5)
