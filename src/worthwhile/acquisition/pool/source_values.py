"""What the valuations of fallible answers, about classes and about numbers, take and give."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.core.decision import Decision
from worthwhile.core.problem import Budget


@dataclass(frozen=True, eq=False)
class Stakes:
    """What depends on each item's answers.

    The item stands for `weights` decisions. Other rows gain `per_variance` for each unit of its
    variance that is resolved, since their gain goes with the square of the shift. `targets` are the
    decision, the forecasts and the weights of the rows that an error shared by all would harm.
    The `budget` limits the answers that could follow.
    """

    decision: Decision
    weights: Floats
    per_variance: Floats
    targets: tuple[Decision, Floats, Floats] | None = None
    budget: Budget = field(default_factory=Budget)


class BestSources(NamedTuple):
    """For each item: the `source` to ask, the `value` of its answer, and the variance `resolved`.

    `planned` is the answer's share of the gain of the best plan that it starts.
    """

    source: Ints
    value: Floats
    planned: Floats
    resolved: Floats


class SourceValues(Protocol):
    """The value of one more answer, by each source about each item."""

    def values(self, items: Ints) -> Floats:
        """The value of each answer, where no others are on offer: (items, sources)."""
        ...

    def best(self, items: Ints, prices: Floats, reach: float) -> BestSources:
        """`prices` is (items, sources), and infinite where a source cannot be asked.

        The study's limits allow answers about the share `reach` of the items.
        """
        ...


def diminished(information: Floats, scores: Floats, groups: Ints) -> Floats:
    """The share of a variance that each answer resolves, after those of its group that score more.

    `information` is each answer's precision over what is known today. A thing is learned only once.
    """
    order = np.argsort(-scores, kind="stable")
    known = (
        1 + pd.Series(information)[order].groupby(groups[order]).cumsum().sort_index().to_numpy()
    )
    return information / (known * (known - information))
