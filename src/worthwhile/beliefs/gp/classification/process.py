"""The default belief of a label study: a Gaussian process with a probit link."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, last_milestone, threads_for
from worthwhile.beliefs.columns import Columns
from worthwhile.beliefs.encoding import Encoder
from worthwhile.beliefs.gp.classification.fitting import Fit, fit_answers
from worthwhile.beliefs.gp.classification.geometry import Geometry, Points, anchor_rows
from worthwhile.beliefs.gp.classification.kernel import Kernel
from worthwhile.beliefs.gp.classification.tuning import fit_kernel
from worthwhile.beliefs.shift import GaussianShift
from worthwhile.core.belief import Categorical, Observations, likelihoods_of
from worthwhile.errors import InputError
from worthwhile.io.columns import Kind
from worthwhile.storage.cache import Cache

MAX_ANSWERS = 200_000
RETUNE_GROWTH = 1.12
TUNING_ANSWERS = 600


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
        nothing = self._geometry.place(vectors.take(slice(0))), np.empty((0, len(self.outcomes)))
        self._seen = Observations(*nothing)  # with likelihoods for `y`
        self._arrivals = np.empty(0, int)  # each one's position in the order told
        self._given = 0  # the answers that were not chosen come first in `_seen`
        self._frozen: Fit | None = None  # keeps the kernel and the link as they are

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
        if len(self._seen.y) + len(y) > MAX_ANSWERS:
            raise InputError(f"The classifier takes at most {MAX_ANSWERS:,} answers.")
        earlier = np.arange(len(self._seen.y)) >= self._given
        chosen = np.append(earlier, np.zeros(len(y), bool) if chosen is None else chosen) > 0
        order = np.argsort(chosen, kind="stable")
        updated = copy.copy(self)
        updated.__dict__.pop("_fit", None)
        updated._seen = Observations(
            Points.stack([self._seen.x, x]).take(order),
            np.vstack([self._seen.y, y])[order],
        )
        updated._arrivals = np.append(self._arrivals, np.arange(len(earlier), len(order)))[order]
        updated._given = int(np.sum(~chosen))
        return updated

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row."""
        return Categorical(self.outcomes, self._fit.probabilities(self.encode(x)))

    def leave_one_out(self) -> Floats:
        """Each answer's forecast from all the others, in the order told."""
        return self._fit.link.probabilities(*self._fit.left_out)[self._arrivals.argsort()]

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The latents' joint posterior at `x`, for valuing queries. Its form is internal."""
        points, fit = self.encode(x), self._fit
        mean, variance, explained = fit.preview(points)

        def covariance(columns: Ints) -> Callable[[Ints], Floats]:
            right, explained_right = points.take(columns), explained.take(columns, axis=2)

            def block(rows: Ints) -> Floats:
                shared = explained.take(rows, axis=2).transpose(0, 2, 1) @ explained_right
                return np.subtract(fit.kernel(points.take(rows), right), shared, out=shared)

            return block

        return GaussianShift(mean, variance, covariance, replace(fit.link, noise=1.0))

    @cached_property
    def _fit(self) -> Fit:
        x, y = self._seen.x, self._seen.y
        kernel = self._frozen.kernel if self._frozen else self._kernel()
        arrays = self._cache.recall(
            "fit",
            len(y),
            [kernel.profiles, kernel.logs, *x.arrays(), y, self._given],
            lambda: fit_answers(kernel, x, y, self._given, len(self.outcomes)).arrays(),
        )
        fit = Fit.of(kernel, x, arrays)
        return replace(fit, link=self._frozen.link) if self._frozen else fit

    def _kernel(self) -> Kernel:
        """The kernel, tuned on the answers up to the last of a fixed series of counts.

        So the search runs only now and then, and yet the result depends on nothing but the answers.
        """
        count = last_milestone(len(self._seen.y), RETUNE_GROWTH)
        rows = np.sort(
            np.random.default_rng(0).permutation(max(count, self._given))[:TUNING_ANSWERS]
        )
        x, y = self._seen.x.take(rows), self._seen.y[rows]
        profiles = self._geometry.profiles

        def search() -> list[Floats]:
            with threads_for(0):
                return [fit_kernel(profiles, x, y, len(self.outcomes)).logs]

        (logs,) = self._cache.recall("kernel", len(y), [profiles, *x.arrays(), y], search)
        return Kernel(profiles, logs)


def cached_probit_process(
    rows: pd.DataFrame, outcomes: Sequence[str], kinds: Mapping[str, Kind], cache: Cache
) -> ProbitProcess:
    """A `ProbitProcess` that keeps the slow steps of its fits in a study's `cache`."""
    belief = ProbitProcess.__new__(ProbitProcess)
    belief._start(rows, outcomes, kinds, cache)
    return belief
