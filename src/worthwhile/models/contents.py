"""Everything that a model holds: how it is taken from a study, written to a file, and read back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.widening import (
    ClassWidening,
    NumberWidening,
    Widening,
    widening_of,
)
from worthwhile.beliefs.columns import Columns
from worthwhile.core.belief import Predictor
from worthwhile.core.decision import Decision
from worthwhile.core.embedding import embedded
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.errors import InputError
from worthwhile.io.expressions import Expression
from worthwhile.io.tables import as_table
from worthwhile.io.typed_rows import TypedRows
from worthwhile.models.decisions import decision_from_fields, decision_to_fields
from worthwhile.models.encoders import encoders_from_fields, encoders_of, encoders_to_fields
from worthwhile.models.predictors import (
    OwnBelief,
    predictor_from_fields,
    predictor_of,
    predictor_to_fields,
)
from worthwhile.models.schema import Schema
from worthwhile.storage import archive
from worthwhile.storage.expressions import expression_from_fields, expression_to_fields
from worthwhile.storage.fields import FieldError, Fields, UnknownTagError

if TYPE_CHECKING:
    from worthwhile.tasks.label.state import LabelState

IMPORTANCE = "decision.importance"


@dataclass(frozen=True, eq=False)
class Contents:
    """The `decision` is not about any rows yet. `seed` is that of a mixed strategy's draws.

    `answers` is how many the study had, and `warnings` are its belief's.
    """

    schema: Schema
    encoders: Mapping[str, CachedEmbedder]
    predictor: Predictor | OwnBelief
    widening: Widening | None
    decision: Decision
    importance: Expression
    seed: tuple[int, int]
    unit: str
    answers: int
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, state: "LabelState") -> "Contents":
        task, pool, items = state.task, state.task.pool, state.labels.items
        importance = task.settings.decision.importance
        predictor = predictor_of(state.belief)
        return cls(
            Schema(pool.kinds, pool.conventions, pool.id, tuple(pool.pictures), pool.table.folder),
            {} if isinstance(predictor, OwnBelief) else encoders_of(state.belief),
            predictor,
            None if items is None else widening_of(items.model),
            task.decision.bind({}) if task.decision.cells else task.decision,
            pool.formula(importance, f"the model's {IMPORTANCE}", task.targets),
            state.seed,
            task.settings.unit,
            state.labels.count,
            tuple(dict.fromkeys(state.diagnostics.warnings)),
        )

    @cached_property
    def _is_retyped(self) -> bool:
        """Whether the belief, having been made for another table, reads columns its own way."""
        return not self.predictor.kinds.items() <= self.schema.kinds.items()

    def forecasts(self, rows: TypedRows) -> Floats:
        """The forecasts of one row or more: (rows, outcomes), or (rows, 2) for a number."""
        if self._is_retyped:
            kinds = dict(self.predictor.kinds)
            rows = TypedRows.of(Columns(kinds)(rows.frame()), kinds)
        found = self.predictor(embedded(rows, self.encoders))
        if not np.isfinite(found).all():
            raise InputError("A forecast is not a finite number. Look for a huge one in its row.")
        return found if self.widening is None else self.widening(found)

    def write(self, path: Path) -> None:
        widening = self.widening
        fields = {
            "product_version": metadata.version("worthwhile"),
            "outcomes": self.decision.outcomes,
            "unit": self.unit,
            "answers": self.answers,
            "warnings": self.warnings,
            **self.schema.to_fields(),
            "encoders": encoders_to_fields(self.encoders),
            "decision": decision_to_fields(self.decision),
            "importance": expression_to_fields(self.importance, IMPORTANCE),
            "draws": {"seed": self.seed[0], "events": self.seed[1]},
            "widening": widening and {"tag": widening.tag, **widening.to_fields()},
            "predictor": predictor_to_fields(self.predictor),
        }
        archive.write(path, fields)

    @classmethod
    def read(cls, path: Path, encoders: Mapping[str, Any]) -> "Contents":
        """`encoders` says where the encoder of each kind is now, or is None for that kind."""
        fields = Fields(archive.read(path))
        try:
            contents = cls._from_fields(fields, encoders)
            contents._try()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except UnknownTagError as error:
            raise archive.newer(path, error) from None
        except (FieldError, ArithmeticError, LookupError, MemoryError, TypeError, ValueError) as e:
            raise archive.damaged(path, e) from None
        for encoder in contents.encoders.values():
            encoder.load()
        return contents

    @classmethod
    def _from_fields(cls, fields: Fields, given: Mapping[str, Any]) -> "Contents":
        outcomes, draws, widening = fields.texts("outcomes"), fields.part("draws"), None
        if fields.has("widening"):
            known: list[type[Widening]] = [ClassWidening, NumberWidening]
            part = fields.part("widening")
            widening = part.choice("tag", {w.tag: w for w in known}).from_fields(part, outcomes)
        encoders = encoders_from_fields(fields, given)
        pictures = tuple(name for name, own in encoders.items() if own.kind == "picture")
        return cls(
            Schema.from_fields(fields, pictures),
            encoders,
            predictor_from_fields(fields.part("predictor"), outcomes),
            widening,
            decision_from_fields(fields.part("decision"), outcomes),
            expression_from_fields(fields.part("importance"), IMPORTANCE),
            (draws.whole("seed"), draws.whole("events")),
            fields.text("unit"),
            fields.whole("answers"),
            fields.texts("warnings"),
        )

    def _try(self) -> None:
        """Forecast a row of ones and blanks, which shows whether the parts fit each other."""
        kinds = self.schema.kinds
        row: dict[str, Any] = {name: 1.0 if kinds[name] == "number" else "" for name in kinds}
        rows = self.schema.typed(as_table(pd.DataFrame(row, index=[0])))
        try:
            shape = self.forecasts(rows).shape
        except InputError:  # a formula or a finite belief may refuse such a row
            return
        if shape != (1, len(self.decision.outcomes) or 2):
            raise FieldError("its forecasts do not match its outcomes")
