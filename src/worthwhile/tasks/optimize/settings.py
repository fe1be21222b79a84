"""The keys of an optimize study."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool

from worthwhile.tasks.settings import (
    Amount,
    Finite,
    Names,
    PerRow,
    Renames,
    Rows,
    Seconds,
    Section,
    Settings,
    SourceKeys,
    TableSource,
    Tiles,
    Word,
)

MAX_OUTCOMES = 8
MAX_CLASSES = 20
MAX_HORIZON = 2000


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


class Table(Rows):
    pool: TableSource | None = None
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
    counts: StrictBool = False
    half_life: Annotated[Finite, Field(gt=0)] | None = None
    classes: dict[str, WeightedClass] = Field(default={}, max_length=MAX_CLASSES)


class DecisionKeys(Renames):
    payoff: Annotated[Any, AfterValidator(_formula)] = None
    fallback: Finite | None = None
    uses: Amount = 1.0
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)


class Laboratory(SourceKeys):
    cost: PerRow = None
    expires: Seconds = math.inf


class OptimizeSettings(Settings):
    kind: Word = "optimize"
    max_experiments: int | None = Field(default=None, ge=0)
    space: dict[str, Any] = Field(default={})
    data: Table = Table()
    belief: BeliefKeys = BeliefKeys()
    decision: DecisionKeys = DecisionKeys()
    sources: Mapping[str, Laboratory] = Field(min_length=1)
