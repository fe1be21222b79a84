"""Backward induction on one Bellman equation for every situation (Eq. 6.9–6.25, 7.15):

    V(state) = max( stop, best over inputs of Σ_y p(y) [ earned − cost + V(state after y) ] )

In a stream the best over inputs gives way to the mean over arrivals of the better of asking and
passing. A cost is charged once, and present and future payoffs are added.

All the states of one step are worked on together. Those that are equal, as after the same answers
in another order, are merged before the next step, in place of memoisation.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.finite.belief import Finite
from worthwhile.plans.exact.queries import Queries
from worthwhile.plans.exact.uses import Use

_DIGITS = 1e9


@dataclass(frozen=True, eq=False)
class Layer:
    """The solution at one step, for each of that step's states.

    `value` is the optimal value and `stop` that of stopping: (states,). `ask` and `skip` are the
    values of asking about an input and of passing it over: (states, inputs). A move that is not
    allowed is worth −∞.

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
    """A finite-horizon planning problem, whose queries have `costs`, (inputs, outcomes).

    With a `truth` of that shape it is a teaching problem: answers and payoffs follow the truth, and
    the belief is the student's.
    """

    belief: Finite
    queries: Queries
    use: Use
    horizon: int
    costs: Floats
    stopping: bool
    truth: Floats | None = None

    def solve(self) -> list[Layer]:
        """The solution as a layer for each step, from the first."""
        domain = self.belief._domain
        query_states, use_states = self.queries._start(domain.inputs), self.use._start(domain)
        start = _States(
            self.belief._state[None], query_states[None], use_states[None], np.zeros(1, np.uint64)
        )
        return self._layers(0, start)

    def _layers(self, step: int, states: "_States") -> list[Layer]:
        belief, queries, use, domain = self.belief, self.queries, self.use, self.belief._domain
        beliefs, query_states, use_states, _ = states
        believed = true = belief._forecasts(beliefs)
        if self.truth is not None:
            true = np.broadcast_to(self.truth, believed.shape)
        stop, never = use._final(domain, use_states, believed, true), np.full((1, 1), -np.inf)
        never = np.broadcast_to(never, true.shape[:2])
        nowhere = np.broadcast_to(-1, true.shape)
        if step == self.horizon:
            return [Layer(stop, stop, never, never, true, nowhere, nowhere[:, 0, 0], None)]
        is_open = np.broadcast_to(queries._open(domain.inputs, query_states, step), never.shape)
        state, x, y = np.nonzero(is_open[..., None] & (true > 0))
        if not len(state):
            return [Layer(stop, stop, never, never, true, nowhere, nowhere[:, 0, 0], None)]
        after, child = self._successors(states, state, x, y)
        later = self._layers(step + 1, after)

        children = nowhere.astype(np.int32)
        children[state, x, y], waited, skip = child[: len(state)], child[len(state) :], never
        earned = use._asked(domain, use_states, believed, in_time=queries._may_pass) - self.costs
        ask = np.where(is_open, (true * (earned + later[0].value[children])).sum(axis=2), -np.inf)
        if queries._may_pass:
            skip = (true * use._passed(domain, believed)).sum(axis=2) + later[0].value[waited, None]
        arrivals = queries._arrivals(domain.inputs, step)
        if arrivals is None:
            continuation = ask.max(axis=1)
        else:
            continuation = np.maximum(ask, skip)[:, arrivals > 0] @ arrivals[arrivals > 0]
        # A stream cannot be stopped, only passed over.
        may_stop = (self.stopping and not queries._may_pass) | np.isneginf(continuation)
        stop = np.where(may_stop, stop, -np.inf)
        value = np.maximum(continuation, stop)
        return [Layer(value, stop, ask, skip, true, children, waited, arrivals), *later]

    def _successors(
        self, states: "_States", parent: Ints, x: Ints, y: Ints
    ) -> tuple["_States", Ints]:
        """The next step's distinct states, and the position among them of each move's result.

        The moves are the answers `y` at inputs `x` from the states `parent`, followed by a pass
        from each state if passing is allowed.
        """
        belief, domain = self.belief, self.belief._domain
        keys = _hash_keys(len(domain.inputs) * len(domain.outcomes))[x * len(domain.outcomes) + y]
        answer_digests = states.answer_digests[parent] + keys
        child: Ints = np.arange(len(parent))
        if not belief._drifts:  # order does not matter, so most need not even be worked out
            kept, child = _merged(answer_digests)
            parent, x, y, answer_digests = parent[kept], x[kept], y[kept], answer_digests[kept]
        after = _States(
            belief._conditioned(states.beliefs[parent], x, y),
            self.queries._after(states.query_states[parent], x),
            self.use._after(states.use_states[parent], x),
            answer_digests,
        )
        if self.queries._may_pass:
            waited = states._replace(beliefs=belief._drifted(states.beliefs))
            child = np.append(child, len(parent) + np.arange(len(states.answer_digests)))
            after = _States(*map(np.concatenate, zip(after, waited, strict=True)))
        elif belief._is_noisy and not belief._drifts:
            return after, child
        kept, again = _merged(_digests(np.hstack(after[:3])))
        return _States(*(part[kept] for part in after)), again[child]


class _States(NamedTuple):
    """The planner's states at one step, with a row for each in every field.

    `answer_digests` are 64-bit hashes of the answers so far, whatever their order.
    """

    beliefs: Any
    query_states: Any
    use_states: Any
    answer_digests: Any


def _merged(digests: np.ndarray) -> tuple[Ints, Ints]:
    """One position of each distinct digest, and each digest's position among those."""
    distinct, positions = np.unique(digests, return_inverse=True)
    kept = np.empty(len(distinct), int)
    kept[positions] = np.arange(len(digests))
    return kept, positions


def _digests(rows: Floats) -> np.ndarray:
    """A 64-bit hash of each row's numbers, rounded to nine decimals."""
    bits = (np.round(rows * _DIGITS) + 0.0).view(np.uint64)
    return (bits ^ bits >> np.uint64(32)) @ _hash_keys(rows.shape[1])


@cache
def _hash_keys(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64) * 2 + 1
