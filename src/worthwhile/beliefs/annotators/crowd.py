"""A crowd's votes on classes: read by the confusion model, and then calibrated on known answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.calibration import CalibrationPosterior, Evidence
from worthwhile.beliefs.annotators.confidence import stated_evidence
from worthwhile.beliefs.annotators.confusion import (
    FLOOR,
    PRIOR_INFORMATION,
    ConfusionModel,
    cross_fitted,
    even_confusion,
    with_intervals,
)
from worthwhile.beliefs.annotators.constants import (
    ABILITY_VOTES,
    INDEPENDENT_RATIO,
    LONE_ERROR,
    MOST_IMPLIED,
    PRIOR_ACCURACY,
)
from worthwhile.beliefs.annotators.items import Votes

ENOUGH_CHECKS = 15


@dataclass(frozen=True, eq=False)
class VoteEvidence:
    """Sorts what the `confusion` model knows of each item by whether it rests on the crowd.

    `is_learned` and `is_independent` are (sources,). The crowd is the sources that are not
    independent. `exposure` is the share of the belief's labels that came from it: a belief that
    has learned from the crowd agrees with it, whether or not it is right.
    """

    confusion: ConfusionModel
    is_learned: Flags
    is_independent: Flags
    exposure: float

    def __call__(self, priors: Floats, more: int = 0) -> Evidence:
        """The evidence on items with these `priors`, once each has so many `more` votes."""
        model, votes, base = self.confusion, self.confusion.votes, np.log(self.confusion.base)
        weights = model.weights(votes.source, votes.counts[votes.item] + more - 1)[:, None]
        own, is_learned = weights * np.log(model.vote_likelihoods), self.is_learned[votes.source]
        alike = np.where(is_learned[:, None], weights * np.log(self._usual())[votes.label], own)
        is_independent = self.is_independent[votes.source, None]
        weighed, counted = (votes.by_item @ (logs * ~is_independent) for logs in (own, alike))
        # A majority also ignores the classes' frequency, which was learned from the same votes.
        voters = np.maximum(votes.by_item @ is_learned, 1)[:, None]
        counted -= np.isnan(priors) * (1 - 1 / voters) * base
        believed = np.maximum(model.log_priors(priors), np.log(FLOOR))
        taught = self.exposure * (believed - base)
        independent = np.where(priors == 0, -np.inf, votes.by_item @ (own * is_independent))
        stated = stated_evidence(votes, self.is_learned, weights[:, 0], len(base))
        weighed, counted = weighed + taught, counted + taught
        return Evidence(believed - taught, weighed, counted, independent, self.exposure, stated)

    def is_voted(self) -> Flags:
        """Whether each item has a vote from the crowd."""
        votes = self.confusion.votes
        return votes.by_item @ ~self.is_independent[votes.source] > 0

    def _usual(self) -> Floats:
        """One confusion matrix for all the sources that are learned. It is better than chance."""
        model, classes = self.confusion, len(self.confusion.base)
        voters = model.votes.source[self.is_learned[model.votes.source]]
        accuracy = model.accuracies[voters].mean() if len(voters) else PRIOR_ACCURACY
        return even_confusion(max(accuracy, 1.05 / classes), classes)


@dataclass(frozen=True, eq=False)
class CrowdModel:
    """See `NoiseModel`. `overrated` is how much more often each source seems right than it is."""

    evidence: VoteEvidence
    calibration: CalibrationPosterior
    overrated: Floats

    @property
    def confusion(self) -> ConfusionModel:
        return self.evidence.confusion

    @property
    def votes(self) -> Votes:
        return self.confusion.votes

    @property
    def log_odds_sd(self) -> float:
        return self.calibration.log_odds_sd

    def resized(self, items: int) -> "CrowdModel":
        return self._with(self.confusion.resized(items))

    def without_votes(self, items: int) -> "CrowdModel":
        return self._with(self.confusion.without_votes(items))

    def posteriors(self, priors: Floats) -> Floats:
        return self.calibration.best.posteriors(self.evidence(priors))

    def after(self, prior: Floats, source: int, label: Any) -> Floats:
        vote = Votes(np.zeros(1, int), np.array([source]), np.array([label]), 1)
        said = self.confusion.confusions[[source], :, [label]]
        return self._with(replace(self.confusion, votes=vote, vote_likelihoods=said)).posteriors(
            prior
        )

    def variances(self, forecasts: Floats) -> Floats:
        known = np.where(np.isnan(forecasts), self.confusion.base, forecasts)
        return np.maximum(1 - (known**2).sum(axis=-1), 1e-9)

    def combined(self) -> list[dict[str, Any]]:
        return self.confusion.combined()

    def abilities(self) -> Floats:
        """A learned source's interval also holds what is unknown of the shared errors."""
        model, is_learned = self.confusion, self.evidence.is_learned
        accuracies = np.where(
            is_learned, (model.accuracies - self.overrated).clip(0.001, 0.999), model.accuracies
        )
        shares = np.minimum(1, self.calibration.error_rate / np.maximum(1 - accuracies, FLOOR))
        variances = model.ability_variances + is_learned * (shares * self.log_odds_sd) ** 2
        return with_intervals(accuracies, np.minimum(variances, 1 / PRIOR_INFORMATION))

    def warnings(self, priors: Floats) -> list[str]:
        """A warning if the confidence in items with these `priors` has not been checked."""
        checks = self.calibration.checks
        is_open = self.evidence.is_voted() & (priors != 1).all(axis=1)
        if checks >= ENOUGH_CHECKS or not is_open.any():
            return []
        if not checks:
            return [
                "The confidence is unchecked: votes cannot show the errors that all sources share, "
                "and no row with votes has a known answer. About 40, drawn at random, would "
                "show them."
            ]
        return [
            "The confidence is almost unchecked: too few of the rows whose votes look sure have a "
            "known answer. About 40, drawn at random, would show the errors that all sources share."
        ]

    def _with(self, confusion: ConfusionModel) -> "CrowdModel":
        return replace(self, evidence=replace(self.evidence, confusion=confusion))


