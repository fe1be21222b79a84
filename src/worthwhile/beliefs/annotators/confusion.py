"""A Dawid–Skene model of fallible sources (§9.7), fitted by expectation maximisation.

The sources' confusion matrices and the items' true classes are learned together from votes. A
source's matrix is shrunk toward its one ability times the pattern of errors that all share. Each
vote's likelihood comes from a matrix that was learned without it. Sources err on the same hard
items, so n votes on one item count as n / (1 + overlap × (n − 1)) independent ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.constants import (
    ABILITY_VOTES,
    CLASS_ITEMS,
    OVERLAP_INFLATION,
    OVERLAPS,
    PATTERN_VOTES,
    PRIOR_ACCURACY,
    SHRINKAGES,
)
from worthwhile.beliefs.annotators.items import Votes, summing

PASSES, FOLDS, FLOOR, Z90 = 15, 3, 1e-12, 1.6449
PRIOR_INFORMATION = ABILITY_VOTES * PRIOR_ACCURACY * (1 - PRIOR_ACCURACY)  # about a log odds


@dataclass(frozen=True, eq=False)
class ConfusionModel:
    """The posterior about how sources confuse classes, in the manner of Dawid and Skene (1979).

    `confusions` is (sources, true classes, answers), and `vote_likelihoods` is (votes, classes).
    `ability_variances` are those of the sources' log odds of being right, and `error_sharing` is
    how far each is misled by what misleads the others. `base` is the classes' frequency, and
    `shrinkage` is the votes that each row of a matrix was shrunk by.
    """

    votes: Votes
    confusions: Floats
    vote_likelihoods: Floats
    ability_variances: Floats
    error_sharing: Floats
    overlap: float
    base: Floats
    shrinkage: float = SHRINKAGES[0]

    def weights(self, sources: Ints, others: Ints) -> Floats:
        """The weight of a vote by each of the `sources`, given so many `others` on its item."""
        return 1 / (1 + self.overlap * self.error_sharing[sources] * np.maximum(others, 0))

    def evidence(self, more: int = 0) -> Floats:
        """Each item's log likelihood, (items, classes), once it has so many `more` votes."""
        return self.votes.by_item @ self._logs(more)

    def posteriors(self, priors: Floats) -> Floats:
        """Each item's posterior, (items, classes). A prior of NaN stands for `base`."""
        return softmax(self.log_priors(priors) + self.evidence(), axis=1)

    def resized(self, items: int) -> "ConfusionModel":
        return replace(self, votes=replace(self.votes, items=items))

    def without_votes(self, items: int) -> "ConfusionModel":
        return replace(self, votes=Votes.none(items), vote_likelihoods=self.vote_likelihoods[:0])

    def combined(self) -> list[dict[str, Any]]:
        likelihoods = softmax(self.evidence(), axis=1).round(9)
        return [{"answer": int(own.argmax()), "likelihood": (*own,)} for own in likelihoods]

    def log_priors(self, priors: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.where(np.isnan(priors), self.base, priors))

    def without_own(self, priors: Floats) -> Floats:
        """For each vote, its item's posterior from the other votes: (votes, classes)."""
        logs = self._logs(-1)
        whole = self.log_priors(priors) + self.votes.by_item @ logs
        return softmax(whole[self.votes.item] - logs, axis=1)

    @cached_property
    def accuracies(self) -> Floats:
        """How often each source gives the class that the votes and the priors point to."""
        return np.einsum("sll,l->s", self.confusions, self.base).round(9)

    @cached_property
    def gradients(self) -> Floats:
        """The derivatives of the `confusions` in each source's log odds of being right."""
        right = np.einsum("sll->sl", self.confusions)[..., None]
        return self.confusions * (np.eye(len(self.base)) - right)

    def _logs(self, more: int) -> Floats:
        votes = self.votes
        weights = self.weights(votes.source, votes.counts[votes.item] + more - 1)
        return weights[:, None] * np.log(self.vote_likelihoods)


