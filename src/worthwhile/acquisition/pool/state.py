"""Everything that the value of a query depends on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from worthwhile.arrays import Floats, Ints, priority_sample
from worthwhile.beliefs.shift import GaussianShift
from worthwhile.core.belief import Belief
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.numeric import NumericDecision

Decision = PayoffTable | NumericDecision


@dataclass(frozen=True, eq=False)
class Situation:
    """Candidates, targets and pending queries are positions in the rows `x`.

    Target t stands for `weights[t]` decisions. An answer teaches nothing about its own row as a
    target: either that row only stands for future rows, none of which it will be, or it is itself
    to be decided, and then the answer settles `settles[row]` decisions outright. `settles` covers
    all of `x`. `room` is the money left, and `slots` the queries.

    An answer that may be wrong teaches only its row's `shares` of that, and gains its `bonuses`.

    After many answers, one more changes only the decisions that are nearly tied, and a sample of a
    large pool holds few of those. A `focus` above 1 samples more of them, searches harder, and
    for classes ranks candidates as if they moved forecasts so many times as far, to reach more.

    `previewed` is some sorted rows and their Gaussian shift, kept to serve any of those rows.
    """

    belief: Belief
    decision: Decision
    x: Any
    candidates: Ints
    costs: Floats
    targets: Ints
    weights: Floats
    pending: Ints
    settles: Floats
    room: float = np.inf
    slots: float = np.inf
    shares: Floats | None = None
    bonuses: Floats | None = None
    focus: float = 1.0
    previewed: tuple[Ints, GaussianShift] | None = None

    def worth(self, values: Floats) -> Floats:
        """Of the answers to be had, from the candidates' `values` for right ones."""
        if self.shares is None or self.bonuses is None:
            return values
        return values * self.shares[self.candidates] + self.bonuses[self.candidates]

    def among(self, positions: Ints) -> "Situation":
        """The same, with only the candidates at `positions`."""
        return replace(self, candidates=self.candidates[positions], costs=self.costs[positions])

    def without_pending(self) -> "Situation":
        return replace(self, pending=self.pending[:0])

    def decision_on(self, rows: Ints) -> Decision:
        """The decision for forecasts of these rows, whose cells its payoffs may use."""
        return self.decision if isinstance(self.decision, PayoffTable) else self.decision.take(rows)

    def own_targets(self, rows: Ints) -> Ints:
        """Each row's position among the targets, which are sorted, or −1."""
        found = np.searchsorted(self.targets, rows)
        return np.where(np.append(self.targets, -1)[found] == rows, found, -1)


def thin_targets(
    situation: Situation, stakes: Floats, most: int, rng: np.random.Generator
) -> Situation:
    """Keep `most` targets, favouring those with more at stake, so reweighted that every sum over
    targets stays unbiased.
    """
    if len(situation.targets) <= most:
        return situation
    sizes = situation.weights * (np.abs(stakes) / (np.abs(stakes).max() or 1)) ** situation.focus**2
    sizes = sizes + 0.2 * situation.weights * sizes.sum() / situation.weights.sum()
    kept, factors = priority_sample(sizes, most, 1 - rng.random(len(sizes)))
    return replace(
        situation, targets=situation.targets[kept], weights=situation.weights[kept] * factors
    )
