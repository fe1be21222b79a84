"""What a belief needs of a pretrained encoder."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, runtime_checkable

from worthwhile.arrays import Floats
from worthwhile.io.typed_rows import TypedRows


class Embedder(Protocol):
    """Turns the cells of one column into vectors: texts, or the paths of pictures."""

    @property
    def kind(self) -> Literal["text", "picture"]: ...

    def __call__(self, cells: Sequence[str]) -> Floats:
        """One vector for each cell, as float32: (cells, dimensions). A blank cell's is zero."""
        ...


@runtime_checkable
class Embedding(Protocol):
    """A belief whose predictor needs some columns embedded first."""

    @property
    def encoders(self) -> Mapping[str, Embedder]: ...


def embedded(rows: TypedRows, encoders: Mapping[str, Embedder]) -> TypedRows:
    """The rows, with the embeddings of each column that has an encoder."""
    if not encoders:
        return rows
    embeddings = {name: encoder(rows[name].tolist()) for name, encoder in encoders.items()}
    return TypedRows(rows.kinds, rows.positions, rows.numbers, rows.others, embeddings)
