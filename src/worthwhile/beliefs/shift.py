"""The Gaussian shift: a preview of what one answer would do to a belief with Gaussian latents.

An answer at row j moves the latent at every row t along their covariance c:

    mean[t] += c * step        variance[t] -= c**2 * shrink

The link supplies `step` and `shrink` from row j's own mean and variance, so nothing is refitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from worthwhile.arrays import Floats, Ints

NOISE_INFORMATION = (
    0.1  # in one answer: little, since what tiles cannot yet resolve passes for noise
)

Covariance = Callable[[Ints], Callable[[Ints], Floats]]


@dataclass(frozen=True, eq=False)
class NormalLink:
    """An answer is its row's `offsets` + `scale` × (the latent + normal `noise`).

    `noise_sd` is the standard deviation of the logarithm of the noise that many answers would show.
    """

    offsets: Floats
    scale: float
    noise: float
    noise_sd: float = 0.0


@dataclass(frozen=True, eq=False)
class GaussianShift:
    """The joint posterior of the latents at some rows.

    `mean` and `variance` are (latents, rows). `covariance(columns)` returns a function from row
    positions to their (latents, positions, columns) float32 block, so that a sweep prepares its
    targets once and never holds the whole matrix. Where all the latents share one covariance, that
    and `variance` are given once.
    """

    mean: Floats
    variance: Floats
    covariance: Covariance
    link: Any  # a `ProbitLink`, a `PowerLink` or a `NormalLink`


@runtime_checkable
class Shifting(Protocol):
    """A belief that previews answers as Gaussian shifts."""

    def gaussian_shift(self, x: Any) -> GaussianShift: ...


@runtime_checkable
class Approximating(Protocol):
    """A belief with forecasts that are much quicker than `predict`, and good enough to screen."""

    def rough_forecasts(self, x: Any) -> Floats: ...
