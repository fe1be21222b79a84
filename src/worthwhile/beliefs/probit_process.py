"""The default belief of a label study: a Gaussian process with a probit link."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, blocks, threads_for
from worthwhile.beliefs.base import Categorical, Observations
from worthwhile.beliefs.encoding import Encoder
from worthwhile.beliefs.geometry import Geometry, Points
from worthwhile.beliefs.kernel import Kernel
from worthwhile.beliefs.probit import ProbitLink, signs
from worthwhile.beliefs.propagation import Posterior, Sites, filter_in_order, propagate
from worthwhile.beliefs.shift import GaussianShift
from worthwhile.beliefs.tuning import fit_kernel, fit_sharpness, prior_mean
from worthwhile.errors import InputError
from worthwhile.inputs.columns import Kind, spread_vectors, type_columns
from worthwhile.inputs.tables import as_table

MAX_CELLS = 400_000_000  # latents × answers²: 20,000 answers for two classes
RETUNE_GROWTH = 1.12
TUNING_ANSWERS = 600
RECENT_ANSWERS = 400
FORECAST_DECAY = 0.99


@dataclass(frozen=True, eq=False)
class _Fit:
    """`weights` is (latents, answers) and `whiteners` (latents, answers, answers)."""

    kernel: Kernel
    link: ProbitLink
    weights: Floats
    whiteners: Floats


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
        self.outcomes = tuple(outcomes)
        if len(self.outcomes) < 2 or not len(rows):
            raise InputError("A belief needs at least one row and two outcomes.")
        table = spread_vectors(as_table(rows))
        typed = type_columns(table, {name: (kinds or {}).get(name) for name in table.cells})
        self._kinds = typed.kinds
        self._encoder = Encoder(typed)
        vectors = self._encoder(typed.values)
        self._geometry = Geometry(vectors)
        self._seen = Observations(
            self._geometry.place(vectors.take(slice(0))), np.empty(0, int), np.empty(0, bool)
        )
        self._kernels: dict[bytes, Kernel] = {}  # the latest one, shared with every update
        self._frozen: _Fit | None = None  # keeps the kernel and the link as they are

    def encode(self, frame: pd.DataFrame) -> Any:
        """Rows in the form that the other methods work on. They also take the frame itself."""
        if isinstance(frame, Points):
            return frame
        table = spread_vectors(as_table(frame))
        cells = {name: table.cells[table.column(name, "an input")] for name in self._kinds}
        typed = type_columns(as_table(pd.DataFrame(cells, index=table.cells.index)), self._kinds)
        return self._geometry.place(self._encoder(typed.values))

    def update(self, observations: Observations) -> "ProbitProcess":
        """The belief after these further answers. The fit waits until it is needed."""
        x, y, chosen = self.encode(observations.x), np.asarray(observations.y), observations.chosen
        if y.shape != (len(x),) or not np.isin(y, range(len(self.outcomes))).all():
            raise InputError("Give one answer for each row, as its position in `outcomes`.")
        most = int(np.sqrt(MAX_CELLS / len(signs(y[:0], len(self.outcomes)))))
        if len(self._seen.y) + len(y) > most:
            raise InputError(
                f"With {len(self.outcomes)} outcomes the classifier takes at most {most:,} answers."
            )
        chosen = np.append(self._seen.chosen, np.zeros(len(y)) if chosen is None else chosen) > 0
        order = np.argsort(chosen, kind="stable")
        updated = copy.copy(self)
        updated.__dict__.pop("_fit", None)
        updated._seen = Observations(
            Points.stack([self._seen.x, x]).take(order),
            np.append(self._seen.y, y).astype(int)[order],
            chosen[order],
        )
        return updated

    def predict(self, x: Any) -> Categorical:
        """The distribution of the answer at each row."""
        points, fit = self.encode(x), self._fit
        probabilities = np.empty((len(points), len(self.outcomes)))
        for rows in blocks(len(points), fit.weights.size + points.coordinates.shape[1]):
            mean, variance, _ = self._latents(points.take(rows))
            probabilities[rows] = fit.link.probabilities(mean, variance)
        return Categorical(self.outcomes, probabilities)

    def gaussian_shift(self, x: Any) -> GaussianShift:
        """The preview that the value layer sweeps. Its form is internal."""
        points, fit = self.encode(x), self._fit
        mean, variance, explained = self._latents(points)

        def covariance(columns: Ints) -> Callable[[Ints], Floats]:
            right, explained_right = points.take(columns), explained.take(columns, axis=2)

            def block(rows: Ints) -> Floats:
                shared = explained.take(rows, axis=2).transpose(0, 2, 1) @ explained_right
                return np.subtract(fit.kernel(points.take(rows), right), shared, out=shared)

            return block

        return GaussianShift(mean, variance, covariance, fit.link)

    def _latents(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """Means and variances (latents, rows), and what the answers explain (…, answers, rows)."""
        fit = self._fit
        prior = fit.kernel(self._seen.x, points)
        explained = fit.whiteners @ prior
        variance = fit.kernel.diagonal(points) - np.einsum("lar,lar->lr", explained, explained)
        mean = prior_mean(fit.kernel, len(self.outcomes)) + fit.weights @ prior
        return mean, np.maximum(variance, 1e-6), explained

    @cached_property
    def _fit(self) -> _Fit:
        x, y, classes = self._seen.x, self._seen.y, len(self.outcomes)
        given = len(y) - int(np.sum(self._seen.chosen))
        older = max(given, len(y) - RECENT_ANSWERS)
        kernel = self._frozen.kernel if self._frozen else self._kernel(given)
        told = signs(y, classes)
        scores, weights = np.empty_like(told), np.empty_like(told)
        whiteners = np.empty((*told.shape, len(y)), np.float32)
        with threads_for(len(y)):
            covariance, mean = kernel(x, x).astype(float), prior_mean(kernel, classes)
            for latent, sign in enumerate(told if len(y) else []):
                scores[latent], fitted = _learn(covariance, mean, sign, older)
                weights[latent], whiteners[latent] = fitted.weights, fitted.whitener
        if self._frozen:
            return _Fit(kernel, self._frozen.link, weights, whiteners)
        # A given answer is as old as the first chosen one. A chosen one cannot be scored by leaving
        # it out, because the choices after it depended on it.
        counts = FORECAST_DECAY ** np.minimum(np.arange(len(y))[::-1], len(y) - given)
        counts[given:older] = 0
        link = ProbitLink(classes, fit_sharpness(scores, y, counts))
        return _Fit(kernel, link, weights, whiteners)

    def _kernel(self, given: int) -> Kernel:
        """Tuned on the answers up to the last of a fixed series of counts, so that the search runs
        only now and then, and yet the result depends on nothing but the answers.
        """
        count = 0
        while (following := max(count + 1, int(count * RETUNE_GROWTH))) <= len(self._seen.y):
            count = following
        rows = np.sort(np.random.default_rng(0).permutation(max(count, given))[:TUNING_ANSWERS])
        x, y = self._seen.x.take(rows), self._seen.y[rows]
        label = y.tobytes() + x.lengths.tobytes() + x.coordinates.tobytes()
        kernel = self._kernels.get(label)
        if kernel is None:
            with threads_for(0):
                kernel = fit_kernel(self._geometry.profiles, x, y, len(self.outcomes))
            self._kernels.clear()
            self._kernels[label] = kernel
        return kernel


def _learn(covariance: Floats, mean: float, sign: Floats, older: int) -> tuple[Floats, Posterior]:
    """One latent's posterior, and a standard score for each answer made without that answer.

    The first `older` answers are scored by leaving each out, the rest from the answers before them.
    """
    old, new = slice(older), slice(older, None)
    means = np.full(len(sign), mean)
    if not older:
        scores, sites = filter_in_order(covariance, means, sign)
        return scores, propagate(covariance, mean, sign, sites)
    start = Sites(np.full(older, 0.1), 0.2 * sign[old])
    first = propagate(covariance[old, old], mean, sign[old], start)
    if older == len(sign):
        return first.left_out, first
    explained = first.whitener @ covariance[old, new]
    scores, later = filter_in_order(
        covariance[new, new] - explained.T @ explained,
        means[new] + first.weights @ covariance[old, new],
        sign[new],
    )
    sites = Sites(
        np.append(first.sites.precision, later.precision), np.append(first.sites.shift, later.shift)
    )
    return np.append(first.left_out, scores), propagate(covariance, mean, sign, sites)
