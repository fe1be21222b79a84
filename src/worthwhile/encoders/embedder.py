"""The vectors of a column's cells: from memory, else from the cache folder, else from the model."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from worthwhile.encoders.files import model_place
from worthwhile.encoders.memory import VectorMemory
from worthwhile.encoders.models import (
    Description,
    Encode,
    FunctionEncoder,
    Kind,
    PretrainedEncoder,
    is_description,
)
from worthwhile.encoders.progress import progress
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.io.files import opened
from worthwhile.io.pictures import check_picture, picture_path, status_of
from worthwhile.storage.blobs import BlobStore

BATCH = {"text": 256, "picture": 8}  # cells that are embedded, and then stored, together
READ_AT_ONCE = 4096


class CachedEmbedder:
    """See `Embedder` in core/embedding.py. It loads and reads nothing until it is called.

    `encoder` is a hub's name, a model's folder, or a function, whose vectors are kept in memory
    only. A picture's path is relative to `folder`, which by default is the current one. A pickled
    copy holds no model and no vectors, and uses the `cache` folder only where that exists.
    """

    def __init__(
        self,
        kind: Kind,
        encoder: str | os.PathLike[str] | Encode,
        cache: Path | None = None,
        folder: Path | None = None,
    ) -> None:
        self.kind, self.folder = kind, folder
        self._cache = cache = cache and cache.absolute()
        self._encoder: PretrainedEncoder | FunctionEncoder
        self._memory: VectorMemory | None = None
        if isinstance(encoder, CachedEmbedder):
            self._encoder, self._cache = encoder._encoder, encoder._cache
        elif callable(encoder):
            self._encoder = FunctionEncoder(kind, encoder)
        else:
            self._encoder = PretrainedEncoder(kind, model_place(encoder), cache)

    def description(self) -> Description:
        """Which model this is, as JSON values: its `kind`, `model` (a name or a folder), hub
        `revision`, `digest`, `pooling` and `dimensions`. A function has its `kind`, its name as
        `function`, and `dimensions`.
        """
        return dict(self._encoder.description)

    @classmethod
    def from_description(
        cls,
        description: Mapping[str, Any],
        encoder: str | os.PathLike[str] | Encode | None = None,
        cache: Path | None = None,
        folder: Path | None = None,
    ) -> "CachedEmbedder":
        """The embedder that was described. When it loads its model, it refuses any other.

        `encoder` says where that model is now. It must be given if the model was a function.
        """
        kind, size = description.get("kind"), description.get("dimensions")
        is_function = "function" in description and isinstance(size, int) and size > 0
        if kind not in ("text", "picture") or not (is_function or is_description(description)):
            raise InputError("The record of which encoder was used is damaged.")
        if is_function and not callable(encoder):
            raise InputError(
                f"The {kind} encoder was the Python function {quoted(description['function'])}, "
                "which a file cannot hold. Give that function again, as "
                f"`{'encoder' if kind == 'text' else 'picture_encoder'}`."
            )
        made = cls(kind, encoder or description["model"], cache, folder)
        if callable(encoder):
            made._encoder = FunctionEncoder(kind, encoder, size)
        else:
            is_from_hub = encoder is None and description.get("revision")
            place = description["model"] if is_from_hub else model_place(made._encoder.name)
            made._encoder = PretrainedEncoder(kind, place, None, dict(description))
        return made

    def load(self) -> None:
        """Load the model now, so that its errors and its delay do not wait for the first cell."""
        if isinstance(self._encoder, PretrainedEncoder):
            self._encoder.loaded()

    def __call__(self, cells: Sequence[str]) -> np.ndarray:
        """One vector for each cell, as float32: (cells, dimensions). A blank cell's is zero."""
        keys = [*map(text, cells.tolist() if hasattr(cells, "tolist") else cells)]
        if self.kind == "picture":
            keys = [key and self._stamped(key) for key in keys]
        found, absent = self._remembered(keys).get(keys)
        positions: dict[str, list[int]] = {}
        for position in absent.tolist():
            if keys[position]:
                positions.setdefault(keys[position], []).append(position)
        for some, vectors in self._fetched([*positions]) if positions else ():
            self._remembered(keys).put(some, vectors)
            places = [positions[key] for key in some]
            found[np.concatenate(places)] = np.repeat(vectors, [*map(len, places)], axis=0)
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memory": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._cache and not self._cache.is_dir():
            self._cache = None

    def _stamped(self, cell: str) -> str:
        """A picture's whole path, and after a null character what changes when its file does."""
        status = status_of(path := picture_path(cell, self.folder))
        return f"{path}\0{status.st_size} {status.st_mtime_ns} {status.st_ino}"

    def _remembered(self, keys: Sequence[str]) -> VectorMemory:
        """This model's memory. A function is first called on some `keys`, to learn its size."""
        if self._memory is None:
            encoder, first = self._encoder, []
            if isinstance(encoder, PretrainedEncoder):
                about = encoder.description
                self._memory = _shared_memory(about["digest"], about["dimensions"], self._cache)
                return self._memory
            if encoder.dimensions is None:
                first = [*dict.fromkeys(filter(None, keys))][: BATCH[self.kind]]
            vectors = self._encoded(first) if first else None
            self._memory = VectorMemory(encoder.description["dimensions"])
            if vectors is not None:
                self._memory.put(first, vectors)
        return self._memory

    def _fetched(self, keys: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
        """The vectors of distinct keys, some at a time. New ones are stored as they are made."""
        about = self._encoder.description
        cache, size = self._cache if "digest" in about else None, 4 * about["dimensions"]
        store = BlobStore(cache and cache / f"vectors-{about['digest'][:16]}.db")
        new: dict[str, bytes] = {}
        with progress(f"Reading {self.kind}s", len(keys)) as advance:
            for some in _runs(keys, READ_AT_ONCE if self.kind == "text" else 256):
                digests = dict(zip(some, self._digests(some), strict=True))
                stored = store.get([*digests.values()])
                stored = {n: own for n, own in stored.items() if len(own) == size}
                new |= {key: own for key, own in digests.items() if own not in stored}
                if known := [key for key in some if key not in new]:
                    content = b"".join(stored[digests[key]] for key in known)
                    yield known, np.frombuffer(content, "<f4").reshape(len(known), -1)
                advance(len(some))
        if not new:
            return
        self.load()
        with progress(f"Embedding {self.kind}s", len(new)) as advance:
            # Texts of like length share a batch. Taken in a fixed stride, the estimate of the time
            # that is left is not misled by their order.
            batches = [*_runs(sorted(new, key=len), BATCH[self.kind])]
            for some in (own for start in range(8) for own in batches[start::8]):
                vectors = self._encoded(some)
                rows = (own.tobytes() for own in vectors.astype("<f4"))
                store.put(dict(zip(map(new.__getitem__, some), rows, strict=True)))
                yield some, vectors
                advance(len(some))

    def _digests(self, keys: list[str]) -> list[bytes]:
        """The digest of each text, or of each picture's bytes, which are read only once."""
        digests = [hashlib.sha256(own.encode(errors="surrogatepass")).digest() for own in keys]
        if self.kind == "text" or isinstance(self._encoder, FunctionEncoder):
            return digests
        index = BlobStore(self._cache and self._cache / "pictures.db")
        known, read = index.get(digests), {}
        for key, own in zip(keys, digests, strict=True):
            if own not in known:
                check_picture(path := Path(key.partition("\0")[0]))
                with opened(path) as file:
                    read[own] = hashlib.sha256(file.read()).digest()
        index.put(read)
        return [known.get(own) or read[own] for own in digests]

    def _encoded(self, keys: list[str]) -> np.ndarray:
        cells = keys if self.kind == "text" else [key.partition("\0")[0] for key in keys]
        vectors = np.asarray(self._encoder(cells), np.float32)
        if len(wrong := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
            raise InputError(
                f"The encoder {quoted(self._encoder.name, 200)} gave a vector that is not finite "
                f"for {quoted(cells[wrong[0]], 200)}."
            )
        return vectors


@lru_cache(4)
def _shared_memory(digest: str, dimensions: int, cache: Path | None) -> VectorMemory:
    """The studies of one process, such as a replay's runs, share a model's vectors."""
    return VectorMemory(dimensions)


def _runs(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
