"""No free lunch in supervised learning (chapter 3)."""

from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.theory.world import TOLERANCE, Examples, Learner, Prior, Result, World, named


def expected_utility(
    learner: Learner,
    *,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    payoff: Any = None,
    off_training_set: bool = True,
) -> float:
    """Over every function and every training set of `size`. `payoff[guess][class]` is by default 1
    for a right guess. Probabilities are read as the chances of each guess.
    """
    world = World(inputs, classes, size, prior)
    return float((confusion(world, learner, off_training_set) * world.payoffs(payoff)).sum())


def no_free_lunch(
    *learners: Learner,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    payoff: Any = None,
    off_training_set: bool = True,
) -> Result:
    """Theorem 3.3.0.2: these learners and random guessing have the same expected utility.

    It can fail with another `prior`, another `payoff`, or a test on the training set too.
    """
    world = World(inputs, classes, size, prior)
    table = world.payoffs(payoff)
    return Result.of_equal(
        {
            name: float((confusion(world, learner, off_training_set) * table).sum())
            for name, learner in with_random(world, learners).items()
        }
    )


def bayesian_no_free_lunch(
    *,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    off_training_set: bool = True,
) -> Result:
    """Theorem 3.6.0.7: after any training set, every class is equally probable at any other input.

    It can fail with another `prior`, and fails on the training set.
    """
    world = World(inputs, classes, size, prior)
    found = np.vstack([t.predictive[t.tested > 0] for t in world.trainings(off_training_set)])
    return Result.of_equal({"least": float(found.min()), "greatest": float(found.max())})


def inner_product(
    learner: Learner,
    *,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    payoff: Any = None,
    leak: float = 0.0,
) -> Result:
    """Theorem 3.3.0.1: E[U | data] = Σ_h Σ_f ρ(h | data) ρ(f | data) E[U | f, h, data].

    Both sides are worked out for each training set, and given as means over those. It fails if the
    hypothesis depends on more than the data: `leak` is the chance that it is copied from the truth.
    """
    if not 0 <= leak <= 1:
        raise InputError("`leak` is a probability.")
    world = World(inputs, classes, size, prior)
    table, functions, every = world.payoffs(payoff), world.functions, np.arange(inputs)
    sides, chances = [], []
    for seen in world.trainings(work=len(functions)):
        guesses = world.guesses(learner, seen.examples)
        each = (1 - leak) * (guesses @ table)[every, functions] + leak * table.diagonal()[functions]
        hypotheses = (1 - leak) * guesses[every, functions].prod(axis=1) + leak * seen.posterior
        paired = sum(
            share * table[np.ix_(own, own)]
            for share, own in zip(seen.tested, functions.T, strict=True)
        )
        sides.append([seen.posterior @ each @ seen.tested, hypotheses @ paired @ seen.posterior])
        chances.append(seen.chance)
    direct, product = np.average(sides, axis=0, weights=chances).tolist()
    holds = bool(np.ptp(sides, axis=1).max() <= TOLERANCE * np.abs(table).max())
    return Result(holds, {"expected utility": direct, "inner product": product})


def confusion(world: World, learner: Learner, off_training_set: bool) -> Floats:
    """The chance of each guess together with each true class."""
    return np.sum(
        [
            seen.chance * (world.guesses(learner, seen.examples).T * seen.tested) @ seen.predictive
            for seen in world.trainings(off_training_set)
        ],
        axis=0,
    )


def with_random(world: World, learners: tuple[Learner, ...]) -> dict[str, Learner]:
    def random(examples: Examples, x: int) -> Floats:
        return np.full(world.classes, 1 / world.classes)

    return named(learners, [("random", random)])
