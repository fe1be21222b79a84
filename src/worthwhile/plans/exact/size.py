"""Bound the size of an exact plan before any of it is computed."""

from collections.abc import Iterator

import numpy as np
from scipy.special import comb

from worthwhile.errors import InputError
from worthwhile.plans.exact.recursion import Problem

MAX_HORIZON = 500
MAX_CELLS = 4e7


def check_size(problem: Problem) -> None:
    """Refuse a problem whose plan could need more than `MAX_CELLS` numbers.

    Each state holds a number for each input and outcome, and has a child for each answer.
    """
    belief, domain = problem.belief, problem.belief._domain
    answers = len(domain.inputs) * len(domain.outcomes)
    extras = len(problem.queries._start(domain.inputs)) + len(problem.use._start(domain))
    width = len(belief._state) + extras
    cells, fits, states = 0.0, 0, 0.0
    for count, branches in _counts(problem, extras > 0):
        children = branches * (width if belief._drifts or not belief._is_noisy else 4)
        if cells + count * (answers + width) <= MAX_CELLS:
            fits += 1
        cells, states = cells + count * (answers + width + children), states + count
    if cells > MAX_CELLS:
        shorter = f" A horizon of {fits - 1} fits." if fits > 1 else ""
        raise InputError(
            f"The exact plan could have {states:.3g} states, and needs {cells:.3g} numbers where "
            f"the limit is {MAX_CELLS:.0e}.{shorter} For a larger problem, use a label study."
        )


def _counts(problem: Problem, has_extras: bool) -> Iterator[tuple[float, float]]:
    """For each step, upper bounds on its number of states and on each state's children."""
    belief, queries, inputs = problem.belief, problem.queries, problem.belief._domain.inputs
    chances = belief._forecasts(belief._state[None])[0] if problem.truth is None else problem.truth
    possible = (chances > 0).sum(axis=1) if not belief._drifts else chances.shape[1]
    sizes, start = np.broadcast_to(possible, len(inputs)), queries._start(inputs)[None]
    repeats = queries._repeats(inputs, problem.horizon)
    is_sure = not (belief._is_noisy or has_extras)
    # The number of ways to have so many answers, where their order does not matter.
    ways, paths = np.ones(1), 1.0
    for size, most in zip(sizes, np.minimum(repeats, 1) if is_sure else repeats, strict=True):
        own = comb(np.arange(most + 1) + size - 1, size - 1)
        ways = np.minimum(np.convolve(ways, np.minimum(own, 1e140))[: problem.horizon + 1], 1e140)
    for step in range(problem.horizon + 1):
        unordered = ways[0 if queries._may_pass or is_sure else step : step + 1].sum()
        branches = 0.0
        if step < problem.horizon:
            branches = sizes @ queries._open(inputs, start, step).ravel()
            if queries._may_pass:
                branches += 1
        yield paths if belief._drifts else min(paths, unordered), branches
        paths = min(paths * float(branches), 1e140)
