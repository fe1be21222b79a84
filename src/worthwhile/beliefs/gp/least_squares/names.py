"""The classes' names as examples of those classes, for a start with no labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats, blocks
from worthwhile.beliefs.gp.least_squares import constants
from worthwhile.beliefs.gp.least_squares.features import Features, unit
from worthwhile.core.embedding import Embedder
from worthwhile.storage.cache import Cache

_JOINTS = re.compile(r"[_\-/.]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True, eq=False)
class Names:
    """A unit vector for each class, and the mean `similarity` of a row to the nearest name."""

    vectors: Floats
    similarity: float

    @property
    def noises(self) -> dict[float, float]:
        """The log prior weight of each noise that the names could have as answers.

        Infinite noise leaves them out. Names that no row resembles start out with that.
        """
        level = int(np.searchsorted(constants.NAME_SIMILARITIES, self.similarity))
        noises = [np.inf, *constants.NAME_NOISES[::-1]]
        order = sorted(range(len(noises)), key=lambda n: abs(n - level))
        return {noises[n]: -constants.NAME_LOG_ODDS * abs(n - level) for n in order}


def names_of(
    outcomes: Sequence[str],
    descriptions: Mapping[str, str],
    features: Features,
    encoders: Mapping[str, Embedder],
    cache: Cache,
) -> Names | None:
    """None if the rows have no text to compare names with."""
    if not (features.layout.texts and features.anchors.size):
        return None
    words = [" ".join(_JOINTS.sub(" ", name).split()) or name for name in outcomes]
    texts = [
        f"{own}: {described}" if (described := descriptions.get(name)) else own
        for name, own in zip(outcomes, words, strict=True)
    ]
    embeddings = {
        column: encoder(texts if encoder.kind == "text" else [""] * len(texts))
        for column, encoder in encoders.items()
    }
    named, anchors = features.of_names(texts, embeddings), features.anchors
    vectors, similarity = cache.recall(
        "names", len(anchors), [named, anchors], lambda: _self_trained(named, features)
    )
    return Names(vectors, float(similarity))


def _self_trained(named: Floats, features: Features) -> list[Floats]:
    """Move each name toward the unlabelled rows that are nearest it, as in soft k-means."""
    anchors = features.anchors
    smooth = unit(anchors + np.float32(constants.SMOOTHING) * features.neighbours_of(anchors))
    parts, vectors = [*blocks(len(anchors), len(named))], unit(named)
    nearest = np.concatenate([(smooth[rows] @ named.T).max(axis=1) for rows in parts])
    for _ in range(constants.NAME_PASSES):
        sums, counts = np.zeros_like(named), np.full(len(named), float(constants.NAME_ROWS))
        for rows in parts:
            shares = softmax(smooth[rows] @ vectors.T / constants.NAME_TEMPERATURE, axis=1)
            sums, counts = sums + shares.T @ anchors[rows], counts + shares.sum(axis=0)
        vectors = unit(unit(named) + constants.NAME_PULL * sums / counts[:, None])
    return [vectors, np.array(nearest.mean())]
