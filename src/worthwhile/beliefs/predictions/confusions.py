"""Which class is right when a prediction is wrong."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.predictions import constants
from worthwhile.beliefs.predictions.statements import Statements
from worthwhile.storage.fields import Fields, sparse_fields

EM_STEPS = 10


@dataclass(frozen=True, eq=False)
class Confusions:
    """`counts`, (classes + 1, classes), has the errors by predicted class and by right class. Its
    last row is for rows with no prediction. Each row has a Dirichlet prior that counts as
    `strength` errors, spread as all the errors are.

    Where the model gives probabilities, its own ranking of the other classes has the `share`.
    """

    counts: sparse.csr_array
    strength: float = 1.0
    share: float = 1.0

    @classmethod
    def of(cls, stated: Statements, truths: Ints, weights: Floats, classes: int) -> "Confusions":
        """From errors, each of which counts for its weight."""
        top, shape = stated.prediction, (classes + 1, classes)
        counts = sparse.csr_array((weights, (top, truths)), shape)
        if not len(top):
            return cls(counts)
        # Each error's chance given the others, under each strength: (strengths, errors).
        usual, strengths = counts.sum(axis=0) + 1, np.array([*constants.CONFUSION_ERRORS])[:, None]
        spread = (usual[truths] - weights) / (usual.sum() - np.append(usual, 0)[top] - weights)
        chances = counts[top, truths] - weights + strengths * spread
        chances = np.maximum(chances / (counts.sum(axis=1)[top] - weights + strengths), 1e-12)
        best = np.argmax(np.log(chances) @ weights + [*constants.CONFUSION_ERRORS.values()])
        found, learned = cls(counts, float(strengths[best, 0])), chances[best]
        if not (stated.probabilities.size and (is_stated := ~np.isnan(stated.confidence)).any()):
            return found
        ranked, weights = _ranking(stated)[np.arange(len(top)), truths], weights * is_stated
        share, prior = 0.8, constants.RANKING_ERRORS
        for _ in range(EM_STEPS):
            theirs = weights @ (share * ranked / (share * ranked + (1 - share) * learned + 1e-300))
            share = (theirs + prior) / (weights.sum() + prior)
        return replace(found, share=float(share))

    def __call__(self, stated: Statements) -> Floats:
        """Each row's probabilities, given that its prediction is wrong: (rows, classes)."""
        found = self.table[stated.prediction]
        if stated.probabilities.size:
            shares = self.share * ~np.isnan(stated.confidence)[:, None]
            found += shares * (_ranking(stated) - found)
        return found

    @cached_property
    def table(self) -> Floats:
        """Those for each predicted class, from the counts alone."""
        usual, counts = self.counts.sum(axis=0) + 1, self.counts.tocoo()
        totals = self.counts.sum(axis=1) + self.strength
        found = np.outer(self.strength / totals / (usual.sum() - np.append(usual, 0)), usual)
        np.fill_diagonal(found, 0)
        found[counts.row, counts.col] += counts.data / totals[counts.row]
        return found

    def to_fields(self) -> dict[str, Any]:
        return {**sparse_fields(self.counts), "strength": self.strength, "share": self.share}

    @classmethod
    def from_fields(cls, fields: Fields, name: str, classes: int) -> "Confusions":
        part, counts = fields.part(name), fields.sparse(name, classes + 1, classes)
        return cls(counts, part.number("strength", 0), part.number("share", 0))


def _ranking(stated: Statements) -> Floats:
    """The model's probabilities of the classes that it did not predict, scaled to add up to 1."""
    classes = np.arange(stated.probabilities.shape[1])
    found = (stated.probabilities.astype(float) + 1e-9) * (stated.prediction[:, None] != classes)
    return found / found.sum(axis=1, keepdims=True)
