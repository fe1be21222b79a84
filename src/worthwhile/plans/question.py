"""A one-off question: an unknown state, a decision, and tests that can be bought first (§6.2)."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from worthwhile.arrays import Floats
from worthwhile.beliefs.finite.belief import FunctionSet
from worthwhile.beliefs.finite.domain import Names
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import key
from worthwhile.plans.exact.queries import Generative, Pool
from worthwhile.plans.exact.uses import Locked
from worthwhile.plans.sequential import Plan, plan
from worthwhile.tasks.settings import Amount, Section, checked

MAX_TESTS = MAX_RESULTS = 100
MOST_NODES = 400


class Test(Section):
    cost: Amount = 0.0
    likelihood: dict[str, dict[str, Amount]]
    surcharge: dict[str, Amount] = Field(default={})
    repeatable: bool = True


class Question(Section):
    prior: dict[str, Amount]
    payoff: Any
    tests: dict[str, Test] = Field(default={}, max_length=MAX_TESTS)
    unit: str = Field(default="", max_length=40)


@dataclass(frozen=True)
class Valuation:
    """`action` is the best with no test, and pays `expected_payoff`. `tests` has each one's
    `evsi`, expected `cost` and `net`.

    `plan_value` is what the best `plan` pays, net of its costs. A node of that has its `value`,
    the `belief`, and an `action`, or a `test` with `results`: a node for each, with its `chance`.
    Past 400 nodes, the deepest have no `results`.
    """

    action: str
    expected_payoff: float
    evpi: float
    tests: dict[str, dict[str, float]]
    horizon: int
    plan_value: float
    plan: dict[str, Any]
    unit: str


def value(
    prior: Mapping[str, float],
    payoff: Any,
    tests: Mapping[str, Any] | None = None,
    *,
    horizon: int = 1,
) -> Valuation:
    """What each test is worth, and the best plan of at most `horizon`. The keys are those of the
    file that `worthwhile value` reads.
    """
    return valued({"prior": prior, "payoff": payoff, "tests": tests or {}}, horizon, "the question")


def valued(declared: Mapping[str, Any], horizon: int, origin: str) -> Valuation:
    keys = checked(Question, declared, origin)
    try:
        return _Model(keys).valuation(horizon)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


class _Model:
    """Each state is a function. Input 0 gives the state itself, and is the one decided. The tests
    are the other inputs. Outcomes are numbered, since each input has its own.
    """

    def __init__(self, keys: Question) -> None:
        self._keys, self._states = keys, Names.of("state", keys.prior, len(keys.prior))
        given = PayoffTable.of(keys.payoff)
        self._table = given.ordered(self._states.names)
        read = [self._likelihood(name, test) for name, test in keys.tests.items()]
        self._results = [names for names, _ in read]
        width = max(map(len, [self._states, *self._results]))
        tables = [np.eye(len(self._states)), *(table for _, table in read)]
        prior = self._states.chances(keys.prior, "The prior's probabilities")
        self._belief = FunctionSet(np.stack([_padded(t, width) for t in tables], axis=1), prior)
        payoffs = _padded(self._table.payoffs, width)
        self._use = Locked(PayoffTable(given.actions, self._belief.outcomes, payoffs), [0])
        self._costs = np.zeros((len(tables), width))
        for n, (test, results) in enumerate(zip(keys.tests.values(), self._results, strict=True)):
            self._costs[n + 1] = test.cost
            self._costs[n + 1, results.positions(test.surcharge)] += [*test.surcharge.values()]

    def valuation(self, horizon: int) -> Valuation:
        belief, table, tests = self._belief, self._table, self._keys.tests
        inputs, today = range(1, len(tests) + 1), float(table.payoff(belief.weights))
        free = plan(belief, Generative(inputs), self._use, 1).options
        costs = (belief.predict(belief.inputs).probabilities * self._costs).sum(axis=1).tolist()
        gains = {n: _cleaned(free[n] - today, table) for n in inputs}
        most = {
            n: horizon if own.repeatable else 1 for n, own in enumerate(tests.values(), start=1)
        }
        offered = Generative(inputs) if all(t.repeatable for t in tests.values()) else Pool(most)
        best = plan(belief, offered, self._use, horizon, cost=self._costs)
        return Valuation(
            table.actions[table.best(belief.weights)],
            _cleaned(today, table),
            _cleaned(table.evpi(belief.weights), table),
            {
                name: {
                    "evsi": gains[n],
                    "cost": costs[n],
                    "net": _cleaned(gains[n] - costs[n], table),
                }
                for n, name in enumerate(tests, start=1)
            },
            horizon,
            _cleaned(best.value, table),
            self._tree(best),
            self._keys.unit,
        )

    def _tree(self, best: Plan) -> dict[str, Any]:
        """Breadth first, so that it is the deepest branches that are cut."""
        root: dict[str, Any] = {}
        queue = [(root, best, self._belief)]
        for node, at, belief in queue:
            node["value"] = _cleaned(at.value, self._table)
            node["belief"] = dict(zip(self._states.names, belief.weights.tolist(), strict=True))
            if (test := at.ask) is None:
                node["action"] = self._table.actions[self._table.best(belief.weights)]
                continue
            node["test"] = [*self._keys.tests][test - 1]
            for answer, chance in at.chances(test).items() if len(queue) < MOST_NODES else ():
                child = node.setdefault("results", {})[self._results[test - 1].names[answer]] = {}
                child["chance"] = chance
                queue.append((child, at.after(test, answer), belief.after(test, answer)))
        return root

    def _likelihood(self, name: str, test: Test) -> tuple[Names, Floats]:
        """A result that a state does not list has no chance in it."""
        place, spellings = f"tests.{name}.likelihood", dict[str, str]()
        for result in (result for row in test.likelihood.values() for result in row):
            spellings.setdefault(key(result), result)
        try:
            if len(spellings) > MAX_RESULTS:
                raise InputError(f"A test may have at most {MAX_RESULTS} results.")
            _check_spellings([{*map(key, row)} for row in test.likelihood.values()])
            results = Names.of("result", spellings.values(), len(spellings))
            positions = self._states.positions(test.likelihood).tolist()
            rows = dict(zip(positions, test.likelihood.values(), strict=True))
            table = [
                results.chances(rows.get(n, {}), f"The chances under {state!r}")
                for n, state in enumerate(self._states.names)
            ]
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        return results, np.array(table)


def _check_spellings(listed: list[set[str]]) -> None:
    """Two results that look alike, and that no state lists together, are taken for a slip."""
    every = set[str]().union(*listed)
    for result in sorted(every):
        apart = every.difference(*(own for own in listed if result in own))
        if alike := difflib.get_close_matches(result, apart, 1, 0.85):
            raise InputError(
                f"{quoted(result)} and {quoted(alike[0])} look like one result. If they are two, "
                "list both under one state, with 0 where that is the chance."
            )


def _padded(table: Floats, width: int) -> Floats:
    return np.pad(table, [(0, 0), (0, width - table.shape[1])])


def _cleaned(amount: Any, table: PayoffTable) -> float:
    """Without the digits that are rounding error at the size of the payoffs."""
    size = np.abs(table.payoffs).max() or 1.0
    return round(float(amount), 12 - int(np.floor(np.log10(size)))) + 0.0
