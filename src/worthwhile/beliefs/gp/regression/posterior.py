"""Gaussian process posteriors under fixed hyperparameters. Arrays lead with (outcomes, draws)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.gp.regression.constants import MEAN, MEAN_VARIANCE
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters, matern, roughness
from worthwhile.beliefs.gp.regression.metric import Metric
from worthwhile.beliefs.gp.regression.relations import Relations
from worthwhile.beliefs.gp.regression.warp import to_outcome
from worthwhile.io.spaces import Space


class AddedKernel(Protocol):
    """A covariance between unit rows that is added to the fitted one."""

    def variance(self, rows: Floats) -> Floats: ...

    def covariance(self, a: Floats, b: Floats) -> Floats | float: ...


@dataclass(frozen=True, eq=False)
class Related:
    """The related sources' `names`, for the tasks from 1, and their `relations` to the truth.

    `scales`, (2, outcomes, tasks), has each task's own `low` and `span`.
    """

    names: tuple[str, ...]
    relations: Relations
    scales: Floats


@dataclass(frozen=True, eq=False)
class Processes:
    """Gaussian process posteriors, one for each outcome and draw of the hyperparameters.

    They are conditioned on the `latents`, (outcomes, draws, answers), at the rows `x` of the unit
    cube. An outcome is `low + span × to_outcome(latent)`. `tail_slopes` scales that map's slope
    outside the range. Those three are (outcomes,). `added_noise` is a further variance for
    each of the first `latents`, by which outliers count for less. No outcome leaves its `limits`,
    (2, outcomes). Where there are `related` sources, each row ends in its task.
    """

    space: Space
    kernel: Hyperparameters
    x: Floats
    latents: Floats
    low: Floats
    span: Floats
    tail_slopes: Floats
    _: KW_ONLY
    added: tuple[AddedKernel, ...] = ()
    added_noise: Floats | None = None
    limits: Floats | None = None
    related: Related | None = None

    def task(self, source: str | None) -> int:
        """The task of a related source, or 0 for None, which stands for the right ones."""
        return 1 + self.related.names.index(source) if self.related and source else 0

    def noise(self, task: int = 0) -> Floats:
        """The variance of a measurement's noise: (outcomes, draws)."""
        return self._noises[..., task]

    def marginals(self, settings: Floats, task: int = 0) -> tuple[Floats, Floats]:
        """The latent's mean and variance: each (outcomes, draws, settings)."""
        mean, variance = np.empty((2, *self.kernel.signal.shape, len(settings)))
        unit = self._rows(settings, task)
        for part in self._blocks(len(unit)):
            mean[..., part], prior, cross = self._projected(unit[part])
            variance[..., part] = prior - np.einsum("...i,...i->...", cross, cross)
        return mean, np.maximum(variance, 0)

    def revealed(self, settings: Floats, task: int) -> tuple[Floats, Floats, Floats]:
        """The truth's `marginals`, and how much of that variance a measurement of the task at the
        same setting would remove.
        """
        if not (task and self.related):
            mean, variance = self.marginals(settings)
            return mean, variance, variance**2 / (variance + self.noise()[..., None])
        mean, variance, removed = np.empty((3, *self.kernel.signal.shape, len(settings)))
        truths, measured = self._rows(settings), self._rows(settings, task)
        for part in self._blocks(len(settings)):
            mean[..., part], prior, cross = self._projected(truths[part])
            _, own_prior, own = self._projected(measured[part])
            loading = self.related.relations.loadings[..., [task]]
            shared = loading * (prior - MEAN_VARIANCE) + MEAN_VARIANCE - (cross * own).sum(axis=-1)
            variance[..., part] = np.maximum(prior - (cross**2).sum(axis=-1), 0)
            spread = np.maximum(own_prior - (own**2).sum(axis=-1), 0) + self.noise(task)[..., None]
            removed[..., part] = shared**2 / spread
        return mean, variance, np.minimum(removed, variance)

    def joint(self, settings: Floats, tasks: Ints | int = 0) -> tuple[Floats, Floats]:
        """The latent's mean, and its covariance: (outcomes, draws, settings, settings)."""
        unit = self._rows(settings, tasks)
        mean, _, cross = self._projected(unit)
        return mean, self._prior(unit, unit) - cross @ cross.swapaxes(-1, -2)

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each of the `latents` given the others, noise included."""
        whitener, residuals = self._whitened
        precisions = np.einsum("...ij,...ij->...i", whitener, whitener)
        return self.latents - (whitener @ residuals[..., None])[..., 0] / precisions, 1 / precisions

    def outcomes(self, latents: Floats, task: int = 0) -> Floats:
        """The outcomes for latents of shape (outcomes, draws, ...)."""
        tail = (1,) * (latents.ndim - 2)
        scale = self.related.scales[..., task] if self.related and task else (self.low, self.span)
        low, span, tail_slopes = (a.reshape(-1, 1, *tail) for a in (*scale, self.tail_slopes))
        skew = self.kernel.skew.reshape(*self.kernel.skew.shape, *tail)
        y = low + span * to_outcome(latents, skew, tail_slopes)
        return y if task else self._limited(y)

    def shifted(self, y: Floats, by: Floats) -> Floats:
        """Outcomes, (outcomes, ...), moved `by` so much, but not out of a declared range."""
        low, span, tail_slopes = (
            a.reshape(-1, *(1,) * (y.ndim - 1)) for a in (self.low, self.span, self.tail_slopes)
        )
        inside = np.clip(y + by, np.minimum(y, low), np.maximum(y, low + span))
        return self._limited(np.where(tail_slopes < 1, inside, y + by))

    def unseen_noise(self, settings: Floats) -> Floats:
        """The standard error that noise which the fit has missed would give each forecast, in the
        outcome's own unit: (outcomes, draws, settings).

        A forecast is a weighted sum of results, so noise of variance s² gives it s² Σ weight². A
        flexible fit can take noise for signal, but its leave-one-out errors cannot be below the
        noise. So s² is their mean square, weighted toward the results that are best forecast.
        """
        found = np.zeros((*self.kernel.signal.shape, len(settings)))
        is_right = self.x[:, -1] == 0 if self.related else np.ones(len(self.x), bool)
        if is_right.sum() < 2:
            return found
        (held_out, spread), whitener = self.leave_one_out(), self._whitened[0]
        errors = self.outcomes(self.latents) - self.outcomes(held_out)
        variance = np.average(errors**2, axis=-1, weights=is_right / spread)
        unit = self._rows(settings)
        for part in self._blocks(len(unit)):
            weights = self._projected(unit[part])[2] @ whitener.swapaxes(-1, -2)
            found[..., part] = np.minimum(weights**2 @ is_right, 1)
        return np.sqrt(variance[..., None] * found)

    def draw(
        self,
        settings: Floats,
        each: int,
        noisy: bool,
        rng: np.random.Generator,
        tasks: Ints | int = 0,
    ) -> Floats:
        """Joint draws of the latent, or of its measurements: (outcomes, draws, settings, each)."""
        mean, covariance = self.joint(settings, tasks)
        floor: Floats = 1e-7 * (self.kernel.signal + self.kernel.rough + MEAN_VARIANCE)[..., None]
        if noisy:
            floor = self._noises[..., np.broadcast_to(tasks, len(settings))]
        root = np.linalg.cholesky(covariance + floor[..., None] * np.eye(len(settings)))
        # Stratified, so that a few draws cover the range of what may be seen.
        count = mean.shape[1] * each
        ranks = rng.permuted(np.tile(np.arange(count), (len(mean), len(settings), 1)), axis=-1)
        shocks = ndtri((ranks + rng.uniform(1e-9, 1, ranks.shape)) / count)
        return mean[..., None] + root @ shocks.reshape(*ranks.shape[:2], -1, each).swapaxes(1, 2)

    def fantasized(self, settings: Floats, rng: np.random.Generator, task: int = 0) -> "Processes":
        """Each process conditioned on fantasies: answers at `settings` drawn from itself."""
        answers = self.draw(settings, 1, True, rng, task)[..., 0]
        x = np.vstack([self.x, self._rows(settings, task)])
        return replace(self, x=x, latents=np.concatenate([self.latents, answers], axis=-1))

    def _limited(self, y: Floats) -> Floats:
        if self.limits is None:
            return y
        return np.clip(y, *self.limits.reshape(2, -1, *(1,) * (y.ndim - 1)))

    def _blocks(self, rows: int) -> Iterator[slice]:
        return blocks(
            rows, 8 * len(self.x) * max(self.kernel.signal.size, len(self._metric.owners))
        )

    def _rows(self, settings: Floats, tasks: Ints | int = 0) -> Floats:
        unit = self.space.unit(settings)
        return np.column_stack([unit, np.broadcast_to(tasks, len(unit))]) if self.related else unit

    def _moments(self, rows: Floats) -> tuple[Any, Any]:
        """The prior's mean and variance."""
        fitted, unit = (self.kernel.signal + self.kernel.rough)[..., None], self._inputs(rows)
        added = sum(own.variance(unit) for own in self.added)
        if not self.related:
            return MEAN, fitted + MEAN_VARIANCE + added
        relations, tasks = self.related.relations, rows[:, -1].astype(int)
        own = (
            fitted * relations.ratios[..., tasks] ** 2 + added * relations.loadings[..., tasks] ** 2
        )
        return MEAN, own + MEAN_VARIANCE + relations.offset_covariance(tasks, tasks)

    def _prior(self, a: Floats, b: Floats) -> Floats:
        """The added kernels are part of the truth, and of a related source only through that."""
        kernel, right = self.kernel, self._inputs(b)
        covariance = np.empty((*kernel.signal.shape, len(a), len(b)))
        for part in blocks(len(a), len(b) * len(self._metric.owners)):
            between = self._metric.gaps(left := self._inputs(a[part]), right)
            own = kernel.signal[..., None, None] * matern(np.tensordot(kernel.weights, between, 1))
            own += kernel.rough[..., None, None] * roughness(between)
            added = sum(each.covariance(left, right) for each in self.added)
            if self.related:
                relations = self.related.relations
                rows, columns = a[part, -1:].astype(int), b[None, :, -1].astype(int)
                own *= relations.coupling[..., rows, columns]
                own += relations.offset_covariance(rows, columns)
                added = added * relations.loadings[..., rows] * relations.loadings[..., columns]
            np.add(own, added + MEAN_VARIANCE, out=covariance[:, :, part])
        return covariance

    def _inputs(self, rows: Floats) -> Floats:
        return rows[:, : len(self.space.axes)]

    @cached_property
    def _metric(self) -> Metric:
        return Metric.of(self.space)

    @cached_property
    def _noises(self) -> Floats:
        noise = self.kernel.noise
        return self.related.relations.noises(noise) if self.related else noise[..., None]

    def _projected(self, unit: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the prior's variance, and the covariance with the whitened answers."""
        (whitener, residuals), (mean, variance) = self._whitened, self._moments(unit)
        cross = self._prior(unit, self.x) @ whitener
        return mean + (cross @ residuals[..., None])[..., 0], variance, cross

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        tasks = self.x[:, -1].astype(int) if self.related else np.zeros(len(self.x), int)
        noise = self._noises[..., tasks, None] * np.eye(len(self.x))
        if self.added_noise is not None:
            first = np.arange(self.added_noise.shape[-1])
            noise[..., first, first] += self.added_noise
        whitener = np.linalg.cholesky(self._prior(self.x, self.x) + noise)
        for index in np.ndindex(whitener.shape[:2] if len(self.x) else 0):
            whitener[index] = lapack.dtrtri(whitener[index], lower=True)[0].T
        gaps = self.latents - self._moments(self.x)[0]
        return whitener, (gaps[..., None, :] @ whitener)[..., 0, :]
