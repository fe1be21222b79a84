"""What the planner needs of a belief and a payoff together, to estimate EVSI."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.decisions.adoption import Adoption
from worthwhile.io.spaces import Space


@dataclass(frozen=True, eq=False)
class Forecast:
    """The `outcomes`, (outcomes, cases, settings), and `payoffs`, (cases, settings), in cases that
    have these `weights`.
    """

    outcomes: Floats
    payoffs: Floats
    weights: Floats

    @property
    def expected(self) -> Floats:
        return self.weights @ self.payoffs

    def moments(self) -> tuple[Floats, Floats]:
        """Each outcome's mean and standard deviation: (outcomes, settings)."""
        mean = self.weights @ self.outcomes
        return mean, np.sqrt(self.weights @ (self.outcomes - mean[:, None]) ** 2)


class Fantasies(Protocol):
    """Possible futures side by side, among a fixed few candidates and settings to adopt."""

    count: int

    def values(self, repeats: int = 1) -> Floats:
        """The EVSI of running each candidate that many times, in each run: (runs, candidates)."""
        ...

    def answer(self, picks: Ints) -> None:
        """In each run, draw an answer for the candidate at that run's position in `picks`."""
        ...


class BatchFantasies(Protocol):
    """Possible futures in which many of a fixed few hundred candidates are run at once.

    `picks`, (futures, experiments), are positions among the candidates.
    """

    def improvements(self) -> Floats:
        """What adopting each candidate would gain once it alone had been measured, in draws of all
        their results together: (futures, draws, candidates).
        """
        ...

    def values(self, picks: Ints, sizes: Ints) -> Floats:
        """The EVSI of running the first so many of the `picks`: (futures, sizes)."""
        ...

    def answer(self, picks: Ints) -> None:
        """In each future, draw the answers to its `picks`."""
        ...


class Estimator(Protocol):
    """A belief in a few equally likely futures, in which pending experiments have been answered.

    Experiments are those of the right sources, unless it is `measured_by` another.
    """

    @property
    def sweep(self) -> int:
        """How many settings it can screen at a time."""
        ...

    @property
    def is_local(self) -> bool:
        """Whether the best way to learn of a setting is, by and large, to run that setting."""
        ...

    def measured_by(self, source: str | None) -> "Estimator":
        """The same belief, for the experiments of this related source, or of the right ones."""
        ...

    def after(self, pending: Floats, rng: np.random.Generator) -> "Estimator":
        """With answers imagined for these settings too."""
        ...

    def expected(self, settings: Floats) -> Floats:
        """The expected payoff of adopting each setting, in each future: (futures, settings)."""
        ...

    def aims(self, settings: Floats) -> Floats:
        """Scores, (aims, settings), whose highest settings might come to be adopted."""
        ...

    def prospects(self, settings: Floats) -> tuple[Floats, Floats]:
        """What adopting a setting may be expected to pay once it alone has been measured:
        (futures, cases, settings), and the cases' weights: the same, or (futures, cases).
        """
        ...

    def screen(self, settings: Floats, targets: Floats) -> Floats:
        """A quick stand-in for each setting's EVSI, when `targets` are the ones to beat."""
        ...

    def fantasies(
        self,
        candidates: Floats,
        targets: Floats,
        deep: bool,
        rng: np.random.Generator,
        unproven: Flags | None = None,
    ) -> Fantasies:
        """`deep` runs are going to be answered, and so are more. The `unproven` candidates might
        fail, and can be adopted only once they have been run.
        """
        ...

    def batch_fantasies(
        self, candidates: Floats, targets: Floats, unproven: Flags, rng: np.random.Generator
    ) -> BatchFantasies | None:
        """None if a batch must be chosen one experiment at a time."""
        ...

    def forecast(self, settings: Floats, jointly: bool, rng: np.random.Generator) -> Forecast:
        """Cases that are exact for each setting alone or, `jointly`, are whole functions."""
        ...

    def payoff_draws(self, settings: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The payoffs under a few whole functions, (cases, settings), and the cases' weights."""
        ...

    def quantiles(self, settings: Floats, levels: list[float]) -> Floats:
        """Quantiles of what adopting each setting would really pay: (levels, settings)."""
        ...


def weighted_quantiles(values: Floats, weights: Floats, levels: list[float]) -> Floats:
    """Quantiles of `values`, (cases, settings), under the cases' `weights`: (levels, settings)."""
    return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf")


def paid(space: Space, adoption: Adoption, settings: Floats, y: Floats) -> Floats:
    """The payoffs of `settings`, (rows, width), under the outcomes `y`, (outcomes, ..., rows)."""
    return adoption(space.columns(settings, adoption.payoff.names), y)
