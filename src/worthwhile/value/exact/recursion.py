"""One recursion for every sampling situation (Eq. 6.9–6.25, 7.15):

    V(state) = max( stop, best over inputs of Σ_y p(y) [ earned − cost + V(state after y) ] )

In a stream the best over inputs gives way to the mean over arrivals of the better of asking and
passing. A cost is charged once, and present and future payoffs are added.

All the states of one step are worked on together. Those that are equal, as after the same answers
in another order, are merged before the next step: that is the memo.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.finite import Finite
from worthwhile.value.exact.queries import Queries
from worthwhile.value.exact.uses import Use

_DIGITS = 1e9


@dataclass(frozen=True, eq=False)
class Layer:
    """For each state of one step: its `value`, and that of `stop`, (states,), and of `ask` and
    `skip`, (states, inputs). A move that is not allowed is worth −∞.

    `chances` of answers and the `children` that they lead to are (states, inputs, outcomes), and
    `waited` is the child after a pass.
    """

    value: Floats
    stop: Floats
    ask: Floats
    skip: Floats
    chances: Floats
    children: Ints
    waited: Ints
    arrivals: Floats | None


@dataclass(frozen=True, eq=False)
class Problem:
    """`costs` is (inputs, outcomes). With a `truth` of that shape, answers and payoffs follow it,
    and the belief is a student's.
    """

    belief: Finite
    queries: Queries
    use: Use
    horizon: int
    costs: Floats
    stopping: bool
    truth: Floats | None = None

    def solve(self) -> list[Layer]:
        domain = self.belief._domain
        starts: tuple[Any, ...] = (
            self.belief._state,
            self.queries._start(domain.inputs),
            self.use._start(domain),
        )
        return self._layers(0, *(start[None] for start in starts))

    def _layers(self, step: int, beliefs: Floats, offers: Ints, uses: Ints) -> list[Layer]:
        belief, queries, use, domain = self.belief, self.queries, self.use, self.belief._domain
        believed = true = belief._forecasts(beliefs)
        if self.truth is not None:
            true = np.broadcast_to(self.truth, believed.shape)
        stop, never = use._final(domain, uses, believed, true), np.full((1, 1), -np.inf)
        never = np.broadcast_to(never, true.shape[:2])
        nowhere = np.broadcast_to(-1, true.shape)
        if step == self.horizon:
            return [Layer(stop, stop, never, never, true, nowhere, nowhere[:, 0, 0], None)]
        is_open = np.broadcast_to(queries._open(domain.inputs, offers, step), never.shape)
        state, x, y = np.nonzero(is_open[..., None] & (true > 0))
        if not len(state):
            return [Layer(stop, stop, never, never, true, nowhere, nowhere[:, 0, 0], None)]

        after: list[Any] = [
            belief._told(beliefs[state], x, y),
            queries._after(offers[state], x),
            use._after(uses[state], x),
        ]
        if queries._may_pass:
            passing = belief._waited(beliefs), offers, uses
            after = [np.vstack(pair) for pair in zip(after, passing, strict=True)]
        distinct, child = _merged(after)
        after = [part[distinct] for part in after]
        later = self._layers(step + 1, *after)

        children = nowhere.astype(np.int32)
        children[state, x, y], waited, skip = child[: len(state)], child[len(state) :], never
        earned = use._asked(domain, uses, believed, in_time=queries._may_pass) - self.costs
        ask = np.where(is_open, (true * (earned + later[0].value[children])).sum(axis=2), -np.inf)
        if queries._may_pass:
            skip = (true * use._passed(domain, believed)).sum(axis=2) + later[0].value[waited, None]
        arrivals = queries._arrivals(domain.inputs, step)
        if arrivals is None:
            going = ask.max(axis=1)
        else:
            going = np.maximum(ask, skip)[:, arrivals > 0] @ arrivals[arrivals > 0]
        # A stream cannot be stopped, only passed over.
        may_stop = (self.stopping and not queries._may_pass) | np.isneginf(going)
        stop = np.where(may_stop, stop, -np.inf)
        value = np.maximum(going, stop)
        return [Layer(value, stop, ask, skip, true, children, waited, arrivals), *later]


def _merged(parts: list[np.ndarray]) -> tuple[Ints, Ints]:
    """One row of each distinct state, and each row's position among those. States are told apart
    by a 64-bit digest of their numbers to nine decimals.
    """
    digests, rng = np.zeros(len(parts[0]), np.uint64), np.random.default_rng(0)
    for part in parts:
        bits = (np.round(part * _DIGITS) + 0.0).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        digests += bits @ (rng.integers(2**63, size=part.shape[1], dtype=np.uint64) * 2 + 1)
    return np.unique(digests, return_index=True, return_inverse=True)[1:]
