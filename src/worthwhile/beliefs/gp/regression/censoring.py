"""Censored results, such as "below 0.5", by expectation propagation (Tobit regression).

Each is replaced by the exact result, with added noise, that moves the posterior's mean and variance
as the true likelihood would.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.gp.regression.posterior import Processes

SWEEPS, DAMPING = 8, 0.6
LEAST_PRECISION, MOST_PRECISION = 1e-4, 1e8


def with_censoring(processes: Processes, censored: Ints) -> Processes:
    """Return the posterior in which the latents marked in `censored`, (outcomes, answers), are
    bounds: upper ones where it is −1, and lower ones where it is 1.
    """
    if not censored.any():
        return processes
    bounds, signs = processes.latents, censored[:, None]
    others = 0.0 if processes.added_noise is None else processes.added_noise
    precisions, shifts = np.ones(bounds.shape), bounds.copy()

    def sites() -> Processes:
        latents = np.where(signs, shifts / precisions, bounds)
        return replace(
            processes, latents=latents, added_noise=np.where(signs, 1 / precisions, others)
        )

    for _ in range(SWEEPS):
        mean, variance = sites().leave_one_out()
        precision, value = _site(mean, np.maximum(variance - 1 / precisions, 1e-12), bounds, signs)
        precisions += DAMPING * (precision - precisions)
        shifts += DAMPING * (precision * value - shifts)
    return sites()


def _site(mean: Floats, variance: Floats, bound: Floats, signs: Ints) -> tuple[Floats, Floats]:
    """Return the precision and the value of the reading that takes a normal forecast to the
    moments that it has once it is truncated at the `bound`.
    """
    sd = np.sqrt(variance)
    z = np.clip(signs * (mean - bound) / sd, -1e3, 6)
    hazard = np.exp(-(z**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(z))
    removed = np.clip(hazard * (hazard + z), 1e-12, 1 - 1e-9)  # the share of the variance
    precision = np.clip(removed / (1 - removed) / variance, LEAST_PRECISION, MOST_PRECISION)
    return precision, mean + signs * sd * hazard * (1 + 1 / (precision * variance))
