"""The source that a [sources.NAME] section declares."""

from dataclasses import dataclass
from typing import Any

from worthwhile.arrays import Floats
from worthwhile.core.source import Source
from worthwhile.io.expressions import Expression
from worthwhile.io.inputs import Inputs


@dataclass(frozen=True)
class FormulaSource(Source):
    """Its `cost` is a formula of the inputs: for a query, or `per` word, correction or hour."""

    cost: Expression
    per: str = "sentence"
    accuracy: Any = 1.0
    noise: float | None = None
    repeats: bool = False

    def quote(self, x: Inputs) -> Floats:
        rates = x.amounts(self.cost(x, x.shape), self.cost.place)
        return rates if self.per == "sentence" else rates * x[f"{self.per}s"]
