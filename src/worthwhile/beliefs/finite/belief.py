"""Beliefs over a few inputs and outcomes, which are small enough to plan on exactly.

A belief's state is one vector. Its private methods forecast and update many states at once, which
is all that the exact planner needs.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.finite.domain import Domain, EncodedInputs, Names, probabilities
from worthwhile.beliefs.finite.predictor import FinitePredictor
from worthwhile.core.belief import Categorical, Diagnostics, Observations, likelihoods_of
from worthwhile.errors import InputError
from worthwhile.io.cells import text

_IMPOSSIBLE = (
    "No function of the belief allows these answers. Look for a wrong one, or give the functions "
    "some noise."
)


class Finite(ABC):
    """A belief over finitely many inputs and outcomes.

    Rows are given as a list of inputs, or as a DataFrame with a `column` of them.
    """

    _domain: Domain
    _column: str | None
    _state: Floats
    _drifts = False

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self._domain.inputs.names

    @property
    def outcomes(self) -> tuple[str, ...]:
        return tuple(map(text, self._domain.outcomes.names))

    def encode(self, frame: Any) -> EncodedInputs:
        """Rows in the form that the other methods work on. They also take the rows themselves."""
        return self._domain.encode(frame, self._column)

    def update(self, observations: Observations) -> Self:
        """The belief after these further answers, each one step of time after the last."""
        x, updated = self.encode(observations.x).positions, copy.copy(self)
        for at, own in zip(
            x, likelihoods_of(observations, len(x), len(self.outcomes)), strict=True
        ):
            state, y = updated._state[None], np.flatnonzero(own)
            if len(y) > 1 and (chances := own * self._forecasts(state)[0, at]).any():
                y = np.flatnonzero(chances)
            states = self._conditioned(state.repeat(len(y), axis=0), np.full(len(y), at), y)
            shares = chances[y] / chances.sum() if len(y) > 1 else None
            updated._state = states[0] if shares is None else self._mixed(states, shares)
        return updated

    def after(self, input: Any, answer: Any) -> Self:
        """The belief after one answer, given by name."""
        return self.update(Observations([input], [self._domain.outcomes.position(answer)]))

    def predict(self, x: Any) -> Categorical:
        """The distribution of the next answer at each row (Eq. 6.5)."""
        forecasts = self._forecasts(self._state[None])[0]
        return Categorical(self.outcomes, forecasts[self.encode(x).positions])

    def predictor(self) -> FinitePredictor:
        """What a saved model keeps of this belief. Its form is internal."""
        return FinitePredictor(self._domain, self._column, self._forecasts(self._state[None])[0])

    def diagnostics(self) -> Diagnostics:
        """Whether the function stays the same from one answer to the next."""
        return Diagnostics(is_stationary=not self._drifts)

    @abstractmethod
    def _forecasts(self, states: Floats) -> Floats:
        """Each state's distribution of the next answer: (states, inputs, outcomes)."""

    @abstractmethod
    def _conditioned(self, states: Floats, x: Ints, y: Ints) -> Floats:
        """Each state after its own answer `y` at its own input `x`."""

    def _drifted(self, states: Floats) -> Floats:
        """Each state after a step with no answer."""
        return states

    def _mixed(self, states: Floats, shares: Floats) -> Floats:
        """The state after an uncertain answer: the possible `states`, mixed by their `shares`."""
        return shares @ states

    @property
    def _is_noisy(self) -> bool:
        """Whether asking an input again can teach anything."""
        return True


