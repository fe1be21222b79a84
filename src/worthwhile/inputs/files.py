"""Users' files as bytes and as text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from worthwhile.errors import InputError

MEGABYTE = 2**20
# With every code page allowed, a small cp1252 file is taken for cp1250. UTF-16 needs its
# byte-order mark, which spreadsheets write: without that rule a short file can pass for it.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content. A file of more than `limit` bytes is refused unread."""
    try:
        if path.stat().st_size > limit:
            raise InputError(
                f"{path}: the file is larger than the limit of {limit // MEGABYTE} MB."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read the file ({error.strerror}).") from None


def decode(content: bytes, path: Path) -> str:
    """The text that `content` holds, without its byte-order mark."""
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=100.0, preemptive_behaviour=False
    )
    # By its own ranking, a short UTF-8 file with a € in it can come out as cp1252.
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


@contextmanager
def replacing(path: Path, keep: bool = True) -> Iterator[Path]:
    """Yield a draft file that, if `keep`, takes the place of `path` once the block has finished."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        draft.touch()
        try:
            yield draft
            if keep:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file ({error.strerror}).") from None
