"""What each source charges for an experiment (Eq. 10.8–10.10, §10.3.5)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.spaces import Space
from worthwhile.tasks.optimize.settings import Laboratory
from worthwhile.tasks.settings import MAX_AMOUNT

_ROUNDING = 1e-9


class PriceList:
    """A cost may read the inputs, `prev_<input>`, `first` and `shortfall`."""

    def __init__(self, sources: Mapping[str, Laboratory], space: Space, origin: str) -> None:
        self._space = space
        words = ["first", "shortfall", *(f"prev_{name}" for name in space.names)]
        self._own = [word for word in words if word not in space.readable]
        column = next(
            (name for name in space.readable[len(space.names) :] if name.casefold() == "cost"), None
        )
        self._rules: dict[str, Expression] = {}
        for name, source in sources.items():
            place, rule = (
                f"{origin}: sources.{name}.cost",
                column if source.cost is None else source.cost,
            )
            if rule is None:
                raise InputError(f"{place} is missing. Give a number or a formula of the inputs.")
            self._rules[name] = space.checked(expression(rule, space.readable, place, self._own))

    def check(self, sample: Floats) -> None:
        """Refuse now a cost that would be refused in the middle of the study."""
        self.lowest(None, sample, None, lambda: np.zeros(len(sample)))
        self.lowest(None, sample[:256], sample[:16], lambda: np.zeros(len(sample[:256])))

    def lowest(
        self,
        source: str | None,
        settings: Floats,
        previous: Floats | None,
        shortfall: Callable[[], Floats],
    ) -> Floats:
        """The cost from `source`, or else from the cheapest. See `Prices`."""
        return np.min(list(self._quotes(source, settings, previous, shortfall).values()), axis=0)

    def cheapest(
        self, source: str | None, setting: Floats, previous: Floats | None, shortfall: float
    ) -> str:
        quotes = self._quotes(source, setting[None], previous, lambda: np.array([shortfall]))
        return min(quotes, key=lambda name: quotes[name][0])

    def _quotes(
        self,
        source: str | None,
        settings: Floats,
        previous: Floats | None,
        shortfall: Callable[[], Floats],
    ) -> dict[str, Floats]:
        space = self._space
        rules = self._rules if source is None else {source: self._rules[source]}
        names = {name for rule in rules.values() for name in rule.names}
        own: dict[str, Any] = {"first": np.bool_(previous is None)}
        if "shortfall" in names and "shortfall" in self._own:
            own["shortfall"] = shortfall()
        for n, axis in enumerate(space.axes):
            if (word := f"prev_{axis.name}") in names and previous is not None:
                own[word] = axis.column(previous[..., n, None])
            elif word in names:
                own[word] = np.array("" if space.is_category[n] else 0.0)
        arrays = {**own, **space.columns(settings, names)}
        shape = (*(() if previous is None else previous.shape[:-1]), len(settings))
        return {n: self._checked(r, r(arrays, shape), settings, previous) for n, r in rules.items()}

    def _checked(
        self, rule: Expression, costs: Floats, settings: Floats, previous: Floats | None
    ) -> Floats:
        wrong = np.argwhere(~((costs > -_ROUNDING) & (costs <= MAX_AMOUNT)))
        if not len(wrong):
            # To 12 digits, so that 10 × (0.31 − 0.3) is quoted as 0.1.
            scale = 10.0 ** np.clip(11 - np.floor(np.log10(np.maximum(costs, 1e-11))), 0, 22)
            return np.maximum(np.round(costs * scale) / scale, 0)
        *before, row = wrong[0]
        where = self._space.described(settings[row])
        if previous is not None and any(name.startswith("prev_") for name in rule.names):
            where += f" after {self._space.described(previous[tuple(before)])}"
        found = costs[tuple(wrong[0])]
        raise InputError(
            f"{rule.place} is {'not a number' if np.isnan(found) else f'{found:g}'} at {where}. A "
            "cost must be a finite number of 0 or more."
        )
