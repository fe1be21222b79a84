"""Fallible sources of numbers: each one's bias and scatter, by a linear mixed model.

    answer = the item's true number + bias[source] + scatter[source] × a standard normal
    true number = its prior mean + level + its prior sd × a standard normal

The priors come from a belief that has learned from the same sources, so it may share their biases.
`level` is that shared error. Only answers from a source with no bias tell the two apart.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from worthwhile.arrays import Flags, Floats, blocks
from worthwhile.beliefs.annotators.constants import (
    BIAS_SD,
    INFLATION_SD,
    LEVEL_SD,
    PRIOR_ACCURACY,
    SCATTER_SD,
)
from worthwhile.beliefs.annotators.items import Votes, summing

PASSES, TOLERANCE, Z90 = 200, 1e-3, 1.6449
TINY = 1e-12  # of the answers' variance: that of an answer that is right


class Errors(NamedTuple):
    """What is declared of each source, (sources,) each.

    That is its correlation with the truth, or else the standard deviation of its error, or else
    NaN in both. Only a source that `is_learned` can have a bias.
    """

    correlations: Floats
    noises: Floats
    is_learned: Flags


class Posterior(NamedTuple):
    """The items' numbers, if the level and the biases were known.

    Each `mean` moves by its `loadings`, (items, 1 + sources), times any error in those.
    """

    mean: Floats
    variance: Floats
    loadings: sparse.csr_array


@dataclass(frozen=True, eq=False)
class MeasurementModel:
    """The posterior about the sources. See `NoiseModel`.

    `covariance` is that of the level and then the `biases`. `known_level` is the variance that the
    level would have even if the biases were known, which the belief's own forecasts allow for.
    `scatter_errors` are the standard errors of the `scatters`' logarithms. `spread` is the standard
    deviation of all answers, and `totals` is that of each source's own.
    """

    votes: Votes
    biases: Floats
    scatters: Floats
    covariance: Floats
    known_level: float
    scatter_errors: Floats
    spread: float
    totals: Floats

    @property
    def level_variance(self) -> float:
        """The variance that unknown biases add to the forecast of a row that has no answer."""
        return max(0.0, float(self.covariance[0, 0]) - self.known_level)

    @property
    def log_odds_sd(self) -> float:
        return 0.0

    def resized(self, items: int) -> "MeasurementModel":
        return replace(self, votes=replace(self.votes, items=items))

    def without_votes(self, items: int) -> "MeasurementModel":
        return replace(self, votes=Votes.none(items))

    def given_biases(self, priors: Floats) -> Posterior:
        votes, (mean, sd) = self.votes, self._filled(priors).T
        weights, prior = self.scatters[votes.source] ** -2, 1 / (sd**2 + TINY * self.spread**2)
        variance = 1 / (prior + votes.by_item @ weights)
        told = votes.by_item @ (
            weights * (votes.label - self.biases[votes.source] - mean[votes.item])
        )
        is_open, columns = sd > 0, len(self.covariance)
        pulls = -weights * (variance * is_open)[votes.item]
        by_bias = sparse.csr_array((pulls, (votes.item, votes.source)), (votes.items, columns - 1))
        loadings = sparse.hstack([(prior * variance * is_open)[:, None], by_bias], format="csr")
        mean = mean + told * variance
        # An error in a scatter moves an item's mean by a part of that answer's residual.
        residuals = votes.label - self.biases[votes.source] - mean[votes.item]
        shares = weights / (votes.by_item @ weights)[votes.item]
        moves = (2 * shares * residuals * self.scatter_errors[votes.source]) ** 2
        variance = variance + np.minimum(votes.by_item @ moves, 1 / prior)
        return Posterior(mean, variance * is_open, sparse.csr_array(loadings))

    def posteriors(self, priors: Floats) -> Floats:
        mean, variance, loadings = self.given_biases(priors)
        level, voted = loadings[:, [0]].toarray()[:, 0], np.flatnonzero(self.votes.counts)
        shared = level**2 * self.covariance[0, 0]
        shared[voted] = _quadratic_forms(loadings[voted], self.covariance)
        shared -= level**2 * self.known_level
        return np.column_stack([mean, np.sqrt(variance + np.maximum(shared, 0))])

    def after(self, prior: Floats, source: int, label: Any) -> Floats:
        votes = Votes(np.zeros(1, int), np.array([source]), np.array([label]), 1)
        return replace(self, votes=votes).posteriors(prior)

    def variances(self, forecasts: Floats) -> Floats:
        return self._filled(forecasts)[:, 1] ** 2 + TINY * self.spread**2

    def combined(self) -> list[dict[str, Any]]:
        votes, weights = self.votes, self.scatters[self.votes.source] ** -2
        precisions = np.maximum(votes.by_item @ weights, 1e-300)
        means = votes.by_item @ (weights * (votes.label - self.biases[votes.source])) / precisions
        return [{"answer": y, "noise": p**-0.5} for y, p in zip(means, precisions, strict=True)]

    def abilities(self) -> Floats:
        """A source's accuracy is the correlation of its answers with the truth."""
        errors = Z90 * self.scatter_errors
        scatters = self.scatters[:, None] * np.exp(errors[:, None] * [0, 1, -1])
        is_right = self.scatters <= 2 * TINY**0.5 * self.spread
        correlations = np.sqrt(np.clip(1 - (scatters / self.totals[:, None]) ** 2, 0, 1 - 1e-8))
        correlations = np.where(is_right[:, None], 1, correlations).round(9)
        return np.column_stack([correlations, self.biases + 0.0, self.scatters * ~is_right])

    def _filled(self, priors: Floats) -> Floats:
        centre = np.mean(self.votes.label) if len(self.votes.item) else 0.0
        return np.where(np.isnan(priors), [centre, self.spread], priors)


