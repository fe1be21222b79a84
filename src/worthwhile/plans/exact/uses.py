"""End uses: when and how answers pay (§6.3.3).

A use's state is a row of counts, such as the test items left. It is empty if there is nothing to
track.

Actions follow the `believed` forecasts, and are paid under the `true` ones. Both are (states,
inputs, outcomes), and they differ only for a teacher.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.finite.domain import Domain, probabilities
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.io.numbers import is_finite
from worthwhile.plans.exact.queries import one_less


class Use:
    """The base end use, in which nothing pays."""

    def _start(self, domain: Domain) -> Ints:
        return np.empty(0, int)

    def _after(self, states: Ints, x: Ints) -> Ints:
        return states

    def _asked(self, domain: Domain, states: Ints, believed: Floats, in_time: bool) -> Any:
        """What a step pays if an input is asked and an outcome comes, perhaps `in_time` to act."""
        return 0.0

    def _passed(self, domain: Domain, believed: Floats) -> Any:
        """What a step pays, by input and outcome, if the input is passed over."""
        return 0.0

    def _final(self, domain: Domain, states: Ints, believed: Floats, true: Floats) -> Floats:
        """What is paid once asking is over: (states,)."""
        return np.zeros(len(states))


@dataclass(frozen=True)
class _Deciding(Use):
    """An end use in which an action is chosen at an input, and is paid by its outcome.

    `payoff` is a `PayoffTable`, or `{action: {outcome: payoff}}`. None pays 1 for each right guess
    at the outcome.
    """

    payoff: Any = None

    def _table(self, domain: Domain) -> PayoffTable:
        outcomes = tuple(map(text, domain.outcomes.names))
        if self.payoff is None:
            return PayoffTable(outcomes, outcomes, np.eye(len(outcomes)))
        return PayoffTable.of(self.payoff).ordered(outcomes)

    def _unaided(self, domain: Domain, believed: Floats) -> Floats:
        """The payoff, under each outcome, of the action chosen on the `believed` forecasts."""
        table = self._table(domain)
        return table.chances(believed) @ table.payoffs

    def _informed(self, domain: Domain) -> Floats:
        """The payoff, under each outcome, of the action chosen when that outcome is known."""
        return self._table(domain).payoff(np.eye(len(domain.outcomes)))

    def _each(self, domain: Domain, believed: Floats, true: Floats) -> Floats:
        """What one decision at each input pays: (states, inputs)."""
        if believed is true:
            return self._table(domain).payoff(true)
        return (self._unaided(domain, believed) * true).sum(axis=2)


@dataclass(frozen=True)
class Inductive(_Deciding):
    """Off-line: `uses` decisions follow, at inputs drawn by their `chances` (Eq. 6.11).

    `uses` may be unsure, as `{uses: probability}`. Only its mean matters (Eq. 6.12).
    """

    uses: Any = 1
    chances: Any = None

    def _final(self, domain: Domain, states: Ints, believed: Floats, true: Floats) -> Floats:
        chances = domain.inputs.chances(self.chances, "The end use's chances")
        return _mean_uses(self.uses) * self._each(domain, believed, true) @ chances


@dataclass(frozen=True)
class Locked(_Deciding):
    """Off-line: each test item, by default each input, is decided once (Eq. 6.9, 6.10)."""

    items: Iterable[Any] | None = None

    def _final(self, domain: Domain, states: Ints, believed: Floats, true: Floats) -> Floats:
        return self._each(domain, believed, true) @ domain.inputs.counts(self.items)


@dataclass(frozen=True)
class Queryable(Locked):
    """Like `Locked`, but an answer reveals one of the test items that have its input (§6.3.3)."""

    def _start(self, domain: Domain) -> Ints:
        return domain.inputs.counts(self.items)

    def _after(self, states: Ints, x: Ints) -> Ints:
        return one_less(states, x)

    def _asked(self, domain: Domain, states: Ints, believed: Floats, in_time: bool) -> Floats:
        return (states > 0)[..., None] * self._informed(domain)

    def _final(self, domain: Domain, states: Ints, believed: Floats, true: Floats) -> Floats:
        return (self._each(domain, believed, true) * states).sum(axis=1)


@dataclass(frozen=True)
class Online(_Deciding):
    """Each step's input is decided there and then (Eq. 6.13, 6.19–6.24)."""

    def _asked(self, domain: Domain, states: Ints, believed: Floats, in_time: bool) -> Floats:
        return self._informed(domain) if in_time else self._unaided(domain, believed)

    def _passed(self, domain: Domain, believed: Floats) -> Floats:
        return self._unaided(domain, believed)


@dataclass(frozen=True)
class Earning(Use):
    """On-line, and the query is itself the action, as a price is (Eq. 6.14).

    `payoff` is a table by input and outcome, or a function of the two.
    """

    payoff: Any

    def _asked(self, domain: Domain, states: Ints, believed: Floats, in_time: bool) -> Floats:
        return domain.table(self.payoff, "The payoff")


@dataclass(frozen=True)
class Adopting(Use):
    """Off-line optimisation: one input is adopted, for so many `uses` (Eq. 7.15). See `Earning`."""

    payoff: Any
    uses: Any = 1

    def _final(self, domain: Domain, states: Ints, believed: Floats, true: Floats) -> Floats:
        table = domain.table(self.payoff, "The payoff")
        best = (believed * table).sum(axis=2).argmax(axis=1)
        return _mean_uses(self.uses) * (true * table).sum(axis=2)[np.arange(len(best)), best]


def _mean_uses(uses: Any) -> float:
    given = uses if isinstance(uses, Mapping) else {uses: 1}
    if not all(is_finite(count) and count >= 0 for count in given):
        raise InputError(f"`uses` must be 0 or more, or {{uses: probability}}, not {quoted(uses)}.")
    return float(probabilities([*given.values()], None, "The chances of `uses`") @ [*given])
