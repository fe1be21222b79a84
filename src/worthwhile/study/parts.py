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


def decide(state: "LabelState", folder: Any, client: Any) -> pd.DataFrame:
    if not is_folder(folder):
        raise InputError("A cluster decides a folder of Parquet parts. Name one as the rows.")
    state.decide(state.task.pool.table.cells[:1])  # so that the belief travels fitted
    decided = pd.concat(_on_parts(state.decide, state.task.pool, Path(folder), client))
    is_named = decided.index.name == "item"
    return decided if is_named else decided.set_axis(pd.RangeIndex(1, len(decided) + 1, name="row"))


def ask_among(task: "LabelTask", folder: Path, client: Any, request: Request) -> list[Event]:
    from worthwhile.tasks.label.parts import PartSelection

    selection = PartSelection(task.state(request.history, request.now, request.money), request)
    is_any = selection.keep(_on_parts(selection.best_of, task.pool, folder, client))
    return request.plan(selection) if is_any else []


def _on_parts(work: Callable[[Table], Any], pool: Pool, folder: Path, client: Any) -> list[Any]:
    from worthwhile.io.tables.parquet import parts_in

    return [*mapped(partial(_on_part, work, pool), parts_in(folder.resolve()), client)]


def _on_part(work: Callable[[Table], Any], pool: Pool, part: Any) -> Any:
    """The paths of a part's pictures start from beside the folder of parts."""
    return work(pool.placed(replace(part.read(), folder=part.folder.parent)))
