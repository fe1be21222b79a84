"""Sequential Monte Carlo with adaptive tempering (Del Moral, Doucet and Jasra 2006).

Reweighting draws from the prior leaves one survivor as soon as the answers are sharp. Here the
likelihood is raised to a power that rises from 0 to 1, each time only as far as keeps the effective
sample size at half the particles. After each rise they are resampled, and spread out again by
Metropolis steps that leave the tempered posterior as it is.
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
    """Sample the posterior of `size` parameters whose prior is N(0, I).

    Returns equally likely particles, (count, size), and the log evidence.
    """
    if not size:
        return np.zeros((count, 0)), float(log_likelihood(np.zeros((1, 0)))[0])

    def evaluate(particles: Floats) -> Floats:
        return np.fmax(log_likelihood(particles), _IMPOSSIBLE)

    particles = ndtri(np.clip(qmc.Sobol(size, seed=rng).random(count), 1e-12, 1 - 1e-12))
    log_likelihoods, remaining, evidence = evaluate(particles), 1.0, 0.0
    for stage in range(1, MOST_STAGES + 1):
        if not np.ptp(log_likelihoods):
            return particles, evidence + remaining * float(log_likelihoods[0])
        increment = remaining if stage == MOST_STAGES else _increment(log_likelihoods, remaining)
        evidence += float(logsumexp(increment * log_likelihoods) - np.log(count))
        kept = resample(np.exp(increment * (log_likelihoods - log_likelihoods.max())), count, rng)
        remaining -= increment
        particles, log_likelihoods = _move(
            particles[kept], log_likelihoods[kept], evaluate, max(1 - remaining, increment), rng
        )
        if remaining <= 0:
            break
    return particles, evidence


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling: evenly spaced draws with one random offset."""
    edges = np.cumsum(weights)
    drawn = np.searchsorted(edges, (np.arange(count) + rng.random()) / count * edges[-1], "right")
    return np.minimum(drawn, len(weights) - 1)


def _increment(log_likelihoods: Floats, remaining: float) -> float:
    """The largest rise in the power, up to `remaining`, found by bisection.

    It keeps the effective sample size at half the particles that are possible at all.
    """
    gaps = log_likelihoods[log_likelihoods > _IMPOSSIBLE] - log_likelihoods.max()

    def survives(increment: float) -> bool:
        weights = np.exp(increment * gaps)
        return bool(weights.sum() ** 2 >= len(gaps) / 2 * (weights @ weights))

    if survives(remaining):
        return remaining
    low, high = -460.0, np.log(remaining)
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if survives(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def _move(
    particles: Floats,
    log_likelihoods: Floats,
    evaluate: Callable[[Floats], Floats],
    power: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Move the particles by differential evolution Metropolis steps.

    A step follows the difference of two other particles, which suits any shape of posterior and can
    jump between its modes. Steps go on until the typical particle has moved often enough.
    """
    count, size = particles.shape
    moves = 0.0
    for _ in range(MOST_MOVES):
        gaps = particles[rng.permutation(count)] - particles[rng.permutation(count)]
        scales = rng.choice([1, 1.7 / size**0.5, 1 / size**0.5, 0.3 / size**0.5, 0.05], (count, 1))
        some = (rng.random((count, 1)) < 0.7) | (rng.random((count, size)) < 0.5)
        jitter = 1e-3 * particles.std(axis=0) * rng.normal(size=(count, size))
        proposals = particles + some * scales * gaps + jitter
        proposed = evaluate(proposals)
        odds = power * (proposed - log_likelihoods) + (particles**2 - proposals**2).sum(axis=1) / 2
        accepted = -rng.exponential(size=count) < odds
        particles = np.where(accepted[:, None], proposals, particles)
        log_likelihoods = np.where(accepted, proposed, log_likelihoods)
        moves += accepted.mean()
        if moves > 1.5 + size:
            break
    return particles, log_likelihoods
