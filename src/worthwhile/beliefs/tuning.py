"""What the classifier learns about itself: its kernel, by evidence, and how bold to be."""

import numpy as np
from scipy.special import ndtri, softmax

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.geometry import Points
from worthwhile.beliefs.kernel import PRIOR_MEAN, PRIOR_SPREAD, Kernel
from worthwhile.beliefs.probit import ProbitLink, class_probabilities, signs
from worthwhile.beliefs.propagation import filter_in_order, propagate

STEPS = 14
CONTRASTING_ANSWERS = 4
SHARPNESS_MEDIAN, SHARPNESS_SPREAD = 1.1, 0.6  # of its log-normal prior
_LOG_SHARPNESS = np.linspace(-2, 2.8, 41)


def prior_mean(kernel: Kernel, classes: int) -> float:
    """The latent mean at which an average row is in each class with probability 1 / classes."""
    return float(ndtri(1 / classes) * np.sqrt(1 + kernel.amplitudes.sum()))


def fit_kernel(profiles: Floats, x: Points, y: Floats, classes: int) -> Kernel:
    """The most probable kernel, by sign-based gradient steps between passes over the sites."""
    kernel = Kernel(profiles, PRIOR_MEAN)
    if not len(y):
        return kernel
    told = signs(y, classes)
    start = kernel(x, x).astype(float), np.full(len(y), prior_mean(kernel, classes))
    sites = [filter_in_order(*start, sign)[1] for sign in told]
    stride, last = PRIOR_SPREAD / 4, np.zeros_like(PRIOR_MEAN)
    for _ in range(STEPS):
        covariance, mean = kernel(x, x).astype(float), prior_mean(kernel, classes)
        fits = [
            propagate(covariance, mean, *both, passes=2) for both in zip(told, sites, strict=True)
        ]
        sites = [fit.sites for fit in fits]
        by_covariance = sum(
            np.outer(f.weights, f.weights) - f.whitener.T @ f.whitener for f in fits
        )
        slope = kernel.slopes(x, np.asarray(by_covariance / 2))
        by_mean = sum(fit.weights.sum() for fit in fits)
        slope[:-1] += by_mean * mean * kernel.amplitudes / (2 + 2 * kernel.amplitudes.sum())
        direction = np.sign(slope - (kernel.logs - PRIOR_MEAN) / PRIOR_SPREAD**2)
        stride = stride * np.select([direction * last > 0, direction * last < 0], [1.2, 0.5], 1)
        kernel, last = Kernel(profiles, kernel.logs + direction * stride), direction
    return kernel


def fit_link(forecasts: Floats, y: Floats, weights: Floats, classes: int) -> ProbitLink:
    """The link whose sharpness, an inverse temperature, is the posterior's geometric mean.

    `forecasts` (2, latents, answers) are means and variances, each made without its answer.
    `y` is the answers' likelihoods.
    """
    fit = -0.5 * ((_LOG_SHARPNESS - np.log(SHARPNESS_MEDIAN)) / SHARPNESS_SPREAD) ** 2
    factors = np.exp(_LOG_SHARPNESS)[:, None, None]
    mean, variance = forecasts
    # A run of one class flatters any bold forecast, and shows nothing about telling classes apart.
    minority = len(y) - np.bincount(y.argmax(axis=1), minlength=1).max()
    weights = weights * min(1, minority / CONTRASTING_ANSWERS)
    for part in blocks(len(y), len(factors) * len(mean)):
        chances = class_probabilities(mean[:, part] / np.sqrt(1 + variance[:, part] / factors**2))
        fit += np.log((chances * y[part]).sum(axis=2)) @ weights[part]
    posterior = softmax(fit)
    centre = posterior @ _LOG_SHARPNESS
    doubt = np.sqrt(posterior @ (_LOG_SHARPNESS - centre) ** 2)
    return ProbitLink(classes, float(np.exp(centre)), float(doubt))
