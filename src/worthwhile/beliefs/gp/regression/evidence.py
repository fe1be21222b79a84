"""The posterior of the hyperparameters, from the marginal likelihood of one outcome's results."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from worthwhile.arrays import Flags, Floats, Ints, one_hot
from worthwhile.beliefs.gp.regression import hmc, relations
from worthwhile.beliefs.gp.regression.constants import (
    AMPLITUDE,
    AMPLITUDE_SD,
    MEAN,
    MEAN_VARIANCE,
    NOISE_SHARE,
    NOISE_SHARE_SD,
    OWN_LENGTH_SD,
    ROUGH_LOGIT,
    ROUGH_LOGIT_SD,
    SHARED_LENGTH_SD,
    SKEW_SD,
)
from worthwhile.beliefs.gp.regression.hyperparameters import (
    JITTER,
    Hyperparameters,
    clipped,
    roughness,
)
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.relations import Relations
from worthwhile.beliefs.gp.regression.warp import log_jacobians, to_latent

_NUDGE = 1e-4
_FIXED, _ALL_ROUGH = 1e-7, 20.0  # the prior spread of what is not learned, and a logit
UNWARPED_FROM = 0.01**2  # a known noise this large is the same at every outcome only with no warp


@dataclass(frozen=True, eq=False)
class FittedResults:
    """Outcomes `scaled` to 0–1 at the unit rows `x`, each from one of the `tasks`.

    There are so many `related` sources beside task 0. The right sources' noise variance is at least
    `least_noise`, or just that if it `is_known`. What `is_censored` counts as at its bound.
    """

    x: Floats
    scaled: Floats
    metric: Metric
    least_noise: float = 0.0
    is_known: bool = False
    tasks: Ints | None = None
    related: int = 0
    is_censored: Flags | bool = False


def draw_hyperparameters(results: FittedResults, count: int, rng: np.random.Generator) -> Floats:
    """Draw from the posterior: (count, gaps + 4), followed by 3 for each related source."""
    posterior = Posterior(results)
    start = np.zeros(len(posterior.centre))
    if len(results.x):
        whitened = hmc.sample(posterior.energy, posterior.curvature, start, count, rng)
    else:
        half = rng.normal(size=(-(-count // 2), len(start)))
        whitened = np.vstack([half, -half])[:count]
    return posterior.centre + whitened @ posterior.root.T


def split(draws: Floats, related: int) -> tuple[Floats, Relations]:
    """Return the kernel's part of the draws, and the related sources'."""
    own, others = _parts(draws, related)
    return own, Relations(np.clip(others, relations.LOW, relations.HIGH))


def with_scaled_correlations(draws: Floats, related: int, factors: Floats) -> Floats:
    """Return the draws, with every atanh(correlation) in each multiplied by that draw's factor."""
    own, others = _parts(draws.copy(), related)
    others[..., 0] *= factors[:, None]
    return np.hstack([own, others.reshape(len(draws), -1)])


def _parts(draws: Floats, related: int) -> tuple[Floats, Floats]:
    own, others = np.split(draws, [draws.shape[-1] - 3 * related], axis=-1)
    return own, others.reshape(*draws.shape[:-1], related, 3)


