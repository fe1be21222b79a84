"""From a row's embeddings, n-grams and other columns to the coordinates that the kernel reads.

All of it is learned from unlabelled rows, the anchors. Embeddings and n-grams are centred, joined,
and reduced by principal component analysis. Each row is also given the mean of its nearest anchors,
which lies nearer the middle of its cluster than the row does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, Ints, blocks, on_cores
from worthwhile.beliefs.encoding import Encoder
from worthwhile.beliefs.gp.classification.geometry import eigenpairs
from worthwhile.beliefs.gp.least_squares import constants
from worthwhile.beliefs.gp.least_squares.neighbours import neighbour_means
from worthwhile.beliefs.gp.least_squares.ngrams import BUCKETS, WIDTH, NGrams
from worthwhile.io.columns import Typed
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.cache import Cache
from worthwhile.storage.fields import Fields

STEPS = 2048  # in a unit: coordinates that are saved are rounded to these, so that they pack well
KEY_DIMENSIONS = 64  # in which neighbours are found. This is a part of a saved model's format.


@dataclass(frozen=True, eq=False)
class Points:
    """Encoded rows: each one's `own` unit vector, its `neighbours`' mean, and its `table` columns.

    A row is forecast without the answer at its position in `held_out`, unless that is −1.
    """

    own: Floats
    neighbours: Floats
    table: Floats
    held_out: Ints

    def __len__(self) -> int:
        return len(self.own)

    def take(self, rows: Any) -> "Points":
        return Points(*(part[rows] for part in vars(self).values()))

    def plus(self, more: "Points") -> "Points":
        return Points(*map(np.concatenate, zip(self.arrays(), more.arrays(), strict=True)))

    def arrays(self) -> list[np.ndarray]:
        return [*vars(self).values()]

    def coordinates(self, smoothing: float, table_weight: float) -> Floats:
        """The rows as the kernel reads them, with these weights on neighbours and on the table."""
        own = unit(self.own + np.float32(smoothing) * self.neighbours) if smoothing else self.own
        if not self.table.shape[1]:
            return own
        return np.hstack([own, np.float32(table_weight**0.5) * self.table])


@dataclass(frozen=True, eq=False)
class Projection:
    """Centres vectors, and gives their leading principal components."""

    directions: Floats
    offset: Floats

    @classmethod
    def of(cls, vectors: Any, scales: Floats, most: int, cache: Cache, step: str) -> "Projection":
        """From the anchors' `vectors`, which may be sparse, each column multiplied by its scale."""
        centre = np.asarray(vectors.mean(axis=0)).ravel()

        def directions() -> list[Floats]:
            scaled, middle = vectors * scales, centre * scales
            if len(centre) <= vectors.shape[0]:
                covariance = _dense(scaled.T @ scaled) / vectors.shape[0] - np.outer(middle, middle)
                return [eigenpairs(covariance, most, iterations=2)[1]]
            along = scaled @ middle - middle @ middle / 2
            products = (_dense(scaled @ scaled.T) - along - along[:, None]) / vectors.shape[0]
            variances, loadings = eigenpairs(products, most, iterations=2)
            return [scaled.T @ loadings / np.sqrt(variances * vectors.shape[0])]

        inputs = [vectors.data, vectors.indices] if sparse.issparse(vectors) else [vectors]
        (found,) = cache.recall(step, vectors.shape[0], [*inputs, scales], directions)
        found = rounded(found) * scales[:, None].astype(np.float32)
        return cls(found, (centre @ found).astype(np.float32))

    def __call__(self, vectors: Any) -> Floats:
        return vectors @ self.directions - self.offset

    @classmethod
    def from_fields(cls, fields: Fields) -> "Projection":
        directions = fields.floats("directions", None, None)
        return cls(directions, fields.floats("offset", directions.shape[1]))


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns that an encoder has `embedded`, the columns of each of the user's own `vectors`,
    and the columns of `texts` whose `ngrams` are taken.
    """

    embedded: tuple[str, ...]
    vectors: tuple[tuple[str, ...], ...]
    texts: tuple[str, ...]
    ngrams: NGrams | None = None

    def parts(self, rows: TypedRows) -> list[Floats]:
        """Each embedding scaled to length 1, and last the n-grams. A blank is zero."""
        found = [unit(rows.embeddings[name]) for name in self.embedded]
        found += [unit(np.nan_to_num(rows.matrix(names), copy=False)) for names in self.vectors]
        return [*found, self.ngrams(self.joined_texts(rows))] if self.ngrams else found

    def joined_texts(self, rows: TypedRows) -> list[str]:
        return [*map(" ".join, zip(*(rows[name] for name in self.texts), strict=True))]

    def to_fields(self) -> dict[str, Any]:
        return {
            "embedded": self.embedded,
            "vectors": [{"columns": own} for own in self.vectors],
            "texts": self.texts,
            "ngram_weights": self.ngrams and self.ngrams.weights,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "Layout":
        vectors = tuple(own.texts("columns") for own in fields.parts("vectors"))
        texts = fields.texts("texts")
        ngrams = NGrams(fields.floats("ngram_weights", BUCKETS)) if texts else None
        return cls(fields.texts("embedded"), vectors, texts, ngrams)


@dataclass(frozen=True, eq=False)
class Features:
    """Encodes rows as `Points`. Each row has so many `neighbours` among the `anchors`' vectors."""

    layout: Layout
    projection: Projection
    encoder: Encoder
    table_projection: Projection
    anchors: Floats
    neighbours: int

    @classmethod
    def of(cls, rows: TypedRows, layout: Layout, classes: int, cache: Cache) -> "Features":
        """Learn them from the anchors, for a belief with so many `classes`."""
        if layout.texts:
            layout = replace(layout, ngrams=NGrams.of(layout.joined_texts(rows)))
        parts = layout.parts(rows)
        weights = np.ones(len(parts))
        if layout.texts:
            weights[-1] = _ngram_weight(classes)
        scales = np.repeat(
            weights * [*map(_inverse_spread, parts)], [own.shape[1] for own in parts] or 0
        )
        joined = _joined(parts, len(rows))
        projection = Projection.of(joined, scales, constants.DIMENSIONS, cache, "embedded")

        taken = {*layout.embedded, *layout.texts, *(n for own in layout.vectors for n in own)}
        kinds = {name: kind for name, kind in rows.kinds.items() if name not in taken}
        encoder = Encoder(Typed(replace(rows, kinds=kinds).frame(), kinds))
        table = encoder(rows).joined()
        scales = np.full(table.shape[1], _inverse_spread(table))
        of_table = Projection.of(table, scales, constants.TABLE_DIMENSIONS, cache, "table")

        count = constants.NEIGHBOUR_SHARE * len(rows) / max(classes, 8)
        count = min(max(count, constants.LEAST_NEIGHBOURS), constants.MOST_NEIGHBOURS)
        count = int(min(count, len(rows) / max(classes, 8) + 1))
        anchors = rounded(unit(projection(joined)))
        return cls(layout, projection, encoder, of_table, anchors, count)

    def __call__(self, rows: TypedRows) -> Points:
        own = unit(self.projection(_joined(self.layout.parts(rows), len(rows))))
        table = own[:, :0]
        if self.table_projection.offset.size:
            table = self.table_projection(self.encoder(rows).joined()).astype(np.float32)
        return Points(own, self.neighbours_of(own), table, np.full(len(own), -1))

    def neighbours_of(self, own: Floats) -> Floats:
        """The mean of the anchors nearest each of these vectors, or zeros if there are none."""
        if not (self.anchors.size and len(own)):
            return np.zeros_like(own)

        def block(rows: slice) -> Floats:
            similarities = unit(own[rows, :KEY_DIMENSIONS]) @ self._keys
            return neighbour_means(similarities, self.anchors, self.neighbours)

        parts = [*blocks(len(own), len(self.anchors))]
        return np.vstack(on_cores(block, parts)) if len(parts) > 1 else block(parts[0])

    def of_names(self, names: Sequence[str], embeddings: Mapping[str, Floats]) -> Floats:
        """How each of the classes' `names` differs from their mean, as a vector like a row's.

        `embeddings` are the names', by each text column's encoder. The vectors are not scaled to
        length 1, so that those of names which all mean the same, such as codes, stay short.
        """
        layout, found = self.layout, np.zeros((len(names), len(self.projection.directions)))
        start = 0
        for name in layout.embedded:
            width = embeddings[name].shape[1]
            found[:, start : start + width] = unit(embeddings[name])
            start += width
        if layout.ngrams:
            found[:, -WIDTH:] = layout.ngrams(names)
        parts = (
            len(layout.embedded)
            + len(layout.vectors)
            + bool(layout.texts) * _ngram_weight(len(names)) ** 2
        )
        return ((found - found.mean(axis=0)) @ self.projection.directions / parts**0.5).astype("f4")

    def to_fields(self) -> dict[str, Any]:
        return {
            **self.layout.to_fields(),
            "projection": vars(self.projection),
            "encoder": self.encoder.to_fields(),
            "table_projection": vars(self.table_projection),
            "anchors": self.anchors,
            "neighbours": self.neighbours,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "Features":
        projection = Projection.from_fields(fields.part("projection"))
        anchors = fields.floats("anchors", None, len(projection.offset))
        return cls(
            Layout.from_fields(fields),
            projection,
            Encoder.from_fields(fields.part("encoder")),
            Projection.from_fields(fields.part("table_projection")),
            anchors,
            fields.whole("neighbours", 1),
        )

    @cached_property
    def _keys(self) -> Floats:
        return np.ascontiguousarray(unit(self.anchors[:, :KEY_DIMENSIONS]).T)


def unit(vectors: Floats) -> Floats:
    """The vectors scaled to length 1, in single precision. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("rc,rc->r", vectors, vectors))
    return (vectors / np.maximum(lengths, 1e-30)[:, None]).astype(np.float32, copy=False)


def rounded(coordinates: Floats) -> Floats:
    return (np.round(coordinates * STEPS) / STEPS).astype(np.float32)


def _ngram_weight(classes: int) -> float:
    return constants.FEW_CLASSES_NGRAM_WEIGHT if classes in (2, 3) else constants.NGRAM_WEIGHT


def _joined(parts: list[Floats], rows: int) -> Floats:
    return np.concatenate(parts, axis=1) if parts else np.empty((rows, 0), np.float32)


def _dense(matrix: Any) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _inverse_spread(vectors: Any) -> float:
    """One over the vectors' root mean square distance from their mean, or 0 if none differ."""
    centre = np.asarray(vectors.mean(axis=0, dtype=float)).ravel()
    variance = (vectors * vectors).sum(dtype=float) / vectors.shape[0] - centre @ centre
    return float(variance**-0.5) if variance > 1e-6 else 0.0
