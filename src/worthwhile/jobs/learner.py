"""A label study's belief, kept up with its labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from worthwhile.arrays import Floats
from worthwhile.beliefs import Belief, Observations, ProbitProcess
from worthwhile.errors import InputError, listed
from worthwhile.inputs.cells import key
from worthwhile.inputs.tables import as_table
from worthwhile.jobs.labels import Labels
from worthwhile.jobs.pool import Pool


class Learner:
    """The `prior`, or else the default one. Nothing is encoded or fitted until it is needed."""

    def __init__(
        self,
        prior: Belief | None,
        pool: Pool,
        targets: pd.DataFrame | None,
        outcomes: Sequence[str],
    ) -> None:
        self._given, self._pool, self._targets, self._outcomes = prior, pool, targets, outcomes
        self._latest: tuple[Any, Belief] | None = None

    @cached_property
    def x(self) -> Any:
        """The pool's rows and after them any locked targets, as the belief takes them."""
        return self._encode(pd.concat([self._pool.inputs, self._targets], ignore_index=True))

    def belief(self, labels: Labels, without: ArrayLike = ()) -> Belief:
        """The posterior, from all the labels but those of the rows `without`."""
        hidden = set(np.ravel(without).tolist())
        told = [(r, y, r in labels.asked) for r, y in labels.of_row.items() if r not in hidden]
        if self._latest is None or self._latest[0] != (told, labels.outside):
            belief = self._prior
            if labels.outside:
                inputs, answers = zip(*labels.outside, strict=True)
                # A column that the pool has gained since is blank for these rows.
                rows = pd.DataFrame(list(inputs), columns=list(self._pool.kinds), dtype=object)
                table = as_table(rows, "the added rows")
                x = self._encode(self._pool.inputs_of(table))
                belief = belief.update(Observations(x, np.array(answers)))
            if told:
                rows, y, chosen = map(np.array, zip(*told, strict=True))
                belief = belief.update(Observations(self.x.take(rows), y, chosen))
            self._latest = (told, labels.outside), belief
        return self._latest[1]

    def forecasts(self, labels: Labels, rows: ArrayLike, unseen: bool = False) -> Floats:
        """(rows, outcomes) for positions in `x`; if `unseen`, without those rows' own labels."""
        belief = self.belief(labels, without=rows if unseen else ())
        return self._predict(belief, self.x.take(np.asarray(rows, dtype=int)))

    def forecasts_of(self, labels: Labels, inputs: pd.DataFrame) -> Floats:
        """(rows, outcomes) for any typed inputs."""
        return self._predict(self.belief(labels), self._encode(inputs))

    def _predict(self, belief: Belief, x: Any) -> Floats:
        if not len(x):
            return np.empty((0, len(self._outcomes)))
        return np.array(belief.predict(x).probabilities, dtype=float)

    @cached_property
    def _prior(self) -> Belief:
        if self._given is not None:
            return self._given
        return ProbitProcess(self._pool.inputs, self._outcomes, kinds=self._pool.kinds)

    def _encode(self, inputs: pd.DataFrame) -> Any:
        return self._prior.encode(inputs) if hasattr(self._prior, "encode") else inputs


def check_belief(belief: Any, outcomes: Sequence[str], origin: str) -> None:
    """Refuse a user's belief that does not fit the payoff table."""
    if not isinstance(belief, Belief):
        raise InputError(
            f"{origin}: a label study has no [belief] keys. In Python, `belief` takes an object "
            "with `outcomes`, `update` and `predict`."
        )
    if sorted(map(key, belief.outcomes)) != sorted(map(key, outcomes)):
        raise InputError(
            f"{origin}: the belief's outcomes ({listed(belief.outcomes)}) are not those of the "
            f"payoff table ({listed(outcomes)})."
        )
