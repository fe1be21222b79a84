"""The posterior of the classifier's latents under one kernel, at each of several amplitudes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from worthwhile.arrays import BLOCK_CELLS, Floats, Ints, blocks, on_cores, threads_for
from worthwhile.beliefs.gp.classification.fitc import Basis
from worthwhile.beliefs.gp.classification.geometry import Points
from worthwhile.beliefs.gp.classification.kernel import Kernel
from worthwhile.beliefs.gp.classification.tuning import constant_prior
from worthwhile.beliefs.probit import signs
from worthwhile.beliefs.propagation import (
    Posterior,
    Sites,
    extended,
    filter_in_order,
    propagate,
)
from worthwhile.storage.cache import Arrays

FEW_ANSWERS, SAMPLED_ROWS = 100, 200


@dataclass(frozen=True, eq=False)
class LatentPrior:
    """Latent l has the mean `means[l]` and covariance `constants[l]` + `scales[l]` × kernel."""

    kernel: Kernel
    means: Floats
    constants: Floats
    scales: Floats

    @classmethod
    def of(cls, kernel: Kernel, amplitudes: Floats, classes: int) -> "LatentPrior":
        """A fit for each of the `amplitudes`, with the latents that so many `classes` need."""
        amplitudes = np.repeat(amplitudes, 1 if classes == 2 else classes)
        return cls(kernel, *constant_prior(amplitudes, classes), amplitudes / kernel.amplitude)

    def take(self, latents: Ints) -> "LatentPrior":
        parts = (self.means, self.constants, self.scales)
        return LatentPrior(self.kernel, *(part[latents] for part in parts))

    def covariance(self, latent: int, kernel: Floats) -> Floats:
        """One latent's covariance from the kernel's, in the same precision."""
        scaled = kernel * float(self.scales[latent])
        scaled += float(self.constants[latent])
        return scaled

    def signs(self, y: Floats) -> Floats:
        own = signs(y, y.shape[1])
        return np.tile(own, (len(self.means) // len(own), 1))


@dataclass(frozen=True, eq=False)
class Fit:
    """Each latent's posterior given some answers, held on the rows `basis`."""

    prior: LatentPrior
    basis: Points
    posteriors: tuple[Posterior, ...]

    @classmethod
    def exact(cls, prior: LatentPrior, x: Points, y: Floats) -> "Fit":
        """Run expectation propagation on the likelihoods `y`, (answers, classes), at the rows."""
        kernel, posteriors = prior.kernel(x, x).astype(float), []
        for latent, sign in enumerate(prior.signs(y)):
            covariance, mean = prior.covariance(latent, kernel), prior.means[latent]
            _, sites = filter_in_order(covariance, np.full(len(y), mean), sign)
            posteriors.append(propagate(covariance, mean, sign, sites))
        return cls(prior, x, tuple(posteriors))

    @classmethod
    def sparse(cls, prior: LatentPrior, basis: Points, x: Points, y: Floats) -> "Fit":
        """Likewise under FITC, for latents that share one covariance."""
        features = Basis(
            lambda rows: prior.covariance(0, prior.kernel(x.take(rows), basis)),
            prior.covariance(0, prior.kernel(basis, basis)),
            prior.covariance(0, prior.kernel.diagonal(x)),
        )
        posteriors = (features.posterior(prior.means[0], sign) for sign in prior.signs(y))
        return cls(prior, basis, tuple(posteriors))

    @classmethod
    def from_arrays(cls, prior: LatentPrior, basis: Points, arrays: Arrays) -> "Fit":
        each = zip(*arrays, strict=True)
        return cls(prior, basis, tuple(Posterior(Sites(*own[:2]), *own[2:]) for own in each))

    def arrays(self) -> Arrays:
        each = (
            (own.sites.precision, own.sites.shift, own.weights, own.whitener, own.forecasts)
            for own in self.posteriors
        )
        return [np.array(parts) for parts in zip(*each, strict=True)]

    def extended(self, x: Points, y: Floats) -> tuple["Fit", Floats]:
        """An exact fit after further answers, each taken by a rank-one update.

        Also returns each one's latent mean and variance before it came: (2, latents, answers).
        """
        prior = self.prior
        if not len(y):
            return self, np.empty((2, len(prior.means), 0))
        basis = self.basis.plus(x)
        kernel = prior.kernel(basis, x).astype(float)
        posteriors, forecasts = zip(
            *(
                extended(own, prior.covariance(latent, kernel), prior.means[latent], sign)
                for latent, (own, sign) in enumerate(
                    zip(self.posteriors, prior.signs(y), strict=True)
                )
            ),
            strict=True,
        )
        return Fit(prior, basis, posteriors), np.stack(forecasts, axis=1)

    def take(self, latents: Ints) -> "Fit":
        return Fit(self.prior.take(latents), self.basis, tuple(self.posteriors[n] for n in latents))

    @property
    def left_out(self) -> Floats:
        """Each answered latent's mean and variance given the other answers: (2, latents, rows)."""
        return np.stack([own.forecasts for own in self.posteriors], axis=1)

    def double(self) -> "Fit":
        """The same fit, for forecasts in double precision."""
        is_double = self.basis.offsets.dtype == float
        return self if is_double else replace(self, basis=self.basis.double())

    def rough_latents(self, points: Points) -> Floats:
        """The latents' means and variances in single precision: (2, latents, rows).

        After many answers the variances take most of the time, so a sample's median stands for all.
        """
        prior, size = self.prior, len(self.basis)
        found = np.empty((2, len(self.posteriors), len(points)))
        weights = np.array([own.weights for own in self.posteriors])
        constants = prior.means + prior.constants * weights.sum(axis=1)
        scaled = (prior.scales[:, None] * weights).astype(np.float32)

        def fill(rows: slice) -> None:
            if size <= FEW_ANSWERS:
                found[:, :, rows] = self.latents(points.take(rows))[:2]
            else:
                along = scaled @ prior.kernel(self.basis, points.take(rows))
                found[0, :, rows] = constants[:, None] + along

        with threads_for(0):
            on_cores(fill, blocks(len(points), min(4 * max(size, 64), 4096)))
        if size > FEW_ANSWERS:
            sample = points.take(slice(None, None, 1 + len(points) // SAMPLED_ROWS))
            found[1] = np.median(self.latents(sample)[1], axis=1, keepdims=True)
        return found

    def latents(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """The latents' means and variances, (latents, rows), and the whitened cross-covariance.

        The last is (latents, basis rows, rows), in the points' precision. Its inner products are
        the covariance that the answers explain.
        """
        prior = self.prior
        kernel, diagonal = prior.kernel(self.basis, points), prior.kernel.diagonal(points)
        mean, variance = np.empty((2, len(self.posteriors), len(points)))
        explained = np.empty((len(mean), *kernel.shape), kernel.dtype)
        for n, own in enumerate(self.posteriors):
            covariance = prior.covariance(n, kernel)
            np.matmul(own.whitener.astype(kernel.dtype, copy=False), covariance, out=explained[n])
            mean[n] = prior.means[n] + own.weights.astype(kernel.dtype) @ covariance
            variance[n] = prior.covariance(n, diagonal)
        variance -= np.einsum("lbr,lbr->lr", explained, explained)
        return mean, np.maximum(variance, 1e-6), explained

    def preview(
        self, points: Points
    ) -> tuple[Floats, Floats, Callable[[Ints], Callable[[Ints], Floats]]]:
        """The parts of a `GaussianShift` at the `points`, in single precision and on every core."""
        prior, latents = self.prior, len(self.posteriors)
        mean, variance = np.empty((2, latents, len(points)))
        explained = np.empty((latents, len(points), len(self.basis)), np.float32)

        def fill(rows: slice) -> None:
            mean[:, rows], variance[:, rows], whitened = self.latents(points.take(rows))
            explained[:, rows] = whitened.transpose(0, 2, 1)

        if len(points) * len(self.basis) <= BLOCK_CELLS:
            fill(slice(None))
        else:
            with threads_for(0):
                on_cores(fill, blocks(len(points), min(4 * latents * len(self.basis), 2048)))

        def covariance(columns: Ints) -> Callable[[Ints], Floats]:
            right, explained_right = points.take(columns), explained[:, columns].transpose(0, 2, 1)

            def block(rows: Ints) -> Floats:
                kernel = prior.kernel(points.take(rows), right)
                shared = explained[:, rows] @ explained_right
                for n, own in enumerate(shared):
                    np.subtract(prior.covariance(n, kernel), own, out=own)
                return shared

            return block

        return mean, variance, covariance
