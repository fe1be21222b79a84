"""A trial's price, from a Bayesian linear regression of log seconds on its parameters.

    log seconds = intercept + features(setting) · weights + noise

The weights are averaged over a grid of priors and noise levels, by their evidence. The forecast is
exp(posterior mean), scaled so that the forecasts of past trials add up to their real seconds. That
allows for the noise, and not for the weights' uncertainty, which after a few trials would make
every untried setting look too dear to try.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats
from worthwhile.beliefs import LinearGaussian
from worthwhile.optuna.prices import Prices
from worthwhile.optuna.search_space import SearchSpace
from worthwhile.sources import Inputs, Source

# These were set by hand. They are standard deviations of log seconds.
INTERCEPT_SD, WEIGHT_SDS, NOISE_SDS = 3.0, (0.2, 0.7, 2.0), (0.05, 0.2, 0.6, 1.5)
EXTRAPOLATION = 2.0  # how far a forecast's log seconds may lie beyond those seen
SHORTEST = 1e-4  # seconds


@dataclass(frozen=True, eq=False)
class RunTimeModel:
    """Log seconds are linear in the features, within `bounds`. `scale` multiplies the seconds."""

    space: SearchSpace
    weights: Floats
    bounds: tuple[float, float]
    scale: float = 1.0

    @classmethod
    def fit(cls, space: SearchSpace, settings: Floats, seconds: Floats) -> Self:
        """The model of at least one timed trial."""
        design, logs = _design(space, settings), np.log(np.maximum(seconds, SHORTEST))
        means = np.r_[logs.mean(), np.zeros(design.shape[1] - 1)]
        told = LinearGaussian(means, 1.0).update(design, logs)
        fits = [
            told.with_prior(np.r_[INTERCEPT_SD, np.full(len(means) - 1, sd)] ** 2, noise)
            for sd, noise in product(WEIGHT_SDS, NOISE_SDS)
        ]
        weights = softmax([fit.log_evidence for fit in fits]) @ np.array([fit.mean for fit in fits])
        bounds = logs.min() - EXTRAPOLATION, logs.max() + EXTRAPOLATION
        fitted = cls(space, weights, bounds).seconds(settings)
        return cls(space, weights, bounds, float(seconds.sum() / fitted.sum()))

    def seconds(self, settings: Floats) -> Floats:
        """The expected run time of each of these settings: (rows,)."""
        logs = _design(self.space, settings) @ self.weights
        return self.scale * np.exp(np.clip(logs, *self.bounds))


@dataclass(frozen=True, eq=False)
class Objective(Source):
    """The objective function as a source. With no `model` yet, it quotes only the fixed price."""

    prices: Prices
    model: RunTimeModel | None

    def quote(self, x: Inputs) -> Any:
        if self.model is None:
            return self.prices.cost(0.0)
        settings = self.model.space.settings(x)
        return self.cost(settings.reshape(-1, settings.shape[-1])).reshape(settings.shape[:-1])

    def cost(self, settings: Floats) -> Floats:
        """The expected price of a trial at each of these settings: (rows,)."""
        seconds = np.zeros(len(settings)) if self.model is None else self.model.seconds(settings)
        return self.prices.cost(seconds)


def _design(space: SearchSpace, settings: Floats) -> Floats:
    return np.column_stack([np.ones(len(settings)), space.features(settings)])
