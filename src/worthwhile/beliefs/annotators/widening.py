"""The forecasts of rows without votes, widened by the errors that fallible sources may share.

A widening gives what `Items.alone` does, from the few numbers that this needs.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.calibration import Calibration, Evidence
from worthwhile.beliefs.annotators.confusion import FLOOR
from worthwhile.beliefs.annotators.crowd import CrowdModel
from worthwhile.beliefs.annotators.items import NoiseModel
from worthwhile.beliefs.annotators.measurement import TINY, MeasurementModel
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class ClassWidening:
    """Calibrates what the belief learned from a crowd, which gave the share `exposure` of labels.

    `base` is the classes' frequency, and `terms` are those of a `Calibration`.
    """

    tag: ClassVar[str] = "crowd"
    base: Floats
    exposure: float
    terms: Floats

    def __call__(self, forecasts: Floats) -> Floats:
        believed = np.log(np.maximum(forecasts, FLOOR))
        taught = self.exposure * (believed - np.log(self.base))
        possible = np.where(forecasts == 0, -np.inf, 0)
        evidence = Evidence(believed - taught, taught, taught, possible, self.exposure)
        return Calibration(self.terms).posteriors(evidence)

    def to_fields(self) -> dict[str, Any]:
        return {"base": self.base, "exposure": self.exposure, "terms": self.terms}

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        base, terms = (
            fields.floats("base", len(outcomes)),
            fields.floats("terms", len(outcomes) + 3),
        )
        return cls(base, fields.number("exposure"), terms)


@dataclass(frozen=True)
class NumberWidening:
    """Adds the `variance` that the sources' unknown biases give a forecast that is not certain."""

    tag: ClassVar[str] = "shared_bias"
    variance: float

    def __call__(self, forecasts: Floats) -> Floats:
        mean, sd = forecasts.T
        return np.column_stack([mean, np.sqrt(sd**2 + self.variance) * (sd > 0)])

    def to_fields(self) -> dict[str, Any]:
        return {"variance": self.variance}

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        fields.require(not outcomes, "tag", "one for classes")
        return cls(fields.number("variance", least=0))


Widening = ClassWidening | NumberWidening


def widening_of(model: NoiseModel) -> Widening:
    if isinstance(model, MeasurementModel):
        return NumberWidening(model.level_variance + TINY * model.spread**2)
    assert isinstance(model, CrowdModel)
    terms = model.calibration.best.terms
    return ClassWidening(model.confusion.base, float(model.evidence.exposure), terms)
