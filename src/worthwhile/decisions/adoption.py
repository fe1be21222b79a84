"""The end use of an optimisation: adopt one setting, or keep what there is (§2.3.4, §10.3.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.io.expressions import Expression

_LARGEST = 1e120


@dataclass(frozen=True)
class Adoption:
    """`payoff` is of the inputs and the `outcomes`, for one of `uses` uses.

    `fallback` is what it pays to adopt nothing, or −∞ if something must be adopted. `worst` stands
    in where the payoff is not a number, as log(y) is not for an outcome below 0. What a setting
    pays above the fallback is multiplied by the `stake`, by which a scenario is given its weight.
    """

    payoff: Expression
    outcomes: Sequence[str]
    fallback: float = -np.inf
    uses: float = 1.0
    worst: float = np.nan
    stake: float = 1.0

    def __call__(self, columns: Mapping[str, Any], y: Floats) -> Floats:
        """The payoff of the whole end use, (...), for outcomes `y` of shape (outcomes, ...)."""
        paid = self.payoff({**columns, **dict(zip(self.outcomes, y, strict=True))}, y.shape[1:])
        usable = np.abs(paid) < _LARGEST
        total = self.uses * (paid if usable.all() else np.where(usable, paid, self.worst))
        if self.stake == 1:
            return total
        base = self.floor if np.isfinite(self.floor) else 0.0
        return base + self.stake * (total - base)

    @property
    def floor(self) -> float:
        """The fallback, for the whole end use."""
        return self.fallback * self.uses if np.isfinite(self.fallback) else -np.inf

    def grounded(self, columns: Mapping[str, Any], y: Floats) -> tuple["Adoption", float]:
        """With `worst` set by these plausible outcomes, and the share of them that need it."""
        paid = replace(self, worst=np.nan, uses=1.0, stake=1.0)(columns, y)
        undefined = np.isnan(paid)
        worst = 0.0 if undefined.all() else float(paid[~undefined].min())
        return replace(self, worst=worst), float(undefined.mean())
