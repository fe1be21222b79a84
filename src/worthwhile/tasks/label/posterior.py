"""A label study's belief, kept up with its labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from worthwhile.arrays import Floats, Ints
from worthwhile.core.belief import (
    Belief,
    Drifting,
    Encoding,
    HoldingOut,
    LeaveOneOut,
    Observations,
    Sketch,
    Sketching,
    Stackable,
    forecasts,
    updated,
)
from worthwhile.errors import InputError
from worthwhile.io.tables import as_table
from worthwhile.tasks.label.labels import Label, Labels
from worthwhile.tasks.label.priors import Prior
from worthwhile.tasks.label.subsample import LazyRows
from worthwhile.tasks.pool import Pool

FOLDS = 4
KEPT_SAMPLES = 4  # a large pool keeps so many times as many encoded rows as a whole one can have
BLOCK_ROWS, BLOCK_CELLS = 30_000, 2**22


class BeliefFitter:
    """Encodes the rows and fits the belief, each when it is first needed."""

    def __init__(
        self, prior: Prior, pool: Pool, targets: pd.DataFrame | None, most_whole: int
    ) -> None:
        self._make_prior, self._pool, self._targets = prior, pool, targets
        self.rows = len(pool) + (0 if targets is None else len(targets))
        self.is_lazy, self._most_whole = self.rows > most_whole, most_whole
        self._latest: tuple[Any, Belief] | None = None

    @cached_property
    def prior(self) -> Belief:
        return self._make_prior()

    @cached_property
    def x(self) -> Any:
        """The pool's rows and after them any locked targets, as the belief takes them."""
        inputs = pd.concat([self._pool.inputs, self._targets], ignore_index=True)
        if self.is_lazy and isinstance(self.encode(inputs[:1]), Stackable):
            return LazyRows(inputs, self.encode, KEPT_SAMPLES * self._most_whole)
        return self.encode(inputs)

    def encode(self, inputs: pd.DataFrame) -> Any:
        prior = self.prior
        try:
            return prior.encode(inputs) if isinstance(prior, Encoding) else inputs
        except InputError as error:
            raise InputError(f"The study's belief cannot read these rows: {error}") from None

    def belief(self, labels: Labels, without: ArrayLike = ()) -> Belief:
        """The posterior, from all the labels but those of the rows `without`."""
        hidden = set(np.ravel(without).tolist())
        inside = [label for label in labels.inside if label.row not in hidden]
        if self._latest is None or self._latest[0] != (inside, labels.outside, labels.now):
            belief = self.prior
            if labels.outside:
                x = self.encode(self.typed([label.row for label in labels.outside]))
                belief = updated(belief, _observations(x, labels.outside))
            if inside:
                x = self.x.take(np.array([label.row for label in inside]))
                belief = updated(belief, _observations(x, inside))
            belief = belief if labels.now is None else cast(Drifting, belief).at(labels.now)
            self._latest = (inside, labels.outside, labels.now), belief
        return self._latest[1]

    def as_future_rows(self, labels: Labels) -> Any:
        """The rows `x`, as they stand for rows to come, which have no answers of their own."""
        if not isinstance(belief := self.belief(labels), HoldingOut):
            return self.x
        answers = np.full(self.rows, -1)
        rows = [label.row for label in labels.inside]
        answers[rows] = len(labels.outside) + np.arange(len(rows))
        return _HeldOutRows(self.x, belief, answers)

    def forecasts(self, labels: Labels, rows: ArrayLike, unseen: bool = False) -> Floats:
        """The forecasts of these positions in `x`. If `unseen`, their own labels are left out."""
        return forecasts_at(self.belief(labels, without=rows if unseen else ()), self.x, rows)

    def sketch(self, labels: Labels) -> Sketch | None:
        """Rough forecasts of all the rows, if the belief has quick ones."""
        belief = self.belief(labels)
        return belief.sketch(self._outline) if isinstance(belief, Sketching) else None

    @cached_property
    def _outline(self) -> Any:
        inputs = pd.concat([self._pool.inputs, self._targets], ignore_index=True)
        return cast(Sketching, self.prior).outline(inputs)

    def prior_forecasts(self, rows: Ints) -> Floats:
        """The forecasts of these positions in `x` before any label."""
        return forecasts_at(self.prior, self.x, rows)

    def left_out(self, labels: Labels, positions: Ints) -> Floats:
        """The forecast of each of these labels among `labels.inside`, made without it."""
        belief = self.belief(labels)
        if isinstance(belief, LeaveOneOut) and (found := belief.leave_one_out()) is not None:
            return found[positions - len(labels.inside)]
        rows = np.array([labels.inside[position].row for position in positions])
        found = np.empty((len(rows), len(belief.outcomes) or 2))
        for fold in range(min(FOLDS, len(rows))):
            found[fold::FOLDS] = self.forecasts(labels, rows[fold::FOLDS], unseen=True)
        return found

    def forecasts_of(self, labels: Labels, inputs: pd.DataFrame) -> Floats:
        """The forecasts of any typed inputs."""
        belief, rows = self.belief(labels), np.arange(len(inputs))
        return _in_blocks(belief, lambda own: self.encode(inputs.take(own)), rows)

    def typed(self, inputs: Sequence[dict[str, Any]]) -> pd.DataFrame:
        """Rows from the ledger. A column that the pool has gained since is blank for them."""
        rows = pd.DataFrame(list(inputs), columns=list(self._pool.kinds), dtype=object)
        return self._pool.inputs_of(as_table(rows, "the added rows"))


@dataclass(frozen=True, eq=False)
class _HeldOutRows:
    """The rows `x`, each to be forecast without the answer at its position in `answers`."""

    x: Any
    belief: HoldingOut
    answers: Ints

    def __len__(self) -> int:
        return len(self.answers)

    def take(self, rows: Any) -> Any:
        return self.belief.held_out(self.x.take(rows), self.answers[rows])


def forecasts_at(belief: Belief, x: Any, rows: ArrayLike) -> Floats:
    """The belief's forecasts of these positions in `x`, with bounded memory beyond the result."""
    return _in_blocks(belief, x.take, np.asarray(rows, int))


def _in_blocks(belief: Belief, take: Callable[[Ints], Any], rows: Ints) -> Floats:
    found = np.empty((len(rows), len(belief.outcomes) or 2))
    most = min(BLOCK_ROWS, BLOCK_CELLS // found.shape[1])
    for part in np.array_split(np.arange(len(rows)), 1 + len(rows) // most):
        found[part] = forecasts(belief, take(rows[part]))
    return found


def _observations(x: Any, labels: Sequence[Label]) -> Observations:
    _, y, times, chosen, sources, unsure, noise = zip(*labels, strict=True)
    likelihoods = None
    if classes := max(len(own or ()) for own in unsure):
        sure = np.eye(classes)
        likelihoods = np.array([own or sure[answer] for own, answer in zip(unsure, y, strict=True)])
    errors = np.array(noise) if any(noise) else None
    return Observations(
        x, np.array(y), np.array(chosen), np.array(times), likelihoods, errors, sources
    )