class Posterior:
    """The posterior is over z, whose prior is a standard normal. A draw is `centre + root @ z`.

    The covariance is symmetric, so each pair of rows is computed once, in its lower triangle.
    """

    def __init__(self, results: FittedResults) -> None:
        self._results, x = results, results.x
        self.centre, self.root = _prior(results)
        self._pairs = rows, columns = np.tril_indices(len(x), -1)
        self._cells = np.ravel_multi_index(self._pairs, (len(x), len(x)), order="F")
        gaps = results.metric.gaps(x, x)
        self._gaps = gaps.reshape(len(gaps), -1).take(self._cells, axis=1)
        self._roughness = roughness(self._gaps)
        self._tasks = tasks = np.zeros(len(x), int) if results.tasks is None else results.tasks
        self._task_pairs = tasks[rows] * (results.related + 1) + tasks[columns]
        offsets = Relations(np.empty((0, 3))).offset_covariance
        self._constants = (
            MEAN_VARIANCE + offsets(tasks[rows], tasks[columns]),
            MEAN_VARIANCE + offsets(tasks, tasks),
        )

    def energy(self, z: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior, up to a constant, and its gradient."""
        draw, related = split(whole := self.centre + self.root @ z, self._results.related)
        h = Hyperparameters.of(draw, self._results.least_noise)
        signal, rough = float(h.signal), float(h.rough)
        between, by_length, factor = self._covariance(h, related)
        (latent, jacobian), (nudged, nudged_jacobian) = self._latents(float(h.skew))
        alpha, _ = lapack.dpotrs(factor, latent - MEAN, lower=True)
        energy = (latent - MEAN) @ alpha / 2 + np.log(factor.diagonal()).sum() - jacobian

        # A kernel parameter's derivative is tr((K⁻¹ − ααᵀ) ∂K) / 2, where α = K⁻¹ (latent − mean).
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        excess = blas.dsyr(-1.0, alpha, lower=True, a=inverse, overwrite_a=True)
        pairs, gradient = excess.ravel("F").take(self._cells), np.empty(len(draw))
        of_relations: Floats = np.empty(0)
        trace = of_truth = excess.trace()
        if self._results.related:
            traces = excess.diagonal() @ one_hot(self._tasks, self._results.related + 1)
            products = pairs * (between + rough * self._roughness)
            of_relations = self._by_relations(related, products, traces, signal + rough)
            pairs = pairs * related.coupling.take(self._task_pairs)
            trace, of_truth = traces @ related.coupling.diagonal(), traces[0]
        noise = float(h.noise) - self._results.least_noise - JITTER * (signal + MEAN_VARIANCE)
        nearby = rough * (pairs @ self._roughness)
        gradient[:-4] = h.weights * (self._gaps @ (pairs * by_length))
        gradient[-3] = 2 * nearby + rough * trace + noise * of_truth
        gradient[-4] = 2 * (pairs @ between) + (1 + JITTER) * signal * trace + gradient[-3]
        gradient[-1] = (nearby + rough * (trace - of_truth) / 2) * expit(-draw[-1])
        gradient[-2] = (alpha @ (nudged - latent) - nudged_jacobian + jacobian) / _NUDGE
        gradient = np.concatenate([gradient, of_relations])
        # The likelihood is flat beyond a bound.
        gradient[whole != np.concatenate([clipped(draw), related.parameters.ravel()])] = 0
        return float(energy + z @ z / 2), gradient @ self.root + z

    def curvature(self, z: Floats) -> Floats:
        """Return the Fisher information plus the prior's precision: (parameters, parameters)."""
        draw, related = split(self.centre + self.root @ z, self._results.related)
        h, tasks = Hyperparameters.of(draw, self._results.least_noise), self._tasks
        between, by_length, factor = self._covariance(h, related)
        eye, each = np.eye(len(factor)), np.arange(len(factor))
        inverse, _ = lapack.dpotrs(factor, eye, lower=True)
        derivatives, nearby = np.zeros((len(z), *eye.shape)), h.rough * self._roughness
        of_kernel, of_relations = derivatives[: len(draw)], derivatives[len(draw) :]
        of_kernel[:-4, *self._pairs] = h.weights[:, None] * self._gaps * by_length
        of_kernel[-4, *self._pairs] = 2 * (between + nearby)
        of_kernel[-3, *self._pairs] = 2 * nearby
        of_kernel[-1, *self._pairs] = nearby * expit(-draw[-1])
        of_kernel *= related.coupling[tasks[:, None], tasks]
        coupling, noises = related.derivatives()
        of_relations[:, *self._pairs] = (between + nearby) * coupling[
            :, tasks[self._pairs[0]], tasks[self._pairs[1]]
        ]
        derivatives += derivatives.swapaxes(1, 2)
        own, noise = related.coupling.diagonal()[tasks], h.noise - self._results.least_noise
        scatter = h.rough * own + noise * (tasks == 0)
        of_kernel[-4, each, each] = 2 * (h.signal * own + scatter)
        of_kernel[-3, each, each] = 2 * scatter
        of_relations[:, each, each] = (h.signal + h.rough) * coupling[:, tasks, tasks]
        of_relations[:, each, each] += noises[:, tasks]
        changes = inverse @ derivatives
        flat, turned = (a.reshape(len(changes), -1) for a in (changes, changes.swapaxes(1, 2)))
        (latent, _), (nudged, _) = self._latents(float(h.skew))
        fisher, skew = flat @ turned.T / 2, len(draw) - 2
        fisher[skew, skew] = (nudged - latent) @ inverse @ (nudged - latent) / _NUDGE**2
        values, vectors = np.linalg.eigh(self.root.T @ fisher @ self.root)
        return (vectors * (1 + np.clip(values, 0, 1e8))) @ vectors.T

    def held_out(self, draw: Floats) -> Floats:
        """Return the log density of each right source's result, given all the others."""
        own, related = split(draw, self._results.related)
        h, scaled = Hyperparameters.of(own, self._results.least_noise), self._results.scaled
        inverse, _ = lapack.dpotri(factor := self._covariance(h, related)[2], lower=True)
        alpha, _ = lapack.dpotrs(factor, to_latent(scaled, float(h.skew))[0] - MEAN, lower=True)
        precisions = inverse.diagonal()
        jacobians = log_jacobians(scaled, float(h.skew), self._results.is_censored)
        return ((np.log(precisions) - alpha**2 / precisions) / 2 + jacobians)[self._tasks == 0]

    def _latents(self, skew: float) -> list[tuple[Floats, float]]:
        """Return the latents and the log Jacobian at this skew, and at one a little greater."""
        results = self._results
        return [to_latent(results.scaled, skew + by, results.is_censored) for by in (0, _NUDGE)]

    def _by_relations(
        self, related: Relations, products: Floats, traces: Floats, variance: float
    ) -> Floats:
        """Return the energy's gradient by the related sources' parameters."""
        count = len(traces)
        by_coupling = np.bincount(self._task_pairs, products, count**2).reshape(count, count)
        coupling, noises = related.derivatives()
        by_coupling = by_coupling + np.diag(variance * traces / 2)
        return (coupling * by_coupling).sum(axis=(1, 2)) + noises @ traces / 2

    def _covariance(self, h: Hyperparameters, related: Relations) -> tuple[Floats, Floats, Floats]:
        """Return the Matérn covariance of each pair of rows, its derivative by log length for a
        unit weighted gap, and the Cholesky factor of the whole covariance matrix.
        """
        r, size = np.sqrt((5 * h.weights) @ self._gaps), len(self._tasks)
        decay = h.signal * np.exp(-r)
        linear = (1 + r) * decay
        between = linear + r * r * decay / 3
        pairs, diagonal = between + h.rough * self._roughness, h.signal + h.rough + h.noise
        if self._results.related:
            pairs *= related.coupling.take(self._task_pairs)
            diagonal = (h.signal + h.rough) * related.coupling.diagonal() + related.noises(h.noise)
            diagonal = diagonal[self._tasks]
        cells = np.zeros(size * size)
        cells[self._cells] = pairs + self._constants[0]
        cells[:: size + 1] = diagonal + self._constants[1]
        factor, _ = lapack.dpotrf(cells.reshape(size, size).T, lower=True, overwrite_a=True)
        return between, 5 / 3 * linear, factor


def _prior(results: FittedResults) -> tuple[Floats, Floats]:
    """Return the prior's mean, and the Cholesky factor of its covariance."""
    lengths, is_known = results.metric.prior_lengths, results.is_known
    is_unwarped = is_known and results.least_noise >= UNWARPED_FROM
    centre = np.r_[
        np.log([*lengths, AMPLITUDE, NOISE_SHARE]),
        0,
        _ALL_ROUGH if is_known else ROUGH_LOGIT,
        np.tile(relations.CENTRE, results.related),
    ]
    spreads = np.r_[
        np.full(len(lengths), OWN_LENGTH_SD),
        AMPLITUDE_SD,
        NOISE_SHARE_SD,
        _FIXED if is_unwarped else SKEW_SD,
        _FIXED if is_known else ROUGH_LOGIT_SD,
        np.tile(relations.SPREAD, results.related),
    ]
    covariance = np.diag(spreads**2)
    covariance[: len(lengths), : len(lengths)] += SHARED_LENGTH_SD**2
    return centre, np.linalg.cholesky(covariance)
