"""The latest result of each slow step of a fit, so that the next round or command can reuse it."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from worthwhile.errors import InputError
from worthwhile.io.files import replacing

Arrays = Sequence[np.ndarray]
FILED_SIZE = 300  # a step on fewer rows or words is too quick to be worth a file


class Cache:
    """With a `folder`, results outlast the process. A file there that is stale, damaged or cannot
    be written only costs the time that it would have saved.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder and folder.absolute()
        self._latest: dict[str, tuple[str, Arrays]] = {}

    def recall(
        self, step: str, size: int, inputs: Iterable[ArrayLike], work: Callable[[], Arrays]
    ) -> Arrays:
        """What `work` returns, on `size` rows or words. It must depend on the `inputs` alone."""
        digest = _digest(inputs)
        known, found = self._latest.get(step, ("", ()))
        if known != digest:
            folder = self.folder if size >= FILED_SIZE else None
            found = _filed(folder / step, digest, work) if folder else work()
            self._latest[step] = digest, found
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy may be sent to another machine, so it is blank and has no folder."""
        return Cache, ()


def _filed(stem: Path, digest: str, work: Callable[[], Arrays]) -> Arrays:
    path, label = stem.with_suffix(".npz"), digest + _code()
    # Damage can raise nearly anything, from the zip file's checksums or from NumPy's parser.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        if stored["label"] == label:
            return [stored[f"arr_{n}"] for n in range(stored["count"])]
    found = work()
    with suppress(OSError, InputError):
        path.parent.mkdir(exist_ok=True)
        path.with_name(".gitignore").write_text("*\n")
        with replacing(path) as draft:
            np.savez(draft, *found, label=label, count=len(found))
    return found


@cache
def _code() -> str:
    """Changes whenever the package's source does."""
    files = map(Path.stat, sorted(Path(__file__).parents[1].rglob("*.py")))
    return _digest([[(own.st_size, own.st_mtime_ns) for own in files]])


def _digest(arrays: Iterable[ArrayLike]) -> str:
    digest = hashlib.sha256()
    for array in map(np.ascontiguousarray, arrays):
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
