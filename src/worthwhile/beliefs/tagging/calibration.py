"""Calibrate a tagger's marginals by temperature scaling, fitted on held-out words."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.tagging.constants import CALIBRATION_MEAN, CALIBRATION_SD
from worthwhile.beliefs.tagging.tagger import Tagging

MOST_VOTES = 4000


@dataclass(frozen=True, eq=False)
class Calibration:
    """Tempers the marginals, and sets aside a chance that the right tag is not listed.

    The five `terms` are described at `constants.CALIBRATION_MEAN`.
    """

    terms: Floats = field(default_factory=lambda: CALIBRATION_MEAN)

    def __call__(self, marginals: Tagging, is_new: Flags) -> Tagging:
        known, new, constant, slope, novelty = self.terms.tolist()
        powers = np.exp(np.where(is_new, new, known)).astype(np.float32)
        chances = marginals.chances ** powers[:, None]
        log_errors = np.log(1.0001 - marginals.chances.max(axis=1))
        listed = expit(-(constant + slope * log_errors + novelty * is_new))
        chances *= (listed / chances.sum(axis=1).clip(1e-30))[:, None]
        return Tagging(marginals.tags, chances)

    @classmethod
    def of(
        cls,
        marginals: Tagging,
        is_new: Flags,
        votes: Ints,
        accuracies: Floats,
        is_learned: Flags,
        frequencies: Floats,
    ) -> "Calibration":
        """The maximum a posteriori calibration, from held-out marginals and the votes on them.

        The first five arguments have one row for each of the `votes`. Its source has these
        `accuracies` or, where those are to be learned, log odds that are all off by one more fitted
        term.
        """
        some = np.random.default_rng(0).permutation(len(votes))[:MOST_VOTES]
        marginals, is_new, votes = marginals.take(some), is_new[some], votes[some]
        matches = (marginals.tags == votes[:, None]) & (marginals.chances > 0)
        odds, common = logit(accuracies[some]), frequencies[votes]
        roots = np.sqrt(marginals.chances)
        top = marginals.chances.max(axis=1)
        is_top = votes == marginals.best
        confusions = (
            common
            + (roots * matches).sum(axis=1) / (roots.sum(axis=1) - np.sqrt(top) + 1e-3) * ~is_top
        ) / 2

        def energy(z: Floats) -> float:
            chances = cls(CALIBRATION_MEAN + CALIBRATION_SD * z[:-1])(exact, is_new).chances
            rest, right = 1 - chances.sum(axis=1), expit(odds + z[-1] * is_learned[some])
            true = np.where(
                matches.any(axis=1), (chances * matches).sum(axis=1), rest * np.sqrt(common)
            )
            return (
                z @ z / 2
                - np.log(right * true + (1 - right) * (1 - true) * confusions + 1e-30).sum()
            )

        exact = Tagging(marginals.tags, marginals.chances.astype(float))
        found = minimize(
            energy, np.zeros(6), method="L-BFGS-B", options={"eps": 1e-4, "maxiter": 20}
        )
        return cls(CALIBRATION_MEAN + CALIBRATION_SD * found.x[:-1])
