"""What a labeller is shown of a query. Only a label study can hide inputs or have pictures."""

from pathlib import Path
from typing import Any, cast

from worthwhile.io.cells import text
from worthwhile.tasks.base import Task
from worthwhile.tasks.pool import Pool


def shown(task: Task, item: str | None, x: dict[str, Any]) -> dict[str, Any]:
    """The cells to show for the query about `item`, whose inputs are `x`."""
    if task.space and (table := cast(Any, task).table):
        return table.names(item) | x
    pool = _pool(task)
    return x if pool is None else pool.shown(item, x)


def shown_pictures(task: Task) -> list[str]:
    """The columns of pictures that are shown."""
    pool = _pool(task)
    return [] if pool is None else [name for name in pool.show if name in pool.pictures]


def picture_file(task: Task, item: str | None, column: str) -> Path | None:
    """The file in one of those columns, if `item` is a row of the pool and its cell is filled."""
    if (pool := _pool(task)) is None or column not in shown_pictures(task):
        return None
    row = None if item is None else pool.row_of(item)
    cell = "" if row is None else text(pool.table.cells[column].iat[row])
    return pool.picture_path(cell) if cell else None


def _pool(task: Any) -> Pool | None:
    return task.pool if task.noun == "label" else None
