"""Users' files as bytes and as text."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import charset_normalizer
from charset_normalizer.utils import iana_name

from worthwhile.errors import InputError, quoted, warn

MEGABYTE = 2**20
# Code pages cannot be told apart in a short file, so only one is tried: this, or the declared one.
CODE_PAGE = "cp1252"
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, open for reading."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot read the file ({error.strerror}).") from None


def check_bytes(path: Path, limit: int) -> None:
    """Refuse a file that cannot be read, or that has more than `limit` bytes."""
    with opened(path):
        if path.stat().st_size > limit:
            raise InputError(
                f"{path}: the file is larger than the limit of {limit // MEGABYTE} MB."
            )


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content. A file of more than `limit` bytes is refused unread."""
    check_bytes(path, limit)
    with opened(path) as file:
        return file.read()


def read_text(path: Path, limit: int) -> str:
    """The file's text, with a warning if it is not UTF-8."""
    content, notes = decode(read_bytes(path, limit), path)
    warn(*notes)
    return content


def encoding_name(typed: str) -> str:
    """The standard name of an encoding, such as "cp1250" for "Windows-1250"."""
    try:
        return iana_name(re.sub(r"[-_]sig$", "", typed.strip().lower()).replace(" ", "_"))
    except ValueError:
        raise InputError(
            'must name an encoding, such as "utf-8", "cp1250" or "shift_jis"'
        ) from None


def decode(content: bytes, path: Path, declared: str | None = None) -> tuple[str, tuple[str, ...]]:
    """The text that `content` holds, without its byte-order mark, and a note if that was a guess.

    A file that is valid UTF-8, or UTF-16 with its mark, is read so even where a code page is
    `declared`, since it may have been saved again.
    """
    if not content:
        return "", ()
    is_unicode = declared is not None and declared.startswith("utf")
    allowed = [declared or ""] if is_unicode else ["utf_8", "utf_16", declared or CODE_PAGE]
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=allowed, threshold=100.0, preemptive_behaviour=False
    )
    # By its own ranking, a short UTF-8 file with a € in it can come out as cp1252.
    match = min(matches, key=lambda match: allowed.index(match.encoding), default=None)
    if match is None:
        raise InputError(
            f"{path}: this is not valid {allowed[-1]}, and {_first_stray(content)}. Save it as "
            'UTF-8, or name its encoding, as in encoding = "cp1250" under [data].'
        )
    found, encoding = str(match).removeprefix("\ufeff"), match.encoding
    if encoding in ("utf_8", declared):
        return found, ()
    if encoding == "utf_16":
        return found, (f"{path} was read as UTF-16, by its byte-order mark.",)
    at = odd.start() if (odd := _NOT_ASCII.search(found)) else 0
    return found, (
        f"{path} was read as {encoding}, since {_first_stray(content)}. If "
        f"{quoted(found[max(0, at - 8) : at + 12])} looks wrong, save it as UTF-8, or name its "
        'encoding, as in encoding = "cp1250" under [data].',
    )


def _first_stray(content: bytes) -> str:
    """Where the file stops being UTF-8, for a message."""
    before = content.decode(errors="replace").partition("\ufffd")[0]
    return f"line {before.count(chr(10)) + 1} is not UTF-8"


@contextmanager
def replacing(path: Path, keep: bool = True) -> Iterator[Path]:
    """Yield a draft file that, if `keep`, takes the place of `path` once the block has finished."""
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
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