def fit_measurements(
    votes: Votes, errors: Errors, priors: Floats, guess: tuple[float, float] | None = None
) -> MeasurementModel:
    """Find the most probable scatters by Fellner–Schall updates, and the biases given those.

    `priors` has four columns. The first two are each item's mean and sd, which is 0 for a known
    number. The others are the belief's mean and sd without any of the item's own answers. A `guess`
    at the outcome's mean and sd counts as two answers.
    """
    is_fitted, known = errors.is_learned & np.isnan(errors.noises), priors[:, 1] == 0
    groups = [votes.label[votes.source == n] for n in range(len(is_fitted))]
    spread, typical, totals = _standard_deviations([*groups, priors[known, 0]], guess)
    correlations = np.where(is_fitted, PRIOR_ACCURACY, errors.correlations)
    usual = np.where(np.isnan(errors.noises), typical**2 * (1 - correlations**2), errors.noises**2)
    usual = np.maximum(usual / spread**2, TINY)
    floors = _least_variances(votes, np.where(known, priors[:, 0], np.nan), len(groups)) / spread**2
    model, variances, inflation = _MixedModel(votes, errors, priors, spread), usual, np.ones(1)
    for _ in range(PASSES):
        fit = model.solve(variances, float(inflation[0]))
        factors = _update(*fit.scatters, variances / usual, SCATTER_SD)
        factors = np.where(is_fitted, np.maximum(factors, floors / variances), 1)
        factor = _update(*fit.items, inflation, INFLATION_SD)
        if np.abs(np.append(factors, factor) - 1).max() < TOLERANCE:
            break
        variances, inflation = variances * factors, inflation * factor
    scatter_errors = is_fitted / np.sqrt(SCATTER_SD**-2 + 2 * fit.informative)
    return MeasurementModel(
        votes,
        spread * fit.effects[1:] * errors.is_learned,
        spread * np.sqrt(variances) * np.exp(scatter_errors**2),  # the root of the posterior mean
        spread**2 * np.linalg.inv(fit.precision),
        spread**2 / fit.precision[0, 0],
        scatter_errors,
        spread,
        np.where(np.isnan(errors.correlations) | ~np.isnan(errors.noises), totals[:-1], typical),
    )


def _standard_deviations(
    groups: list[Floats], guess: tuple[float, float] | None
) -> tuple[float, float, Floats]:
    """That of all the answers, the greatest within one source's, and each source's own."""
    guessed = [guess[0] - guess[1], guess[0] + guess[1]] if guess else []
    every = np.concatenate([*groups, guessed])
    spread = float(every.std()) if len(every) and np.ptp(every) else 1.0
    counts = np.array([len(own) for own in groups])
    squares = np.array([own.var() * len(own) if len(own) else 0.0 for own in groups])

    def shrunk(sd: float) -> Floats:
        return np.sqrt((squares + 2 * sd**2) / (np.maximum(counts - 1, 0) + 2))

    within = shrunk(guess[1] if guess else spread)
    typical = float(within[counts > 0].max() if counts.any() else within[0])
    return spread, typical, shrunk(typical)


