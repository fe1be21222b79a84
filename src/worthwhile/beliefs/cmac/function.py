"""The Bayesian CMAC as the belief about a function on a space, in place of the Gaussian process."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.cmac.belief import BCMAC
from worthwhile.beliefs.cmac.coordinates import EncodedRows
from worthwhile.beliefs.cmac.predictor import checked_offsets
from worthwhile.beliefs.gp.regression.hyperparameters import Hyperparameters
from worthwhile.beliefs.gp.regression.posterior import Processes
from worthwhile.beliefs.gp.regression.process import DRAWS, GaussianProcess
from worthwhile.core.belief import Observations
from worthwhile.io.axes import Choice
from worthwhile.io.expressions import Expression
from worthwhile.io.spaces import Space


@dataclass(frozen=True, eq=False)
class TiledProcesses(Processes):
    """The `Processes` interface over Bayesian CMACs, one for each outcome.

    Each CMAC's posterior serves as the prior of every draw, so `x` holds only imagined answers. An
    outcome is `low + span × latent`.
    """

    beliefs: tuple[BCMAC, ...] = ()
    expert: Expression | None = None

    def outcomes(self, latents: Floats, task: int = 0) -> Floats:
        shape = (-1, *(1,) * (latents.ndim - 1))
        return self._limited(self.low.reshape(shape) + self.span.reshape(shape) * latents)

    def _rows(self, settings: Floats, tasks: Ints | int = 0) -> Floats:
        return settings

    def _moments(self, rows: Floats) -> tuple[Any, Any]:
        mean, variance = np.zeros((2, len(self.beliefs), 1, len(rows)))
        for n, belief in enumerate(self.beliefs if len(rows) else ()):
            shift = belief.gaussian_shift(_encoded(belief, self.space, self.expert, rows))
            mean[n] = shift.link.offsets + shift.link.scale * shift.mean - self.low[n]
            variance[n] = shift.link.scale**2 * shift.variance
        return mean / self.span[:, None, None], variance / self.span[:, None, None] ** 2

    def _prior(self, a: Floats, b: Floats) -> Floats:
        covariance = np.zeros((*self.kernel.signal.shape, len(a), len(b)))
        for n, belief in enumerate(self.beliefs if covariance.size else ()):
            x = _encoded(belief, self.space, self.expert, np.vstack([a, b]))
            covariance[n] = belief._cross_covariance(x, len(a)) / self.span[n] ** 2
        return covariance


@dataclass(frozen=True, eq=False)
class TiledFunction(GaussianProcess):
    """An optimize study's belief, with a Bayesian CMAC for each outcome.

    `options` are those of `BCMAC`. Tiles lie evenly over each input, on its own scale. A
    censored result counts as at its bound, or is left out if that is loose.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    expert: Expression | None = None

    @cached_property
    def processes(self) -> Processes:
        kept = (own.is_telling & ~own.outliers.refuted for own in self._results)
        beliefs, (low, span) = tuple(map(self._belief, self.ranges, self.y, kept)), self._scales
        ones = np.ones((len(beliefs), DRAWS))
        noise = np.array([belief._noise for belief in beliefs]) / span
        kernel = Hyperparameters(
            ones[..., None], ones, ones * noise[:, None] ** 2, 0 * ones, 0 * ones
        )
        nothing = self.settings[:0], np.empty((*ones.shape, 0))
        return TiledProcesses(
            self.space,
            kernel,
            *nothing,
            low,
            span,
            ones[:, 0],
            beliefs,
            self.expert,
            limits=self._limits,
        )

    @property
    def _is_scaled(self) -> bool:
        return "expert_sd" in self.options or super()._is_scaled

    def _belief(self, plausible: Floats, y: Floats, kept: Flags) -> BCMAC:
        axes = self.space.axes
        levels = [len(axis.levels) if isinstance(axis, Choice) else 1 for axis in axes]
        rows = pd.DataFrame(np.arange(2 * max(levels))[:, None] % levels, columns=self.space.names)
        kinds: Any = {a.name: "category" if isinstance(a, Choice) else "number" for a in axes}
        prior = BCMAC(
            rows,
            kinds=kinds,
            bounds=(0, 1),
            range=None if np.isnan(plausible[0]) else tuple(plausible),
            expert=self.expert and (lambda rows: 0),  # `_encoded` puts in what the expert expects
            **self.options,
        )
        return prior.update(
            Observations(_encoded(prior, self.space, self.expert, self.settings[kept]), y[kept])
        )


def _encoded(
    belief: BCMAC, space: Space, expert: Expression | None, settings: Floats
) -> EncodedRows:
    spots = belief.encode(pd.DataFrame(space.unit(settings), columns=space.names))
    if expert is None:
        return spots
    offsets = expert(space.columns(settings, expert.names), (len(settings),))
    return replace(spots, offsets=checked_offsets(offsets))
