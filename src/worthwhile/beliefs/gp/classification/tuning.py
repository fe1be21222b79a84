"""Fit the classifier's hyperparameters: the kernel's by evidence, the link's on held-out scores."""

import numpy as np
from scipy.special import ndtri, softmax

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.gp.classification.constants import (
    CLEAN_INVERSE_TEMPERATURE,
    CONTRASTING_ANSWERS,
    INVERSE_TEMPERATURE_MEDIAN,
    INVERSE_TEMPERATURE_SD,
    NOISE_POWER,
    NOISE_SD,
)
from worthwhile.beliefs.gp.classification.geometry import Points
from worthwhile.beliefs.gp.classification.kernel import PRIOR_MEAN, PRIOR_SD, Kernel
from worthwhile.beliefs.probit import ProbitLink, class_probabilities, signs
from worthwhile.beliefs.propagation import filter_in_order, propagate

STEPS = 14
_LOG_INVERSE_TEMPERATURE, _SCORES = np.linspace(-2, 2.8, 41), np.linspace(-4, 4, 17)


def prior_mean(kernel: Kernel, classes: int) -> float:
    """The latent mean at which an average row is in each class with probability 1 / classes."""
    return float(ndtri(1 / classes) * np.sqrt(1 + kernel.amplitudes.sum()))


def fit_kernel(profiles: Floats, x: Points, y: Floats, classes: int) -> Kernel:
    """The maximum a posteriori kernel, by Rprop steps between passes of expectation propagation."""
    kernel = Kernel(profiles, PRIOR_MEAN)
    if not len(y):
        return kernel
    answer_signs = signs(y, classes)
    start = kernel(x, x).astype(float), np.full(len(y), prior_mean(kernel, classes))
    sites = [filter_in_order(*start, sign)[1] for sign in answer_signs]
    step_size, last = PRIOR_SD / 4, np.zeros_like(PRIOR_MEAN)
    for _ in range(STEPS):
        covariance, mean = kernel(x, x).astype(float), prior_mean(kernel, classes)
        fits = [
            propagate(covariance, mean, *both, passes=2)
            for both in zip(answer_signs, sites, strict=True)
        ]
        sites = [fit.sites for fit in fits]
        by_covariance = sum(
            np.outer(f.weights, f.weights) - f.whitener.T @ f.whitener for f in fits
        )
        gradient = kernel.gradient(x, np.asarray(by_covariance / 2))
        by_mean = sum(fit.weights.sum() for fit in fits)
        gradient[:-1] += by_mean * mean * kernel.amplitudes / (2 + 2 * kernel.amplitudes.sum())
        direction = np.sign(gradient - (kernel.logs - PRIOR_MEAN) / PRIOR_SD**2)
        step_size = step_size * np.select(
            [direction * last > 0, direction * last < 0], [1.2, 0.5], 1
        )
        kernel, last = Kernel(profiles, kernel.logs + direction * step_size), direction
    return kernel


def fit_link(
    forecasts: Floats, y: Floats, weights: Floats, classes: int, chosen: float = 0.0
) -> ProbitLink:
    """Estimate the link's inverse temperature and then its noise, as posterior geometric means.

    `forecasts` (2, latents, answers) are means and variances, each made without its answer.
    `y` is the answers' likelihoods, and `chosen` the share of them that were asked for.

    Chosen rows lie where the classes meet. They show the temperature, but hardly how sure a
    forecast far from there should be, and the fit stays as bold as its prior. So a temperature
    above that of clean classes is taken as a sign of more noise, unless the scores deny it.
    """
    # A run of one class flatters any bold forecast, and shows nothing about telling classes apart.
    minority = len(y) - np.bincount(y.argmax(axis=1), minlength=1).max()
    weights = weights * min(1, minority / CONTRASTING_ANSWERS)
    mean, variance = forecasts

    def posterior(
        scores: Floats, inverse_temperature: Floats | float, noise: Floats | float
    ) -> Floats:
        """The posterior on a grid of the two logarithms, which have these prior z-scores."""
        fit = -0.5 * scores**2
        floor, factor = (
            np.reshape(np.exp(2 * own), (-1, 1, 1)) for own in (noise, -inverse_temperature)
        )
        for part in blocks(len(y), len(scores) * len(mean)):
            sd = np.sqrt(floor + factor * variance[:, part])
            chances = class_probabilities(mean[:, part] / sd)
            fit += np.log((chances * y[part]).sum(axis=2)) @ weights[part]
        return softmax(fit)

    scores = (
        _LOG_INVERSE_TEMPERATURE - np.log(INVERSE_TEMPERATURE_MEDIAN)
    ) / INVERSE_TEMPERATURE_SD
    found = posterior(scores, _LOG_INVERSE_TEMPERATURE, 0.0)
    centre = float(found @ _LOG_INVERSE_TEMPERATURE)
    inverse_temperature_sd = float(np.sqrt(found @ (_LOG_INVERSE_TEMPERATURE - centre) ** 2))
    certainty = chosen * max(0.0, 1 - (inverse_temperature_sd / INVERSE_TEMPERATURE_SD) ** 2)
    if (
        noise := NOISE_POWER
        * certainty
        * max(0.0, float(np.log(CLEAN_INVERSE_TEMPERATURE)) - centre)
    ):
        logs = noise + NOISE_SD * _SCORES
        noise = float(np.clip(posterior(_SCORES, centre, logs) @ logs, 0, noise))
    return ProbitLink(classes, float(np.exp(centre)), inverse_temperature_sd, float(np.exp(noise)))
