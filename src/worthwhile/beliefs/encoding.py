"""Turn typed columns into feature vectors in which every column has a comparable scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from worthwhile.arrays import Floats
from worthwhile.io.cells import MISSING, key
from worthwhile.io.columns import Typed

RANK_POINTS = 4096
DENSE_WIDTH = 256  # narrower sparse blocks are faster as dense ones
MAX_TERMS = 50_000
MAX_TEXT = 5000  # characters of a cell that are read
VOCABULARY_ROWS = 20_000
TEXT_WEIGHT = 2.0  # a text counts as four ordinary columns
CYCLE_WEIGHT = 0.5

Block: TypeAlias = Floats | sparse.csr_array
Transform = Callable[[pd.Series], Block]


@dataclass(frozen=True, eq=False)
class Vectors:
    """One vector a row, in a `dense` and a `sparse` part. Either may have no columns."""

    dense: Floats
    sparse: sparse.csr_array

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: np.ndarray | slice) -> "Vectors":
        kept = self.dense[rows]
        return Vectors(kept, self.sparse[rows] if self.sparse.shape[1] else self.sparse)

    def dot(self, other: "Vectors") -> Floats:
        """Inner products: (self's rows, other's rows)."""
        products = self.dense @ other.dense.T
        if self.sparse.shape[1]:
            products += (self.sparse @ other.sparse.T).toarray()
        return products

    def arrays(self) -> list[np.ndarray]:
        return [self.dense, self.sparse.data, self.sparse.indices, self.sparse.indptr]

    def joined(self) -> Block:
        """Both parts side by side, dense if they can be."""
        if not self.sparse.shape[1]:
            return self.dense
        return sparse.hstack([sparse.csr_array(self.dense), self.sparse], format="csr")


class Encoder:
    """Maps typed columns to feature vectors.

    It is fitted on unlabelled rows, so that no answer ever changes a row's vector.
    """

    def __init__(self, rows: Typed) -> None:
        fitters: dict[str, Callable[..., Iterator[Transform]]] = {
            "number": _number,
            "date": _date,
            "category": _category,
            "text": text_terms,
        }
        self._transforms = [
            (name, transform)
            for name, kind in rows.kinds.items()
            for transform in fitters[kind](rows.values[name])
        ]

    def __call__(self, values: pd.DataFrame) -> Vectors:
        parts = [transform(values[name]) for name, transform in self._transforms]
        dense = [part for part in parts if not sparse.issparse(part)]
        wide = [part for part in parts if sparse.issparse(part)]
        rest = sparse.hstack(wide, format="csr", dtype=np.float32) if wide else None
        if rest is not None and rest.shape[1] <= DENSE_WIDTH:
            dense, rest = [*dense, rest.toarray()], None
        return Vectors(
            np.hstack([np.empty((len(values), 0)), *dense], dtype=np.float32),
            sparse.csr_array((0, 0) if rest is None else rest),
        )


@dataclass(frozen=True, eq=False)
class _Scores:
    """Encodes a number as half its rank, which tames skew, and half its clipped standard score.

    A blank is encoded as the mean.
    """

    points: Floats
    scores: Floats

    def __call__(self, cells: pd.Series) -> Block:
        return np.nan_to_num(np.interp(as_floats(cells), self.points, self.scores))[:, None]


@dataclass(frozen=True)
class _Cycle:
    """Encodes a moment as the sine and cosine of its phase in a period of so many `days`."""

    days: float

    def __call__(self, cells: pd.Series) -> Block:
        angle = 2 * np.pi * as_floats(cells) / self.days
        return CYCLE_WEIGHT * np.nan_to_num(np.column_stack([np.sin(angle), np.cos(angle)]))


@dataclass(frozen=True, eq=False)
class _OneHot:
    """Encodes a category as one indicator for each of the `levels`."""

    levels: pd.Index

    def __call__(self, cells: pd.Series) -> Block:
        codes = self.levels.get_indexer(as_levels(cells))
        rows = np.flatnonzero(codes >= 0)
        entries = (np.full(len(rows), np.sqrt(2)), (rows, codes[rows]))
        return sparse.csr_array(entries, shape=(len(cells), len(self.levels)))


@dataclass(frozen=True, eq=False)
class _Terms:
    """Encodes a text as the TF-IDF weights of its character n-grams."""

    weigh: Callable[[pd.Series], sparse.csr_matrix]

    def __call__(self, cells: pd.Series) -> Block:
        texts = cells.str[:MAX_TEXT] if len(cells) else pd.Series([""])  # it refuses no rows
        return TEXT_WEIGHT * sparse.csr_array(self.weigh(texts))[: len(cells)]


def _blank(cells: pd.Series) -> Block:
    return np.sqrt(2) * cells.isna().to_numpy()[:, None]


def as_floats(cells: pd.Series) -> Floats:
    """Numbers as they are, and dates as days since 1970."""
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1)
    return cells.to_numpy(dtype=float)


def as_levels(cells: pd.Series) -> np.ndarray:
    codes, spellings = pd.factorize(cells)
    return np.array([k if k not in MISSING else "" for k in map(key, spellings)], object)[codes]


def _number(cells: pd.Series) -> Iterator[Transform]:
    values = as_floats(cells)
    points, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(points) > 1:
        ranks = _standard(counts.cumsum() - counts / 2, counts)
        sizes = _standard(points / np.abs(points).max(), counts).clip(-3, 3)
        scores = _standard(ranks + sizes, counts)
        kept = np.linspace(0, len(points) - 1, min(len(points), RANK_POINTS)).astype(int)
        yield _Scores(points[kept], scores[kept])
    if 0 < counts.sum() < len(values):
        yield _blank


def _standard(values: Floats, counts: np.ndarray) -> Floats:
    centred = values - np.average(values, weights=counts)
    return centred / (np.sqrt(np.average(centred**2, weights=counts)) or 1)


def _date(cells: pd.Series) -> Iterator[Transform]:
    yield from _number(cells)
    days = as_floats(cells.dropna())
    for period in (1, 7, 365.2425):
        if len(days) and np.ptp(days) > period and np.ptp(days % period) > 0:
            yield _Cycle(period)


def _category(cells: pd.Series) -> Iterator[Transform]:
    counts = pd.Series(as_levels(cells)).value_counts().sort_index()
    # Among many levels, one that a single row has (a name, a serial number) teaches nothing.
    levels = counts.index[(counts > 1) | (len(counts) <= 20)]
    if len(counts) > 1 and len(levels):
        yield _OneHot(levels)


def text_terms(cells: pd.Series, most: int = MAX_TERMS) -> Iterator[Transform]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    sample = cells[:: -(-len(cells) // VOCABULARY_ROWS)].str[:MAX_TEXT]
    # Runs of characters need no rule for words, so they serve any script and survive typos.
    terms = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        min_df=2 if len(sample) > 50 else 1,
        max_features=most,
        sublinear_tf=True,
        dtype=np.float32,
    )
    try:
        yield _Terms(terms.fit(sample).transform)
    except ValueError:  # no term occurs twice
        return
