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
from worthwhile.storage.history import Event
from worthwhile.study.cluster import mapped
from worthwhile.tasks.asking import Request
from worthwhile.tasks.pool import Pool

if TYPE_CHECKING:
    from worthwhile.tasks.label.state import LabelState
    from worthwhile.tasks.label.task import LabelTask


def is_folder(rows: Any) -> bool:
    return isinstance(rows, str | os.PathLike) and Path(rows).is_dir()


def as_folder(rows: Any) -> Path:
    if not is_folder(rows):
        raise InputError("A cluster decides a folder of Parquet parts. Name one as the rows.")
    return Path(rows)


def decide(state: "LabelState", rows: Any, client: Any) -> pd.DataFrame:
    folder = as_folder(rows)
    state.decide(state.task.pool.table.cells[:1])  # so that the belief travels fitted
    return decide_each(partial(_placed, state.decide, state.task.pool), folder, client)


def decide_each(work: Callable[[Table], pd.DataFrame], folder: Path, client: Any) -> pd.DataFrame:
    """Join the decisions that `work` gives for each part. Rows with no ids are numbered from 1."""
    decided = pd.concat(_on_tables(work, folder, client))
    is_named = decided.index.name == "item"
    return decided if is_named else decided.set_axis(pd.RangeIndex(1, len(decided) + 1, name="row"))


def ask_among(task: "LabelTask", folder: Path, client: Any, request: Request) -> list[Event]:
    from worthwhile.tasks.label.parts import PartSelection

    selection = PartSelection(task.state(request.history, request.now, request.money), request)
    is_any = selection.keep(_on_parts(selection.best_of, task.pool, folder, client))
    return request.plan(selection) if is_any else []


def _on_parts(work: Callable[[Table], Any], pool: Pool, folder: Path, client: Any) -> list[Any]:
    return _on_tables(partial(_placed, work, pool), folder, client)


def _on_tables(work: Callable[[Table], Any], folder: Path, client: Any) -> list[Any]:
    from worthwhile.io.tables.parquet import parts_in

    return [*mapped(partial(_on_part, work), parts_in(folder.resolve()), client)]


def _on_part(work: Callable[[Table], Any], part: Any) -> Any:
    """The paths of a part's pictures start from beside the folder of parts."""
    return work(replace(part.read(), folder=part.folder.parent))


def _placed(work: Callable[[Table], Any], pool: Pool, table: Table) -> Any:
    return work(pool.placed(table))
