"""Sheets of queries that go out with an empty `answer` column and come back filled."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, warn
from worthwhile.inputs.cells import text
from worthwhile.inputs.files import replacing
from worthwhile.inputs.sheets import check_ending, write_table
from worthwhile.inputs.tables import Table, load_table
from worthwhile.jobs.base import Job
from worthwhile.jobs.history import History
from worthwhile.jobs.pool import read_costs
from worthwhile.study.results import Query
from worthwhile.study.rules import Reply, tellings
from worthwhile.study.sheet_rows import SheetRows, heading


def write_sheet(path: Path, queries: Sequence[Query], history: History, job: Job) -> None:
    check_ending(path)
    if path.exists():
        _check_replaceable(path, history, job)
    with replacing(path, keep=bool(queries)) as draft:
        write_table(sheet_of(queries, job), draft, job.answer_columns)


def sheet_of(queries: Sequence[Query], job: Job) -> pd.DataFrame:
    """The sheet to fill in. It shows no money, because it goes to whoever does the work."""
    rows = [
        {
            "id": query.id,
            **({} if query.item is None else {"item": query.item}),
            "source": query.source,
            **dict.fromkeys(job.answer_columns),
            **{heading(name): cell for name, cell in query.x.items()},
        }
        for query in queries
    ]
    return pd.DataFrame(rows, dtype=object)


def read_sheet(path: Path, history: History, job: Job) -> tuple[list[Reply], int]:
    """The replies on a filled sheet, and how many of its rows are still blank."""
    table = job.conventions.read(path)
    replies = _replies(table, rows := SheetRows(table, history, job), job)
    blank = [row for row in range(len(table)) if row not in replies]
    warn(*rows.misplaced_answers(blank))
    return [*replies.values()], len(blank)


def _replies(table: Table, rows: SheetRows, job: Job) -> dict[int, Reply]:
    """The reply on each row that has one."""
    entries = {n: own for n, own in enumerate(job.entries(table, rows.inputs)) if own is not None}
    rows.check(entries)
    costs = read_costs(table, rows.costs, job.conventions) if rows.costs else [None] * len(table)
    return {
        n: Reply(rows.records[n].id, own, costs[n], table.place(n)) for n, own in entries.items()
    }


def _check_replaceable(path: Path, history: History, job: Job) -> None:
    """Refuse to write over anything but what `ask` wrote, with answers that have been told."""
    try:
        table = load_table(path, job.conventions.layout)
        rows = SheetRows(table, history, job)
        replies = _replies(table, rows, job)
    except WorthwhileError as error:
        raise InputError(
            f"{path} exists and is not a sheet of this study, or has a mistake in it, so it is not "
            f"written over. Name another file. ({error})"
        ) from None
    is_told = False
    with contextlib.suppress(WorthwhileError):
        is_told = not tellings(history, job, replies.values(), 0)
    if not is_told:
        raise InputError(
            f"{path} holds answers that have not been told. Tell it first, or name another file."
        )
    blank = [row for row in range(len(table)) if row not in replies]
    work = [*table.extras, *rows.additions(blank)]
    if rows.costs and any(text(table.cells[rows.costs].iat[row]) for row in blank):
        work.append("costs")
    if blank and path.suffix.lower() == ".xlsx":
        from worthwhile.inputs.tables.workbook import has_colours

        work += ["coloured cells"] if has_colours(path) else []
    if work:
        raise InputError(
            f"{path} holds someone's work that `tell` does not read: {work[0]}. Move any answers "
            "into its answer column and tell it. To go on, name another file."
        )
