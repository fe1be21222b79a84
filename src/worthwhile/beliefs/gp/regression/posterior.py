"""Gaussian process posteriors under fixed hyperparameters. Arrays lead with (outcomes, draws)."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.gp.regression.constants import MEAN, MEAN_VARIANCE
from worthwhile.beliefs.gp.regression.hyperparameters import (
    Hyperparameters,
    gaps,
    matern,
    roughness,
)
from worthwhile.beliefs.gp.regression.warp import to_outcome
from worthwhile.io.spaces import Space


class AddedKernel(Protocol):
    """A covariance between unit rows that is added to the fitted one."""

    def variance(self, rows: Floats) -> Floats: ...

    def covariance(self, a: Floats, b: Floats) -> Floats | float: ...


@dataclass(frozen=True, eq=False)
class Processes:
    """Gaussian process posteriors, one for each outcome and draw of the hyperparameters.

    They are conditioned on the `latents`, (outcomes, draws, answers), at the rows `x` of the unit
    cube. An outcome is `low + span × to_outcome(latent)`. `tail_slopes` scales that map's slope
    outside the range. Those three are (outcomes,). `added_noise` is a further variance for
    each of the first `latents`, by which outliers count for less.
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

    def marginals(self, settings: Floats) -> tuple[Floats, Floats]:
        """The latent's mean and variance: each (outcomes, draws, settings)."""
        mean, variance = np.empty((2, *self.kernel.signal.shape, len(settings)))
        unit = self._rows(settings)
        for part in blocks(
            len(unit), 8 * len(self.x) * max(self.kernel.signal.size, unit.shape[1])
        ):
            mean[..., part], prior, cross = self._projected(unit[part])
            variance[..., part] = prior - np.einsum("...i,...i->...", cross, cross)
        return mean, np.maximum(variance, 0)

    def joint(self, settings: Floats) -> tuple[Floats, Floats]:
        """The latent's mean, and its covariance: (outcomes, draws, settings, settings)."""
        unit = self._rows(settings)
        mean, _, cross = self._projected(unit)
        return mean, self._prior(unit, unit) - cross @ cross.swapaxes(-1, -2)

    def outcomes(self, latents: Floats) -> Floats:
        """The outcomes for latents of shape (outcomes, draws, ...)."""
        tail = (1,) * (latents.ndim - 2)
        low, span, tail_slopes = (
            a.reshape(-1, 1, *tail) for a in (self.low, self.span, self.tail_slopes)
        )
        skew = self.kernel.skew.reshape(*self.kernel.skew.shape, *tail)
        return low + span * to_outcome(latents, skew, tail_slopes)

    def shifted(self, y: Floats, by: Floats) -> Floats:
        """Outcomes, (outcomes, ...), moved `by` so much, but not out of a declared range."""
        low, span, tail_slopes = (
            a.reshape(-1, *(1,) * (y.ndim - 1)) for a in (self.low, self.span, self.tail_slopes)
        )
        inside = np.clip(y + by, np.minimum(y, low), np.maximum(y, low + span))
        return np.where(tail_slopes < 1, inside, y + by)

    def unseen_noise(self, settings: Floats) -> Floats:
        """The standard error that noise which the fit has missed would give each forecast, in the
        outcome's own unit: (outcomes, draws, settings).

        A forecast is a weighted sum of results, so noise of variance s² gives it s² Σ weight². A
        flexible fit can take noise for signal, but its leave-one-out errors cannot be below the
        noise. So s² is their mean square, weighted toward the results that are best forecast.
        """
        found = np.zeros((*self.kernel.signal.shape, len(settings)))
        if len(self.x) < 2:
            return found
        whitener, residuals = self._whitened
        precisions = np.einsum("...ij,...ij->...i", whitener, whitener)
        held_out = self.latents - (whitener @ residuals[..., None])[..., 0] / precisions
        errors = self.outcomes(self.latents) - self.outcomes(held_out)
        variance = np.average(errors**2, axis=-1, weights=precisions)
        unit = self._rows(settings)
        for part in blocks(len(unit), 8 * len(self.x) * max(variance.size, unit.shape[1])):
            weights = self._projected(unit[part])[2] @ whitener.swapaxes(-1, -2)
            found[..., part] = np.minimum((weights**2).sum(axis=-1), 1)
        return np.sqrt(variance[..., None] * found)

    def draw(self, settings: Floats, each: int, noisy: bool, rng: np.random.Generator) -> Floats:
        """Joint draws of the latent, or of its measurements: (outcomes, draws, settings, each)."""
        mean, covariance = self.joint(settings)
        floor = (
            self.kernel.noise
            if noisy
            else 1e-7 * (self.kernel.signal + self.kernel.rough + MEAN_VARIANCE)
        )
        root = np.linalg.cholesky(covariance + floor[..., None, None] * np.eye(len(settings)))
        # Stratified, so that a few draws cover the range of what may be seen.
        count = mean.shape[1] * each
        ranks = rng.permuted(np.tile(np.arange(count), (len(mean), len(settings), 1)), axis=-1)
        shocks = ndtri((ranks + rng.uniform(1e-9, 1, ranks.shape)) / count)
        return mean[..., None] + root @ shocks.reshape(*ranks.shape[:2], -1, each).swapaxes(1, 2)

    def fantasized(self, settings: Floats, rng: np.random.Generator) -> "Processes":
        """Each process conditioned on fantasies: answers at `settings` drawn from itself."""
        latents = np.concatenate([self.latents, self.draw(settings, 1, True, rng)[..., 0]], axis=-1)
        return replace(self, x=np.vstack([self.x, self._rows(settings)]), latents=latents)

    def _rows(self, settings: Floats) -> Floats:
        return self.space.unit(settings)

    def _moments(self, rows: Floats) -> tuple[Any, Any]:
        """The prior's mean and variance."""
        fitted = (self.kernel.signal + self.kernel.rough)[..., None] + MEAN_VARIANCE
        return MEAN, fitted + sum(own.variance(rows) for own in self.added)

    def _prior(self, a: Floats, b: Floats) -> Floats:
        kernel = self.kernel
        covariance = np.empty((*kernel.signal.shape, len(a), len(b)))
        for part in blocks(len(a), b.size):
            between = gaps(a[part], b, self.space.is_category)
            own = kernel.signal[..., None, None] * matern(np.tensordot(kernel.weights, between, 1))
            own += kernel.rough[..., None, None] * roughness(between)
            for added in self.added:
                own += added.covariance(a[part], b)
            np.add(own, MEAN_VARIANCE, out=covariance[:, :, part])
        return covariance

    def _projected(self, unit: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the prior's variance, and the covariance with the whitened answers."""
        (whitener, residuals), (mean, variance) = self._whitened, self._moments(unit)
        cross = self._prior(unit, self.x) @ whitener
        return mean + (cross @ residuals[..., None])[..., 0], variance, cross

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        noise = self.kernel.noise[..., None, None] * np.eye(len(self.x))
        if self.added_noise is not None:
            first = np.arange(self.added_noise.shape[-1])
            noise[..., first, first] += self.added_noise
        whitener = np.linalg.cholesky(self._prior(self.x, self.x) + noise)
        for index in np.ndindex(whitener.shape[:2] if len(self.x) else 0):
            whitener[index] = lapack.dtrtri(whitener[index], lower=True)[0].T
        gaps = self.latents - self._moments(self.x)[0]
        return whitener, (gaps[..., None, :] @ whitener)[..., 0, :]
