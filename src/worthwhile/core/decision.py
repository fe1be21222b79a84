"""What a decision does on forecasts and what that pays, and the abilities that it may declare."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, listed

SCORES = np.linspace(-3.5, 3.5, 15)
CHANCES = softmax(-(SCORES**2) / 2)
"""A number's possible answers, in standard deviations from its forecast, and their chances."""

Gains = Callable[[Floats], Floats]
"""From the shares of the rows' variances that an answer explains, (..., rows), to its gains."""


@runtime_checkable
class Decision(Protocol):
    """What is done about each row, and what that pays. It never learns.

    Subclass it, and write `outcomes`, `decide` and `payoff_of`: the rest follows from those. With
    `outcomes = ()`, it is about a number. `forecasts` are probabilities, (rows, outcomes), or a
    number's mean and standard deviation, (rows, 2), which is 0 where the number is known.

    Payoffs may use the columns that it `reads`. `cells` then holds those of the forecasts' rows.
    """

    outcomes: tuple[str, ...]
    cells: Mapping[str, np.ndarray] = MappingProxyType({})

    @abstractmethod
    def decide(self, forecasts: Floats) -> Any:
        """The action that is expected to pay most: an array of (rows,)."""

    @abstractmethod
    def payoff_of(self, actions: Any, forecasts: Floats) -> Floats:
        """What these actions, one for each row, are expected to pay."""

    def reads(self) -> Collection[str]:
        """The names of the columns that the payoffs depend on."""
        return ()

    def bind(self, cells: Mapping[str, np.ndarray]) -> Self:
        """The same decision about the rows that have these cells."""
        bound = copy.copy(self)
        object.__setattr__(bound, "cells", cells)  # a subclass may be a frozen dataclass
        return bound

    def ordered(self, outcomes: Sequence[str]) -> Self:
        """The decision with its outcomes in the belief's order. By default they must be already."""
        if tuple(outcomes) != tuple(self.outcomes):
            raise InputError(
                f"The belief lists the outcomes {listed(outcomes)}, and the decision "
                f"{listed(self.outcomes)}. Give them one order."
            )
        return self

    def take(self, rows: Ints | slice) -> Self:
        """The same decision about some of its rows."""
        return self.bind({n: own[rows] for n, own in self.cells.items()}) if self.cells else self

    def payoff(self, forecasts: Floats) -> Floats:
        """What each row's decision is expected to pay."""
        return self.realized(forecasts, forecasts)

    def realized(self, forecasts: Floats, truths: Floats) -> Floats:
        """What deciding on the `forecasts` pays on average, if `truths` are the right forecasts."""
        return self.payoff_of(self.decide(forecasts), truths)

    def by_outcome(self, forecasts: Floats) -> tuple[Floats, Floats]:
        """What each row's decision pays under each outcome, and what it would pay if that outcome
        were known first. Both broadcast to (rows, cases), the cases of `certain_cases`.
        """
        cases = certain_cases(forecasts, self.outcomes)[1]
        paid = np.transpose([self.realized(forecasts, case) for case in cases])
        return paid, np.transpose([self.payoff(case) for case in cases])

    def act(self, forecasts: Floats, draws: Floats) -> dict[str, Any]:
        """The columns `action` and `expected_payoff`, and any others that users should see.

        `draws` are uniform, one for each row, for a decision that acts at random.
        """
        actions = self.decide(forecasts)
        return {"action": actions, "expected_payoff": self.payoff_of(actions, forecasts)}

    def evpi(self, forecasts: Floats) -> Floats:
        """The expected value of perfect information: of learning each row's outcome first."""
        chances, cases = certain_cases(forecasts, self.outcomes)
        actions = self.decide(forecasts)
        regrets = [self.payoff(case) - self.payoff_of(actions, case) for case in cases]
        return np.maximum((chances * regrets).sum(axis=0), 0)

    def expected_payoff(self, forecasts: Floats, weights: Floats) -> float:
        """What the whole end use is expected to pay, if each row stands for `weights` uses."""
        return float(weights @ self.payoff(forecasts))

    def regret(self, before: Floats, after: Floats, weights: Floats) -> Floats:
        """What the whole end use would lose by keeping the actions chosen `before`: (cases,).

        `after` is (cases, rows, ...). Its average over an answer's cases is that answer's value.
        A decision about the whole pool replaces this and `expected_payoff`.
        """
        actions = self.decide(before)
        lost = [self.payoff(case) - self.payoff_of(actions, case) for case in after]
        return np.maximum(lost, 0) @ weights

    def margin(self, forecasts: Floats) -> Floats:
        """A score that is lowest for the rows whose best action is least clear."""
        return -self.evpi(forecasts)

    def payoff_range(self, truths: Floats) -> tuple[float, float]:
        """The least and the most that any action pays, if outcomes stay within these `truths`.

        They are (cases, rows, ...). An end is infinite if there is no bound.
        """
        return -np.inf, np.inf

    def with_asking(self, price: float) -> "Decision":
        """The decision with one more action, if it can take one: to buy the row's outcome."""
        return self


def certain_cases(forecasts: Floats, outcomes: Sequence[str]) -> tuple[Floats, Floats]:
    """The chances of each row's outcomes, (cases, rows), and those as certain forecasts."""
    if outcomes:
        sure = np.eye(len(outcomes))[:, None]
        return forecasts.T, np.broadcast_to(sure, (len(sure), *forecasts.shape))
    values = forecasts[:, 0] + SCORES[:, None] * forecasts[:, 1]
    return CHANCES[:, None], np.stack([values, np.zeros_like(values)], axis=2)


@runtime_checkable
class Tabular(Protocol):
    """A decision that is one table of `payoffs`, (actions, outcomes), and so has fast values."""

    @property
    def payoffs(self) -> Floats: ...

    @property
    def strategy(self) -> str: ...

    def tangent(self, probabilities: Floats) -> Floats:
        """The payoffs of today's action under each outcome: (..., outcomes)."""
        ...


@runtime_checkable
class NormalGains(Protocol):
    """A decision about a number that knows what a normal answer gains, and so has fast values."""

    def gains(self, forecasts: Floats, today: Floats | None = None) -> Gains:
        """The expected regret of the actions chosen on `today`, by default the same forecasts."""
        ...
