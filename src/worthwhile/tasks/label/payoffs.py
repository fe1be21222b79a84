"""From a label study's [decision] section to its decision: about a class, or about a number."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, cast

import numpy as np

from worthwhile.core.decision import Decision
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.numeric import Estimate, Formulas
from worthwhile.decisions.table import distinct_names
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.io.expressions import expression
from worthwhile.io.inputs import MAX_AMOUNT
from worthwhile.io.numbers import is_finite
from worthwhile.io.tables import Table
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import DecisionKeys

MOST_LOPSIDED, MAX_FORMULAS = 1e12, 200
# Keys of [decision] that are taken to be misplaced. Any later key has been an action's name.
_NEVER_ACTIONS = ("payoff", "scenarios", "loss", "uses", "importance", "strategy", "renamed")


def decision_of(keys: DecisionKeys, outcomes: Collection[str], pool: Pool, origin: str) -> Decision:
    """The decision, which is not yet about any rows: see `on_rows`.

    `outcomes` are those that the section lists, if it lists any.
    """
    if keys.mistake is not None:
        return _with_mistake(keys, outcomes, origin)
    if outcomes and keys.payoff is None and not keys.scenarios:
        raise InputError(
            f"{origin}: decision.mistake is missing. Add what a wrong action costs: mistake = 5."
        )
    decision = _declared(keys, pool, origin)
    if keys.outcomes is not None and {*map(key, outcomes)} != {*map(key, decision.outcomes)}:
        raise InputError(
            f"{origin}: decision.outcomes are not those of the payoffs "
            f"({listed(decision.outcomes) or 'numbers'}). To give only some cells, add `mistake`."
        )
    return decision


def _with_mistake(keys: DecisionKeys, outcomes: Collection[str], origin: str) -> PayoffTable:
    """An action for each outcome, with the changes in the payoffs or in each scenario's."""
    if keys.outcomes is None or keys.loss is not None:
        raise InputError(
            f'{origin}: decision.mistake goes with a list such as outcomes = ["good", "bad"] under '
            "[decision], and not with `loss`."
        )
    if keys.payoff is not None and keys.scenarios:
        raise InputError(f"{origin}: give [decision.payoff] or [[decision.scenarios]], not both.")

    def changed(cells: Any) -> PayoffTable:
        if not isinstance(cells, Mapping | None):
            raise InputError("beside `mistake`, give the cells that differ: escalate = -1")
        if stray := [
            n for n in cells or () if n in DecisionKeys.model_fields and n not in outcomes
        ]:
            raise InputError(f"{stray[0]} is no action. It belongs under [decision], above this.")
        return PayoffTable.of_mistakes(outcomes, keys.mistake or 0, cells)

    return _table(keys, origin, changed)


def _declared(keys: DecisionKeys, pool: Pool, origin: str) -> Decision:
    if sum([keys.payoff is not None, bool(keys.scenarios), keys.loss is not None]) != 1:
        raise InputError(
            f"{origin}: give either a [decision.payoff] section, with a line such as "
            "approve = { good = 0, bad = -500 } for each action, or [[decision.scenarios]], or "
            "`outcomes` and `mistake` under [decision], or, "
            'to estimate a number, loss = "squared" under [decision].'
        )
    if isinstance(keys.payoff, Decision) and not keys.strategy:
        return _checked(keys.payoff, pool, f"{origin}: decision.payoff")
    if not isinstance(keys.payoff, Mapping | Decision | Sequence | Real | None):
        raise InputError(
            f"{origin}: decision.payoff must be a table or, in Python, an instance of a subclass "
            "of `Decision` that has `outcomes`, which is () for a number."
        )
    if keys.loss is None and not _has_formulas(keys.payoff):
        return _table(keys, origin)
    if keys.strategy == "mixed":
        raise InputError(f"{origin}: decision.strategy: a mixed strategy needs a payoff table.")
    if keys.loss is not None:
        return estimate_of(keys.loss, f"{origin}: decision.loss")
    return _formulas(cast(Any, keys.payoff), pool, f"{origin}: decision.payoff")


def on_rows(decision: Decision, pool: Pool, *tables: Table) -> Decision:
    """The decision about the rows of these tables, one after another."""
    if not (names := [*decision.reads()]):
        return decision
    parts = [pool.cells_of(table, names) for table in tables]
    return decision.bind({name: np.concatenate([own[name] for own in parts]) for name in names})


