"""Fallible sources of numbers: each one's bias and scatter, by a linear mixed model.

    answer = the item's true number + bias[source] + scatter[source] × a standard normal
    true number = its prior mean + level + its prior sd × a standard normal

The priors come from a belief that has learned from the same sources, so it may share their biases.
`level` is that shared error. Only answers from a source with no bias tell the two apart.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from worthwhile.arrays import Flags, Floats
from worthwhile.beliefs.annotators.constants import (
    BIAS_SD,
    LEVEL_SD,
    PRIOR_ACCURACY,
    SCATTER_ANSWERS,
)
from worthwhile.beliefs.annotators.items import Votes

PASSES, Z90 = 40, 1.6449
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
    loadings: Floats


@dataclass(frozen=True, eq=False)
class MeasurementModel:
    """The posterior about the sources. See `NoiseModel`.

    `covariance` is that of the level and then the `biases`. `known_level` is the variance that the
    level would have even if the biases were known, which the belief's own forecasts allow for.
    `scatters` rest on so many `answers`, and `spread` is the standard deviation of all answers.
    """

    votes: Votes
    biases: Floats
    scatters: Floats
    covariance: Floats
    known_level: float
    answers: Floats
    spread: float

    @property
    def level_variance(self) -> float:
        """The variance that unknown biases add to the forecast of a row that has no answer."""
        return max(0.0, float(self.covariance[0, 0]) - self.known_level)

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
        loadings = np.zeros((votes.items, len(self.covariance)))
        np.subtract.at(loadings, (votes.item, 1 + votes.source), weights * variance[votes.item])
        loadings[:, 0] = prior * variance * (sd > 0)
        return Posterior(mean + told * variance, variance * (sd > 0), loadings * (sd > 0)[:, None])

    def posteriors(self, priors: Floats) -> Floats:
        mean, variance, loadings = self.given_biases(priors)
        shared = ((loadings @ self.covariance) * loadings).sum(axis=1)
        shared -= loadings[:, 0] ** 2 * self.known_level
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
        errors = Z90 / np.sqrt(2 * self.answers)
        scatters = self.scatters[:, None] * np.exp(errors[:, None] * [0, 1, -1])
        correlations = np.sqrt(np.maximum(1 - (scatters / self.spread) ** 2, 0))
        return np.column_stack([correlations, self.biases, self.scatters]).round(9)

    def _filled(self, priors: Floats) -> Floats:
        centre = np.mean(self.votes.label) if len(self.votes.item) else 0.0
        return np.where(np.isnan(priors), [centre, self.spread], priors)


def fit_measurements(
    votes: Votes, errors: Errors, priors: Floats, spread: float
) -> MeasurementModel:
    """By expectation maximisation. A prior with an sd of 0 is an item's known number.

    Those items' residuals, too, say how far off the belief is, so `priors` has a third and a fourth
    column: the belief's mean and sd for each item, without any of the item's own answers.
    """
    sources, (truth, sd, mean, belief_sd) = len(errors.is_learned), priors.T
    is_fitted = errors.is_learned & np.isnan(errors.noises)
    correlations = np.where(is_fitted, PRIOR_ACCURACY, errors.correlations)
    usual = np.where(np.isnan(errors.noises), 1 - correlations**2, (errors.noises / spread) ** 2)
    usual = np.maximum(usual, TINY)

    # In units of the spread. A known number is one more answer, from a last source that is right.
    known, is_forecast = np.flatnonzero(sd == 0), ~np.isnan(mean)
    item, source = (
        np.append(votes.item, known),
        np.append(votes.source, np.full(len(known), sources)),
    )
    answers = np.append(votes.label, truth[known])
    residuals = (
        answers - np.where(is_forecast, mean, answers.mean() if len(item) else 0)[item]
    ) / spread
    expected = np.where(is_forecast, (belief_sd / spread) ** 2, 1.0) + TINY
    design = np.column_stack([np.ones(len(item)), np.eye(sources + 1)[source, :sources]])
    prior = np.diag(np.append(LEVEL_SD, np.where(errors.is_learned, BIAS_SD, 1e-6)) ** -2.0)
    by_item, counts = (
        Votes(item, source, answers, votes.items).by_item,
        np.bincount(source, minlength=sources + 1),
    )
    variances, inflation = usual, 1.0
    is_seen = by_item.sum(axis=1) > 0
    for _ in range(PASSES):
        weights = 1 / np.append(variances, 1e-8).clip(1e-8)[source]
        left = 1 / (1 / (inflation * expected) + by_item @ weights)
        sums = by_item @ (design * weights[:, None])
        precision = prior + design.T @ (design * weights[:, None]) - sums.T @ (sums * left[:, None])
        covariance = np.linalg.inv(precision)
        told = by_item @ (weights * residuals)
        effects = covariance @ (design.T @ (weights * residuals) - sums.T @ (left * told))
        own = left * (told - sums @ effects)
        loadings = design - (sums * left[:, None])[item]
        squares = (residuals - design @ effects - own[item]) ** 2 + left[item]
        squares += ((loadings @ covariance) * loadings).sum(axis=1)
        found = np.bincount(source, squares, sources + 1)[:sources] + SCATTER_ANSWERS * usual
        variances = np.where(is_fitted, found / (counts[:sources] + SCATTER_ANSWERS), usual)
        ratios = ((own**2 + left) / expected)[is_seen]
        inflation = (ratios.sum() + SCATTER_ANSWERS) / (len(ratios) + SCATTER_ANSWERS)

    # An answer shows its source's scatter only as far as its item is known without it.
    shown = np.bincount(source, (1 - left[item] * weights) ** 2, sources + 1)[:sources]
    return MeasurementModel(
        votes,
        spread * effects[1:] * errors.is_learned,
        spread * np.sqrt(variances),
        spread**2 * covariance,
        spread**2 / precision[0, 0],
        np.where(is_fitted, SCATTER_ANSWERS + shown, np.inf),
        spread,
    )
