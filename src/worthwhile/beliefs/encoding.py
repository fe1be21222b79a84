"""Turn typed columns into feature vectors in which every column has a comparable scale."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from worthwhile.arrays import Floats, Ints
from worthwhile.io.cells import MISSING, key
from worthwhile.io.columns import Typed
from worthwhile.io.typed_rows import TypedRows
from worthwhile.storage.fields import Fields, sparse_fields

RANK_POINTS = 4096
DENSE_WIDTH = 256  # narrower sparse blocks are faster as dense ones
MAX_TERMS = 50_000
MAX_TEXT = 5000  # characters of a cell that are read
VOCABULARY_ROWS = 20_000
TEXT_WEIGHT = 2.0  # a text counts as four ordinary columns
CYCLE_WEIGHT = 0.5

Block: TypeAlias = Floats | sparse.csr_array
Cells: TypeAlias = pd.Series | np.ndarray


class Transform(Protocol):
    """Encodes one typed column. Its `tag` and its fields are part of a model's stored format."""

    tag: ClassVar[str]

    def __call__(self, cells: Cells) -> Block: ...

    def to_fields(self) -> dict[str, Any]: ...

    @classmethod
    def from_fields(cls, fields: Fields) -> Self: ...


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

    def to_fields(self) -> dict[str, Any]:
        """The vectors in single precision, which is that of an encoder's."""
        wide = sparse_fields(self.sparse.astype(np.float32)) if self.sparse.shape[1] else None
        return {"dense": self.dense.astype(np.float32), "sparse": wide}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Vectors":
        dense = fields.floats("dense", None, None)
        if fields.has("sparse"):
            return cls(dense, fields.sparse("sparse", len(dense), None))
        return cls(dense, sparse.csr_array((0, 0)))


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

    def to_fields(self) -> dict[str, Any]:
        each = [{"column": n, "tag": own.tag, **own.to_fields()} for n, own in self._transforms]
        return {"transforms": each}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Encoder":
        known: list[type[Transform]] = [_Scores, _Cycle, _OneHot, Terms, _Blank]
        by_tag, encoder = {own.tag: own for own in known}, cls.__new__(cls)
        encoder._transforms = [
            (own.text("column"), own.choice("tag", by_tag).from_fields(own))
            for own in fields.parts("transforms")
        ]
        return encoder

    def __call__(self, values: pd.DataFrame | TypedRows) -> Vectors:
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

    tag: ClassVar[str] = "scores"
    points: Floats
    scores: Floats

    def __call__(self, cells: Cells) -> Block:
        scores = np.interp(as_floats(cells), self.points, self.scores)
        scores[np.isnan(scores)] = 0
        return scores[:, None]

    def to_fields(self) -> dict[str, Any]:
        return {"points": self.points, "scores": self.scores}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        points = fields.floats("points", None)
        return cls(points, fields.floats("scores", len(points)))


@dataclass(frozen=True)
class _Cycle:
    """Encodes a moment as the sine and cosine of its phase in a period of so many `days`."""

    tag: ClassVar[str] = "cycle"
    days: float
    weight: float = CYCLE_WEIGHT

    def __call__(self, cells: Cells) -> Block:
        angle = 2 * np.pi * as_floats(cells) / self.days
        return self.weight * np.nan_to_num(np.column_stack([np.sin(angle), np.cos(angle)]))

    def to_fields(self) -> dict[str, Any]:
        return {"days": float(self.days), "weight": self.weight}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(fields.number("days", least=1e-9), fields.number("weight"))


@dataclass(frozen=True, eq=False)
class _OneHot:
    """Encodes a category as one indicator for each of the `levels`, which maps to its position."""

    tag: ClassVar[str] = "one_hot"
    levels: dict[str, int]

    def __call__(self, cells: Cells) -> Block:
        codes = level_codes(cells, self.levels)
        is_known = codes >= 0
        entries = np.full(is_known.sum(), np.sqrt(2)), codes[is_known]
        ends = np.append(0, is_known.cumsum())
        return sparse.csr_array((*entries, ends), shape=(len(cells), len(self.levels)))

    def to_fields(self) -> dict[str, Any]:
        return {"levels": [*self.levels]}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(numbered(fields.texts("levels")))


@dataclass(frozen=True, eq=False)
class Terms:
    """Encodes a text as the TF-IDF weights of its character n-grams, by a fitted `vectorizer`."""

    tag: ClassVar[str] = "tf_idf"
    vectorizer: Any
    weight: float = TEXT_WEIGHT
    characters: int = MAX_TEXT

    def __call__(self, cells: Cells) -> Block:
        texts = [cell[: self.characters] for cell in cells] or [""]  # it refuses no rows
        return self.weight * sparse.csr_array(self.vectorizer.transform(texts))[: len(cells)]

    @property
    def width(self) -> int:
        return len(self.vectorizer.vocabulary_)

    def to_fields(self) -> dict[str, Any]:
        return {
            "terms": self.vectorizer.get_feature_names_out().tolist(),
            "idf": self.vectorizer.idf_,
            "weight": self.weight,
            "characters": self.characters,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        vectorizer = _vectorizer(vocabulary=(terms := fields.texts("terms")))
        vectorizer.idf_ = fields.floats("idf", len(terms))
        return cls(vectorizer, fields.number("weight"), fields.whole("characters"))


@dataclass(frozen=True)
class _Blank:
    """Encodes whether a number or a date is blank."""

    tag: ClassVar[str] = "blank"

    def __call__(self, cells: Cells) -> Block:
        return np.sqrt(2) * np.isnan(as_floats(cells))[:, None]

    def to_fields(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls()


def as_floats(cells: Cells) -> Floats:
    """Numbers as they are, and dates as days since 1970."""
    if cells.dtype.kind == "M":
        return (np.asarray(cells) - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return np.asarray(cells, dtype=float)


def as_levels(cells: Cells) -> np.ndarray:
    codes, spellings = pd.factorize(cells)
    return np.array([*map(_level, spellings)], object)[codes]


def level_codes(cells: Cells, levels: Mapping[str, int]) -> Ints:
    """Each cell's position among the `levels`, or −1 if it is none of them."""
    spellings = cells.tolist()
    codes = {own: levels.get(_level(own), -1) for own in set(spellings)}
    return np.fromiter(map(codes.__getitem__, spellings), int, len(spellings))


def numbered(levels: Iterable[str]) -> dict[str, int]:
    """Each of the `levels` with its position."""
    return {level: n for n, level in enumerate(levels)}


def _level(spelling: str) -> str:
    return "" if (found := key(spelling)) in MISSING else found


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
        yield _Blank()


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
        yield _OneHot(numbered(levels))


def text_terms(cells: pd.Series, most: int = MAX_TERMS) -> Iterator[Terms]:
    sample = cells[:: -(-len(cells) // VOCABULARY_ROWS)].str[:MAX_TEXT]
    terms = _vectorizer(min_df=2 if len(sample) > 50 else 1, max_features=most)
    try:
        yield Terms(terms.fit(sample))
    except ValueError:  # no term occurs twice
        return


def _vectorizer(**vocabulary: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    # Runs of characters need no rule for words, so they serve any script and survive typos.
    return TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, dtype=np.float32, **vocabulary
    )
