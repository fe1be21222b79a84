"""The keys of an optimize study."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, field_validator

from worthwhile.tasks.settings import (
    Amount,
    Count,
    Finite,
    Names,
    PerRow,
    Renames,
    Rows,
    Seconds,
    Section,
    Settings,
    SourceKeys,
    TableFile,
    TableSource,
    Tiles,
    Word,
)

MAX_OUTCOMES = 8
MAX_CLASSES = 20
MAX_HORIZON = 2000
MAX_BATCH = 1536
MAX_SCENARIOS = 12
MAX_RELATED = 8


def _formula(value: Any) -> Any:
    if not (callable(value) or isinstance(value, str)):
        raise ValueError('must be a formula in quotation marks, such as "40 * y"')
    return value


class Range(Section):
    low: Finite
    high: Finite
    step: Annotated[Finite, Field(gt=0)] | None = None
    log: StrictBool = False
    integer: StrictBool = False


class Blend(Section):
    components: list[str]
    total: Annotated[Finite, Field(gt=0)] = 1.0
    step: Annotated[Finite, Field(gt=0)] | None = None


class Levels(TableFile):
    table: TableSource
    ignore: Names = Field(default=[])


class Table(Rows):
    pool: TableSource | None = None
    smiles: Names = Field(default=[])
    show: Names | None = None
    defaults: dict[str, Any] = Field(default={})
    known: Names = Field(default=[])
    repeats: StrictBool = False


class Class(Section):
    mean: Any = None
    noise: Any = None
    priors: dict[str, Any] = Field(default={})


class WeightedClass(Class):
    weight: Annotated[Finite, Field(gt=0)] = 1.0


class BeliefKeys(Class, Tiles):
    outcomes: Names = Field(default=[], max_length=MAX_OUTCOMES)
    range: Any = None
    limits: Any = None
    binary: StrictBool | Names = False
    start_from: Any = None
    counts: StrictBool = False
    half_life: Annotated[Finite, Field(gt=0)] | None = None
    classes: dict[str, WeightedClass] = Field(default={}, max_length=MAX_CLASSES)


class Scenario(Section):
    payoff: Annotated[Any, AfterValidator(_formula)]
    weight: Amount = 1.0
    name: str | None = None


class DecisionKeys(Renames):
    scenarios: list[Scenario] = Field(default=[], max_length=MAX_SCENARIOS)
    payoff: Annotated[Any, AfterValidator(_formula)] = None
    fallback: Finite | None = None
    uses: Amount = 1.0
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)


class Laboratory(SourceKeys):
    cost: PerRow = None
    expires: Seconds = math.inf
    batch_cost: Amount = 0.0
    batch_size: Annotated[Count, Field(ge=1, le=MAX_BATCH)] | None = None
    shared: Names = Field(default=[])

    @field_validator("accuracy")
    @classmethod
    def _is_exact(cls, accuracy: Any) -> Any:
        if isinstance(accuracy, str) and accuracy.strip().lower() == "learn":
            return "learn"
        if accuracy != 1:
            raise ValueError(
                'must be 1.0, or "learn" for a source that may be biased: the belief learns how '
                "noisy measurements are"
            )
        return accuracy


class OptimizeSettings(Settings):
    kind: Word = "optimize"
    max_experiments: int | None = Field(default=None, ge=0)
    space: dict[str, Any] = Field(default={})
    data: Table = Table()
    belief: BeliefKeys = BeliefKeys()
    decision: DecisionKeys = DecisionKeys()
    sources: Mapping[str, Laboratory] = Field(min_length=1)
