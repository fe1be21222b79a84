"""The default belief of a label study: an average of Gaussian processes with probit links."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, threads_for
from worthwhile.beliefs.columns import Columns
from worthwhile.beliefs.encoding import Encoder
from worthwhile.beliefs.gp.classification.averaging import Answers, Average
from worthwhile.beliefs.gp.classification.geometry import Geometry, Points, anchor_rows
from worthwhile.beliefs.gp.classification.predictor import ProbitPredictor
from worthwhile.beliefs.shift import GaussianShift
from worthwhile.core.belief import Categorical, Observations, likelihoods_of
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.storage.cache import Cache

MAX_ANSWERS = 200_000


class ProbitProcess:
    """A calibrated belief about which of `outcomes` a row has, with no answers yet.

    `rows` are unlabelled examples. They fix how columns are encoded and show the data's shape.
    `kinds` overrides what a column is taken for: "number", "date", "category" or "text".
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        outcomes: Sequence[str],
        *,
        kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        self._start(rows, outcomes, kinds, Cache())

    def _start(
        self,
        rows: pd.DataFrame,
        outcomes: Sequence[str],
        kinds: Mapping[str, Kind] | None,
        cache: Cache,
    ) -> None:
        self.outcomes = tuple(outcomes)
        if len(self.outcomes) < 2 or not len(rows):
            raise InputError("A belief needs at least one row and two outcomes.")
        self._columns, typed = Columns.of(rows, kinds)
        self._encoder = Encoder(typed)
        vectors = self._encoder(typed.values.take(anchor_rows(len(rows))))
        self._cache = cache  # shared with every update
        with threads_for(0):
            self._geometry = Geometry(vectors, self._cache)
        self._x = self._geometry.place(vectors.take(slice(0)))
        self._y = np.empty((0, len(self.outcomes)))  # likelihoods
        self._chosen = np.empty(0, bool)

    def encode(self, frame: pd.DataFrame) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        if isinstance(frame, Points):
            return frame
        values = self._columns(frame)
        with threads_for(len(values) // 100):
            return self._geometry.place(self._encoder(values))

    def update(self, observations: Observations) -> "ProbitProcess":
        """The belief after these further answers. The fit waits until it is needed."""
        x, chosen = self.encode(observations.x), observations.chosen
        y = likelihoods_of(observations, len(x), len(self.outcomes))
        if len(self._y) + len(y) > MAX_ANSWERS:
            raise InputError(f"The classifier takes at most {MAX_ANSWERS:,} answers.")
        updated = copy.copy(self)
        for name in ("_order", "_average"):
            updated.__dict__.pop(name, None)
        updated._x, updated._y = self._x.plus(x), np.vstack([self._y, y])
        updated._chosen = (
            np.append(self._chosen, np.zeros(len(y)) if chosen is None else chosen) > 0
        )
        return updated

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row."""
        return Categorical(self.outcomes, self._average.probabilities(self.encode(x)))

    def predictor(self) -> ProbitPredictor:
        """What a saved model keeps of this belief. Its form is internal."""
        average = Average(self._average.fit.double(), self._average.link)
        return ProbitPredictor(self._columns.kinds, self._encoder, self._geometry, average)

    def rough_forecasts(self, x: Any) -> Floats:
        """Class probabilities that are good enough to screen a large pool. See `Approximating`."""
        return self._average.link.probabilities(*self._average.fit.rough_latents(self.encode(x)))

    def leave_one_out(self) -> Floats:
        """Each answer's forecast from all the others, in the order told."""
        average = self._average
        return average.link.probabilities(*average.fit.left_out)[self._order.argsort()]

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The latents' joint posterior at `x`, for valuing queries. Its form is internal."""
        return GaussianShift(*self._average.fit.preview(self.encode(x)), self._average.link)

    @cached_property
    def _order(self) -> Ints:
        """The given answers come first, shuffled, since a file may list them class by class."""
        given = np.flatnonzero(~self._chosen)
        return np.append(np.random.default_rng(0).permutation(given), np.flatnonzero(self._chosen))

    @cached_property
    def _average(self) -> Average:
        x, y, given = self._x.take(self._order), self._y[self._order], int(np.sum(~self._chosen))
        return Answers(self._geometry.axes, x, y, given, self._cache).average()


def cached_probit_process(
    rows: pd.DataFrame, outcomes: Sequence[str], kinds: Mapping[str, Kind], cache: Cache
) -> ProbitProcess:
    """A `ProbitProcess` that keeps the slow steps of its fits in a study's `cache`."""
    belief = ProbitProcess.__new__(ProbitProcess)
    belief._start(rows, outcomes, kinds, cache)
    return belief
