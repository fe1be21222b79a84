"""Hamiltonian Monte Carlo for a posterior whose prior is a standard normal."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from worthwhile.arrays import Floats

CLIMB_STEPS = 12
LEAPS = 3
LONGEST_STEP = 0.6
WARM_UP = 2
THINNING = 2

Energy = Callable[[Floats], tuple[float, Floats]]


def sample(
    energy: Energy,
    curvature: Callable[[Floats], Floats],
    start: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """`count` draws from exp(−energy): (count, parameters). `energy` also gives its gradient.

    The chain starts near the mode with the curvature there as its mass, so it needs little warming.
    """
    at = minimize(energy, start, jac=True, method="L-BFGS-B", options={"maxiter": CLIMB_STEPS}).x
    root = np.linalg.inv(np.linalg.cholesky(curvature(at))).T
    (height, slope), step, chain = energy(at), LONGEST_STEP, []
    for _ in range(WARM_UP + THINNING * count):
        momentum = rng.normal(size=len(at))
        before, to, new_slope = height + momentum @ momentum / 2, at, slope
        for _ in range(LEAPS):
            momentum = momentum - step / 2 * (new_slope @ root)
            to = to + step * (root @ momentum)
            new_height, new_slope = energy(to)
            momentum = momentum - step / 2 * (new_slope @ root)
        if -rng.exponential() < before - new_height - momentum @ momentum / 2:
            at, height, slope, step = to, new_height, new_slope, min(LONGEST_STEP, step * 1.1)
        else:
            step *= 0.75
        chain.append(at)
    return np.array(chain[WARM_UP + THINNING - 1 :: THINNING])
