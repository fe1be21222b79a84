"""The outcomes that a [decision] section lists, each with the words that describe it."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from worthwhile.decisions.table import MAX_OUTCOMES, distinct_names
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.io.files import MEGABYTE, read_text

MAX_BYTES, MAX_DESCRIPTION = 2 * MEGABYTE, 2000


def listed_outcomes(declared: Any, place: str) -> dict[str, str]:
    """Each outcome's description, which may be blank, from a list, a mapping or a file."""
    if isinstance(declared, str | Path):
        pairs = _lines(Path(declared), place)
    elif isinstance(declared, Mapping):
        pairs = [*declared.items()]
    elif isinstance(declared, Iterable):
        pairs = [(name, "") for name in declared]
    else:
        raise InputError(f'{place} must be a list such as ["good", "bad"], or a file\'s name.')
    for name, description in pairs:
        if isinstance(name, Mapping | list):
            raise InputError(f"{place}: {quoted(name)} is not a name.")
        if not isinstance(description, str) or len(description) > MAX_DESCRIPTION:
            raise InputError(
                f"{place}.{name} must be a description in quotation marks, of at most "
                f"{MAX_DESCRIPTION:,} characters."
            )
    try:
        names = distinct_names((name for name, _ in pairs), "outcome", MAX_OUTCOMES)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return {name: text(description) for name, (_, description) in zip(names, pairs, strict=True)}


def _lines(path: Path, place: str) -> list[tuple[Any, Any]]:
    """A line is a name, and perhaps a tab and a description."""
    if not path.is_file():
        raise InputError(
            f"{place}: there is no file {quoted(path.name)}. Name a file with one outcome a line, "
            'or give a list such as ["good", "bad"].'
        )
    lines = re.split(r"[\r\n]+", read_text(path, MAX_BYTES))
    return [line.strip().partition("\t")[::2] for line in lines if line.strip()]
