"""Average over how much the inputs say about the outcome (Bayesian model averaging).

The members share a kernel's shape, and differ in its amplitude and in their links. Each is weighted
by how well it forecast the answers in turn (Dawid's prequential score).

The answers are taken in stages. A stage tunes the kernel and runs expectation propagation on the
answers before it, and takes each of its own by a rank-one update. So no score is flattered by the
tuning, most answers need no refit, and the result depends on nothing but the answers.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats, Ints, blocks, threads_for
from worthwhile.beliefs.gp.classification.constants import (
    AMPLITUDES,
    CONTRASTING_ANSWERS,
    FORECAST_DECAY,
    MEMBERS,
    MULTICLASS_MEMBERS,
)
from worthwhile.beliefs.gp.classification.fitting import Fit, LatentPrior
from worthwhile.beliefs.gp.classification.geometry import Axes, Points
from worthwhile.beliefs.gp.classification.kernel import Kernel
from worthwhile.beliefs.gp.classification.tuning import fit_kernel
from worthwhile.beliefs.probit import ProbitLink
from worthwhile.storage.cache import Arrays, Cache

FIRST_STAGE, LEAST_STAGE, STAGE_GROWTH = 8, 4, 1.25
TUNING_ANSWERS = 600  # from this many on the amplitude is well known, and only that fit is kept
SCORED_ANSWERS = 400  # the latest, at least
LEFT_OUT_FROM = 150  # so many given answers are each forecast from the others, and not in turn
EXACT_ANSWERS = 2000  # for one latent; fewer for more, so that the work stays the same
LEAST_WEIGHT = 0.01  # a member with less is left out of forecasts
SCORE_FLOOR = 1e-3  # added to a forecast's chance, so that no one answer decides the weights


@dataclass(frozen=True, eq=False)
class Average:
    """A `fit` of the members that have weight, and the `link` that averages them."""

    fit: Fit
    link: ProbitLink

    def probabilities(self, points: Points) -> Floats:
        """The class probabilities at the `points`: (rows, classes).

        They are computed in double precision, so that a row's do not depend on the other rows.
        """
        fit, result = self.fit.double(), np.empty((len(points), self.link.classes))
        width = len(fit.posteriors) * len(fit.basis) + points.coordinates.shape[1]
        for rows in blocks(len(points), width):
            result[rows] = self.link.probabilities(*fit.latents(points.take(rows).double())[:2])
        return result


@dataclass(frozen=True, eq=False)
class Answers:
    """The likelihoods `y`, (answers, classes), at the rows `x`.

    The first `given` came unasked and are in random order. The rest were chosen one after another.
    """

    axes: Axes
    x: Points
    y: Floats
    given: int
    cache: Cache

    def average(self) -> Average:
        count, classes = self.y.shape
        starts = _stage_starts(count, self.given)
        most = int(EXACT_ANSWERS / (1 if classes == 2 else classes) ** (1 / 3))
        link = _members(classes, starts[-1] if count <= most else TUNING_ANSWERS)
        members, scores = len(link.fits), np.zeros((len(link.fits), count))
        # Below 3,000 answers threads gain a fit nothing, and on a busy machine slow it many times.
        with threads_for(count // 5):
            if count > most:
                fit = self._sparse_fit(starts[-1], size=most * 2 // 3)
                scores[:] = _scores(link, fit.left_out, self.y)
            else:
                for start, end in pairwise(starts):
                    found = self._finished_scores(start, end)[:members]
                    scores[:, end - found.shape[1] : end] = found
                fit, found = self._stage(starts[-1], count)
                scores[:, count - found.shape[1] :] = found
        if classes > 2:  # a class's first answer speaks only for the classes that are still unseen
            seen, firsts = np.unique(self.y.argmax(axis=1), return_index=True)
            scores[:, firsts] *= 1 - len(seen) / classes
        ages = np.minimum(np.arange(count)[::-1], count - self.given)  # given ones are of one age
        contrasting = count - self.y.sum(axis=0).max()  # a run of one class flatters bold members
        evidence = scores @ FORECAST_DECAY**ages * min(1, contrasting / CONTRASTING_ANSWERS)
        return _weighted(fit, link, softmax(np.log(link.weights) + evidence))

    def _stage(self, start: int, end: int) -> tuple[Fit, Floats]:
        """The fit to the answers before `end`, and the scores of those that it forecast."""
        link = _members(self.y.shape[1], start)
        prior, x, y = self._prior(start, link), self.x.take(slice(start)), self.y[:start]
        arrays = self.cache.recall(
            "fit", start, self._before(start), lambda: Fit.exact(prior, x, y).arrays()
        )
        first, new = Fit.from_arrays(prior, x, arrays), slice(start, end)
        fit, forecasts = first.extended(self.x.take(new), self.y[new])
        if start == self.given >= LEFT_OUT_FROM:
            forecasts = np.concatenate([first.left_out, forecasts], axis=2)
        return fit, _scores(link, forecasts, self.y[end - forecasts.shape[2] : end])

    def _finished_scores(self, start: int, end: int) -> Floats:
        step = "scores-given" if start == self.given else f"scores-{start}"
        inputs = [*self._before(end), np.array(start)]
        return self.cache.recall(step, len(self.y), inputs, lambda: self._stage(start, end)[1:])[0]

    def _sparse_fit(self, start: int, size: int) -> Fit:
        """Half the inducing points are random, and half are those that these forecast worst."""
        x, y, link = self.x, self.y, _members(self.y.shape[1], TUNING_ANSWERS)
        prior = self._prior(start, link)

        def work() -> Arrays:
            sample, rest = np.split(np.random.default_rng(0).permutation(len(y)), [size // 2])
            even = ProbitLink(link.classes)
            rough = Average(Fit.exact(prior, x.take(sample), y[sample]), even)
            likelihood = (rough.probabilities(x.take(rest)) * y[rest]).sum(axis=1)
            rows = np.append(sample, rest[np.argsort(likelihood)[: size - len(sample)]])
            return [rows, *Fit.sparse(prior, x.take(rows), x, y).arrays()]

        rows, *arrays = self.cache.recall(
            "sparse-fit", len(y), [*self._before(len(y)), start], work
        )
        return Fit.from_arrays(prior, x.take(rows), arrays)

    def _prior(self, start: int, link: ProbitLink) -> LatentPrior:
        rows = np.sort(np.random.default_rng(0).permutation(start)[:TUNING_ANSWERS])
        x, y = self.x.take(rows), self.y[rows]

        def search() -> Arrays:
            with threads_for(0):
                found = fit_kernel(self.axes, x, y, link.classes)
            return found.logs, found.relevance

        inputs = [self.axes.profiles, *x.arrays(), y]
        kernel = Kernel(self.axes, *self.cache.recall("kernel", len(y), inputs, search))
        amplitudes = np.array([kernel.amplitude, *AMPLITUDES])[: link.fits.max() + 1]
        return LatentPrior.of(kernel, amplitudes, link.classes)

    def _before(self, end: int) -> list[np.ndarray]:
        return [self.axes.profiles, *self.x.take(slice(end)).arrays(), self.y[:end]]


def _stage_starts(count: int, given: int) -> list[int]:
    """The numbers of answers before each stage that is scored, the last of which is still open."""
    starts = [0]
    while (following := _following(starts[-1])) <= count:
        starts.append(following)
    if given >= LEFT_OUT_FROM:
        starts = [given, *(start for start in starts if start > given)]
    elif given >= FIRST_STAGE:
        starts = sorted({*starts, given})
    return starts[max(0, sum(start <= count - SCORED_ANSWERS for start in starts) - 1) :]


def _following(start: int) -> int:
    return max(FIRST_STAGE, start + LEAST_STAGE, int(start * STAGE_GROWTH))


def _members(classes: int, answers: int) -> ProbitLink:
    """The members of a stage that starts at so many `answers`, with their prior weights."""
    members = MEMBERS if classes == 2 else MULTICLASS_MEMBERS
    kept = [own for own in members if own[0] == 0 or answers < TUNING_ANSWERS]
    return ProbitLink(classes, *map(np.array, zip(*kept, strict=True)))


def _scores(link: ProbitLink, forecasts: Floats, y: Floats) -> Floats:
    """The logarithm of each member's chance of each answer: (members, answers)."""
    return np.log((link.by_member(forecasts[0], forecasts[1]) * y).sum(axis=2) + SCORE_FLOOR)


def _weighted(fit: Fit, link: ProbitLink, weights: Floats) -> Average:
    kept = weights >= LEAST_WEIGHT
    _, fits = np.unique(link.fits[kept], return_inverse=True)
    latents: Ints = np.unique(link.latents[kept])
    shares = weights[kept] / weights[kept].sum()
    return Average(
        fit.take(latents), ProbitLink(link.classes, fits, link.inverse_temperatures[kept], shares)
    )
