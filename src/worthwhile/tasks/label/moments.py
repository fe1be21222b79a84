"""What a study's belief forecasts of the terms of a mean, for every row of its pool."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints, blocks, last_milestone
from worthwhile.core.decision import CHANCES, SCORES
from worthwhile.errors import InputError
from worthwhile.tasks.label.goals import Mean
from worthwhile.tasks.label.labels import Labels
from worthwhile.tasks.label.posterior import BeliefFitter

GROWTH = 1.15  # the pool is forecast again each time the answers grow by this factor
SKETCHED_CELLS = 2**22  # rows × outcomes, past which rough forecasts serve


@dataclass(frozen=True, eq=False)
class Moments:
    """The `means` of each row's numerator and denominator, (rows, 2), and their `products`, (rows,
    3): the means of the first's square, of the two multiplied, and of the second's square.

    `spans`, (rows, 2), is how far an unexpected answer could move each.
    """

    means: Floats
    products: Floats
    spans: Floats

    def residuals(self, ratio: float) -> tuple[Floats, Floats]:
        """The mean and the variance of each row's numerator less `ratio` times its denominator."""
        mean = self.means @ [1, -ratio]
        return mean, np.maximum(self.products @ [1, -2 * ratio, ratio**2] - mean**2, 0)


class MomentForecaster:
    """A row's denominator is its `among` times its `importance`, and its numerator that times the
    term. Forecasts only make an estimate more precise, so they may lag a little behind the answers.
    """

    def __init__(self, mean: Mean, importance: Floats, fitter: BeliefFitter, classes: int) -> None:
        self._mean, self._fitter, self._classes = mean, fitter, classes
        self._importance = importance / (importance.mean() or 1)
        self._latest: tuple[Any, Moments] | None = None

    def terms(self, rows: Ints, answers: np.ndarray) -> Floats:
        """The numerators and the denominators for each row's possible answers: (rows, cases, 2)."""
        weights = self._mean.among(rows, answers) * self._importance[rows, None]
        if (weights < 0).any():
            raise InputError("decision.among must never be below 0.")
        return np.stack([self._mean.term(rows, answers) * weights, weights], axis=2)

    @cached_property
    def counts(self) -> Flags:
        """Which rows could count toward the mean, whatever their answers."""
        among, rows = self._mean.among, np.arange(len(self._importance))
        if self._classes:
            return (among.table.max(axis=1) > 0)[among.groups] & (self._importance > 0)
        is_among = among.reads_answer or among(rows, np.zeros((1, 1)))[:, 0] > 0
        return is_among & (self._importance > 0)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the mean could be."""
        table = self._mean.term.table if self._classes else np.array([-np.inf, np.inf])
        return float(table.min()), float(table.max())

    def __call__(self, labels: Labels) -> Moments:
        early = replace(labels, inside=labels.inside[: last_milestone(len(labels.inside), GROWTH)])
        if self._latest is None or self._latest[0] != (early.inside, early.outside):
            self._latest = (early.inside, early.outside), self._forecast(early)
        return self._latest[1]

    @cached_property
    def prior(self) -> Moments:
        return self._forecast(Labels([], [], {}, {}, [], 0, None))

    def _forecast(self, labels: Labels) -> Moments:
        rows, width = np.arange(len(self._importance)), self._classes or len(SCORES)
        if len(rows) * self._classes > SKETCHED_CELLS and (sketch := self._fitter.sketch(labels)):
            groups, terms = self._grouped
            powers = _powers(terms).transpose(2, 0, 1)
            found = np.transpose([sketch.means(table, groups) for table in powers])
            found *= self._importance[:, None] ** [1, 1, 2, 2, 2]
            spans = np.ptp(terms, axis=1)[groups] * self._importance[:, None]
            return Moments(found[:, :2], found[:, 2:], spans)
        parts = [self._of_rows(labels, rows[part]) for part in blocks(len(rows), width)]
        return Moments(*map(np.vstack, zip(*parts, strict=True)))

    def _of_rows(self, labels: Labels, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """For a number, an unexpected answer is one that is two standard deviations off, or one on
        the other side of a jump in the term.
        """
        forecasts = self._fitter.forecasts(labels, rows)
        if self._classes:
            terms = self.terms(rows, np.arange(self._classes)[None])
            found, spans = np.einsum("rc,rcm->rm", forecasts, _powers(terms)), np.ptp(terms, axis=1)
        else:
            answers = forecasts[:, :1] + forecasts[:, 1:] * SCORES
            if len(seen := labels.seen) > 1 and np.ptp(seen):  # a formula may be undefined beyond
                answers = answers.clip(min(seen), max(seen))
            found = CHANCES @ _powers(terms := self.terms(rows, answers))
            sds = np.sqrt(np.maximum(found[:, [2, 4]] - found[:, :2] ** 2, 0))
            spans = np.maximum(np.abs(np.diff(terms, axis=1)).max(axis=1), 2 * sds)
        return found[:, :2], found[:, 2:], spans

    @cached_property
    def _grouped(self) -> tuple[Ints, Floats]:
        """Each row's group, and the groups' terms before importance: (groups, classes, 2)."""
        term, among = self._mean.term, self._mean.among
        pairs, groups = np.unique(
            term.groups * len(among.table) + among.groups, return_inverse=True
        )
        own, weights = np.divmod(pairs, len(among.table))
        return groups, np.stack([term.table[own] * among.table[weights], among.table[weights]], 2)


def _powers(terms: Floats) -> Floats:
    numerators, denominators = terms[..., :1], terms[..., 1:]
    return np.concatenate([terms, numerators * terms, denominators**2], axis=-1)
