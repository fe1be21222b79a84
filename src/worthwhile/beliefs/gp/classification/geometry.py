"""Features for the classifier's kernel are learned from unlabelled rows, in two ways.

Principal component analysis gives the directions in which the rows vary. A diffusion map of their
nearest-neighbour graph gives coordinates that follow clusters. Few labels go further when the prior
expects the function to follow that shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from worthwhile.arrays import Floats, Ints, blocks
from worthwhile.beliefs.encoding import Vectors
from worthwhile.storage.cache import Cache
from worthwhile.storage.fields import Fields

ANCHORS = 2000
NEIGHBOURS = 6
DIFFUSION_STEPS = 8
GRAPH_DIRECTIONS = 100
PRINCIPAL_DIRECTIONS = 128
WHITENING_RIDGE = 0.05
ZERO_EIGENVALUE = 1e-6


@dataclass(frozen=True, eq=False)
class Points:
    """Points are encoded rows, in the form that the classifier's kernel takes.

    `vectors` less the pool's centre have mean squared length 1. They are stored uncentred, to stay
    sparse: `offsets` corrects their inner products, and `lengths` are the centred squared lengths.
    `coordinates` are the principal and then the graph directions.
    """

    vectors: Vectors
    offsets: Floats
    lengths: Floats
    coordinates: Floats

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, rows: np.ndarray | slice) -> "Points":
        parts = (self.offsets, self.lengths, self.coordinates)
        return Points(self.vectors.take(rows), *(part[rows] for part in parts))

    def plus(self, more: "Points") -> "Points":
        return Points.stack([self, more])

    def dot(self, other: "Points") -> Floats:
        """Return the inner products of the centred vectors: (self's rows, other's rows)."""
        products = self.vectors.dot(other.vectors)
        products -= self.offsets[:, None]
        products -= other.offsets
        return products

    def arrays(self) -> list[np.ndarray]:
        return [*self.vectors.arrays(), self.offsets, self.lengths, self.coordinates]

    def double(self) -> "Points":
        """Return these points in double precision. They are stored in single precision."""
        parts = (self.offsets, self.lengths, self.coordinates)
        vectors = Vectors(self.vectors.dense.astype(float), self.vectors.sparse.astype(float))
        return Points(vectors, *(part.astype(float) for part in parts))

    def to_fields(self) -> dict[str, Any]:
        """Return these points as a model's file holds them, in single precision."""
        return self.vectors.to_fields() | {
            "offsets": self.offsets.astype(np.float32),
            "lengths": self.lengths.astype(np.float32),
            "coordinates": self.coordinates.astype(np.float32),
        }

    @classmethod
    def from_fields(cls, fields: Fields, coordinates: int) -> "Points":
        rows = len(vectors := Vectors.from_fields(fields))
        parts = fields.floats("offsets", rows), fields.floats("lengths", rows)
        return cls(vectors, *parts, fields.floats("coordinates", rows, coordinates))

    @staticmethod
    def stack(parts: Sequence["Points"]) -> "Points":
        wide = [part.vectors.sparse for part in parts]
        vectors = Vectors(
            np.vstack([part.vectors.dense for part in parts]),
            sparse.vstack(wide, format="csr") if wide[0].shape[1] else wide[0],
        )
        names = ("offsets", "lengths", "coordinates")
        return Points(vectors, *(np.concatenate([getattr(p, n) for p in parts]) for n in names))


@dataclass(frozen=True, eq=False)
class Axes:
    """What a kernel needs to know about the coordinates and the dense columns of `Points`.

    `profiles` is (3, coordinates): the prior variance of each coordinate's weight when the function
    follows the main directions, all directions alike, or the clusters. `centre` holds the dense
    columns' means, and `unit` is their standard deviation at most.
    """

    profiles: Floats
    centre: Floats
    unit: float

    def standardised(self, points: Points, columns: Ints | slice = slice(None)) -> Floats:
        return (points.vectors.dense[:, columns] - self.centre[columns]) / np.float32(self.unit)


