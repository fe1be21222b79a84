"""The exact plan, and a way to walk through it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.finite.belief import Finite
from worthwhile.beliefs.finite.domain import Domain
from worthwhile.errors import InputError, quoted
from worthwhile.plans.exact.queries import Queries
from worthwhile.plans.exact.recursion import Layer, Problem
from worthwhile.plans.exact.size import MAX_HORIZON, check_size
from worthwhile.plans.exact.uses import Use

TIE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The best plan from one point on. Where asking gains nothing, it does not ask."""

    _layers: Sequence[Layer]
    _domain: Domain
    _state: int = field(default=0)

    @property
    def value(self) -> float:
        """The expected payoff from here on, net of costs."""
        return float(self._layers[0].value[self._state])

    @property
    def options(self) -> dict[Any, float]:
        """For each input that can be asked now, the `value` of asking it and then going on best."""
        values = zip(self._domain.inputs.names, self._layers[0].ask[self._state], strict=True)
        return {name: float(value) for name, value in values if value > -np.inf}

    @property
    def ask(self) -> Any:
        """The input to ask next, or None. Where chance picks the input, use `asks`."""
        if self._layers[0].arrivals is not None and len(self.options) > 1:
            raise InputError("Chance picks the next input. Call `asks` with the one that comes.")
        return next((name for name in self.options if self.asks(name)), None)

    def asks(self, input: Any) -> bool:
        """Whether asking about this input is as good as anything, and better than not asking."""
        layer, n, x = self._layers[0], self._state, self._domain.inputs.position(input)
        ask, tie = layer.ask[n, x], TIE * (1e-6 + abs(layer.value[n]))
        if layer.arrivals is None:
            return bool(ask >= layer.value[n] - tie and ask > layer.stop[n] + tie)
        return bool(ask > layer.skip[n, x] + tie and layer.value[n] > layer.stop[n] + tie)

    def chances(self, input: Any) -> dict[Any, float]:
        """Of each answer that this input can give now."""
        chances = self._layers[0].chances[self._state, self._domain.inputs.position(input)]
        named = zip(self._domain.outcomes.names, chances.tolist(), strict=True)
        return {name: chance for name, chance in named if chance > 0}

    def after(self, input: Any, answer: Any = None) -> "Plan":
        """The plan after this answer or, with none, after passing over a stream's input."""
        layer, n, x = self._layers[0], self._state, self._domain.inputs.position(input)
        if answer is None:
            child = layer.waited[n] if layer.skip[n, x] > -np.inf else -1
        else:
            child = layer.children[n, x, self._domain.outcomes.position(answer)]
        if child < 0:
            what = "passing over" if answer is None else f"the answer {quoted(answer)} at"
            raise InputError(f"At this point the plan does not allow for {what} {quoted(input)}.")
        return replace(self, _layers=self._layers[1:], _state=int(child))

    def __repr__(self) -> str:
        is_chosen = self._layers[0].arrivals is None
        return f"Plan(value={self.value:.6g}" + (f", ask={self.ask!r})" if is_chosen else ")")


def plan(
    belief: Finite,
    queries: Queries,
    use: Use,
    horizon: int,
    *,
    cost: Any = 0.0,
    stopping: bool = True,
) -> Plan:
    """The best way to spend at most `horizon` steps or, without `stopping`, just so many.

    `cost` is a number, a number for each input, a table by input and answer, or a function of the
    two. A problem that is too large is refused at once.
    """
    return solved(belief, queries, use, horizon, cost, stopping, None)


def solved(
    belief: Finite,
    queries: Queries,
    use: Use,
    horizon: int,
    cost: Any,
    stopping: bool,
    truth: Floats | None,
) -> Plan:
    if not (isinstance(belief, Finite) and isinstance(queries, Queries) and isinstance(use, Use)):
        raise InputError(
            "A plan takes a FunctionSet or Dirichlets, then queries such as Generative(), and then "
            "a use such as Inductive()."
        )
    if not (isinstance(horizon, Integral) and 0 <= horizon <= MAX_HORIZON):
        raise InputError(f"The horizon must be a whole number from 0 to {MAX_HORIZON}.")
    costs = belief._domain.table(cost, "The cost")
    if (costs < 0).any():
        raise InputError("A cost must be 0 or more.")
    problem = Problem(belief, queries, use, int(horizon), costs, stopping, truth)
    check_size(problem)
    return Plan(problem.solve(), belief._domain)
