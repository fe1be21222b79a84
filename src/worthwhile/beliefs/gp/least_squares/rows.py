"""Reads rows as `Points`, with features that it has learned from some unlabelled ones."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from worthwhile.arrays import blocks
from worthwhile.beliefs.columns import Columns
from worthwhile.beliefs.gp.least_squares import constants
from worthwhile.beliefs.gp.least_squares.features import Features, Layout, Points
from worthwhile.core.embedding import Embedder, embedded
from worthwhile.io.columns import Kind
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.cache import Cache

SAMPLED_ROWS = 400


class PointReader:
    """See `LeastSquaresProcess` for the arguments. The features were learned from so many
    `anchors`, and `sample` is some of those.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        classes: int,
        kinds: Mapping[str, Kind],
        encoders: Mapping[str, Embedder],
        vectors: Sequence[Sequence[str]],
        cache: Cache,
    ) -> None:
        count = np.clip(
            constants.CLASS_ANCHORS * classes, constants.LEAST_ANCHORS, constants.MOST_ANCHORS
        )
        some = np.sort(np.random.default_rng(0).permutation(len(rows))[:count])
        self._encoders, kinds = encoders, {**kinds, **dict.fromkeys(encoders, "text")}
        self.columns, typed = Columns.of(rows.take(some), kinds)
        pictures = {name for name, own in encoders.items() if own.kind == "picture"}
        texts = [n for n, kind in typed.kinds.items() if kind == "text" and n not in pictures]
        layout = Layout(tuple(encoders), tuple(map(tuple, vectors)), tuple(texts))
        anchors = self._typed(typed.values)
        self.features, self.anchors = Features.of(anchors, layout, classes, cache), len(anchors)
        self.sample = self.features(anchors.take(slice(None, None, 1 + len(some) // SAMPLED_ROWS)))

    def __call__(self, frame: pd.DataFrame) -> Points:
        if not len(frame):
            return self.sample.take(slice(0))
        rows = self._typed(self.columns(frame))
        parts = [self.features(rows.take(part)).arrays() for part in blocks(len(rows), 256)]
        return Points(*map(np.concatenate, zip(*parts, strict=True)))

    def _typed(self, values: pd.DataFrame) -> TypedRows:
        return embedded(TypedRows.of(values, self.columns.kinds), self._encoders)