def with_intervals(accuracies: Floats, ability_variances: Floats) -> Floats:
    """Each accuracy and the ends of its 90% interval, normal in the log odds: (sources, 3)."""
    return expit(logit(accuracies)[:, None] + np.sqrt(ability_variances)[:, None] * [0, -Z90, Z90])


def even_confusion(accuracy: float, classes: int) -> Floats:
    """The confusion matrix of a source whose errors fall evenly on the other classes."""
    return np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))


def fit_confusions(votes: Votes, given: Sequence[Floats | None], priors: Floats) -> ConfusionModel:
    """Fit the confusion matrices, their shrinkage and the overlap by expectation maximisation.

    `given` is each source's confusion matrix, or None to learn it. `priors`, (items, classes), is
    what else is known of each item, or NaN.
    """
    model, is_learned = _start(votes, given, priors.shape[1])
    for step in range(PASSES if len(votes.item) else 0):
        counts = _ExpectedCounts(model, priors, is_learned)
        if step % 5 < 4:
            model = counts.model(model.shrinkage)
            continue
        model = max(map(counts.model, SHRINKAGES), key=lambda own: _score(own, priors))
        options = [replace(model, overlap=overlap) for overlap in OVERLAPS]
        model = max(options, key=lambda own: _score(own, priors))
    ability_variances = is_learned / (PRIOR_INFORMATION + _information(model, priors))
    return replace(
        model,
        ability_variances=ability_variances,
        overlap=min(1, OVERLAP_INFLATION * model.overlap),
    )


def shifted_priors(
    votes: Votes, given: Sequence[Floats | None], forecasts: Floats, among: Flags
) -> Floats:
    """The `forecasts` of the items `among`, shifted to the class shares that their votes imply.

    A study often asks about rows of one class, while its belief is still unsure how common that is.
    Without the shift, the sources would seem to give that class whatever the truth. It is found by
    expectation maximisation (Saerens, Latinne and Decaestecker 2002). NaN stands for even chances.
    """
    evidence = _start(votes, given, forecasts.shape[1])[0].evidence()[among]
    logs = np.log(np.nan_to_num(forecasts[among], nan=1).clip(FLOOR))
    for _ in range(2 * PASSES):
        before, after = (softmax(own, axis=1).sum(axis=0) + 1 for own in (logs, logs + evidence))
        logs += np.log(after / before)
    return softmax(logs, axis=1)


def cross_fitted(
    model: ConfusionModel, given: Sequence[Floats | None], truths: Floats, expected: Floats
) -> ConfusionModel:
    """The `model`, with the votes on each known item read by a fit that did not know that item.

    Leaving out the one vote is not enough, since a known item also moves the classes of others.
    `truths` and the belief's `expected` are (items, classes), or NaN.
    """
    votes, is_known = model.votes, ~np.isnan(truths[:, 0])
    start, is_learned = _start(votes, given, truths.shape[1])
    start, found = (
        replace(start, overlap=model.overlap / OVERLAP_INFLATION),
        model.vote_likelihoods.copy(),
    )
    known = np.unique(votes.item[is_known[votes.item] & is_learned[votes.source]])
    for fold in range(min(FOLDS, len(known))):
        priors, refitted = np.where(is_known[:, None], truths, expected), start
        priors[known[fold::FOLDS]] = expected[known[fold::FOLDS]]
        for _ in range(PASSES):
            refitted = _ExpectedCounts(refitted, priors, is_learned).model(model.shrinkage)
        is_held = np.isin(votes.item, known[fold::FOLDS])
        found[is_held] = refitted.vote_likelihoods[is_held]
    return replace(model, vote_likelihoods=found)


