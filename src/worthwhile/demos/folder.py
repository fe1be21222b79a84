"""A fresh folder for a demo."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from worthwhile.errors import WorthwhileError


@contextmanager
def new_folder(parent: Path) -> Iterator[Path]:
    """Yields `worthwhile-demo`, or that with the first number that is not taken, to be filled."""
    names = ("worthwhile-demo" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    folder = next(parent / name for name in names if not (parent / name).exists())
    try:
        folder.mkdir()
        yield folder
    except OSError as error:
        raise WorthwhileError(f"{folder}: cannot write here ({error.strerror}).") from None