def _checked(decision: Decision, pool: Pool, place: str) -> Decision:
    """A user's own decision, once it has decided three rows in the right form."""
    place, outcomes = f"{place}: {type(decision).__name__}", decision.outcomes
    if isinstance(decision, type) or not all(isinstance(name, str) for name in outcomes):
        raise InputError(f"{place} must be an instance, whose `outcomes` are strings.")
    if not callable(decision.reads) or isinstance(decision.reads(), str):
        raise InputError(f"{place}.reads must be a method that returns a list of columns.")
    some = on_rows(decision, pool, pool.table).take(np.zeros(3, int))
    forecasts = np.full((3, len(outcomes)), 1 / len(outcomes)) if outcomes else np.ones((3, 2))
    try:
        actions = some.decide(forecasts)
        shapes = np.shape(actions), np.shape(some.payoff_of(actions, forecasts))
    except KeyError as error:
        raise InputError(
            f"{place} looks up {error}. If that is a column, list it in `reads`."
        ) from error
    if shapes != ((3,), (3,)):
        raise InputError(f"{place}.decide and .payoff_of must each return an array of (rows,).")
    return decision


def _has_formulas(payoff: Any) -> bool:
    cells = payoff.values() if isinstance(payoff, Mapping) else ()
    return any(isinstance(cell, str) or callable(cell) for cell in cells)


def _table(
    keys: DecisionKeys, origin: str, read: Callable[[Any], PayoffTable] = PayoffTable.of
) -> PayoffTable:
    """The declared table, or the average of the scenarios' tables."""
    declared = {
        f"decision.scenarios, number {number}": scenario.payoff
        for number, scenario in enumerate(keys.scenarios, start=1)
    } or {"decision.payoff": keys.payoff}
    tables = []
    try:
        for place, payoff in declared.items():  # noqa: B007  (the message below uses `place`)
            tables.append(read(payoff))
        place = "decision.scenarios"
        table = PayoffTable.average(tables, [s.weight for s in keys.scenarios] or [1])
    except InputError as error:
        raise InputError(f"{origin}: {place}: {error}") from None
    return replace(table, strategy=keys.strategy or table.strategy)


def _formulas(payoff: Mapping[Any, Any], pool: Pool, place: str) -> Formulas:
    """The outcome is `y`, `outcome` or the `known` column's name, unless an input is called so."""
    try:
        actions = distinct_names(payoff, "action", MAX_FORMULAS)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if stray := [name for name in actions if name in _NEVER_ACTIONS]:
        raise InputError(
            f"{place}: {stray[0]} is no action. It belongs under [decision], above this."
        )
    own = [name for name in ("y", "outcome", pool.known) if name and name not in pool.kinds]
    columns = [name for name in pool.table.cells if name not in own]
    formulas = []
    for action, declared in zip(actions, payoff.values(), strict=True):
        if not (isinstance(declared, str) or callable(declared) or is_finite(declared)):
            raise InputError(
                f"{place}.{action} must be a finite number or a formula, since another action's "
                "payoff is a formula. For classes, give every action a table of payoffs."
            )
        formulas.append(expression(declared, columns, f"{place}.{action}", own))
    if all(formula.names.isdisjoint(own) for formula in formulas):
        raise InputError(
            f"{place}: no payoff depends on the outcome. Call it y, whatever its column's name: "
            'accept = "where(y >= 30, 20, -200)". For classes, give each action a table of '
            "payoffs: approve = { good = 0, bad = -5 }"
        )
    return Formulas(actions, tuple(formulas), tuple(own))


def estimate_of(loss: Any, place: str) -> Estimate:
    given = loss if isinstance(loss, Mapping) else {str(loss): 1.0}
    rates = {key(name): rate for name, rate in given.items()}
    if rates.keys() == {"absolute"}:
        rates = dict.fromkeys(("over", "under"), rates["absolute"])
    if rates.keys() not in ({"squared"}, {"over", "under"}):
        raise InputError(
            f'{place} must be "squared", "absolute", one of those with its price, as in '
            f"{{ squared = 5 }}, or {{ over = 1, under = 4 }}. It is {quoted(loss)}."
        )
    prices = rates.values()
    usable = all(is_finite(rate) and 0 < rate <= MAX_AMOUNT for rate in prices)
    if not usable or max(prices) > MOST_LOPSIDED * min(prices):
        raise InputError(
            f"{place}: each price must be a number above 0, up to 1e15, and within 1e12 times "
            "the other."
        )
    return Estimate(
        float(rates.get("squared", 0)), float(rates.get("over", 0)), float(rates.get("under", 0))
    )