def _start(
    votes: Votes, given: Sequence[Floats | None], classes: int
) -> tuple[ConfusionModel, Flags]:
    """The model before it has learned anything, and which of its sources are to be learned."""
    usual, base = even_confusion(PRIOR_ACCURACY, classes), np.full(classes, 1 / classes)
    start = np.maximum([usual if own is None else own for own in given], FLOOR)
    likelihoods, sharing = start[votes.source, :, votes.label], _error_sharing(start, base, votes)
    model = ConfusionModel(votes, start, likelihoods, np.zeros(len(given)), sharing, 0.1, base)
    return model, np.array([own is None for own in given], bool)


class _ExpectedCounts:
    """The E-step's expected counts of each source's answers to each true class."""

    def __init__(self, model: ConfusionModel, priors: Floats, is_learned: Flags) -> None:
        votes, chances = model.votes, model.posteriors(priors)
        sources, classes = len(is_learned), len(model.base)
        base = chances[votes.counts > 0].sum(axis=0) + CLASS_ITEMS / classes
        self._model, self._is_learned = replace(model, base=base / base.sum()), is_learned
        self._own = chances[votes.item] * is_learned[votes.source, None]
        counts = summing(votes.source * classes + votes.label, sources * classes) @ self._own
        self._counts = counts.reshape(sources, classes, classes).transpose(0, 2, 1)
        right, seen = np.einsum("sll->s", self._counts), self._counts.sum(axis=(1, 2))
        known = (right + ABILITY_VOTES * PRIOR_ACCURACY) / (seen + ABILITY_VOTES)
        usual = (known[seen > 0].sum() + 2 * PRIOR_ACCURACY) / (np.sum(seen > 0) + 2)
        abilities = (right + ABILITY_VOTES * usual) / (seen + ABILITY_VOTES)
        shared = self._counts.sum(axis=0) + PATTERN_VOTES * classes * even_confusion(usual, classes)
        odds_ratios = np.exp(logit(abilities) - logit(shared.trace() / shared.sum()))
        expected = shared * np.where(np.eye(classes), odds_ratios[:, None, None], 1)
        self._expected = expected / expected.sum(axis=2, keepdims=True)

    def model(self, shrinkage: float) -> ConfusionModel:
        """The M-step: the model whose matrices are these counts, shrunk by so many votes."""
        model, votes = self._model, self._model.votes
        counts = np.where(
            self._is_learned[:, None, None],
            self._counts + shrinkage * self._expected,
            model.confusions,
        )
        totals = counts.sum(axis=2)
        others = counts[votes.source, :, votes.label] - self._own
        confusions = counts / totals[..., None]
        return replace(
            model,
            shrinkage=shrinkage,
            confusions=confusions,
            vote_likelihoods=np.maximum(others / (totals[votes.source] - self._own), FLOOR),
            error_sharing=_error_sharing(confusions, model.base, votes),
        )


def _error_sharing(confusions: Floats, base: Floats, votes: Votes) -> Floats:
    """How far each source shares the others' errors: 1, unless it errs far less than they do."""
    errors = 1 - np.einsum("sll,l->s", confusions, base).clip(0, 1)
    usual = errors[votes.source].mean() if len(votes.source) else errors.mean()
    return np.minimum(1, 3 * errors / max(usual, 1e-6))


def _score(model: ConfusionModel, priors: Floats) -> float:
    """The votes' leave-one-out log likelihood, plus a mild log prior on the overlap."""
    fit = np.log((model.without_own(priors) * model.vote_likelihoods).sum(axis=1)).sum()
    return float(fit - 8 * (np.sqrt(model.overlap) - np.sqrt(OVERLAPS[0])) ** 2)


def _information(model: ConfusionModel, priors: Floats) -> Floats:
    """The Fisher information in each source's votes about its log odds of being right."""
    chances, found = model.without_own(priors), np.zeros(len(model.confusions))
    order = np.argsort(model.votes.source, kind="stable")
    sources, starts = np.unique(model.votes.source[order], return_index=True)
    for source, own in zip(sources, np.split(order, starts[1:]), strict=False):
        gradients = chances[own] @ model.gradients[source]
        answers = chances[own] @ model.confusions[source]
        found[source] = (gradients**2 / answers).sum()
    return found
