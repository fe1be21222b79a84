"""A finite decision: what each action pays under each outcome, and how to act on a belief."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from worthwhile.arrays import Floats, Ints, one_hot
from worthwhile.core.decision import Decision
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key, text

Strategy = Literal["pure", "mixed"]

MAX_OUTCOMES = 1000
MAX_ACTIONS = 1200
MAX_PAYOFF = 1e15
LARGE = 32  # outcomes, past which a table's structure is worth using


@dataclass(frozen=True, eq=False)
class PayoffTable(Decision):
    """`payoffs[a, o]` is what action `a` pays, on average, when the outcome is `o`.

    A pure strategy takes the action that pays most (Eq. 2.13). A mixed one draws an action with a
    chance proportional to its expected payoff above the table's lowest cell (Eq. 2.14).

    Methods take probabilities of shape (..., outcomes).
    """

    actions: tuple[str, ...]
    outcomes: tuple[str, ...]
    payoffs: Floats
    strategy: Strategy = "pure"

    @classmethod
    def of(
        cls, table: "Mapping[Any, Mapping[Any, Any]] | PayoffTable", *, strategy: Strategy = "pure"
    ) -> "PayoffTable":
        """From `{action: {outcome: payoff}}`.

        A payoff that is itself random (Eq. 2.18) is a list of `{"probability": p, "payoff": u}`.
        """
        if strategy not in ("pure", "mixed"):
            raise InputError(f'strategy must be "pure" or "mixed", not {quoted(strategy)}.')
        if isinstance(table, cls):  # callers take a table or its declaration alike
            return table
        rows = list(table.values()) if isinstance(table, Mapping) else []
        if (
            not isinstance(table, Mapping)
            or not rows
            or not all(isinstance(row, Mapping) and row for row in rows)
        ):
            raise InputError(
                "give each action a table of payoffs: approve = { good = 0, bad = -5 }"
            )
        actions = distinct_names(table, "action", MAX_ACTIONS)
        outcomes = distinct_names(rows[np.argmax([*map(len, rows)])], "outcome", MAX_OUTCOMES)
        if len(outcomes) < 2:
            raise InputError("a decision needs at least two outcomes.")
        payoffs = []
        for action, row in zip(actions, rows, strict=True):
            order = _positions(outcomes, [*map(text, row)], f"{quoted(action)} lists the outcomes")
            cells = [_mean_payoff(cell, f"{action}.{outcome}") for outcome, cell in row.items()]
            payoffs.append(np.take(cells, order))
        return cls(actions, outcomes, np.array(payoffs), strategy)

    @classmethod
    def of_mistakes(
        cls, outcomes: Iterable[Any], mistake: float, changes: Mapping[Any, Any] | None = None
    ) -> "PayoffTable":
        """One action for each outcome, which pays 0 if it is right and else loses `mistake`.

        `changes` are `{action: {outcome: payoff}}` for some cells, or `{action: payoff}` for all
        of an action's cells. An action that is no outcome is added.
        """
        names, changes = distinct_names(outcomes, "outcome", MAX_OUTCOMES), changes or {}
        if len(names) < 2:
            raise InputError("a decision needs at least two outcomes.")
        positions = {key(name): n for n, name in enumerate(names)}
        changed = distinct_names(changes, "action", MAX_ACTIONS)
        added = [action for action in changed if key(action) not in positions]
        actions = distinct_names([*names, *added], "action", MAX_ACTIONS)
        payoffs = np.where(np.eye(len(actions), len(names)), 0, -_finite(mistake, "mistake"))
        rows = dict(zip(map(key, actions), payoffs, strict=True))
        for action, cells in zip(changed, changes.values(), strict=True):
            if not isinstance(cells, Mapping):
                rows[key(action)][:] = _mean_payoff(cells, action)
                continue
            for outcome, cell in cells.items():
                if key(outcome) not in positions:
                    hint = suggestion(text(outcome), names)
                    raise InputError(f"{action}: {quoted(outcome)} is not an outcome. {hint}")
                place = f"{action}.{outcome}"
                rows[key(action)][positions[key(outcome)]] = _mean_payoff(cell, place)
        return cls(actions, names, payoffs)

    @classmethod
    def average(cls, tables: Sequence["PayoffTable"], weights: ArrayLike) -> "PayoffTable":
        """The one table that decides as a weighted set of them does (Eq. 4.2)."""
        shares = np.asarray(weights, dtype=float)
        usable = shares.shape == (len(tables),) and np.isfinite(shares).all()
        if not usable or (shares < 0).any() or not shares.any():
            raise InputError("give each payoff table a weight of 0 or more, and one above 0.")
        first = tables[0]
        aligned = [
            table.ordered(first.outcomes).payoffs[
                _positions(first.actions, table.actions, "one table lists the actions")
            ]
            for table in tables
        ]
        return replace(first, payoffs=np.average(aligned, axis=0, weights=shares))

    def ordered(self, outcomes: Sequence[str]) -> "PayoffTable":
        """The same decision with its outcomes in the order of `outcomes`."""
        order = _positions(outcomes, self.outcomes, "one table lists the outcomes")
        names = tuple(self.outcomes[n] for n in order)
        return replace(self, outcomes=names, payoffs=self.payoffs[:, order])

    def expected(self, probabilities: ArrayLike) -> Floats:
        """Each action's expected payoff (Eq. 2.18): (..., actions)."""
        if self._structure is None:
            return np.asarray(probabilities, dtype=float) @ self.payoffs.T
        usual, diagonal, irregular, rest = self._structure
        given = np.asarray(probabilities, dtype=float)
        found = np.empty((*given.shape[:-1], len(usual)))
        np.multiply(given, diagonal, out=found[..., : len(diagonal)])
        found[..., len(diagonal) :] = 0
        found += usual
        found[..., irregular] += given @ rest.T
        return found

    @functools.cached_property
    def _structure(self) -> tuple[Floats, Floats, Ints, Floats] | None:
        """A large table as each action's usual payoff, plus a diagonal, plus the rest of a few
        irregular actions. Its `expected` then takes a step for each action, and not for each cell.
        """
        actions, outcomes = self.payoffs.shape
        if not LARGE < outcomes <= actions:
            return None
        usual = np.median(self.payoffs[:, :: outcomes // 7], axis=1)
        rest = self.payoffs - usual[:, None]
        diagonal = rest.diagonal().copy()
        np.fill_diagonal(rest, 0)
        irregular = np.flatnonzero(rest.any(axis=1))
        return (
            None if len(irregular) > actions / 2 else (usual, diagonal, irregular, rest[irregular])
        )

    def best(self, probabilities: ArrayLike) -> Ints:
        """The position in `actions` of the action that pays most: (...)."""
        return self.expected(probabilities).argmax(axis=-1)

    def chances(self, probabilities: ArrayLike) -> Floats:
        """The chance that the strategy takes each action: (..., actions)."""
        if self.strategy == "pure":
            return one_hot(self.best(probabilities), len(self.actions))
        above = np.maximum(self.expected(probabilities) - self.payoffs.min(), np.finfo(float).tiny)
        return above / above.sum(axis=-1, keepdims=True)

    def payoff(self, probabilities: ArrayLike) -> Floats:
        """The expected payoff of following the strategy: (...)."""
        expected = self.expected(probabilities)
        if self.strategy == "pure" and len(self.actions) > LARGE:
            return expected.max(axis=-1)
        if self.strategy == "pure":
            return functools.reduce(np.maximum, np.moveaxis(expected, -1, 0))  # beats a short axis
        return (self.chances(probabilities) * expected).sum(axis=-1)

    def evpi(self, probabilities: ArrayLike) -> Floats:
        """The expected gain from learning the outcome before acting: (...)."""
        informed = np.asarray(probabilities) @ self.informed
        return np.maximum(informed - self.payoff(probabilities), 0)

    @functools.cached_property
    def informed(self) -> Floats:
        """What the strategy pays where each outcome is known: (outcomes,)."""
        if self.strategy == "pure":
            return self.payoffs.max(axis=0)
        return self.payoff(np.eye(len(self.outcomes)))

    def tangent(self, probabilities: ArrayLike) -> Floats:
        """The plane g, (..., outcomes), with g·p = payoff(p) here and g·q ≤ payoff(q) for all q.

        For a pure strategy it is the payoffs of today's action, so payoff(q) − g·q is the regret
        of keeping that action once the belief has moved to q.
        """
        if self.strategy == "pure":
            return self.payoffs[self.best(probabilities)]
        chances, floor = self.chances(probabilities), self.payoffs.min()
        slopes = 2 * chances - (chances**2).sum(axis=-1, keepdims=True)
        return slopes @ (self.payoffs - floor) + floor

    def decide(self, forecasts: Floats) -> Any:
        """The name of the action that pays most."""
        return self._action_names[self.best(forecasts)]

    def payoff_of(self, actions: Any, forecasts: Floats) -> Floats:
        taken = pd.Index(self.actions).get_indexer(actions)
        return (self.payoffs[taken] * forecasts).sum(axis=-1)

    def realized(self, forecasts: Floats, truths: Floats) -> Floats:
        return (self.chances(forecasts) * self.expected(truths)).sum(axis=-1)

    def by_outcome(self, forecasts: Floats) -> tuple[Floats, Floats]:
        if self.strategy == "pure":
            return self.tangent(forecasts), self.informed
        return self.chances(forecasts) @ self.payoffs, self.informed

    def act(self, forecasts: Floats, draws: Floats) -> dict[str, Any]:
        """A mixed strategy draws its actions, and shows the chance of each."""
        if self.strategy == "pure":
            expected = self.expected(forecasts)
            taken = self._action_names[expected.argmax(axis=1)]
            return {"action": taken, "expected_payoff": expected.max(axis=1)}
        chances, last = self.chances(forecasts), len(self.actions) - 1
        taken = np.minimum((chances.cumsum(axis=1) <= draws[:, None]).sum(axis=1), last)
        columns = {"action": self._action_names[taken], "expected_payoff": self.payoff(forecasts)}
        return columns | {f"chance_{a}": p for a, p in zip(self.actions, chances.T, strict=True)}

    @functools.cached_property
    def _action_names(self) -> np.ndarray:
        return np.array(self.actions)

    def regret(self, before: Floats, after: Floats, weights: Floats) -> Floats:
        kept = np.einsum("...ro,ro->...r", after, self.tangent(before))
        return np.maximum(self.payoff(after) - kept, 0) @ weights

    def margin(self, forecasts: Floats) -> Floats:
        """How much more the best action is expected to pay than the next."""
        return margins(self.expected(forecasts))

    def payoff_range(self, truths: Floats) -> tuple[float, float]:
        return float(self.payoffs.min()), float(self.payoffs.max())

    def with_asking(self, price: float) -> "PayoffTable":
        if self.strategy == "mixed" or price == np.inf:
            return self
        payoffs = np.vstack([self.payoffs, self.payoffs.max(axis=0) - price])
        return replace(self, actions=(*self.actions, ""), payoffs=payoffs)


def margins(expected: Floats) -> Floats:
    """The gap between each row's two best expected payoffs, which are (rows, actions)."""
    return np.ptp(np.sort(expected, axis=1)[:, -2:], axis=1)


def distinct_names(names: Iterable[Any], noun: str, most: int) -> tuple[str, ...]:
    spelled = tuple(map(text, names))
    if len(spelled) > most:
        raise InputError(f"{len(spelled):,} {noun}s is past the limit of {most:,}.")
    if "" in spelled or len({*map(key, spelled)}) < len(spelled):
        raise InputError(
            f"each {noun} needs a name that differs from the others by more than letter case: "
            f"{listed(spelled)}."
        )
    return spelled


def _positions(wanted: Sequence[str], found: Sequence[str], whose: str) -> list[int]:
    keys = [*map(key, found)]
    if sorted(keys) != sorted(map(key, wanted)):
        raise InputError(f"{whose} {listed(found)}, where {listed(wanted)} are expected.")
    positions = {own: n for n, own in enumerate(keys)}
    return [positions[key(name)] for name in wanted]


def _mean_payoff(cell: Any, place: str) -> float:
    if not isinstance(cell, list | tuple):
        return _finite(cell, place)
    if not all(isinstance(c, Mapping) and set(c) == {"probability", "payoff"} for c in cell):
        raise InputError(f"{place}: list each result as {{ probability = 0.3, payoff = -100 }}.")
    chances = np.array([_finite(result["probability"], place) for result in cell])
    if (chances < 0).any() or abs(chances.sum() - 1) > 1e-6:
        raise InputError(f"{place}: the probabilities must be 0 or more and add up to 1.")
    return float(chances @ [_finite(result["payoff"], place) for result in cell])


def _finite(cell: Any, place: str) -> float:
    number: Any = cell
    if isinstance(cell, bool) or not isinstance(cell, Real) or not abs(number) <= MAX_PAYOFF:
        raise InputError(f"{place} must be a finite number within ±1e15, not {quoted(cell)}.")
    return float(cell)
