"""Hamiltonian Monte Carlo (HMC) draws from a posterior whose prior is a standard normal.

The chain starts near the mode, with the curvature there as its mass matrix, so a short warm-up is
enough. The step size adapts during warm-up only: a chain whose step size follows its own recent
rejections does not have the posterior as its stationary distribution.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from worthwhile.arrays import Floats
from worthwhile.beliefs.gp.regression.constants import (
    ADAPTATION_RATE,
    FIRST_STEP_SIZE,
    LEAPFROG_STEPS,
    OPTIMIZER_STEPS,
    STEP_JITTER,
    TARGET_ACCEPTANCE,
    THINNING,
    WARM_UP,
)

Energy = Callable[[Floats], tuple[float, Floats]]


class State(NamedTuple):
    """A state of the chain is a position, with the energy and its gradient there."""

    position: Floats
    energy: float
    gradient: Floats


def sample(
    energy: Energy,
    curvature: Callable[[Floats], Floats],
    start: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Return `count` draws from the density exp(−energy): (count, parameters).

    `energy` also returns its gradient. `curvature` is a positive definite estimate of its Hessian.
    """
    mode = minimize(
        energy, start, jac=True, method="L-BFGS-B", options={"maxiter": OPTIMIZER_STEPS}
    )
    root = np.linalg.inv(np.linalg.cholesky(curvature(mode.x))).T
    state, step_size = State(mode.x, *energy(mode.x)), FIRST_STEP_SIZE
    for done in range(WARM_UP):
        state, acceptance = transition(energy, state, root, step_size, rng)
        # This is a Robbins–Monro update of the log step size.
        step_size *= np.exp(ADAPTATION_RATE * (acceptance - TARGET_ACCEPTANCE) / np.sqrt(done + 1))
    draws = np.empty((count, len(start)))
    for draw in draws:
        for _ in range(THINNING):
            state, _ = transition(energy, state, root, step_size, rng)
        draw[:] = state.position
    return draws


def transition(
    energy: Energy, state: State, root: Floats, step_size: float, rng: np.random.Generator
) -> tuple[State, float]:
    """Make one HMC proposal, and return the next state and the probability of acceptance.

    `root @ root.T` is the inverse mass matrix. The step size is jittered at random, so that the
    chain can enter and leave regions that are narrower than the mode.
    """
    step = step_size * rng.uniform(1 - STEP_JITTER, 1 + STEP_JITTER)
    momentum = rng.normal(size=len(root))
    before, proposal = state.energy + momentum @ momentum / 2, state
    for _ in range(LEAPFROG_STEPS):
        momentum = momentum - step / 2 * (proposal.gradient @ root)
        position = proposal.position + step * (root @ momentum)
        proposal = State(position, *energy(position))
        momentum = momentum - step / 2 * (proposal.gradient @ root)
    error = proposal.energy + momentum @ momentum / 2 - before
    acceptance = float(np.exp(np.minimum(-error, 0))) if np.isfinite(error) else 0.0
    return proposal if rng.random() < acceptance else state, acceptance