def _least_variances(votes: Votes, truths: Floats, sources: int) -> Floats:
    """A lower confidence bound on each source's error variance, from the items that are known.

    Errors that follow the inputs look like signal to the belief. Only this comparison shows them.
    """
    errors, floors = votes.label - truths[votes.item], np.zeros(sources)
    for source in range(sources):
        if len(own := errors[(votes.source == source) & ~np.isnan(errors)]) > 2:
            floors[source] = len(own) * own.var() / chdtri(len(own) - 1, 0.25)
    return floors


class _Fit(NamedTuple):
    """The `effects` are the level and the biases, with their `precision`.

    `scatters`, for each source, and `items` are standardised sums of squares, with their degrees of
    freedom. `informative` is how many answers' worth each source's show of its scatter. An answer
    that is alone on its item shows none, since its error could as well be the belief's.
    """

    effects: Floats
    precision: Floats
    scatters: tuple[Floats, Floats]
    items: tuple[Floats, Floats]
    informative: Floats


class _MixedModel:
    """The answers' residuals from the belief, in units of the spread.

    A known number counts as one more answer, from a last source that is right.
    """

    def __init__(self, votes: Votes, errors: Errors, priors: Floats, spread: float) -> None:
        self._count, (truth, sd, mean, belief_sd) = len(errors.is_learned), priors.T
        known, is_forecast = np.flatnonzero(sd == 0), ~np.isnan(mean)
        self._item = np.append(votes.item, known)
        self._source = np.append(votes.source, np.full(len(known), self._count))
        answers = np.append(votes.label, truth[known])
        centres = np.where(is_forecast, mean, answers.mean() if len(answers) else 0)
        self._residuals = (answers - centres[self._item]) / spread
        self._expected = np.where(is_forecast, (belief_sd / spread) ** 2, 1.0) + TINY
        self._by_source = summing(self._source, self._count + 1)[: self._count]
        ones = sparse.csr_array(np.ones((len(answers), 1)))
        self._design = sparse.csr_array(sparse.hstack([ones, self._by_source.T], format="csr"))
        self._prior = np.diag(np.append(LEVEL_SD, np.where(errors.is_learned, BIAS_SD, 1e-6)) ** -2)
        self._by_item = summing(self._item, votes.items)
        self._is_compared = np.bincount(self._item)[self._item] > 1

    def solve(self, variances: Floats, inflation: float) -> _Fit:
        """The posterior, given the sources' `variances` and a factor on the belief's."""
        design, residuals, item, by_item = self._design, self._residuals, self._item, self._by_item
        weights = 1 / np.append(variances, 0).clip(1e-8)[self._source]
        weighted, prior = design * weights[:, None], inflation * self._expected
        left, sums = 1 / (1 / prior + by_item @ weights), by_item @ weighted
        moves = sparse.csr_array(sums * left[:, None])
        precision = self._prior + (design.T @ weighted - sums.T @ moves).toarray()
        covariance, told = np.linalg.inv(precision), by_item @ (weights * residuals)
        effects = covariance @ (weighted.T @ residuals - moves.T @ told)
        offsets = left * told - moves @ effects
        freedom = 1 - weights * (left[item] + _quadratic_forms(design - moves[item], covariance))
        squares = weights * (residuals - design @ effects - offsets[item]) ** 2
        item_freedom = 1 - (left + _quadratic_forms(moves, covariance)) / prior
        items = np.sum(offsets**2 / prior, keepdims=True), np.sum(item_freedom, keepdims=True)
        scatters = self._by_source @ squares, self._by_source @ freedom
        return _Fit(
            effects, precision, scatters, items, self._by_source @ (freedom**2 * self._is_compared)
        )


def _quadratic_forms(rows: sparse.csr_array, matrix: Floats) -> Floats:
    """r M rᵀ for each of the sparse `rows` r."""
    parts = (rows[part] for part in blocks(rows.shape[0], len(matrix)))
    return np.concatenate([np.empty(0), *((own * (own @ matrix)).sum(axis=1) for own in parts)])


def _update(squares: Floats, freedom: Floats, ratios: Floats, prior_sd: float) -> Floats:
    """The factor that moves variances toward their most probable values.

    Each is `ratios` times its prior median, and the logarithm of its root has this `prior_sd`.
    """
    damping, pull = prior_sd**-2, np.log(ratios) / (2 * prior_sd**2)
    return (squares + damping + np.maximum(-pull, 0)) / (freedom + damping + np.maximum(pull, 0))
