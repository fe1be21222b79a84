"""The end use of a label study: the rows on which its payoffs will be earned."""

from dataclasses import dataclass

import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.io.tables import Table
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import LabelSettings


@dataclass(frozen=True, eq=False)
class EndUse:
    """Each target stands for `weights` decisions. The targets are the pool unless there is a
    `locked` table, whose typed `inputs` are then held too. Where the pool itself is what
    is decided, `answers_settle` their rows.
    """

    weights: Floats
    answers_settle: bool
    locked: Table | None = None
    inputs: pd.DataFrame | None = None


def end_use(settings: LabelSettings, pool: Pool, drifts: bool, origin: str) -> EndUse:
    """Where the function `drifts` no answer settles its row, so the pool stands as locked rows."""
    decision, targets = settings.decision, settings.data.targets
    locked = None if targets is None else pool.conventions.read(targets, "the targets")
    if locked is not None and not len(locked):
        raise InputError(f"{locked.name}: there are no rows under the header.")
    weights = pool.amounts(decision.importance, f"{origin}: decision.importance", locked)
    if decision.uses is not None:
        weights = weights * decision.uses / len(weights)
    if locked is None and drifts and decision.uses is None:
        return EndUse(weights, False, inputs=pool.inputs)
    if locked is None:
        return EndUse(weights, answers_settle=decision.uses is None)
    return EndUse(weights, False, locked, pool.inputs_of(locked))
