"""Sheets of queries that go out with an empty `answer` column and come back filled."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, warn
from worthwhile.io.cells import text
from worthwhile.io.files import replacing
from worthwhile.io.sheets import check_ending, write_table
from worthwhile.io.tables import Table, load_table
from worthwhile.storage.history import History
from worthwhile.study.rules import Reply, tellings
from worthwhile.study.sheets.rows import SheetRows, heading, well_column
from worthwhile.study.showing import shown
from worthwhile.tasks.base import Task
from worthwhile.tasks.confidences import read_confidences
from worthwhile.tasks.pool import read_costs


def write_sheet(path: Path, queries: Sequence[Query], history: History, task: Task) -> None:
    check_ending(path)
    if path.exists():
        _check_replaceable(path, history, task)
    with replacing(path, keep=bool(queries)) as draft:
        write_table(sheet_of(queries, task), draft, task.answer_columns)


def sheet_of(queries: Sequence[Query], task: Task) -> pd.DataFrame:
    """The sheet to fill in. It shows no money, because it goes to whoever does the work."""
    rows = [
        {
            "id": query.id,
            **({} if query.well is None else {well_column(task): query.well}),
            **({} if query.item is None else {"item": query.item}),
            "source": query.source,
            **dict.fromkeys(task.answer_columns),
            **{heading(name): cell for name, cell in shown(task, query.item, query.x).items()},
        }
        for query in queries
    ]
    return pd.DataFrame(rows, dtype=object)


def read_sheet(path: Path, history: History, task: Task) -> tuple[list[Reply], int]:
    """The replies on a filled sheet, and how many of its rows are still blank."""
    table = task.conventions.read(path)
    replies = _replies(table, rows := SheetRows(table, history, task), task)
    blank = [row for row in range(len(table)) if row not in replies]
    warn(*rows.misplaced_answers(blank))
    return [*replies.values()], len(blank)


def _replies(table: Table, rows: SheetRows, task: Task) -> dict[int, Reply]:
    """The reply on each row that has one."""
    entries = {n: own for n, own in enumerate(task.entries(table, rows.inputs)) if own is not None}
    rows.check(entries)
    costs = read_costs(table, rows.costs, task.conventions) if rows.costs else [None] * len(table)
    stated = read_confidences(table, rows.confidences, task.conventions)
    return {
        n: Reply(rows.records[n].id, replace(own, confidence=stated[n]), costs[n], table.place(n))
        for n, own in entries.items()
    }


def _check_replaceable(path: Path, history: History, task: Task) -> None:
    """Refuse to write over anything but what `ask` wrote, with answers that have been told."""
    try:
        table = load_table(path, task.conventions.layout)
        rows = SheetRows(table, history, task)
        replies = _replies(table, rows, task)
    except WorthwhileError as error:
        raise InputError(
            f"{path} exists and is not a sheet of this study, or has a mistake in it, so it is not "
            f"written over. Name another file. ({error})"
        ) from None
    is_told = False
    with contextlib.suppress(WorthwhileError):
        is_told = not tellings(history, task, replies.values(), 0)
    if not is_told:
        raise InputError(
            f"{path} holds answers that have not been told. Tell it first, or name another file."
        )
    blank = [row for row in range(len(table)) if row not in replies]
    work = [*table.extras, *rows.additions(blank)]
    if rows.costs and any(text(table.cells[rows.costs].iat[row]) for row in blank):
        work.append("costs")
    if blank and path.suffix.lower() == ".xlsx":
        from worthwhile.io.tables.workbook import has_colours

        work += ["coloured cells"] if has_colours(path) else []
    if work:
        raise InputError(
            f"{path} holds someone's work that `tell` does not read: {work[0]}. Move any answers "
            "into its answer column and tell it. To go on, name another file."
        )
