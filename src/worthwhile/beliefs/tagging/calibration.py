"""From a tagger's marginals to chances that can be trusted, fitted on words that it did not see."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.tagging.tagger import Tagging

MOST_VOTES = 4000
# The log power for a known word and for a new one; then the log odds of a tag that was not even
# listed: a constant, a slope on the log of the tagger's own doubt, and a term for a new word.
_USUAL, _SPREADS = np.array([0, 0, -2.5, 0.8, 0.5]), np.array([0.3, 0.3, 1.5, 0.15, 1.0])


@dataclass(frozen=True, eq=False)
class Calibration:
    terms: Floats = field(default_factory=lambda: _USUAL)

    def __call__(self, marginals: Tagging, is_new: Flags) -> Tagging:
        known, new, constant, slope, novelty = self.terms.tolist()
        powers = np.exp(np.where(is_new, new, known)).astype(np.float32)
        chances = marginals.chances ** powers[:, None]
        doubts = np.log(1.0001 - marginals.chances.max(axis=1))
        listed = expit(-(constant + slope * doubts + novelty * is_new))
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
        """One row for each of the `votes`, whose sources have these `accuracies` or, where those
        are to be learned, log odds that are all off by one more term.
        """
        some = np.random.default_rng(0).permutation(len(votes))[:MOST_VOTES]
        marginals, is_new, votes = marginals.take(some), is_new[some], votes[some]
        says = (marginals.tags == votes[:, None]) & (marginals.chances > 0)
        odds, common = logit(accuracies[some]), frequencies[votes]
        roots = np.sqrt(marginals.chances)
        top = marginals.chances.max(axis=1)
        is_top = votes == marginals.best
        lures = (
            common
            + (roots * says).sum(axis=1) / (roots.sum(axis=1) - np.sqrt(top) + 1e-3) * ~is_top
        ) / 2

        def misfit(z: Floats) -> float:
            chances = cls(_USUAL + _SPREADS * z[:-1])(exact, is_new).chances
            rest, right = 1 - chances.sum(axis=1), expit(odds + z[-1] * is_learned[some])
            true = np.where(says.any(axis=1), (chances * says).sum(axis=1), rest * np.sqrt(common))
            return z @ z / 2 - np.log(right * true + (1 - right) * (1 - true) * lures + 1e-30).sum()

        exact = Tagging(marginals.tags, marginals.chances.astype(float))
        found = minimize(
            misfit, np.zeros(6), method="L-BFGS-B", options={"eps": 1e-4, "maxiter": 20}
        )
        return cls(_USUAL + _SPREADS * found.x[:-1])
