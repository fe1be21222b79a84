"""No free lunch in choosing where to look (§6.7.1, chapter 7)."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError
from worthwhile.plans import Adopting, Locked, Pool, plan
from worthwhile.theory.world import (
    TOLERANCE,
    Examples,
    Learner,
    Prior,
    Result,
    Searcher,
    World,
    named,
)


def active_no_free_lunch(
    *searchers: Searcher,
    learner: Learner,
    inputs: int = 4,
    classes: int = 2,
    size: int = 2,
    prior: Prior = None,
    cost: Any = 0.0,
) -> Result:
    """Theorem 6.7.1.1, for a given learner: however its examples are chosen, it does as well on the
    other inputs. Sweeps up and down the inputs are compared too.

    It can fail with another `prior`, or with a `cost` for each input.
    """
    world, values = World(inputs, classes, size, prior), {}
    costs = world.belief()._domain.table(cost, "The cost")
    for name, searcher in _with_sweeps(world, searchers).items():
        values[name] = 0.0
        for examples, agree in _searches(world, searcher):
            rest = np.setdiff1d(np.arange(inputs), [x for x, _ in examples])
            right = world.guesses(learner, examples)[rest, world.functions[agree][:, rest]]
            spent = sum(costs[example] for example in examples)
            values[name] += float(world.weights[agree] @ (right.mean(axis=1) - spent))
    return Result.of_equal(values)


def bayesian_active_no_free_lunch(
    *, inputs: int = 4, classes: int = 2, size: int = 2, prior: Prior = None, cost: Any = 0.0
) -> Result:
    """Theorem 6.7.1.1: when the last input is the test, the best plans that start at each of the
    others are worth the same. It can fail with another `prior`, or with a `cost` for each input.
    """
    belief = World(inputs, classes, size, prior).belief()
    pool, test = Pool(range(inputs - 1)), Locked(items=[inputs - 1])
    return _alike(plan(belief, pool, test, size, cost=cost, stopping=False).options)


def optimization_no_free_lunch(
    *searchers: Searcher, inputs: int = 4, classes: int = 2, size: int = 2, prior: Prior = None
) -> Result:
    """Theorem 7.5.0.1: each histogram of values is as probable under any searcher. The `values` are
    the mean best value found. Sweeps up and down the inputs are compared too.

    It can fail with another `prior`, and fails for a searcher that goes back to an input.
    """
    world, found = World(inputs, classes, size, prior), {}
    for name, searcher in _with_sweeps(world, searchers).items():
        found[name] = histograms = Counter[tuple[int, ...]]()
        for examples, agree in _searches(world, searcher):
            histograms[tuple(sorted(y for _, y in examples))] += world.weights[agree].sum()
    every = {seen for histograms in found.values() for seen in histograms}
    same = Result.of_equal({name: [own[seen] for seen in every] for name, own in found.items()})
    best = {
        name: float(sum(chance * max(seen, default=0) for seen, chance in own.items()))
        for name, own in found.items()
    }
    return Result(same.holds, best)


def bayesian_optimization_no_free_lunch(
    *, inputs: int = 4, classes: int = 2, size: int = 2, prior: Prior = None, cost: Any = 0.0
) -> Result:
    """Theorems 7.6.0.3 and 7.7.0.4: all the inputs not yet tried are equally likely to be best, and
    the best plans that start at each input are worth the same, though not the same as no plan.

    It can fail with another `prior`, or with a `cost` for each input.
    """
    world = World(inputs, classes, size, prior)
    is_best = world.functions == world.functions.max(axis=1, keepdims=True)
    gap = max(np.ptp((t.posterior @ is_best)[t.tested > 0]) for t in world.trainings())
    belief, use = world.belief(), Adopting(lambda x, y: y)
    starts = _alike(plan(belief, Pool(), use, size, cost=cost, stopping=False).options)
    others = {"no search": plan(belief, Pool(), use, 0).value, "gap in chance best": float(gap)}
    return Result(bool(starts.holds and gap <= TOLERANCE), starts.values | others)


def _alike(options: dict[Any, float]) -> Result:
    if not options:
        raise InputError("A plan needs a `size` of 1 or more.")
    return Result.of_equal({f"start at {x}": value for x, value in options.items()})


def _searches(world: World, searcher: Searcher) -> Iterator[tuple[Examples, np.ndarray]]:
    """Each way that a search can go, with the positions of the functions that lead there."""
    inputs = Names.of("input", None, world.inputs)
    ways: list[tuple[Examples, np.ndarray]] = [((), np.flatnonzero(world.weights))]
    for examples, agree in ways:
        if len(examples) == world.size:
            yield examples, agree
            continue
        x = inputs.position(searcher(examples))
        answers = world.functions[agree, x]
        ways += [((*examples, (x, y)), agree[answers == y]) for y in np.unique(answers).tolist()]


def _with_sweeps(world: World, searchers: tuple[Searcher, ...]) -> dict[str, Searcher]:
    down = lambda examples: world.inputs - 1 - len(examples)  # noqa: E731
    return named(searchers, [("upward", len), ("downward", down)])