class FunctionSet(Finite):
    """One of these `functions` is the truth, with these prior `weights`, by default equal.

    `functions` is (functions, inputs) of outcomes or, for noisy ones, (functions, inputs, outcomes)
    of probabilities. `inputs` and `outcomes` name those, and are by default 0, 1, ….

    With a `transition`, function i turns into function j before each answer with the probability
    `transition[i][j]` (Eq. 6.6). The answer then weighs the functions by its likelihood.
    """

    def __init__(
        self,
        functions: Any,
        weights: Any = None,
        *,
        inputs: Iterable[Any] | None = None,
        outcomes: Iterable[Any] | None = None,
        transition: Any = None,
        column: str | None = None,
    ) -> None:
        given = np.array(functions, dtype=object)
        if given.ndim not in (2, 3) or not given.size or np.ndim(given.flat[0]):
            raise InputError("Each function must give every input an outcome, or probabilities.")
        if given.ndim == 2:
            found = [*(sorted({*given.flat}, key=_order) if outcomes is None else outcomes)]
            results = Names.of("outcome", found, len(found))
            self._tables: Floats = np.eye(len(found))[
                results.positions(given.flat).reshape(given.shape)
            ]
        else:
            self._tables = probabilities(given, None, "A function's chances at an input")
            results = Names.of("outcome", outcomes, given.shape[2])
        self._domain = Domain(Names.of("input", inputs, given.shape[1]), results)
        self._column, self._drifts, count = column, transition is not None, len(given)
        prior = Names.of("function", None, count).chances(weights, "The weights")
        self._state = _log(prior)
        if transition is not None:
            self._transition = probabilities(transition, (count, count), "Each row of `transition`")

    @property
    def weights(self) -> Floats:
        """Each function's probability, as of the latest answer."""
        return np.exp(self._state)

    def hypotheses(self, x: Any) -> Floats:
        """Each function's distribution at each row: (functions, rows, outcomes)."""
        return self._tables[:, self.encode(x).positions]

    def _forecasts(self, states: Floats) -> Floats:
        return np.tensordot(np.exp(self._drifted(states)), self._tables, 1)

    def _conditioned(self, states: Floats, x: Ints, y: Ints) -> Floats:
        logs = self._drifted(states) + _log(self._tables).transpose(1, 2, 0)[x, y]
        if np.isneginf(logs.max(axis=1)).any():
            raise InputError(_IMPOSSIBLE)
        return logs - logsumexp(logs, axis=1, keepdims=True)

    def _drifted(self, states: Floats) -> Floats:
        return _log(np.exp(states) @ self._transition) if self._drifts else states

    def _mixed(self, states: Floats, shares: Floats) -> Floats:
        return _log(shares @ np.exp(states))

    @property
    def _is_noisy(self) -> bool:
        return bool(((self._tables > 0) & (self._tables < 1)).any())


class Dirichlets(Finite):
    """Each input's outcomes have chances of their own, with a Dirichlet prior (§3.5, §12.1).

    `inputs` and `outcomes` are names, or how many. `prior` is a count for every cell, or a table of
    them by input and outcome. An answer teaches nothing about other inputs.
    """

    def __init__(
        self, inputs: Any, outcomes: Any, prior: Any = 1.0, *, column: str | None = None
    ) -> None:
        self._domain = Domain(_named("input", inputs), _named("outcome", outcomes))
        self._column, self._state = column, self._domain.table(prior, "The prior").ravel()
        if not (self._state > 0).all():
            raise InputError("The prior's counts must be above 0.")

    @property
    def counts(self) -> Floats:
        """The prior's and the answers' together: (inputs, outcomes)."""
        return self._state.reshape(len(self.inputs), -1).copy()

    def _forecasts(self, states: Floats) -> Floats:
        counts = states.reshape(len(states), len(self._domain.inputs), len(self._domain.outcomes))
        return counts / np.einsum("sio->si", counts)[..., None]

    def _conditioned(self, states: Floats, x: Ints, y: Ints) -> Floats:
        updated = states.copy()
        updated[np.arange(len(updated)), x * len(self._domain.outcomes) + y] += 1
        return updated


def _named(noun: str, given: Any) -> Names:
    names = (
        range(min(given, 10**6)) if hasattr(given, "__index__") and not np.ndim(given) else given
    )
    names = list(names)
    return Names.of(noun, names, len(names))


def _order(name: Any) -> tuple[bool, Any]:
    return isinstance(name, str), name


def _log(chances: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(chances)