class Geometry:
    """A geometry gives any row its coordinates, learned from a sample of the pool, the anchors."""

    def __init__(self, anchors: Vectors, cache: Cache) -> None:
        joined = anchors.joined()
        centre = np.asarray(joined.mean(axis=0, dtype=float)).ravel()
        spread = _squared_lengths(joined).mean() - centre @ centre
        self._scale = np.float32(spread**-0.5 if spread > 1e-6 else 1)
        self._centre = (centre * self._scale).astype(np.float32)
        self._anchors = self._centred(anchors).double()
        self._nearest = min(NEIGHBOURS, max(1, len(anchors) // 4))
        self._variances, self._principal, self._graph, self._graph_centre = cache.recall(
            "geometry",
            len(anchors),
            [*anchors.arrays(), joined.shape],
            lambda: (*self._principal_directions(), *self._graph_directions()),
        )

        variances = self._variances
        profiles = np.zeros((3, len(variances) + self._graph.shape[1]))
        profiles[2, len(variances) :] = 1
        if len(variances):
            whitening = 1 / (variances + WHITENING_RIDGE * variances.mean())
            for profile, weights in zip(profiles, (variances, whitening), strict=False):
                profile[: len(variances)] = weights / (weights @ variances)
        dense = self._anchors.vectors.dense
        unit = float(dense.std(axis=0).max(initial=0))
        self.axes = Axes(profiles, self._centre[: dense.shape[1]], unit if unit > 1e-6 else 1.0)

    def to_fields(self) -> dict[str, Any]:
        return {
            "scale": self._scale,
            "centre": self._centre,
            "anchors": self._anchors.to_fields(),
            "neighbours": self._nearest,
            "variances": self._variances,
            "loadings" if self._is_wide else "directions": self._principal,
            "graph": self._graph,
            "graph_centre": self._graph_centre,
            "profiles": self.axes.profiles,
            "unit": self.axes.unit,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "Geometry":
        self = cls.__new__(cls)
        self._anchors = Points.from_fields(fields.part("anchors"), 0).double()
        rows, dense = self._anchors.vectors.dense.shape
        columns = dense + self._anchors.vectors.sparse.shape[1]
        self._scale = np.float32(fields.number("scale"))
        self._centre = fields.floats("centre", columns)
        self._nearest = fields.whole("neighbours", 1, rows)
        self._variances = fields.floats("variances", None)
        name, length = ("loadings", rows) if self._is_wide else ("directions", columns)
        self._principal = fields.floats(name, length, len(self._variances))
        self._graph = fields.floats("graph", rows, None)
        self._graph_centre = fields.floats("graph_centre", self._graph.shape[1])
        profiles = fields.floats("profiles", 3, len(self._variances) + self._graph.shape[1])
        self.axes = Axes(profiles, self._centre[:dense], fields.number("unit", least=1e-6))
        return self

    def place(self, vectors: Vectors) -> Points:
        points = self._centred(vectors)
        coordinates = np.empty((len(points), self.axes.profiles.shape[1]), np.float32)
        directions, origin = self._projection
        split = directions.shape[1]
        for rows in blocks(len(points), len(self._anchors)):
            block = points.take(rows).double()
            coordinates[rows, :split] = block.vectors.joined() @ directions
            coordinates[rows, split:] = _unit(self._neighbours(block) @ self._graph)
        coordinates -= origin
        return Points(points.vectors, points.offsets, points.lengths, coordinates)

    @property
    def _is_wide(self) -> bool:
        """Whether the principal directions are held as their loadings on the anchors."""
        vectors = self._anchors.vectors
        return bool(vectors.sparse.shape[1]) or vectors.dense.shape[1] > len(vectors)

    @cached_property
    def _projection(self) -> tuple[Floats, Floats]:
        """The unit principal directions, (columns, directions), and the centre's coordinates."""
        directions = self._principal
        if self._is_wide:
            lengths = np.sqrt(self._variances * len(self._anchors))
            directions = self._anchors.vectors.joined().T @ directions / lengths
        directions = directions.astype(np.float32)
        origin = np.concatenate([self._centre @ directions, self._graph_centre])
        return np.ascontiguousarray(directions, dtype=float), origin

    def _centred(self, vectors: Vectors) -> Points:
        scaled = Vectors(vectors.dense * self._scale, vectors.sparse * self._scale)
        joined = scaled.joined()
        centre = self._centre.astype(float)
        offsets = joined @ centre - centre @ centre / 2
        lengths = np.maximum(_squared_lengths(joined) - 2 * offsets, 0).astype(np.float32)
        return Points(scaled, offsets.astype(np.float32), lengths, np.empty((len(scaled), 0)))

    def _principal_directions(self) -> tuple[Floats, Floats]:
        """Return the principal components' variances, and their unit directions or loadings."""
        anchors = self._anchors
        if self._is_wide:
            products = anchors.dot(anchors) / len(anchors)
            return _eigenpairs(products, PRINCIPAL_DIRECTIONS, iterations=2)
        centred = anchors.vectors.dense - self._centre
        covariance = centred.T @ centred / len(anchors)
        variances, directions = _eigenpairs(covariance, PRINCIPAL_DIRECTIONS, iterations=2)
        return variances, directions.astype(np.float32)

    def _graph_directions(self) -> tuple[Floats, Floats]:
        """Return the diffusion map of the neighbour graph, (anchors, directions), and its mean.

        Its directions are the leading eigenvectors of a random walk between neighbouring anchors.
        """
        links = self._neighbours(self._anchors)
        weights = 1 / np.sqrt(np.maximum(links.sum(axis=0), 1e-9))
        balanced = links @ sparse.diags_array(weights)
        values, vectors = _eigenpairs(balanced.T @ balanced, GRAPH_DIRECTIONS, iterations=8)
        graph = (weights[:, None] * vectors * values**DIFFUSION_STEPS).astype(np.float32)
        return graph, _unit(links @ graph).mean(axis=0)

    def _neighbours(self, points: Points) -> sparse.csr_array:
        """Share a weight of 1 equally among each row's nearest anchors: (rows, anchors).

        Anchors as near as the last one count too, so that the order of the rows decides nothing.
        """
        distances = self._anchors.lengths - 2 * points.dot(self._anchors)
        last = self._nearest - 1
        near = distances <= np.partition(distances, last, axis=1)[:, last, None] + 1e-5
        links = sparse.csr_array(near).astype(np.float32)
        return sparse.diags_array(1 / links.sum(axis=1)) @ links


def anchor_rows(count: int) -> Ints:
    """Choose the anchors among a pool's `count` rows, at random but the same every time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:ANCHORS])


def _eigenpairs(
    matrix: Floats | sparse.csr_array, most: int, iterations: int
) -> tuple[Floats, Floats]:
    """Return a positive semidefinite matrix's largest nonzero eigenvalues and their eigenvectors.

    The shapes are (found,), descending, and (rows, found), with at most `most` found. They come
    from a randomized SVD, so the smallest are approximate. It is faster than an exact solver, and
    is not slowed by a repeated eigenvalue, of which a graph has a copy for each component.
    """
    from sklearn.utils.extmath import randomized_svd  # here, or every command would load it

    if not matrix.shape[0]:
        return np.empty(0), np.empty((0, 0))
    vectors, values, _ = randomized_svd(
        matrix.astype(float),
        most,
        n_oversamples=most // 4,
        n_iter=iterations,
        power_iteration_normalizer="LU",  # with none, rounding loses the small eigenvalues
        random_state=0,
    )
    kept = values > ZERO_EIGENVALUE
    return values[kept], vectors[:, kept]


def _squared_lengths(rows: Floats | sparse.csr_array) -> Floats:
    return np.asarray((rows * rows).sum(axis=1, dtype=float)).ravel()


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
