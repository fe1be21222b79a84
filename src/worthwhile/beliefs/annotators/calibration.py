"""Calibrate a crowd's consensus on known answers, since votes cannot show shared errors.

An item's forecast is

    (1 − ρ) softmax(prior + t ((1 − λ) weighed + λ counted) + b + k · stated) + ρ softmax(prior).

With the chance ρ the votes say nothing about the item, however well they agree. The inverse
temperature t scales their evidence, λ moves from Dawid–Skene toward a majority vote, and b is the
crowd's bias against each class. The slopes k are the trust in the confidences that sources state
(`confidence.py`), and are there only if some source states them.

The likelihood is that of each known answer given its item's votes. Items are often checked because
their votes look doubtful. Such checks are weighted down, and do not stand for items that look sure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp, softmax

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.annotators.constants import (
    AS_SURE,
    CLASS_BIAS_SD,
    COUNTING_MEDIAN,
    COUNTING_SD,
    DECLARED_SD,
    DOUBTFUL_SHARES,
    FIRST_CHECKS,
    POWER_SD,
    SHARED_MEDIAN,
    SHARED_SD,
    SURE_SHARE,
    TRUST_MEAN,
    TRUST_SD,
    UNCHECKED_CHANCE,
    UNCHECKED_COUNTING,
    UNCHECKED_SD,
    UNCHECKED_SHARED,
    WIDENING,
)

PROPOSALS, DRAWS, PROPOSAL_WIDTH, TINY = 512, 128, 1.2, 1e-300
MAX_CHECKS, SAMPLE_CELLS, LEAST_SAMPLE = 2000, 1200, 100


class Evidence(NamedTuple):
    """What is known of some items, as logarithms: (items, classes) each.

    The `prior` owes nothing to the crowd. The crowd's votes are `weighed` by each source's
    confusion matrix, or `counted` alike. `independent` is the likelihood of the answers that do not
    share the crowd's errors, such as known ones. `exposure`, from 0 to 1, scales the crowd's bias.
    `stated` is (items, classes, slopes): the scores of the confidences in the votes for each class.
    """

    prior: Floats
    weighed: Floats
    counted: Floats
    independent: Floats
    exposure: float
    stated: Floats | None = None

    def take(self, items: Ints | slice) -> "Evidence":
        prior, weighed, counted, independent = (own[items] for own in self[:4])
        stated = None if self.stated is None else self.stated[items]
        return Evidence(prior, weighed, counted, independent, self.exposure, stated)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The `terms` are logit ρ, log t, logit λ, then b and then any k, on their last axis.

    With a first axis they are many calibrations, and the results gain that axis.
    """

    terms: Floats

    @property
    def shared(self) -> Any:
        return expit(self._term(0))

    @property
    def power(self) -> Any:
        return np.exp(self._term(1))

    @property
    def counting(self) -> Any:
        return expit(self._term(2))

    def consensus(self, evidence: Evidence) -> Floats:
        """The log odds of each item's classes, if its votes do say something."""
        votes = evidence.weighed + self.counting * (evidence.counted - evidence.weighed)
        biases, trust = np.split(self.terms[..., 3:], [votes.shape[-1]], axis=-1)
        found = evidence.prior + self.power * votes + evidence.exposure * biases[..., None, :]
        if evidence.stated is None:
            return found
        return found + np.tensordot(trust, evidence.stated, (-1, -1))

    def forecasts(self, evidence: Evidence) -> Floats:
        """The chances of each item's classes, before its independent answers."""
        consensus = softmax(self.consensus(evidence), axis=-1)
        return consensus + self.shared * (softmax(evidence.prior, axis=-1) - consensus)

    def posteriors(self, evidence: Evidence) -> Floats:
        return updated(self.forecasts(evidence), evidence.independent)

    def scores(self, evidence: Evidence, slopes: Floats) -> Floats:
        """Each item's gradient in the terms, (items, terms), from its `slopes` in the forecasts."""
        shared, counting, gap = self.shared, self.counting, evidence.counted - evidence.weighed
        consensus = softmax(self.consensus(evidence), axis=1)
        centred = slopes - (slopes * consensus).sum(axis=1, keepdims=True)
        inner = (1 - shared) * consensus * centred
        parts = [
            shared * (1 - shared) * centred * softmax(evidence.prior, axis=1),
            inner * self.power * (evidence.weighed + counting * gap),
            inner * self.power * counting * (1 - counting) * gap,
        ]
        columns = [*(own.sum(axis=1) for own in parts), evidence.exposure * inner]
        if evidence.stated is not None:
            columns.append(np.einsum("ic,ick->ik", inner, evidence.stated))
        return np.column_stack(columns)

    def _term(self, position: int) -> Any:
        return self.terms[position] if self.terms.ndim == 1 else self.terms[:, position, None, None]


