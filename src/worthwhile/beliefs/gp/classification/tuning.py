"""Tune the classifier's kernel on the evidence of some answers."""

import numpy as np
from scipy.special import ndtri, softmax

from worthwhile.arrays import Floats
from worthwhile.beliefs.gp.classification.constants import (
    CONSTANT_SHARE,
    MOST_RELEVANT_CHANCE,
    RELEVANT_COLUMNS,
    SLAB_VARIANCES,
)
from worthwhile.beliefs.gp.classification.geometry import Axes, Points
from worthwhile.beliefs.gp.classification.kernel import PRIOR_MEAN, PRIOR_SD, Kernel
from worthwhile.beliefs.probit import signs
from worthwhile.beliefs.propagation import Posterior, Sites, filter_in_order, propagate

STEPS, DAMPING = 8, 0.6


def constant_prior(amplitude: Floats | float, classes: int) -> tuple[Floats, Floats]:
    """The mean and the variance of a latent's constant, where the inputs add this `amplitude`.

    Whatever the amplitude, the classes' shares have the same prior, and each expects 1 / classes.
    """
    rest = 1 + np.asarray(amplitude)
    return ndtri(1 / classes) * np.sqrt((1 + CONSTANT_SHARE) * rest), CONSTANT_SHARE * rest


def fit_kernel(axes: Axes, x: Points, y: Floats, classes: int) -> Kernel:
    """Take Rprop steps toward the most probable parameters, between passes of expectation
    propagation. After each pass, the columns' relevances move toward their posterior means.
    """
    kernel = Kernel.untuned(axes)
    if not len(y):
        return kernel
    answer_signs, columns = signs(y, classes), axes.standardised(x).astype(float)
    step_size, last, sites = PRIOR_SD / 4, np.zeros_like(PRIOR_MEAN), list[Sites]()
    for _ in range(STEPS):
        mean, constant = constant_prior(kernel.amplitude, classes)
        covariance = kernel(x, x).astype(float) + constant
        sites = sites or [
            filter_in_order(covariance, np.full(len(y), mean), sign)[1] for sign in answer_signs
        ]
        fits = [
            propagate(covariance, float(mean), *both, passes=1)
            for both in zip(answer_signs, sites, strict=True)
        ]
        sites = [fit.following or fit.sites for fit in fits]
        by_covariance = sum(
            np.outer(f.weights, f.weights) - f.whitener.T @ f.whitener for f in fits
        )
        gradient = kernel.gradient(x, np.asarray(by_covariance / 2))
        direction = np.sign(gradient - (kernel.logs - PRIOR_MEAN) / PRIOR_SD**2)
        step_size = step_size * np.select(
            [direction * last > 0, direction * last < 0], [1.2, 0.5], 1
        )
        relevance = np.mean([_relevance(fit, columns, kernel.relevance) for fit in fits], axis=0)
        relevance = kernel.relevance + DAMPING * (relevance - kernel.relevance)
        kernel, last = Kernel(axes, kernel.logs + direction * step_size, relevance), direction
    return kernel


def _relevance(fit: Posterior, columns: Floats, today: Floats) -> Floats:
    """The posterior mean of each column's own variance, under a spike-and-slab prior.

    With s and q the sparsity and quality factors of Tipping and Faul (2003), a variance v has the
    Bayes factor exp(q² v / 2 (1 + v s)) / √(1 + v s) against none.
    """
    chance = min(MOST_RELEVANT_CHANCE, RELEVANT_COLUMNS / max(1, columns.shape[1]))
    sparsity, quality = ((fit.whitener @ columns) ** 2).sum(axis=0), fit.weights @ columns
    left = np.maximum(1 - today * sparsity, 1e-3)  # takes the column's own part out of the fit
    sparsity, quality = sparsity / left, quality / left
    variances = np.array([0, *SLAB_VARIANCES])[:, None]
    prior = np.where(variances > 0, chance / len(SLAB_VARIANCES), 1 - chance)
    spread = 1 + variances * sparsity
    logs = np.log(prior) + (quality**2 * variances / spread - np.log(spread)) / 2
    return (softmax(logs, axis=0) * variances).sum(axis=0)
