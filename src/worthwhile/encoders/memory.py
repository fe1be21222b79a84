"""The vectors that a process has met, held in one array of bounded size."""

import threading
from collections.abc import Sequence

import numpy as np

from worthwhile.io.files import MEGABYTE

MAX_BYTES = 400 * MEGABYTE
_ENTRY_BYTES = 150  # what a key takes in a dictionary, besides its characters


class VectorMemory:
    """It is emptied when it is full. Threads may share it."""

    def __init__(self, dimensions: int) -> None:
        # The system provides only the pages that are written.
        self._vectors = np.empty((MAX_BYTES // (4 * dimensions), dimensions), np.float32)
        self._rows: dict[str, int] = {}
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The keys' vectors, with zeros for those that are not held, and the positions of those."""
        with self._lock:
            find = self._rows.get
            rows = np.fromiter((find(key, -1) for key in keys), np.intp, len(keys))
            found = self._vectors[rows]
        found[absent := np.flatnonzero(rows < 0)] = 0
        return found, absent

    def put(self, keys: Sequence[str], vectors: np.ndarray) -> None:
        size = vectors.nbytes + sum(map(len, keys)) + _ENTRY_BYTES * len(keys)
        if size > MAX_BYTES:
            return
        with self._lock:
            if self._bytes + size > MAX_BYTES:
                self._rows, self._bytes = {}, 0
            rows = [self._rows.setdefault(key, len(self._rows)) for key in keys]
            self._vectors[rows] = vectors
            self._bytes += size