def updated(chances: Floats, log_likelihoods: Floats) -> Floats:
    """Bayes' rule, on the last axis."""
    joint = (chances + TINY) * np.exp(log_likelihoods - log_likelihoods.max(axis=-1, keepdims=True))
    return joint / joint.sum(axis=-1, keepdims=True)


class CalibrationPosterior:
    """What the items with independent answers show, among the `voted` items of a crowd.

    `learned` is the share of the crowd whose accuracy was not declared. The sources' assumed
    accuracies count the errors that are shared, and imply that the votes say nothing about the
    share `implied` of the items. That stands until known answers say otherwise.
    """

    def __init__(self, voted: Evidence, learned: float, implied: float = 0.0) -> None:
        classes = voted.prior.shape[1]
        # Votes that say nothing are still right by chance, and more often among fewer classes.
        scale = classes / (2 * classes - 2)
        medians = [logit(max(SHARED_MEDIAN * scale, implied)), 0, logit(COUNTING_MEDIAN)]
        slopes = 0 if voted.stated is None else voted.stated.shape[2]
        others = np.append(np.zeros(classes), [TRUST_MEAN] * slopes)
        self._mean = np.append(medians, others)
        self._unchecked_sd = learned * UNCHECKED_SD + (1 - learned) * DECLARED_SD
        self._sds = np.array(
            [SHARED_SD, POWER_SD, COUNTING_SD, *[CLASS_BIAS_SD] * classes, *[TRUST_SD] * slopes]
        )
        shared = logit(max(UNCHECKED_SHARED * scale * learned, implied, TINY))
        self._unchecked = Calibration(np.append([shared, 0, logit(UNCHECKED_COUNTING)], others))
        is_checked = voted.independent.min(axis=1) < voted.independent.max(axis=1)
        self._checked = voted.take(_some(np.flatnonzero(is_checked), MAX_CHECKS))
        size = max(LEAST_SAMPLE, SAMPLE_CELLS // classes)
        self._voted = voted.take(_some(np.arange(len(is_checked)), MAX_CHECKS))
        self._sample = voted.take(_some(np.flatnonzero(~is_checked | is_checked.all()), size))

    @property
    def checks(self) -> float:
        """How many known answers on items drawn at random the checked items are worth."""
        return float(-FIRST_CHECKS * np.log(self._unchecked_weights.mean() + TINY))

    @property
    def draws(self) -> Calibration:
        """Equally likely calibrations under the wide prior."""
        return self._sampled[0]

    @cached_property
    def _sampled(self) -> tuple[Calibration, float]:
        """The `draws` and their log evidence, by importance sampling from a Laplace fit."""
        normal = np.random.default_rng(0).normal(size=(PROPOSALS // 2, len(self._sds)))
        normal, checked = np.stack([normal, -normal], axis=1).reshape(PROPOSALS, -1), self._checked
        if not len(checked.prior):
            return Calibration(self._mean + self._sds * normal[:DRAWS]), 0.0
        likelihoods, weights = softmax(checked.independent, axis=1), self._weights[:, None]

        def fit(forecasts: Floats) -> tuple[float, Floats]:
            chances = (forecasts * likelihoods).sum(axis=1, keepdims=True) + TINY
            return (weights * np.log(chances)).sum(), weights * likelihoods / chances

        mode = _most_probable(checked, fit, self._mean, self._sds)
        scores = (
            mode.scores(checked, fit(mode.forecasts(checked))[1]) * self._sds / np.sqrt(weights)
        )
        precisions, axes = np.linalg.eigh(scores.T @ scores + np.eye(len(self._sds)))
        normal[:, -3:] *= PROPOSAL_WIDTH  # in the directions that the answers bear on most
        terms = mode.terms + self._sds * (normal @ (axes / np.sqrt(precisions)).T)
        logs = (normal[:, :-3] ** 2).sum(axis=1) + ((normal[:, -3:] / PROPOSAL_WIDTH) ** 2).sum(1)
        logs = (logs - (((terms - self._mean) / self._sds) ** 2).sum(axis=1)) / 2
        for part in blocks(PROPOSALS, likelihoods.size):
            chances = (Calibration(terms[part]).forecasts(checked) * likelihoods).sum(axis=2)
            logs[part] += np.log(chances + TINY) @ self._weights
        levels = (np.arange(DRAWS) + 0.5) / DRAWS
        volume = 3 * np.log(PROPOSAL_WIDTH) - np.log(precisions).sum() / 2
        draws = Calibration(terms[np.searchsorted(softmax(logs).cumsum(), levels)])
        return draws, float(logsumexp(logs) + volume - np.log(PROPOSALS))

    @cached_property
    def _kept(self) -> Floats:
        """The weight of the unchecked calibration on each item of the sample.

        As far as the checks reach an item, it is that calibration's posterior probability.
        """
        likelihoods = softmax(self._checked.independent, axis=1)
        chances = (self._unchecked.forecasts(self._checked) * likelihoods).sum(axis=1)
        odds = logit(UNCHECKED_CHANCE) + np.log(chances + TINY) @ self._weights - self._sampled[1]
        return self._unchecked_weights + (1 - self._unchecked_weights) * expit(odds)

    @cached_property
    def best(self) -> Calibration:
        """The one calibration whose forecasts are nearest, in cross-entropy, to the draws' mean.

        The prior is far wider than most crowds need, so that it does not hold back a few known
        answers. It takes over from the unchecked calibration during the first of them.
        """
        if not len(self._checked.prior):
            return self._unchecked
        kept = self._kept[:, None]
        aim = kept * self._unchecked.forecasts(self._sample) + (1 - kept) * self._drawn.mean(axis=0)
        weights = aim * SAMPLE_CELLS / len(aim)

        def fit(forecasts: Floats) -> tuple[float, Floats]:
            return (weights * np.log(forecasts + TINY)).sum(), weights / (forecasts + TINY)

        unchecked = np.maximum(self._unchecked.terms, self._mean - 2 * self._sds)
        start = kept.mean() * unchecked + (1 - kept.mean()) * self.draws.terms.mean(axis=0)
        return _most_probable(self._sample, fit, start, self._sds)

    @property
    def error_rate(self) -> float:
        """The share of the items whose likeliest class is wrong, before independent answers."""
        errors = 1 - self.best.forecasts(self._sample).max(axis=1)
        return float(errors.sum() / max(len(errors), 1))

    @cached_property
    def log_odds_sd(self) -> float:
        """The root mean square of the shift, in the log odds of every item's likeliest class, that
        gives the share of them that each draw expects to be right.
        """
        if not len(self._checked.prior):
            return self._unchecked_sd if len(self._sample.prior) else 0.0
        forecasts, items = self.best.forecasts(self._sample), np.arange(len(self._sample.prior))
        top, shifts = forecasts.argmax(axis=1), np.linspace(-4, 4, 33)
        odds = logit(forecasts[items, top].clip(1e-9, 1 - 1e-9))
        shares = expit(odds + shifts[:, None]).mean(axis=1)
        drawn = np.interp(self._drawn[:, items, top].mean(axis=1), shares, shifts)
        kept, variance = self._unchecked_weights.mean(), WIDENING**2 * np.mean(drawn**2)
        return float(np.sqrt(kept * self._unchecked_sd**2 + (1 - kept) * variance))

    @cached_property
    def _unchecked_weights(self) -> Floats:
        """The weight that the unchecked calibration keeps on each item of the sample.

        It falls with the checks of items that looked at least as sure, over such items' share of
        the sample. So checks of doubtful items leave the sure ones as they were.
        """
        if not len(self._checked.prior):
            return np.ones(1)
        own, every = self._sureness(self._checked), self._sureness(self._sample)
        least = AS_SURE * np.minimum(every, np.quantile(every, 1 - SURE_SHARE))[:, None]
        certainty = _margins(softmax(self._checked.independent, axis=1)) ** 2
        counts = (own >= least) @ (self._weights * certainty) / (every >= least).mean(axis=1)
        return np.exp(-np.minimum(counts, len(own)) / FIRST_CHECKS)

    @cached_property
    def _weights(self) -> Floats:
        """Each check's weight. It is below 1 in a doubtful stratum that holds far more checks than
        a random draw would, or the calibration would suit those items and not the rest.
        """
        own, every = self._sureness(self._checked), self._sureness(self._voted)
        edges = AS_SURE * np.quantile(every, DOUBTFUL_SHARES)
        counts, sizes = (
            np.bincount(np.digitize(x, edges), minlength=len(edges) + 1) for x in (own, every)
        )
        most = 2 * sizes * counts[-1] / sizes[-1] + np.sqrt(counts)
        return np.minimum(1, most / np.maximum(counts, 1))[np.digitize(own, edges)]

    def _sureness(self, evidence: Evidence) -> Floats:
        return _margins(self._unchecked.consensus(evidence))

    @cached_property
    def _drawn(self) -> Floats:
        return self.draws.forecasts(self._sample)


def _most_probable(
    evidence: Evidence, fit: Callable[[Floats], tuple[float, Floats]], mean: Floats, sds: Floats
) -> Calibration:
    """The mode under a normal prior. `fit` gives forecasts' log likelihood and its gradient."""

    def energy(z: Floats) -> tuple[float, Floats]:
        calibration = Calibration(mean + sds * z)
        found, slopes = fit(calibration.forecasts(evidence))
        return float(z @ z / 2 - found), z - sds * calibration.scores(evidence, slopes).sum(axis=0)

    start, bounds = np.zeros(len(mean)), [(-6, 6)] * len(mean)
    found = minimize(energy, start, jac=True, bounds=bounds, options={"ftol": 1e-6, "maxiter": 40})
    return Calibration(mean + sds * found.x)


def _margins(chances: Floats) -> Floats:
    second, first = np.sort(chances, axis=1)[:, -2:].T
    return first - second


def _some(items: Ints, most: int) -> Ints:
    return np.random.default_rng(0).permutation(items)[:most]
