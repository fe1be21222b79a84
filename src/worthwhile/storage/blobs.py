"""Bytes kept by key in a cache folder, which several processes may fill at once."""

import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

WAIT_SECONDS = 10
_KEYS_AT_ONCE = 900  # within every SQLite's limit on a statement's parameters


class BlobStore:
    """An SQLite file at `path`, or nothing if that is None. No call fails: what is damaged or
    cannot be written is only not found later.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are there, and whose checksums hold."""
        found: dict[bytes, bytes] = {}
        if self._path is None or not keys:
            return found
        address = f"{self._path.as_uri()}?mode=rw"
        with self._guarded(), closing(sqlite3.connect(address, WAIT_SECONDS, uri=True)) as database:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                marks = ",".join("?" * len(some))
                rows = database.execute(f"SELECT * FROM blobs WHERE key IN ({marks})", some)
                for key, value, checksum in rows:
                    with suppress(TypeError):
                        if checksum == zlib.crc32(key + value):
                            found[key] = value
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if self._path is None or not values:
            return
        rows = [(key, value, zlib.crc32(key + value)) for key, value in values.items()]
        with self._guarded():
            if not self._path.exists():
                self._path.parent.mkdir(exist_ok=True)
                self._path.with_name(".gitignore").write_text("*\n")
            with closing(sqlite3.connect(self._path, WAIT_SECONDS)) as database, database:
                database.execute("PRAGMA page_size = 16384")
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS blobs (key BLOB PRIMARY KEY, value BLOB, checksum)"
                )
                database.executemany("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", rows)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """A damaged file is removed, so that the next `put` starts a new one."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._path and code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    self._path.unlink()
