"""Expectation propagation on a basis of rows, for more answers than the exact process can afford.

The latent is a weighted sum of the kernel at the basis rows. What that leaves out of an answered
row's prior variance counts as noise (FITC; Snelson and Ghahramani 2006). Time is linear in answers.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.propagation import DAMPING, MAX_PASSES, Posterior, Sites, matched_sites

JITTER = 1e-4
TOLERANCE = 0.01  # in the root mean square of the standard scores


class Basis:
    """The FITC approximation, which holds the answered rows as features with a standard prior.

    `among` is the inducing points' prior covariance, `between(rows)` that of a slice of the
    answered rows with them, and `variances` are the answered rows' own.
    """

    def __init__(
        self, between: Callable[[slice], Floats], among: Floats, variances: Floats
    ) -> None:
        among = among.astype(float)
        among.flat[:: len(among) + 1] *= 1 + JITTER
        self._whitener = _inverse_root(among)
        self._features = np.empty((len(variances), len(among)), np.float32)
        for rows in blocks(len(variances), len(among)):
            self._features[rows] = between(rows) @ self._whitener.T
        kept = np.einsum("ij,ij->i", self._features, self._features)
        self._noise = np.maximum(variances - kept, 0)

    def posterior(self, mean: float, sign: Floats) -> Posterior:
        """Run expectation propagation. The result's weights and whitener are over the basis."""
        features, identity = self._features, np.eye(self._features.shape[1])
        sites, scores = Sites.vague(sign), np.zeros(len(sign))
        for _ in range(MAX_PASSES):
            scaled = features * np.sqrt(sites.precision, dtype=np.float32)[:, None]
            root = _inverse_root(identity + scaled.T @ scaled)
            information = (sites.shift - sites.precision * mean).astype(np.float32) @ features
            weights = root.T @ (root @ information)
            whitened = np.matmul(features, root.T.astype(np.float32), out=scaled)
            variance = np.maximum(np.einsum("ij,ij->i", whitened, whitened), 1e-9)
            centre = mean + features @ weights.astype(np.float32)
            cavity_variance = 1 / np.maximum(1 / variance - sites.precision, 1e-6)
            cavity_mean = cavity_variance * (centre / variance - sites.shift)
            sites = sites.toward(
                matched_sites(cavity_mean, cavity_variance, sign, self._noise), DAMPING
            )
            last, scores = scores, cavity_mean / np.sqrt(1 + cavity_variance + self._noise)
            if np.sqrt(np.mean((scores - last) ** 2)) < TOLERANCE:
                break
        shares, directions = linalg.eigh(identity - root.T @ root)
        whitener = np.sqrt(np.maximum(shares, 0))[:, None] * directions.T @ self._whitener
        forecasts = np.array([cavity_mean, cavity_variance + self._noise])
        return Posterior(sites, weights @ self._whitener, whitener, forecasts)


def _inverse_root(matrix: Floats) -> Floats:
    """R with RᵀR = matrix⁻¹."""
    inverse, _ = linalg.lapack.dtrtri(linalg.cholesky(matrix, lower=True), lower=True)
    return inverse
