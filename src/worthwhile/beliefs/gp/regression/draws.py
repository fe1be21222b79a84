"""The draws of one outcome's hyperparameters, and which results each is fitted to.

A related source shapes the kernel too, so one that is useless could make the truth look flat, and
end the study before it is found out. So the posterior is a mixture of two models: the sources are
related, or the right ones stand alone. Their odds follow how well each forecasts the right sources'
results, one left out at a time (pseudo-Bayes factors), and each gets its share of the draws. A
draw in which every relation is weak counts for the second model too.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy.special import expit, logit, logsumexp

from worthwhile.arrays import Flags, Floats, Ints, one_hot
from worthwhile.beliefs.gp.regression.constants import (
    CORRELATION_FACTORS,
    LEAST_UNRELATED_CHANCE,
    MOST_FITTED,
    UNRELATED_CHANCE,
    WEAK_CORRELATION,
)
from worthwhile.beliefs.gp.regression.evidence import (
    FittedResults,
    Posterior,
    draw_hyperparameters,
    split,
    with_scaled_correlations,
)
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters
from worthwhile.beliefs.gp.regression.results import Results
from worthwhile.io.spaces import keys

DRAWS = 8
UNRELATED_FIRST = np.array([1, 5, 3, 7, 0, 4, 2, 6])  # so that they have each other kind of draw


def draws_for(results: Results, order: Ints, rng: np.random.Generator) -> tuple[Floats, Flags]:
    """Return the draws, and which of them take the related sources to be unrelated.

    Of too many results, those that come first in the `order` are fitted.
    """
    draws, is_unrelated = _chains(results, order, rng), np.zeros(DRAWS, bool)
    if not results.related:
        return draws, is_unrelated
    alone = _chains(results, order[results.tasks[order] == 0], rng, related=0)
    rows = _fitted_rows(results, order, results.outliers.refuted)
    right = rows[results.tasks[rows] == 0]
    odds = logit(UNRELATED_CHANCE)
    if len(right):
        odds += _score(replace(results.fitted(right), related=0), alone)
        odds -= _score(results.fitted(rows), draws)
    count = max(round(DRAWS * expit(odds)), int(expit(odds) > LEAST_UNRELATED_CHANCE))
    is_unrelated[UNRELATED_FIRST[:count]] = True
    is_unrelated |= _strongest_correlations(draws, results.related) < WEAK_CORRELATION
    draws[is_unrelated, : alone.shape[1]] = alone[is_unrelated]
    factors = np.array(CORRELATION_FACTORS)
    return with_scaled_correlations(draws, results.related, factors), is_unrelated


def _chains(
    results: Results, order: Ints, rng: np.random.Generator, related: int | None = None
) -> Floats:
    """Draws that leave out other outliers have their own chain."""
    found = []
    for flags, same in groupby(results.outliers.set_aside(DRAWS).tolist()):
        fitted = results.fitted(_fitted_rows(results, order, np.array(flags, bool)))
        fitted = fitted if related is None else replace(fitted, related=related)
        found.append(draw_hyperparameters(fitted, len([*same]), rng))
    return np.vstack(found)


def _strongest_correlations(draws: Floats, related: int) -> Floats:
    """Return the most that any source's results, noise included, follow the truth in each draw."""
    of_kernel, relations = split(draws, related)
    kernel = Hyperparameters.of(of_kernel)
    variances = (kernel.signal + kernel.rough)[:, None] * relations.ratios**2
    shares = variances / (variances + relations.noises(kernel.noise))
    return np.abs(relations.correlations * np.sqrt(shares))[:, 1:].max(axis=1)


def _score(results: FittedResults, draws: Floats) -> float:
    """Return the log leave-one-out density of the right results, by importance sampling."""
    densities = np.array([*map(Posterior(results).held_out, draws)])
    return float(-logsumexp(-densities, axis=0, b=1 / len(draws)).sum())


def _fitted_rows(results: Results, order: Ints, set_aside: Flags) -> Ints:
    """At most `MOST_FITTED` rows. Each task gets an even share, as far as it has results.

    In a related task, results at the right sources' settings come first: they show the relation.
    """
    rows = order[(results.is_telling & ~set_aside & ~results.is_chance_tie)[order]]
    if len(rows) <= MOST_FITTED or not results.related:
        return rows[:MOST_FITTED]
    is_paired = np.isin(keys(results.x[rows]), keys(results.x[results.tasks == 0]))
    rows = rows[np.argsort(~is_paired, kind="stable")]
    tasks = one_hot(results.tasks[rows], results.related + 1)
    return rows[np.argsort((tasks * tasks.cumsum(axis=0)).sum(axis=1), kind="stable")[:MOST_FITTED]]
