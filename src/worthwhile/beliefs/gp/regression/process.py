"""The default belief about a function: a Gaussian process, averaged over its hyperparameters.

The posterior is a mixture of equally likely processes, one for each draw of the hyperparameters.
Each outcome has its own. Arrays lead with (outcomes, draws).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.gp.regression.hyperparameters import (
    MEAN,
    MEAN_VARIANCE,
    Hyperparameters,
    draw_hyperparameters,
    gaps,
    matern,
)
from worthwhile.beliefs.gp.regression.warp import to_latent, to_outcome
from worthwhile.core.belief import Diagnostics, Observations
from worthwhile.io.spaces import Space

DRAWS = 8
ANSWERS_FOR_A_SCALE = 5
PLAUSIBLE_CASES = 64
MOST_FITTED = 200  # answers that the hyperparameters are drawn from; predictions use them all
PAST_THE_RANGE = 0.25  # a step past a declared range counts this much of one inside it


@dataclass(frozen=True, eq=False)
class Processes:
    """Gaussian process posteriors, one for each outcome and draw of the hyperparameters.

    They are conditioned on the `latents`, (outcomes, draws, answers), at the rows `x` of the unit
    cube. An outcome is `low + span × to_outcome(latent)`. `tail_slopes` scales that map's slope
    outside the range. Those three are (outcomes,).
    """

    space: Space
    kernel: Hyperparameters
    x: Floats
    latents: Floats
    low: Floats
    span: Floats
    tail_slopes: Floats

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

    def draw(self, settings: Floats, each: int, noisy: bool, rng: np.random.Generator) -> Floats:
        """Joint draws of the latent, or of its measurements: (outcomes, draws, settings, each)."""
        mean, covariance = self.joint(settings)
        floor = self.kernel.noise if noisy else 1e-7 * (self.kernel.signal + MEAN_VARIANCE)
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
        return MEAN, self.kernel.signal[..., None] + MEAN_VARIANCE

    def _prior(self, a: Floats, b: Floats) -> Floats:
        squares = np.empty((*self.kernel.signal.shape, len(a), len(b)))
        for part in blocks(len(a), b.size):
            between = gaps(a[part], b, self.space.is_category)
            squares[:, :, part] = np.tensordot(self.kernel.weights, between, 1)
        return self.kernel.signal[..., None, None] * matern(squares) + MEAN_VARIANCE

    def _projected(self, unit: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, the prior's variance, and the covariance with the whitened answers."""
        (whitener, residuals), (mean, variance) = self._whitened, self._moments(unit)
        cross = self._prior(unit, self.x) @ whitener
        return mean + (cross @ residuals[..., None])[..., 0], variance, cross

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        noise = self.kernel.noise[..., None, None] * np.eye(len(self.x))
        whitener = np.linalg.cholesky(self._prior(self.x, self.x) + noise)
        for index in np.ndindex(whitener.shape[:2] if len(self.x) else 0):
            whitener[index] = lapack.dtrtri(whitener[index], lower=True)[0].T
        gaps = self.latents - self._moments(self.x)[0]
        return whitener, (gaps[..., None, :] @ whitener)[..., 0, :]


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Gaussian process regression on the answers `y`, (outcomes, answers), at `settings`.

    `ranges`, (outcomes, 2), are the plausible outcomes, or NaN where the answers must show them.
    It is fitted when first used, and depends only on those and on `seed`.
    """

    space: Space
    ranges: Floats
    settings: Floats
    y: Floats
    seed: int = 0

    def update(self, observations: Observations) -> Self:
        """The belief after these further results. This one is left as it was."""
        settings = np.vstack([self.settings, observations.x])
        return replace(self, settings=settings, y=np.hstack([self.y, observations.y.T]))

    def plausible(self, settings: Floats, rng: np.random.Generator) -> Floats:
        """Outcomes drawn evenly from their ranges: (outcomes, cases, settings)."""
        low, span = np.transpose([*map(outcome_scale, self.ranges, self.y)])[..., None, None]
        return low + span * rng.random((len(low), PLAUSIBLE_CASES, len(settings)))

    def diagnostics(self) -> Diagnostics:
        """With no range declared, values are not in money until a few answers have differed."""
        is_early = self.y.shape[1] < ANSWERS_FOR_A_SCALE
        has_scale = self._is_scaled or (not is_early and bool(np.ptp(self.y, axis=1).any()))
        warnings = []
        if not has_scale:
            seen = "There are few answers" if is_early else "Every answer has been the same"
            warnings.append(
                f"{seen} and no `range` under [belief], so the values and the expected payoff rest "
                "on a guess at the outcome's scale. Give the range of plausible outcomes."
            )
        low, high = self.ranges.T[..., None]
        if ((self.y < low - 0.1 * (high - low)) | (self.y > high + 0.1 * (high - low))).any():
            warnings.append(
                "Some answers lie well outside the declared `range`. Check them, or widen it: "
                "the study expects little beyond the range, and may stop too soon."
            )
        return Diagnostics(has_scale, warnings=warnings)

    @property
    def _is_scaled(self) -> bool:
        """Whether the prior says how far the outcomes vary."""
        return not np.isnan(self.ranges).any()

    @cached_property
    def processes(self) -> Processes:
        x = self.space.unit(self.settings)
        rng = np.random.default_rng([self.seed, len(self.settings)])
        low, span = np.transpose([*map(outcome_scale, self.ranges, self.y)])
        scaled = np.clip((self.y - low[:, None]) / span[:, None], 0, 1)
        some = rng.permutation(len(x))[:MOST_FITTED]
        draws = [
            draw_hyperparameters(x[some], y[some], self.space.is_category, DRAWS, rng)
            for y in scaled
        ]
        kernel = Hyperparameters.of(np.array(draws))
        latents = [
            [to_latent(y, skew)[0] for skew in skews]
            for y, skews in zip(scaled, kernel.skew, strict=True)
        ]
        tail_slopes = np.where(np.isnan(self.ranges[:, 0]), 1, PAST_THE_RANGE)
        return Processes(self.space, kernel, x, np.array(latents), low, span, tail_slopes)


def outcome_scale(declared: Floats, y: Floats) -> tuple[float, float]:
    """The least plausible outcome and the width of the plausible range, which is above 0."""
    known = np.r_[declared[~np.isnan(declared)], y]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
    if high - low > 1e-12 * abs(high):
        return float(low), float(high - low)
    span = abs(high) or 1.0
    return float(low - span / 2), float(span)
