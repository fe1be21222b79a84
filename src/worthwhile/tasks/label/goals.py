"""From a [decision] section about the whole pool to its goal: a mean to estimate, or a choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from worthwhile.core.decision import Decision
from worthwhile.decisions.numeric import Estimate
from worthwhile.decisions.table import PayoffTable, distinct_names
from worthwhile.errors import InputError, listed
from worthwhile.tasks.label.payoffs import estimate_of
from worthwhile.tasks.label.terms import Term
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import DecisionKeys, LabelSettings

MAX_OPTIONS = 200
_FOR_ESTIMATES = ("within", "level", "among")
_FOR_ROWS = ("payoff", "scenarios", "mistake", "strategy")


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of the `term`, with each row weighted by `among`.

    It is wanted `within` a half-width at a `level`, or else its error has a `loss`.
    """

    term: Term
    among: Term
    level: float
    within: float | None
    loss: Estimate | None

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.term, self.among


@dataclass(frozen=True, eq=False)
class Choice:
    """One of the options `names` is taken for all rows, and pays its term on each."""

    names: tuple[str, ...]
    terms: tuple[Term, ...]


def goal_of(
    settings: LabelSettings, outcomes: Sequence[str], pool: Pool, origin: str
) -> Mean | Choice | None:
    """None if each row has a decision of its own."""
    keys, place = settings.decision, f"{origin}: decision"
    given = [name for name in keys.model_fields_set if getattr(keys, name) not in (None, [])]
    if keys.estimate is None and (stray := [name for name in _FOR_ESTIMATES if name in given]):
        raise InputError(f'{place}.{stray[0]} goes with a formula such as estimate = "y == model".')
    if keys.estimate is None and keys.choose is None:
        return None
    name, other = ("choose", "loss") if keys.estimate is None else ("estimate", "choose")
    stray = [own for own in (*_FOR_ROWS, other) if own in given]
    stray += ["data.targets"] * (settings.data.targets is not None)
    if stray or settings.policy != "evsi":
        raise InputError(
            f"{place}.{name} is one decision for the whole pool, so it does not go with "
            f"{listed(stray or ['policy'])}."
        )
    return (_mean if name == "estimate" else _choice)(keys, outcomes, pool, place)


def row_decision(outcomes: Sequence[str], origin: str) -> Decision:
    """What stands for each row's decision where the goal is about the pool: to guess its answer."""
    try:
        return PayoffTable.of_mistakes(outcomes, 1) if outcomes else Estimate(squared=1)
    except InputError as error:
        raise InputError(f"{origin}: decision.outcomes: {error}") from None


def _mean(keys: DecisionKeys, outcomes: Sequence[str], pool: Pool, place: str) -> Mean:
    if keys.within is not None and keys.loss is not None:
        raise InputError(f"{place}: give `within` or `loss`, not both.")
    if keys.within is None and keys.loss is None:
        raise InputError(
            f"{place}.estimate needs either the half-width at which to stop, as in within = 0.02, "
            "or what its error costs, as in loss = { absolute = 50000 }."
        )
    term = Term(keys.estimate, pool, outcomes, f"{place}.estimate")
    among = Term(1 if keys.among is None else keys.among, pool, outcomes, f"{place}.among")
    if not (term.reads_answer or among.reads_answer):
        raise InputError(f"{place}.estimate does not depend on the answer. Call that y.")
    if outcomes or not among.reads_answer:
        weights = among.table if outcomes else among(np.arange(len(pool)), np.zeros((1, 1)))
        if weights.min() < 0 or not weights.any():
            problem = f"{place}.among must be true for some row, and never below 0."
            raise InputError(" ".join([problem, *among.notes]))
    if outcomes and keys.within and 0 < np.ptp(term.table) <= keys.within:
        raise InputError(
            f"{place}.within is as wide as the estimate can range. It is in the estimate's own "
            "unit: for a share, five points is 0.05."
        )
    loss = None if keys.loss is None else estimate_of(keys.loss, f"{place}.loss")
    return Mean(term, among, keys.level, keys.within, loss)


def _choice(keys: DecisionKeys, outcomes: Sequence[str], pool: Pool, place: str) -> Choice:
    options, place = keys.choose, f"{place}.choose"
    if not isinstance(options, Mapping) or len(options) < 2:
        raise InputError(f'{place} needs two options or more, each as in keep = "y == model_a".')
    try:
        names = distinct_names(options, "option", MAX_OPTIONS)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if stray := [name for name in names if name in DecisionKeys.model_fields]:
        raise InputError(
            f"{place}: {stray[0]} is no option. It belongs under [decision], above this."
        )
    pairs = zip(names, options.values(), strict=True)
    terms = tuple(Term(own, pool, outcomes, f"{place}.{name}") for name, own in pairs)
    if not any(term.reads_answer for term in terms):
        raise InputError(f"{place}: no option's payoff depends on the answer. Call that y.")
    return Choice(names, terms)
