"""Fit the classifier's posterior, exactly or by FITC, and forecast each answer without it."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from worthwhile.arrays import BLOCK_CELLS, Floats, Ints, blocks, on_cores, threads_for
from worthwhile.beliefs.gp.classification.constants import FORECAST_DECAY
from worthwhile.beliefs.gp.classification.fitc import Basis
from worthwhile.beliefs.gp.classification.geometry import Points
from worthwhile.beliefs.gp.classification.kernel import Kernel
from worthwhile.beliefs.gp.classification.tuning import fit_link, prior_mean
from worthwhile.beliefs.probit import ProbitLink, signs
from worthwhile.beliefs.propagation import Posterior, Sites, filter_in_order, propagate
from worthwhile.storage.cache import Arrays

EXACT_ANSWERS = 2000  # for one latent; fewer for more, so that the work stays the same
RECENT_ANSWERS = 400


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted classifier: its kernel, its link, and the posterior of each latent.

    `weights` is (latents, basis rows) and `whiteners` (latents, basis rows, basis rows): see
    `propagation.Posterior`.

    `left_out`, (2, latents, answers), is each answer's mean and variance given all the others.
    `rows` are the basis's positions among the answers.
    """

    kernel: Kernel
    link: ProbitLink
    basis: Points
    weights: Floats
    whiteners: Floats
    left_out: Floats
    rows: Ints

    @classmethod
    def of(cls, kernel: Kernel, x: Points, arrays: Arrays) -> "Fit":
        """Rebuild a fit from its cached `arrays` and the answered rows `x`."""
        link, weights, whiteners, left_out, rows = arrays
        classes, *terms = link.tolist()
        basis = x.take(rows)
        return cls(
            kernel, ProbitLink(int(classes), *terms), basis, weights, whiteners, left_out, rows
        )

    def arrays(self) -> Arrays:
        return np.array(astuple(self.link)), self.weights, self.whiteners, self.left_out, self.rows

    def latents(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """The latents' means and variances, (latents, rows), and the whitened cross-covariance.

        The last is (latents, basis rows, rows). Its inner products are the covariance that the
        answers explain.
        """
        prior = self.kernel(self.basis, points)
        explained = self.whiteners @ prior
        variance = self.kernel.diagonal(points) - np.einsum("lbr,lbr->lr", explained, explained)
        mean = prior_mean(self.kernel, self.link.classes) + self.weights @ prior
        return mean, np.maximum(variance, 1e-6), explained

    def preview(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """Like `latents`, with the cross-covariance in single precision, and on every core."""
        if len(points) * len(self.basis) <= BLOCK_CELLS:
            mean, variance, explained = self.latents(points)
            return mean, variance, explained.astype(np.float32)
        single = replace(self, whiteners=self.whiteners.astype(np.float32))
        mean, variance = np.empty((2, len(self.weights), len(points)))
        explained = np.empty((*self.weights.shape, len(points)), np.float32)

        def fill(rows: slice) -> None:
            found = single.latents(points.take(rows))
            mean[:, rows], variance[:, rows], explained[..., rows] = found

        with threads_for(0):
            on_cores(fill, blocks(len(points), min(4 * self.weights.size, 4096)))
        return mean, variance, explained

    def probabilities(self, points: Points) -> Floats:
        """The class probabilities at the `points`: (rows, classes).

        They are computed in double precision, so that a row's do not depend on the other rows.
        """
        precise = replace(self, basis=self.basis.double())
        result = np.empty((len(points), self.link.classes))
        for rows in blocks(len(points), self.weights.size + points.coordinates.shape[1]):
            result[rows] = self.link.probabilities(*precise.latents(points.take(rows).double())[:2])
        return result


def fit_answers(kernel: Kernel, x: Points, y: Floats, given: int, classes: int) -> Fit:
    """Fit the posterior and the link to the likelihoods `y`, (answers, classes), at rows `x`.

    The first `given` answers came unasked, and the rest were chosen one after another.
    """
    answer_signs, mean = signs(y, classes), prior_mean(kernel, classes)
    if not len(y):
        return Fit(
            kernel,
            fit_link(np.array([answer_signs, answer_signs]), y, np.empty(0), classes),
            x,
            answer_signs,
            np.empty((len(answer_signs), 0, 0)),
            np.array([answer_signs, answer_signs]),
            np.arange(0),
        )
    # A given answer is as old as the first chosen one.
    counts = FORECAST_DECAY ** np.minimum(np.arange(len(y))[::-1], len(y) - given)
    most = int(EXACT_ANSWERS / len(answer_signs) ** (1 / 3))
    rows: Ints = np.arange(len(y))
    # Below 3,000 answers threads gain a fit nothing, and on a busy machine slow it many times over.
    with threads_for(len(y) // 5):
        if len(y) <= most:
            basis, older = x, max(given, len(y) - RECENT_ANSWERS)
            covariance = kernel(x, x).astype(float)
            posteriors, scored = zip(
                *(_exact(covariance, mean, s, older) for s in answer_signs), strict=True
            )
            counts[given:older] = 0  # leaving one out is unfair: later choices depended on it
        else:
            basis = x.take(rows := _basis_rows(kernel, x, y, classes, size=most * 2 // 3))
            features = Basis(kernel, basis, x)
            posteriors = tuple(features.posterior(mean, sign) for sign in answer_signs)
            scored = tuple(posterior.forecasts for posterior in posteriors)
    return Fit(
        kernel,
        fit_link(np.stack(scored, axis=1), y, counts, classes, 1 - given / len(y)),
        basis,
        np.array([posterior.weights for posterior in posteriors]),
        np.array([posterior.whitener for posterior in posteriors]),
        np.stack([posterior.forecasts for posterior in posteriors], axis=1),
        rows,
    )


def _exact(covariance: Floats, mean: float, sign: Floats, older: int) -> tuple[Posterior, Floats]:
    """One latent's posterior on all the answers, and a held-out forecast of each answer.

    The first `older` answers are each forecast from the others of them, and the rest from those
    before.
    """
    old, new = slice(older), slice(older, None)
    means = np.full(len(sign), mean)
    if not older:
        forecasts, sites = filter_in_order(covariance, means, sign)
        return propagate(covariance, mean, sign, sites), forecasts
    first = propagate(covariance[old, old], mean, sign[old], Sites.vague(sign[old]))
    if older == len(sign):
        return first, first.forecasts
    explained = first.whitener @ covariance[old, new]
    forecasts, later = filter_in_order(
        covariance[new, new] - explained.T @ explained,
        means[new] + first.weights @ covariance[old, new],
        sign[new],
    )
    sites = Sites(
        np.append(first.sites.precision, later.precision), np.append(first.sites.shift, later.shift)
    )
    return propagate(covariance, mean, sign, sites), np.hstack([first.forecasts, forecasts])


def _basis_rows(kernel: Kernel, x: Points, y: Floats, classes: int, size: int) -> Ints:
    """Choose inducing points: half at random, and half that a fit to those gets most wrong."""
    sample, rest = np.split(np.random.default_rng(0).permutation(len(y)), [size // 2])
    rough = fit_answers(kernel, x.take(sample), y[sample], len(sample), classes)
    likelihood = (rough.probabilities(x.take(rest)) * y[rest]).sum(axis=1)
    return np.append(sample, rest[np.argsort(likelihood)[: size - len(sample)]])