def calibrated(
    confusion: ConfusionModel,
    given: Sequence[Floats | None],
    truths: Floats,
    expected: Floats | None = None,
    labels: int = 0,
) -> CrowdModel:
    """Calibrate a model that was fitted with the `given` matrices, on the `truths` not NaN.

    `expected` is the belief's forecast of each item, made without the item's own answers, if there
    is a belief. It was trained on so many `labels`.
    """
    is_learned = np.array([own is None for own in given], bool)
    errors = np.array([1 - PRIOR_ACCURACY if own is None else _error(own) for own in given])
    is_independent = ~is_learned & (errors * INDEPENDENT_RATIO <= errors.max())
    evidence = VoteEvidence(confusion, is_learned, is_independent, 1.0)
    is_voted, is_known = evidence.is_voted(), ~np.isnan(truths[:, 0])
    if expected is None:
        expected = np.full(truths.shape, np.nan)
    else:
        evidence = replace(evidence, exposure=np.sum(is_voted & ~is_known) / max(labels, 1))
    held_out = replace(evidence, confusion=cross_fitted(confusion, given, truths, expected))
    found, votes = held_out(expected), confusion.votes
    answers = np.where(is_known[:, None], np.where(truths == 1, 0, -np.inf), found.independent)
    found = found._replace(independent=answers)
    crowd = votes.source[~is_independent[votes.source]]
    learned = float(is_learned[crowd].mean() if len(crowd) else is_learned.any())
    implied = _implied_share(evidence, found)
    calibration = CalibrationPosterior(found.take(np.flatnonzero(is_voted)), learned, implied)

    before = confusion.posteriors(np.where(is_known[:, None], truths, expected))
    falls = (before - calibration.best.posteriors(found))[votes.item, votes.label]
    counts = np.bincount(votes.source, minlength=len(given))
    overrated = np.bincount(votes.source, falls, len(given)) / (counts + ABILITY_VOTES)
    return CrowdModel(evidence, calibration, overrated)


def _implied_share(crowd: VoteEvidence, evidence: Evidence) -> float:
    """The share of items whose votes must say nothing, if the sources err as often as assumed.

    That is as was declared or, for a learned source with no second opinion, at least `LONE_ERROR`.
    """
    model, votes = crowd.confusion, crowd.confusion.votes
    is_declared = (~crowd.is_learned & ~crowd.is_independent)[votes.source]
    is_lone = crowd.is_learned[votes.source] & (votes.counts[votes.item] == 1)
    declared = lone = 0.0
    if is_declared.any():
        rate = 1 - model.accuracies[votes.source[is_declared]].mean()
        declared = _matched(evidence, votes.item[is_declared], votes.label[is_declared], rate)
    if is_lone.any():
        lone = _matched(evidence, votes.item[is_lone], votes.label[is_lone], LONE_ERROR)
    return max(min(declared, MOST_IMPLIED), min(lone, 2 * LONE_ERROR))


def _matched(evidence: Evidence, items: Ints, labels: Ints, error_rate: float) -> float:
    """The share of items whose votes say nothing, by matching these votes' expected error rate.

    Shared errors do not show as disagreement, with other votes or with a belief that learned from
    them. The gap that they leave is shrunk as by James and Stein, to 0 within two standard errors.
    """
    seen = 1 - softmax(evidence.prior + evidence.weighed, axis=1)[items, labels].mean()
    by_chance = 1 - softmax(evidence.prior, axis=1)[items, labels].mean()
    gap, variance = error_rate - seen, error_rate * (1 - error_rate) / len(np.unique(items))
    if gap <= 2 * np.sqrt(variance) or by_chance <= seen:
        return 0.0
    return float((gap - 4 * variance / gap) / (by_chance - seen))


def _error(confusion: Floats) -> float:
    return float(1 - confusion.diagonal().mean())
