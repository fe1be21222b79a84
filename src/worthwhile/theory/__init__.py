"""The dissertation's theorems, each worked out by enumeration for your learners and sizes.

Inputs and classes are numbered from 0. A learner is `learner(examples, x)`, where the examples are
(input, class) pairs. It returns a class, or probabilities. A searcher is `searcher(examples)`, and
returns the next input. A prior is a function from a tuple of every input's class to its weight.

With its defaults each function meets its theorem's assumptions. Some argument of each drops one.
"""

from worthwhile.theory.end_use import Witness, best_learner, no_free_dinner, witness
from worthwhile.theory.search import (
    active_no_free_lunch,
    bayesian_active_no_free_lunch,
    bayesian_optimization_no_free_lunch,
    optimization_no_free_lunch,
)
from worthwhile.theory.supervised import (
    bayesian_no_free_lunch,
    expected_utility,
    inner_product,
    no_free_lunch,
)
from worthwhile.theory.world import Result

__all__ = [
    "Result",
    "Witness",
    "active_no_free_lunch",
    "bayesian_active_no_free_lunch",
    "bayesian_no_free_lunch",
    "bayesian_optimization_no_free_lunch",
    "best_learner",
    "expected_utility",
    "inner_product",
    "no_free_dinner",
    "no_free_lunch",
    "optimization_no_free_lunch",
    "witness",
]
