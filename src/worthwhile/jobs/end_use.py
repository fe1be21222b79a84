"""The end use of a label study: its payoffs, and the rows on which they will be earned."""

from dataclasses import dataclass, replace

import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError
from worthwhile.inputs.tables import Table, as_table
from worthwhile.jobs.pool import Pool
from worthwhile.jobs.settings import Decision, LabelSettings


@dataclass(frozen=True, eq=False)
class EndUse:
    """Each target stands for `weights` decisions. The targets are the pool unless there is a
    `locked` table, whose typed `inputs` are then held too. If `settles`, the pool itself is what
    is decided, so an answer settles its row.
    """

    weights: Floats
    settles: bool
    locked: Table | None = None
    inputs: pd.DataFrame | None = None


def end_use(settings: LabelSettings, pool: Pool, origin: str) -> EndUse:
    decision, targets = settings.decision, settings.data.targets
    locked = None if targets is None else as_table(targets, "the targets")
    if locked is not None and not len(locked):
        raise InputError(f"{locked.name}: there are no rows under the header.")
    weights = pool.amounts(decision.importance, f"{origin}: decision.importance", locked)
    if decision.uses is not None:
        weights = weights * decision.uses / len(weights)
    if locked is None:
        return EndUse(weights, settles=decision.uses is None)
    return EndUse(weights, False, locked, pool.inputs_of(locked))


def payoff_table(decision: Decision, origin: str) -> PayoffTable:
    """The declared table, or the average of the scenarios' tables."""
    if (decision.payoff is None) == (not decision.scenarios):
        raise InputError(
            f"{origin}: give either a [decision.payoff] section, with a line such as "
            "approve = { good = 0, bad = -500 } for each action, or [[decision.scenarios]]."
        )
    declared = {
        f"decision.scenarios, number {number}": scenario.payoff
        for number, scenario in enumerate(decision.scenarios, start=1)
    } or {"decision.payoff": decision.payoff}
    tables = []
    try:
        for place, payoff in declared.items():  # noqa: B007  (the message below uses `place`)
            tables.append(payoff if isinstance(payoff, PayoffTable) else PayoffTable.of(payoff))
        place = "decision.scenarios"
        table = PayoffTable.average(tables, [s.weight for s in decision.scenarios] or [1])
    except InputError as error:
        raise InputError(f"{origin}: {place}: {error}") from None
    return replace(table, strategy=decision.strategy or table.strategy)
