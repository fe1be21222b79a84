"""The predictors that a model's file can hold, and the stand-in for a user's own belief."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from worthwhile.arrays import Floats
from worthwhile.beliefs.cmac.predictor import CMACPredictor
from worthwhile.beliefs.finite.predictor import FinitePredictor
from worthwhile.beliefs.gp.classification.predictor import ProbitPredictor
from worthwhile.beliefs.gp.least_squares.predictor import LeastSquaresPredictor
from worthwhile.beliefs.mixture.predictor import MixturePredictor
from worthwhile.beliefs.predictions.classes import ClassesPredictor
from worthwhile.beliefs.predictions.numbers import NumberPredictor
from worthwhile.core.belief import Belief, Encoding, Exporting, Predictor, forecasts
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.expressions import not_savable
from worthwhile.storage.fields import Fields

# A released predictor stays here for good, even once no belief gives it.
PREDICTORS: list[type[Predictor]] = [
    ClassesPredictor,
    CMACPredictor,
    FinitePredictor,
    LeastSquaresPredictor,
    MixturePredictor,
    NumberPredictor,
    ProbitPredictor,
]


@dataclass(frozen=True, eq=False)
class OwnBelief:
    """Forecasts by a user's own `belief`, which can be used but not saved."""

    belief: Belief

    @property
    def kinds(self) -> Mapping[str, Kind]:
        return {}

    def __call__(self, rows: TypedRows) -> Floats:
        belief, frame = self.belief, rows.frame()
        return forecasts(belief, belief.encode(frame) if isinstance(belief, Encoding) else frame)


def predictor_of(belief: Belief) -> Predictor | OwnBelief:
    """A user's subclass counts as their own belief, since it may predict in another way."""
    if isinstance(belief, Exporting) and type(belief).__module__.startswith("worthwhile."):
        return belief.predictor()
    return OwnBelief(belief)


def predictor_to_fields(predictor: Predictor | OwnBelief) -> dict[str, Any]:
    if isinstance(predictor, OwnBelief):
        problem = f"the belief {type(predictor.belief).__name__} is a Python class of your own"
        raise not_savable(problem, "Use a belief from worthwhile.beliefs")
    return {"tag": predictor.tag, **predictor.to_fields()}


def predictor_from_fields(fields: Fields, outcomes: tuple[str, ...]) -> Predictor:
    return fields.choice("tag", {own.tag: own for own in PREDICTORS}).from_fields(fields, outcomes)
