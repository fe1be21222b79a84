"""Sheets of queries that go out with an empty `answer` column and come back filled."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, quoted
from worthwhile.inputs.cells import is_number, key, text
from worthwhile.inputs.files import replacing
from worthwhile.inputs.sheets import check_ending, restored, write_table
from worthwhile.inputs.tables import read_table
from worthwhile.jobs.base import Job
from worthwhile.jobs.history import History
from worthwhile.jobs.pool import read_costs
from worthwhile.study.results import Query
from worthwhile.study.rules import Reply, tellings

_ID_NAMES = ("id", "query", "query_id", "query id")
_OWN_NAMES = (*_ID_NAMES, "item", "source", "answer", "cost")


def write_sheet(path: Path, queries: Sequence[Query], history: History, job: Job) -> None:
    check_ending(path)
    check_replaceable(path, history, job)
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
            **{_heading(name): cell for name, cell in query.x.items()},
        }
        for query in queries
    ]
    return pd.DataFrame(rows, dtype=object)


def read_sheet(path: Path, history: History, job: Job) -> tuple[list[Reply], int]:
    """The replies on a filled sheet, and how many of its rows are still blank."""
    table = read_table(path)
    ids = next(filter(None, map(table.find, _ID_NAMES)), None) or table.column(
        "id", "the query ids"
    )
    items = table.find("item")
    priced = None if "cost" in map(key, job.answer_columns) else table.find("cost")
    newest = history.records[len(history.records)].opening.inputs if history.records else None
    inputs = {name: found for name in newest or {} if (found := table.find(_heading(name)))}
    entries = job.entries(table, inputs)
    costs = read_costs(table, priced, job.conventions) if priced else [None] * len(table)
    replies = []
    for row, (query, entry, cost) in enumerate(zip(table.cells[ids], entries, costs, strict=True)):
        if entry is None:
            continue
        try:
            record = history.find(text(query))
        except WorthwhileError as error:
            raise InputError(f"{table.place(row)}: {error}") from None
        item = restored(text(table.cells[items].iat[row])) if items else ""
        if item and not _same_item(item, record.opening.item or ""):
            raise InputError(
                f"{table.place(row)}: {record.id} is about the item {quoted(record.opening.item)}, "
                f"not {quoted(item)}. The sheet may be another study's, or one column was sorted "
                "alone. If a spreadsheet only rewrote the ids, delete the `item` column."
            )
        replies.append(Reply(record.id, entry, cost, table.place(row)))
    return replies, len(table) - len(replies)


def check_replaceable(path: Path, history: History, job: Job) -> None:
    """Refuse to write over anything but a sheet that holds no answer still to be told."""
    if not path.exists():
        return
    try:
        replies, _ = read_sheet(path, history, job)
    except WorthwhileError:
        raise InputError(
            f"{path} exists and is not a sheet of this study. Name another file."
        ) from None
    with contextlib.suppress(WorthwhileError):
        if not tellings(history, job, replies, 0):
            return
    raise InputError(
        f"{path} holds answers that have not been told. Tell it first, or name another file."
    )


def _heading(name: str) -> str:
    return f"{name} (input)" if key(name) in _OWN_NAMES else name


def _same_item(written: str, item: str) -> bool:
    """Allowing for a spreadsheet, which turns 007 into 7 and rounds long numbers."""
    if is_number(written) and is_number(item):
        numbers = [float(spelling.replace(",", ".")) for spelling in (written, item)]
        return abs(numbers[0] - numbers[1]) <= (1e-5 * abs(numbers[1]) if numbers[1] > 1e11 else 0)
    return key(written) == key(item)
