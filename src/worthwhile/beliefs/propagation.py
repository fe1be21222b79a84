"""Expectation propagation for one probit latent (Minka 2001), with all sites updated at once.

Each answer is replaced by a Gaussian pseudo-observation of its latent, a *site*. Given the sites
the posterior is that of ordinary regression. Each site is then set so that the posterior has the
mean and variance it would have with that one answer's true likelihood in its place.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from worthwhile.arrays import Floats
from worthwhile.beliefs.probit import moment_update
from worthwhile.compiling import compiled

MIN_PRECISION = 1e-6
TOLERANCE = 0.01
MAX_PASSES = 40
DAMPING = 0.8


@dataclass(frozen=True, eq=False)
class Sites:
    """The sites' natural parameters, (answers,) each. `shift` is the precision times the mean."""

    precision: Floats
    shift: Floats

    @staticmethod
    def vague(sign: Floats) -> "Sites":
        """Weak sites on the side of each answer, from which propagation can start."""
        return Sites(np.full(len(sign), 0.1), 0.2 * sign)

    def toward(self, other: "Sites", share: float) -> "Sites":
        """A damped update, which moves the sites by this `share` of the way to `other`."""
        return Sites(
            self.precision + share * (other.precision - self.precision),
            self.shift + share * (other.shift - self.shift),
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    """The Gaussian posterior that expectation propagation gives for one latent.

    With k a row's prior covariance to the answers, its mean gains weights·k and its variance loses
    |whitener·k|². `forecasts`, (2, answers), holds the cavity distributions: each answered latent's
    mean and variance without its own answer. `following` are the sites for one more pass.
    """

    sites: Sites
    weights: Floats
    whitener: Floats
    forecasts: Floats
    following: Sites | None = None


def propagate(
    covariance: Floats, mean: float, sign: Floats, sites: Sites, passes: int = MAX_PASSES
) -> Posterior:
    """Refine `sites` under the prior N(mean, covariance), until they settle or `passes` run out."""
    damping, last_change = DAMPING, np.inf
    for _ in range(passes):
        found = _posterior(sites, _whitener(covariance, sites.precision), mean)
        matched = matched_sites(found.forecasts[0], found.forecasts[1], sign)
        moves = [matched.precision - sites.precision, matched.shift - sites.shift]
        change = np.abs(moves).max(initial=0)
        if change > last_change:  # sites that move together can overshoot
            damping = max(damping / 2, 0.1)
        last_change = change
        sites = sites.toward(matched, damping)
        if change < TOLERANCE:
            break
    return replace(found, following=sites)


def extended(
    posterior: Posterior, covariance: Floats, mean: float, sign: Floats
) -> tuple[Posterior, Floats]:
    """Take further answers by assumed density filtering, and leave the earlier sites as they are.

    `covariance` is the prior's, (earlier and new answers, new answers). Also returns each new
    latent's mean and variance before its answer came.
    """
    old, earlier = len(posterior.weights), posterior.sites
    explained = posterior.whitener @ covariance[:old]
    left = covariance[old:] - explained.T @ explained
    forecasts, new = filter_in_order(left, mean + posterior.weights @ covariance[:old], sign)
    whitener = np.zeros((len(covariance), len(covariance)))
    whitener[:old, :old] = posterior.whitener
    whitener[old:, old:] = _whitener(left, new.precision)
    whitener[old:, :old] = -whitener[old:, old:] @ explained.T @ posterior.whitener
    sites = Sites(np.append(earlier.precision, new.precision), np.append(earlier.shift, new.shift))
    return _posterior(sites, whitener, mean), forecasts


def matched_sites(
    centre: Floats, variance: Floats, sign: Floats, noise: Floats | float = 0
) -> Sites:
    """The sites that match the moments of each cavity N(centre, variance) times its likelihood.

    `noise` is a variance that is added to the probit link's own.
    """
    step, shrink = moment_update(centre, variance + noise, sign)
    precision = np.maximum(shrink / (1 - shrink * variance), MIN_PRECISION)
    return Sites(precision, step * (1 + precision * variance) + precision * centre)


def filter_in_order(covariance: Floats, mean: Floats, sign: Floats) -> tuple[Floats, Sites]:
    """Assumed density filtering: condition on the answers one by one, in order.

    Returns each latent's mean and variance given the earlier answers, (2, answers), and the sites.
    """
    forecasts, precision, shift = _filter(np.ascontiguousarray(covariance), mean, sign)
    return forecasts, Sites(precision, shift)


def _posterior(sites: Sites, whitener: Floats, mean: float) -> Posterior:
    site_means = sites.shift / sites.precision
    weights = whitener.T @ (whitener @ (site_means - mean))
    diagonal = np.einsum("ij,ij->j", whitener, whitener)
    variance = np.maximum(1 / diagonal - 1 / sites.precision, 1e-9)
    return Posterior(
        sites, weights, whitener, np.array([site_means - weights / diagonal, variance])
    )


def _whitener(covariance: Floats, precision: Floats) -> Floats:
    """W with WᵀW = (covariance + 1 / precision)⁻¹, by way of a well-conditioned matrix."""
    if not len(precision):
        return np.empty((0, 0))
    root = np.sqrt(precision)
    scaled = covariance * root
    scaled *= root[:, None]
    scaled.flat[:: len(root) + 1] += 1
    factor, _ = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    inverse *= root
    return inverse


@compiled(nogil=True, fastmath=True)
def _filter(covariance: Floats, mean: Floats, sign: Floats) -> tuple[Floats, Floats, Floats]:
    n = len(sign)
    factor = np.zeros((n, n))
    steps, roots, forecasts = np.zeros(n), np.zeros(n), np.zeros((2, n))
    precision, shift = np.zeros(n), np.zeros(n)
    for i in range(n):
        centre, variance = mean[i], covariance[i, i]
        for j in range(i):
            shared = covariance[i, j]
            for k in range(j):
                shared -= factor[i, k] * factor[j, k]
            factor[i, j] = shared * roots[j]
            centre += shared * steps[j]
            variance -= factor[i, j] ** 2
        variance = max(variance, 1e-9)
        sd = math.sqrt(1 + variance)
        forecasts[0, i], forecasts[1, i] = centre, variance
        side, confidence = math.copysign(1.0, sign[i]), abs(sign[i])
        z = max(side * centre / sd, -30.0)
        chance = confidence * math.erfc(-z / math.sqrt(2)) + (1 - confidence)
        ratio = confidence * math.sqrt(2 / math.pi) * math.exp(-0.5 * z * z) / chance
        shrink = max(ratio * (z + ratio), 0.0) / (1 + variance)
        steps[i], roots[i] = side * ratio / sd, math.sqrt(shrink)
        precision[i] = max(shrink / (1 - shrink * variance), MIN_PRECISION)
        shift[i] = steps[i] * (1 + precision[i] * variance) + precision[i] * centre
    return forecasts, precision, shift
