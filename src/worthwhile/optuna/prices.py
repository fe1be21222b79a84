"""What the objective is worth and what trials cost, as the user declared them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from optuna.study import StudyDirection

from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted

HOUR = 3600.0


@dataclass(frozen=True)
class Prices:
    """The arguments of `Sampler` that are about money, checked. See there for their meaning."""

    value: float | None
    payoff: str | Callable[..., Any] | None
    range: Any
    cost_per_hour: float
    cost_per_trial: float
    budget: float | None
    unit: str

    def __post_init__(self) -> None:
        if (self.value is None) == (self.payoff is None):
            raise InputError(
                "Give either `value`, which is what one unit of the objective is worth, or a "
                '`payoff` formula such as "5000 * y".'
            )
        for name in ("value", "cost_per_hour", "cost_per_trial", "budget"):
            amount = getattr(self, name)
            is_left_out = amount is None and name in ("value", "budget")
            if not (is_left_out or is_amount(amount)):
                raise InputError(f"`{name}` must be a finite number of 0 or more, not {amount!r}.")
        if self.value == 0:
            raise InputError("`value` must be above 0. The study's direction gives its sign.")
        if not (self.cost_per_hour or self.cost_per_trial):
            raise InputError(
                "Give `cost_per_hour`, `cost_per_trial` or both. Free trials are always worth "
                "running, so the study would not stop."
            )
        if self.range is not None:
            self._ranges()

    def cost(self, seconds: Any) -> Any:
        """The price of trials that run for so many seconds."""
        return self.cost_per_trial + self.cost_per_hour * seconds / HOUR

    def sections(self, directions: Sequence[StudyDirection]) -> dict[str, dict[str, Any]]:
        """The [belief] and [decision] sections for an Optuna study with these directions."""
        outcomes = outcome_names(len(directions))
        belief: dict[str, Any] = {"outcomes": outcomes}
        if self.range is not None:
            if len(ranges := self._ranges()) != len(outcomes):
                raise InputError(
                    f"`range` needs one (low, high) for each objective. The study has "
                    f"{len(outcomes)}, and `range` has {len(ranges)}."
                )
            belief["range"] = dict(zip(outcomes, ranges, strict=True))
        if self.value is None:
            return {"belief": belief, "decision": {"payoff": self.payoff}}
        if len(outcomes) > 1:
            raise InputError(
                f"A study with {len(outcomes)} objectives needs a `payoff` in place of `value`: a "
                f'formula of {listed(outcomes)}, such as "5000 * y0 - 2 * y1".'
            )
        sign = "-" if directions[0] == StudyDirection.MINIMIZE else ""
        return {"belief": belief, "decision": {"payoff": f"{sign}{float(self.value)!r} * y"}}

    def tempered(self, results: Floats, directions: Sequence[StudyDirection]) -> Floats:
        """The `results`, with those worse than the `range` drawn to within one width of it.

        Their order is kept. One diverged loss would otherwise set the scale of every forecast. A
        `payoff` formula does not say which end is the worse, so with one they are left as they are.
        """
        if self.value is None or self.range is None:
            return results
        low, high = self._ranges()[0]
        end, sign = (high, 1) if directions[0] == StudyDirection.MINIMIZE else (low, -1)
        excess = np.maximum(sign * (results - end), 0) / (high - low)
        return np.where(excess > 0, end + sign * (high - low) * excess / (1 + excess), results)

    def _ranges(self) -> list[list[float]]:
        try:
            pairs = np.atleast_2d(np.asarray(self.range, dtype=float))
        except (TypeError, ValueError):
            pairs = np.empty((0, 0))
        if not (pairs.shape[1:] == (2,) and np.isfinite(pairs).all() and np.diff(pairs).min() > 0):
            raise InputError(
                "`range` must be (low, high) with low below high, or a list of such pairs, not "
                f"{quoted(self.range)}."
            )
        return pairs.tolist()


def outcome_names(objectives: int) -> list[str]:
    """The objectives' names in a payoff formula: y, or else y0, y1 and so on."""
    return ["y"] if objectives == 1 else [f"y{n}" for n in range(objectives)]


def is_amount(number: Any) -> bool:
    """Whether this is a finite number of 0 or more."""
    return isinstance(number, Real) and not isinstance(number, bool) and 0 <= float(number) < inf
