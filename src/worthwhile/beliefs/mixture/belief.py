"""A semi-supervised Gaussian mixture, which learns from unlabelled rows too (Eq. 2.1–2.7)."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, threads_for
from worthwhile.beliefs.cmac.coordinates import Coordinates, Levels
from worthwhile.beliefs.columns import Columns
from worthwhile.beliefs.mixture.constants import ANSWERS_FOR_A_CHECK, MOST_LABEL_NOISE
from worthwhile.beliefs.mixture.gibbs import Draws, Sample, Sampler
from worthwhile.beliefs.mixture.predictor import MixturePredictor, sample_of
from worthwhile.beliefs.mixture.transform import PowerPCA
from worthwhile.core.belief import Categorical, Diagnostics, Observations, likelihoods_of
from worthwhile.errors import InputError, listed
from worthwhile.io.columns import Kind

MOST_ROWS = 20_000
MAX_COMPONENTS = 100


class Mixture:
    """A Bayesian Gaussian mixture in which each of the `outcomes` has so many `components`.

    It has seen the unlabelled `rows`, or a sample of 20,000 of them, and no answers. More than 12
    numbers are cut down to their 12 principal directions.

    An answer about one of those rows tells it the class alone. The row itself has been counted
    already, so choosing odd rows to ask about does not make them seem common (§6.5).
    """

    _columns: Columns
    _coordinates: Coordinates
    _components: int
    _transform: PowerPCA
    _unlabelled: Sample
    _x: Sample
    _y: Floats  # likelihoods

    def __init__(
        self,
        rows: pd.DataFrame,
        outcomes: Sequence[str],
        *,
        kinds: Mapping[str, Kind] | None = None,
        components: int = 1,
        seed: int = 0,
    ) -> None:
        self.outcomes, self._seed = tuple(outcomes), seed
        if not self.outcomes or not len(rows):
            raise InputError("A mixture needs at least one row and one outcome.")
        most = MAX_COMPONENTS // len(self.outcomes)
        if not (isinstance(components, Integral) and 1 <= components <= most):
            raise InputError(f"`components` must be a whole number from 1 to {most}.")
        self._components = int(components) * len(self.outcomes)
        self._columns, typed = Columns.of(rows, kinds)
        if texts := [name for name, kind in typed.kinds.items() if kind == "text"]:
            raise InputError(f"A mixture cannot read text. Leave out {listed(texts)}.")
        self._coordinates = Coordinates(typed, {})
        some = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]))
        self._transform = PowerPCA()
        self._transform = PowerPCA.of(self.encode(some).numbers, max(2, self._components))
        self._unlabelled = self.encode(some)
        self._x = self._unlabelled.take(slice(0))
        self._y = np.empty((0, len(self.outcomes)))

    def encode(self, frame: Any) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        if isinstance(frame, Sample):
            return frame
        return sample_of(self._columns(frame), self._coordinates, self._transform)

    def update(self, observations: Observations) -> "Mixture":
        """The belief after these further answers. The fit waits until it is needed."""
        x = self.encode(observations.x)
        y = likelihoods_of(observations, len(x), len(self.outcomes))
        answered, kept = Counter(_keys(x)), []
        for row, key in enumerate(_keys(self._unlabelled)):
            answered[key] -= 1
            if answered[key] < 0:
                kept.append(row)
        updated = copy.copy(self)
        updated.__dict__.pop("_draws", None)
        updated._unlabelled = self._unlabelled.take(np.array(kept, dtype=int))
        updated._x, updated._y = self._x.plus(x), np.vstack([self._y, y])
        return updated

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row (Eq. 2.7)."""
        x = self.encode(x)
        return Categorical(self.outcomes, self.predictor().probabilities(x))

    def predictor(self) -> MixturePredictor:
        """What a saved model keeps of this belief. Its form is internal."""
        return MixturePredictor(
            self._columns.kinds, len(self.outcomes), self._coordinates, self._transform, self._draws
        )

    def hypotheses(self, x: Any) -> Floats:
        """The class probabilities under each posterior draw: (draws, rows, outcomes).

        The draws are equally likely.
        """
        return self._draws.class_chances(self.encode(x), len(self.outcomes))

    @property
    def label_noise(self) -> float:
        """The label noise: the share of rows whose class is unrelated to their component."""
        return float(self._draws.label_noise.mean())

    @property
    def is_checked(self) -> bool:
        """Whether it has had enough answers to show whether classes follow the components."""
        return len(self._y) >= ANSWERS_FOR_A_CHECK

    def diagnostics(self) -> Diagnostics:
        """Whether its answers bear out the assumption that classes follow the components."""
        if not self.is_checked or self.label_noise <= MOST_LABEL_NOISE:
            return Diagnostics(is_checked=self.is_checked)
        warning = (
            "The answers do not follow the clusters that the rows form, so the mixture suits this "
            "table badly. Remove `model` under [belief]: no answer is lost."
        )
        return Diagnostics(warnings=[warning])

    @cached_property
    def _draws(self) -> Draws:
        rows, inputs = self._x.plus(self._unlabelled), self._coordinates.inputs
        sizes = [len(own.levels) + 1 for own in inputs if isinstance(own, Levels)]
        columns = np.repeat(np.arange(len(sizes)), sizes)
        steps = [np.diff(np.unique(column)) for column in rows.numbers.T]
        rounding = np.array([step.min() ** 2 / 12 if len(step) else 1 for step in steps])
        rng, classes = np.random.default_rng([self._seed, len(self._y)]), len(self.outcomes)
        with threads_for(0):
            return Sampler(rows, self._y, classes, self._components, columns, rounding, rng).draws()


def _keys(rows: Sample) -> list[bytes]:
    cells = np.hstack([rows.numbers.round(9) + 0.0, rows.indicators])
    return [row.tobytes() for row in cells]
