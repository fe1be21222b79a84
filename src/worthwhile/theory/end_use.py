"""What learning owes to its end use (chapters 4 and 5)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.finite.domain import probabilities
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError
from worthwhile.theory.supervised import confusion, with_random
from worthwhile.theory.world import TOLERANCE, Learner, Prior, Result, World

MOST_DINNER_CLASSES = 4


@dataclass(frozen=True)
class Witness:
    """A `payoff` table under which acting on a summary loses `loss`."""

    payoff: PayoffTable
    loss: float


def no_free_dinner(
    *learners: Learner,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    end_uses: Callable[[Floats], float] | None = None,
) -> Result:
    """Theorem 4.4.0.3: over all payoff tables of −1s and 1s, these learners and random guessing
    have the same expected utility, under any prior and on the training set too.

    It can fail if `end_uses` gives the tables, `[guess][class]`, unequal weights.
    """
    world = World(inputs, classes, size, prior)
    if classes > MOST_DINNER_CLASSES:
        raise InputError(f"Payoff tables are listed for at most {MOST_DINNER_CLASSES} classes.")
    cells = itertools.product((-1.0, 1.0), repeat=classes**2)
    tables = np.reshape(list(cells), (-1, classes, classes))
    weights = np.array([1 if end_uses is None else end_uses(t) for t in tables], dtype=float)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("`end_uses` must give each table a weight of 0 or more, and some more.")
    return Result.of_equal(
        {
            name: float(
                weights @ np.tensordot(tables, confusion(world, own, False)) / weights.sum()
            )
            for name, own in with_random(world, learners).items()
        }
    )


def witness(predictive: Any, summary: Any) -> Witness | None:
    """Theorem 4.3.0.2: a payoff table under which the probabilities that a `summary` implies lead
    to the wrong action. There is none if the summary is sufficient.

    It is a bet on the outcomes that the summary overrates, at odds halfway between the two beliefs.
    """
    true = probabilities(predictive, None, "The predictive's probabilities").ravel()
    told = probabilities(summary, true.shape, "The summary's probabilities")
    overrated = told > true
    if (told - true)[overrated].sum() <= TOLERANCE:
        return None
    bet = overrated - (told + true)[overrated].sum() / 2
    table = PayoffTable(
        ("bet", "pass"), tuple(map(str, range(len(true)))), np.array([bet, 0 * bet])
    )
    return Witness(table, float(table.payoff(true) - table.expected(true)[table.best(told)]))


def best_learner(
    rival: Learner,
    *,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    payoff: Any = None,
    believed: Prior = None,
) -> Result:
    """Theorem 5.3.3.1: acting on the posterior predictive does at least as well as acting on the
    `rival`'s probabilities, and better under some payoff unless they are the same.

    Every input is tested. The `witness` is for the rival's worst forecast, or None. It can fail if
    the Bayesian has `believed` another prior than the true one.
    """
    world, thought = (
        World(inputs, classes, size, prior),
        World(inputs, classes, size, believed or prior),
    )
    names = tuple(map(str, range(classes)))
    table, totals = PayoffTable(names, names, world.payoffs(payoff)), np.zeros(2)
    predictives = {seen.examples: seen.predictive for seen in thought.trainings()}
    gap, worst = 0.0, None
    for seen in world.trainings(off_training_set=False):
        # A prior that rules the data out leaves nothing to go on.
        ours = predictives.get(seen.examples, np.full((inputs, classes), 1 / classes))
        theirs, truly = world.guesses(rival, seen.examples), table.expected(seen.predictive)
        totals += seen.chance * (table.chances([ours, theirs]) * truly).sum(axis=2) @ seen.tested
        gaps = np.abs(theirs - seen.predictive).sum(axis=1)
        if gaps.max() > gap:
            gap, worst = gaps.max(), witness(seen.predictive[gaps.argmax()], theirs[gaps.argmax()])
    values = {"Bayesian": float(totals[0]), "rival": float(totals[1]), "witness": worst}
    return Result(bool(totals[0] >= totals[1] - TOLERANCE), values)
