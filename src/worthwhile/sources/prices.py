"""A study's sources, and what each of them would charge."""

from collections.abc import Collection, Mapping

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.core.source import Source
from worthwhile.io.inputs import Inputs


class Sources(dict[str, Source]):
    """The sources by name. Arrays and planned queries refer to them by position."""

    def __init__(self, sources: Mapping[str, Source] | None = None, origin: str = "") -> None:
        super().__init__(sources or {})
        self.names, self._origin = [*self], origin
        self.are_right = np.array([source.is_right for source in self.values()])
        self.repeats = np.array([source.repeats for source in self.values()])

    def quote(self, name: str, x: Inputs) -> Floats:
        """One source's prices, which are refused unless they are finite and 0 or more."""
        return x.amounts(self[name].quote(x), f"{self._origin}: sources.{name}.cost")

    def quotes(self, x: Inputs, only: str | Collection[str] | None = None) -> Floats:
        """Each source's prices, (sources, ...). With `only` some, the others are infinite."""
        prices = np.full((len(self), *x.shape), np.inf)
        wanted = self.names if only is None else [only] if isinstance(only, str) else only
        for position, name in enumerate(self):
            if name in wanted:
                prices[position] = self.quote(name, x)
        return prices
