"""Which of a pool's input columns are the coordinates of a user's own vectors."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key

LEAST_DIMENSIONS = 32  # shorter lists are taken for ordinary numbers, unless they are named


def vector_groups(
    patterns: Sequence[str], inputs: Sequence[str], spread: Mapping[str, list[str]], table: str
) -> dict[str, list[str]]:
    """The columns of each vector, under its pattern or the name of its column of lists.

    `spread` has the columns that each column of lists became. Patterns are those of the shell, in
    any letter case.
    """
    groups: dict[str, list[str]] = {}
    owners: dict[str, str] = {}
    lists = {key(name): columns for name, columns in spread.items()}
    for pattern in dict.fromkeys(patterns):
        wanted = key(pattern)
        columns = lists.get(wanted) or [own for own in inputs if fnmatchcase(key(own), wanted)]
        if not columns:
            raise InputError(
                f"{table}: no input column matches {quoted(pattern)} (named by data.vectors). "
                f"{suggestion(pattern, [*spread, *inputs])}"
            )
        for column in columns:
            if owners.setdefault(column, pattern) != pattern:
                raise InputError(
                    f"{table}: the column {quoted(column)} matches both {quoted(owners[column])} "
                    f"and {quoted(pattern)} in data.vectors. It can be in one vector only."
                )
        groups[pattern] = columns
    for name, columns in spread.items():
        if len(columns) >= LEAST_DIMENSIONS and owners.keys().isdisjoint(columns):
            groups[name] = columns
    return groups
