"""Tables of exported answers, whose items may be numbers that no longer name the same rows."""

from worthwhile.errors import InputError
from worthwhile.io.cells import key
from worthwhile.io.tables import Table
from worthwhile.storage.history import ANSWER_COLUMNS


def is_export(table: Table) -> bool:
    """Whether the table starts with the columns of `Study.answers`."""
    return [*map(key, table.cells)][: len(ANSWER_COLUMNS)] == [*ANSWER_COLUMNS]


def check_numbered_export(table: Table, has_confidences: bool = False) -> None:
    """For a pool with no ids, refuse an export that has no inputs to check its items by."""
    if is_export(table) and len(table.cells.columns) == len(ANSWER_COLUMNS) + has_confidences:
        raise InputError(
            f"{table.name}: these exported answers name their rows only by number, and the pool "
            "may have been sorted since. Export them with --inputs or, if the numbers are right, "
            "keep only the columns `item` and `answer`."
        )
