"""A particle filter that lets the answers in gradually, and moves its particles on the way.

Reweighting draws from the prior leaves one survivor as soon as the answers are sharp. Here the
likelihood is raised to a power that climbs from 0 to 1, each time only as far as keeps half of the
particles alive. After each climb they are resampled, and spread out again by Metropolis steps that
leave the tempered posterior as it is (Del Moral, Doucet and Jasra 2006).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp, ndtri
from scipy.stats import qmc

from worthwhile.arrays import Floats, Ints

MOST_STAGES = 100
MOST_MOVES = 40
_IMPOSSIBLE = -1e250


def temper(
    log_likelihood: Callable[[Floats], Floats], size: int, count: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Equally likely particles, (count, size), and the log evidence. The prior is N(0, I)."""
    if not size:
        return np.zeros((count, 0)), float(log_likelihood(np.zeros((1, 0)))[0])

    def fit_of(particles: Floats) -> Floats:
        return np.fmax(log_likelihood(particles), _IMPOSSIBLE)

    particles = ndtri(np.clip(qmc.Sobol(size, seed=rng).random(count), 1e-12, 1 - 1e-12))
    fits, left, evidence = fit_of(particles), 1.0, 0.0
    for stage in range(1, MOST_STAGES + 1):
        if not np.ptp(fits):
            return particles, evidence + left * float(fits[0])
        climb = left if stage == MOST_STAGES else _climb(fits, left)
        evidence += float(logsumexp(climb * fits) - np.log(count))
        kept = resample(np.exp(climb * (fits - fits.max())), count, rng)
        left -= climb
        particles, fits = _move(particles[kept], fits[kept], fit_of, max(1 - left, climb), rng)
        if left <= 0:
            break
    return particles, evidence


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling: evenly spaced draws with one random offset."""
    edges = np.cumsum(weights)
    drawn = np.searchsorted(edges, (np.arange(count) + rng.random()) / count * edges[-1], "right")
    return np.minimum(drawn, len(weights) - 1)


def _climb(fits: Floats, left: float) -> float:
    """The largest rise in the power, up to `left`, that keeps half of the possible particles."""
    gaps = fits[fits > _IMPOSSIBLE] - fits.max()

    def survives(climb: float) -> bool:
        weights = np.exp(climb * gaps)
        return bool(weights.sum() ** 2 >= len(gaps) / 2 * (weights @ weights))

    if survives(left):
        return left
    low, high = -460.0, np.log(left)
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if survives(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def _move(
    particles: Floats,
    fits: Floats,
    fit_of: Callable[[Floats], Floats],
    power: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Steps along the difference of two other particles, which suits any shape of posterior and
    can jump between its modes. They go on until the typical particle has moved often enough.
    """
    count, size = particles.shape
    moves = 0.0
    for _ in range(MOST_MOVES):
        gaps = particles[rng.permutation(count)] - particles[rng.permutation(count)]
        scales = rng.choice([1, 1.7 / size**0.5, 1 / size**0.5, 0.3 / size**0.5, 0.05], (count, 1))
        some = (rng.random((count, 1)) < 0.7) | (rng.random((count, size)) < 0.5)
        jitter = 1e-3 * particles.std(axis=0) * rng.normal(size=(count, size))
        offers = particles + some * scales * gaps + jitter
        offered = fit_of(offers)
        odds = power * (offered - fits) + (particles**2 - offers**2).sum(axis=1) / 2
        taken = -rng.exponential(size=count) < odds
        particles = np.where(taken[:, None], offers, particles)
        fits = np.where(taken, offered, fits)
        moves += taken.mean()
        if moves > 1.5 + size:
            break
    return particles, fits
