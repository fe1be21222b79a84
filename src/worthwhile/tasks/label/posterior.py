"""A label study's belief, kept up with its labels."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs import Belief, Observations, ProbitProcess
from worthwhile.core.belief import forecasts
from worthwhile.errors import InputError
from worthwhile.io.tables import as_table
from worthwhile.tasks.label.labels import Labels, Lesson
from worthwhile.tasks.label.priors import Prior
from worthwhile.tasks.label.subsample import WHOLE_ROWS, LazyRows
from worthwhile.tasks.pool import Pool

FOLDS = 4


class Learner:
    """Nothing is encoded or fitted until it is needed."""

    def __init__(self, prior: Prior, pool: Pool, targets: pd.DataFrame | None) -> None:
        self._make_prior, self._pool, self._targets = prior, pool, targets
        self.is_lazy = len(pool) + (0 if targets is None else len(targets)) > WHOLE_ROWS
        self._latest: tuple[Any, Belief] | None = None

    @cached_property
    def x(self) -> Any:
        """The pool's rows and after them any locked targets, as the belief takes them."""
        inputs = pd.concat([self._pool.inputs, self._targets], ignore_index=True)
        if self.is_lazy and hasattr(self.encode(inputs[:1]), "plus"):
            return LazyRows(inputs, self.encode)
        return self.encode(inputs)

    def belief(self, labels: Labels, without: ArrayLike = ()) -> Belief:
        """The posterior, from all the labels but those of the rows `without`."""
        hidden = set(np.ravel(without).tolist())
        inside = [lesson for lesson in labels.inside if lesson.row not in hidden]
        if self._latest is None or self._latest[0] != (inside, labels.outside, labels.now):
            belief: Any = self._prior
            if labels.outside:
                x = self.encode(self.typed([lesson.row for lesson in labels.outside]))
                belief = belief.update(_observations(x, labels.outside))
            if inside:
                x = self.x.take(np.array([lesson.row for lesson in inside]))
                belief = belief.update(_observations(x, inside))
            belief = belief if labels.now is None else belief.at(labels.now)
            self._latest = (inside, labels.outside, labels.now), belief
        return self._latest[1]

    def forecasts(self, labels: Labels, rows: ArrayLike, unseen: bool = False) -> Floats:
        """For positions in `x`; if `unseen`, without those rows' own labels."""
        belief = self.belief(labels, without=rows if unseen else ())
        return _in_blocks(lambda own: forecasts(belief, self.x.take(own)), np.asarray(rows, int))

    def left_out(self, labels: Labels, rows: Ints) -> Floats:
        """For labelled rows of the pool, each without its own label."""
        if isinstance(belief := self.belief(labels), ProbitProcess):
            position = {own.row: n - len(labels.inside) for n, own in enumerate(labels.inside)}
            return belief.leave_one_out()[[position[row] for row in rows.tolist()]]
        found = np.empty((len(rows), len(belief.outcomes)))
        for fold in range(min(FOLDS, len(rows))):
            found[fold::FOLDS] = self.forecasts(labels, rows[fold::FOLDS], unseen=True)
        return found

    def forecasts_of(self, labels: Labels, inputs: pd.DataFrame) -> Floats:
        """For any typed inputs."""
        belief, rows = self.belief(labels), np.arange(len(inputs))
        return _in_blocks(lambda own: forecasts(belief, self.encode(inputs.take(own))), rows)

    def typed(self, inputs: Sequence[dict[str, Any]]) -> pd.DataFrame:
        """Rows from the ledger. A column that the pool has gained since is blank for them."""
        rows = pd.DataFrame(list(inputs), columns=list(self._pool.kinds), dtype=object)
        return self._pool.inputs_of(as_table(rows, "the added rows"))

    @cached_property
    def _prior(self) -> Belief:
        return self._make_prior()

    def encode(self, inputs: pd.DataFrame) -> Any:
        prior = self._prior
        try:
            return prior.encode(inputs) if hasattr(prior, "encode") else inputs
        except InputError as error:
            raise InputError(f"The study's belief cannot read these rows: {error}") from None


def _in_blocks(work: Callable[[Ints], Floats], rows: Ints) -> Floats:
    return np.vstack([*map(work, np.array_split(rows, 1 + len(rows) // WHOLE_ROWS))])


def _observations(x: Any, lessons: Sequence[Lesson]) -> Observations:
    _, y, times, chosen, unsure = zip(*lessons, strict=True)
    likelihoods = None
    if classes := max(len(own or ()) for own in unsure):
        sure = np.eye(classes)
        likelihoods = np.array([own or sure[label] for own, label in zip(unsure, y, strict=True)])
    return Observations(x, np.array(y), np.array(chosen), np.array(times), likelihoods)
