"""The items that fallible sources have answered about, and the model of how those sources err."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from worthwhile.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Votes:
    """Each answer's item, source and `label`, (votes,) each, among so many `items`.

    A label is a position among the outcomes, or a number. `confidence` is what each source stated,
    or NaN, and is None if none did.
    """

    item: Ints
    source: Ints
    label: Any
    items: int
    confidence: Floats | None = None

    @classmethod
    def none(cls, items: int) -> "Votes":
        empty = np.empty(0, int)
        return cls(empty, empty, empty, items)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.item, minlength=self.items)

    @cached_property
    def by_item(self) -> sparse.csr_array:
        return summing(self.item, self.items)


class NoiseModel(Protocol):
    """How each source's answers depend on the truth, as learned from the `votes`.

    `priors` are the items' forecasts without their votes, or NaN where nothing is known of one.
    """

    @property
    def votes(self) -> Votes: ...

    @property
    def log_odds_sd(self) -> float:
        """See `Items.log_odds_sd`."""
        ...

    def resized(self, items: int) -> Self:
        """The model of so many items, of which the new ones have no votes."""
        ...

    def without_votes(self, items: int) -> Self:
        """What is known of the sources, applied to so many other items."""
        ...

    def posteriors(self, priors: Floats) -> Floats:
        """Each item's forecast, given its votes."""
        ...

    def after(self, prior: Floats, source: int, label: Any) -> Floats:
        """The forecast of one new item, once this source has given this label."""
        ...

    def variances(self, forecasts: Floats) -> Floats:
        """The total variance of each forecast, which is never quite 0."""
        ...

    def combined(self) -> list[dict[str, Any]]:
        """Each item's votes as one observation: its `answer`, with a `likelihood` or `noise`."""
        ...

    def abilities(self) -> Floats:
        """Each source's accuracy and the ends of its 90% interval, then any bias and scatter."""
        ...


@dataclass(frozen=True, eq=False)
class Items:
    """Items with their `priors`, and the `model` of their votes.

    `rows` are their rows in the pool, or −1 for an item outside it or one whose time has passed.
    """

    model: NoiseModel
    priors: Floats
    rows: Ints

    def including(self, rows: Ints, priors: Floats) -> tuple["Items", Ints]:
        """These items and any of the pool's `rows` that are new, and each row's position in all."""
        current = np.flatnonzero(self.rows >= 0)
        found = pd.Index(self.rows[current]).get_indexer(pd.Index(rows))
        positions = np.append(current, -1)[found]
        is_new = positions < 0
        positions[is_new] = len(self.rows) + np.arange(is_new.sum())
        every = np.append(self.rows, rows[is_new])
        priors = np.vstack([self.priors, priors[is_new]])
        return Items(self.model.resized(len(every)), priors, every), positions

    def alone(self, priors: Floats) -> "Items":
        """Other items, which have no votes."""
        model = self.model.without_votes(len(priors))
        return replace(self, model=model, priors=priors, rows=np.arange(len(priors)))

    @cached_property
    def posteriors(self) -> Floats:
        return self.model.posteriors(self.priors)

    @property
    def log_odds_sd(self) -> float:
        """What is unknown of the sources and of the errors that they share, or 0 for numbers.

        It is the standard deviation of one shift, common to all the items that have votes, in the
        log odds that an item's likeliest class is right.
        """
        return self.model.log_odds_sd


def summing(groups: Ints, count: int) -> sparse.csr_array:
    """The matrix that adds up the members of each of `count` groups: (groups, members)."""
    shape = count, len(groups)
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape=shape)
