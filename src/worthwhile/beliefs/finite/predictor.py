"""What a saved model keeps of a finite belief: a table of forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from worthwhile.arrays import Floats
from worthwhile.beliefs.finite.domain import Domain, Names
from worthwhile.io.cells import text
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class FinitePredictor:
    """Looks up the input in a row's `column`, or in its only one, in (inputs, outcomes)."""

    tag: ClassVar[str] = "finite"
    domain: Domain
    column: str | None
    probabilities: Floats

    @property
    def kinds(self) -> Mapping[str, Kind]:
        """It takes its column as whatever kind that has."""
        return {}

    def __call__(self, rows: TypedRows) -> Floats:
        return self.probabilities[self.domain.encode(rows.frame(), self.column).positions]

    def to_fields(self) -> dict[str, Any]:
        inputs = [*map(text, self.domain.inputs.names)]
        return {"column": self.column, "inputs": inputs, "probabilities": self.probabilities}

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        inputs = fields.texts("inputs")
        return cls(
            Domain(Names.of("input", inputs, len(inputs)), Names("outcome", outcomes)),
            fields.text("column") if fields.has("column") else None,
            fields.floats("probabilities", len(inputs), len(outcomes)),
        )
