"""The value of experiments while the payoff is one of several, and will be settled before adoption.

Each scenario then adopts its own best setting, so an experiment's value is the weighted sum of its
values in the scenarios. Here the scenarios' futures stand side by side, as further futures.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from worthwhile.acquisition.experiments.estimator import (
    BatchFantasies,
    Estimator,
    Fantasies,
    Forecast,
)
from worthwhile.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class ScenarioEstimator:
    """See `Estimator`. Futures are equally likely, so each of the `parts` has its payoff scaled by
    its weight (`Adoption.stake`). Forecasts are those of the `mean` payoff.
    """

    parts: Sequence[Estimator]
    mean: Estimator

    @property
    def sweep(self) -> int:
        return self.mean.sweep

    @property
    def is_local(self) -> bool:
        return self.mean.is_local

    def measured_by(self, source: str | None) -> "ScenarioEstimator":
        return replace(self, parts=[own.measured_by(source) for own in self.parts])

    def after(self, pending: Floats, rng: np.random.Generator) -> "ScenarioEstimator":
        return replace(self, parts=[own.after(pending, rng) for own in self.parts])

    def expected(self, settings: Floats) -> Floats:
        return np.vstack([own.expected(settings) for own in self.parts])

    def aims(self, settings: Floats) -> Floats:
        aims = [own.aims(settings) for own in self.parts]
        return np.vstack([np.mean([own[0] for own in aims], axis=0), *aims])

    def prospects(self, settings: Floats) -> tuple[Floats, Floats]:
        payoffs, weights = zip(*(own.prospects(settings) for own in self.parts), strict=True)
        return np.concatenate(payoffs), np.concatenate(weights)

    def screen(self, settings: Floats, targets: Floats) -> Floats:
        return np.mean([own.screen(settings, targets) for own in self.parts], axis=0)

    def fantasies(
        self,
        candidates: Floats,
        targets: Floats,
        deep: bool,
        rng: np.random.Generator,
        unproven: Flags | None = None,
    ) -> Fantasies:
        return _Joined(
            [own.fantasies(candidates, targets, deep, rng, unproven) for own in self.parts]
        )

    def batch_fantasies(
        self, candidates: Floats, targets: Floats, unproven: Flags, rng: np.random.Generator
    ) -> BatchFantasies | None:
        found = [own.batch_fantasies(candidates, targets, unproven, rng) for own in self.parts]
        return _JoinedBatches([*filter(None, found)]) if all(found) else None

    def forecast(self, settings: Floats, jointly: bool, rng: np.random.Generator) -> Forecast:
        return self.mean.forecast(settings, jointly, rng)

    def payoff_draws(self, settings: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        payoffs, weights = zip(
            *(own.payoff_draws(settings, rng) for own in self.parts), strict=True
        )
        return np.vstack(payoffs), np.concatenate(weights) / len(self.parts)

    def quantiles(self, settings: Floats, levels: list[float]) -> Floats:
        return self.mean.quantiles(settings, levels)


class _Joined:
    """The runs of several `Fantasies` of one size, one after another."""

    def __init__(self, parts: Sequence[Fantasies]) -> None:
        self._parts, self.count = parts, sum(own.count for own in parts)

    def values(self, repeats: int = 1) -> Floats:
        return np.vstack([own.values(repeats) for own in self._parts])

    def answer(self, picks: Ints) -> None:
        _each(self._parts, picks, lambda own, some: own.answer(some))


class _JoinedBatches:
    """The futures of several `BatchFantasies` of one size, one after another."""

    def __init__(self, parts: Sequence[BatchFantasies]) -> None:
        self._parts = parts

    def improvements(self) -> Floats:
        return np.concatenate([own.improvements() for own in self._parts])

    def values(self, picks: Ints, sizes: Ints) -> Floats:
        return np.vstack(_each(self._parts, picks, lambda own, some: own.values(some, sizes)))

    def answer(self, picks: Ints) -> None:
        _each(self._parts, picks, lambda own, some: own.answer(some))


def _each(parts: Sequence[Any], picks: Ints, call: Callable[[Any, Ints], Any]) -> list[Any]:
    return [*map(call, parts, np.split(picks, len(parts)))]
