"""The forecasts of a Gaussian mixture, and what a saved model keeps of one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.cmac.coordinates import Coordinates, Levels
from worthwhile.beliefs.columns import kinds_from_fields, kinds_to_fields
from worthwhile.beliefs.mixture.gibbs import Draws, Sample
from worthwhile.beliefs.mixture.transform import PowerPCA
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields


@dataclass(frozen=True, eq=False)
class MixturePredictor:
    """Averages the probabilities of so many `classes` over the posterior `draws`."""

    tag: ClassVar[str] = "mixture"
    kinds: Mapping[str, Kind]
    classes: int
    coordinates: Coordinates
    transform: PowerPCA
    draws: Draws

    def __call__(self, rows: TypedRows) -> Floats:
        return self.probabilities(sample_of(rows, self.coordinates, self.transform))

    def probabilities(self, x: Sample) -> Floats:
        """The class probabilities at the encoded rows: (rows, classes)."""
        chances = np.empty((len(x), self.classes))
        for part in blocks(len(x), self.draws.owners.size):
            chances[part] = self.draws.class_chances(x.take(part), self.classes).mean(axis=0)
        return chances

    def to_fields(self) -> dict[str, Any]:
        return {
            "columns": kinds_to_fields(self.kinds),
            "coordinates": self.coordinates.to_fields(),
            "powers": self.transform.powers,
            "axes": self.transform.axes,
            "log_weights": self.draws.log_weights,
            "means": self.draws.means,
            "roots": self.draws.roots,
            "log_levels": self.draws.log_levels,
            "owners": self.draws.owners,
            "label_noise": self.draws.label_noise,
        }

    @classmethod
    def from_fields(cls, fields: Fields, outcomes: tuple[str, ...]) -> Self:
        coordinates = Coordinates.from_fields(fields.part("coordinates"))
        levels = [len(own.levels) + 1 for own in coordinates.inputs if isinstance(own, Levels)]
        numbers = len(coordinates.inputs) - len(levels)
        powers = fields.floats("powers", 3, numbers) if fields.has("powers") else None
        axes = fields.floats("axes", numbers, None) if fields.has("axes") else None
        size = numbers if axes is None else axes.shape[1]
        owners = fields.positions("owners", len(outcomes), None, None)
        draws = Draws(
            fields.floats("log_weights", *owners.shape),
            fields.floats("means", *owners.shape, size),
            fields.floats("roots", *owners.shape, size, size),
            fields.floats("log_levels", *owners.shape, sum(levels)),
            owners,
            fields.floats("label_noise", len(owners)),
        )
        kinds = kinds_from_fields(fields)
        return cls(kinds, len(outcomes), coordinates, PowerPCA(powers, axes), draws)


def sample_of(
    values: pd.DataFrame | TypedRows, coordinates: Coordinates, transform: PowerPCA
) -> Sample:
    """Typed rows as a mixture's transformed numbers and indicators of levels."""
    spots = coordinates(values, np.zeros(len(values)))
    numbers, levels = coordinates.standardised(spots), [np.empty((len(spots), 0))]
    for own, codes in zip(coordinates.inputs, spots.values.T, strict=True):
        if isinstance(own, Levels):
            levels.append(np.eye(len(own.levels) + 1, dtype=np.float32)[codes.astype(int)])
    return Sample(transform(numbers), np.hstack(levels, dtype=np.float32))
