"""What a belief needs of a pretrained encoder."""

from collections.abc import Sequence
from typing import Literal, Protocol

from worthwhile.arrays import Floats


class Embedder(Protocol):
    """Turns the cells of one column into vectors: texts, or the paths of pictures."""

    @property
    def kind(self) -> Literal["text", "picture"]: ...

    def __call__(self, cells: Sequence[str]) -> Floats:
        """One vector for each cell, as float32: (cells, dimensions). A blank cell's is zero."""
        ...
