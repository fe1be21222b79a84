"""The stored form of a model's decision: a payoff table, formulas, or the loss of an estimate."""

from collections.abc import Callable
from typing import Any

from worthwhile.core.decision import Decision
from worthwhile.decisions.numeric import Estimate, Formulas
from worthwhile.decisions.table import PayoffTable, Strategy
from worthwhile.storage.expressions import (
    expression_from_fields,
    expression_to_fields,
    not_savable,
)
from worthwhile.storage.fields import Fields


def decision_to_fields(decision: Decision) -> dict[str, Any]:
    """A user's subclass is refused, since it may decide in another way."""
    if type(decision) is PayoffTable:
        return {
            "tag": "payoff_table",
            "actions": decision.actions,
            "payoffs": decision.payoffs.astype(float),
            "strategy": decision.strategy,
        }
    if type(decision) is Formulas:
        payoffs = [
            expression_to_fields(formula, f"decision.payoff.{action}", decision.names)
            for action, formula in zip(decision.actions, decision.formulas, strict=True)
        ]
        return {
            "tag": "formulas",
            "actions": decision.actions,
            "outcome_names": [*dict.fromkeys(decision.names)],
            "payoffs": payoffs,
        }
    if type(decision) is Estimate:
        rates = {"squared": decision.squared, "over": decision.over, "under": decision.under}
        return {"tag": "estimate", **rates}
    problem = f"the decision {type(decision).__name__} is a Python class of your own"
    raise not_savable(problem, "Give a payoff table, formulas or a loss")


def decision_from_fields(fields: Fields, outcomes: tuple[str, ...]) -> Decision:
    readers: dict[str, Callable[[], Decision]] = {
        "payoff_table": lambda: _table(fields, outcomes),
        "formulas": lambda: _formulas(fields),
        "estimate": lambda: _estimate(fields),
    }
    decision = fields.choice("tag", readers)()
    fields.require(decision.outcomes == outcomes, "tag", "one for classes")
    return decision


def is_random(decision: Decision) -> bool:
    """Whether its actions may depend on the draws that it is given."""
    if type(decision) is PayoffTable:
        return decision.strategy == "mixed"
    return type(decision) not in (Formulas, Estimate)


def _table(fields: Fields, outcomes: tuple[str, ...]) -> PayoffTable:
    strategies: dict[str, Strategy] = {"pure": "pure", "mixed": "mixed"}
    actions = fields.texts("actions")
    payoffs = fields.floats("payoffs", len(actions), len(outcomes))
    fields.require(payoffs.size, "payoffs", "for some actions and outcomes")
    return PayoffTable(actions, outcomes, payoffs, fields.choice("strategy", strategies))


def _formulas(fields: Fields) -> Formulas:
    actions, names = fields.texts("actions"), fields.texts("outcome_names")
    payoffs = fields.parts("payoffs")
    fields.require(len(payoffs) == len(actions) > 0, "payoffs", "one for each action")
    formulas = (
        expression_from_fields(own, f"decision.payoff.{action}", names)
        for action, own in zip(actions, payoffs, strict=True)
    )
    return Formulas(actions, tuple(formulas), names)


def _estimate(fields: Fields) -> Estimate:
    squared, over, under = (fields.number(name, least=0) for name in ("squared", "over", "under"))
    fields.require(squared or (over and under), "squared", "above 0, or else over and under")
    return Estimate(squared, over, under)
