"""Rows held as Parquet parts, too many for one machine. Each part is read where it is scored."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from worthwhile.errors import InputError
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History
from worthwhile.study.cluster import mapped
from worthwhile.tasks.base import Request

if TYPE_CHECKING:
    from worthwhile.tasks.label.task import LabelTask


def is_folder(rows: Any) -> bool:
    return isinstance(rows, str | os.PathLike) and Path(rows).is_dir()


def decide(task: "LabelTask", folder: Any, client: Any, history: History) -> pd.DataFrame:
    if not is_folder(folder):
        raise InputError("A cluster decides a folder of Parquet parts. Name one as the rows.")
    task.decide(history, task.pool.table.cells[:1])  # so that the belief travels fitted
    decided = pd.concat(_on_parts(partial(task.decide, history), Path(folder), client))
    is_named = decided.index.name == "item"
    return decided if is_named else decided.set_axis(pd.RangeIndex(1, len(decided) + 1, name="row"))


def ask_among(
    task: "LabelTask", folder: Path, client: Any, history: History, request: Request
) -> list[Event]:
    from worthwhile.tasks.label.parts_of import Scout

    scout = Scout(
        task, history, replace(request, count=int(min(request.count, task.slots(history))))
    )
    return scout.choose(_on_parts(scout.best_of, folder, client))


def _on_parts(work: Callable[[Table], Any], folder: Path, client: Any) -> list[Any]:
    from worthwhile.io.tables.parquet import parts_in

    return [*mapped(partial(_on_part, work), parts_in(folder.resolve()), client)]


def _on_part(work: Callable[[Table], Any], part: Any) -> Any:
    return work(part.read())
