"""A study's answers as a table, and as a sheet."""

from pathlib import Path
from typing import Any

import pandas as pd

from worthwhile.errors import WorthwhileError, warn
from worthwhile.io.cells import key
from worthwhile.io.files import replacing
from worthwhile.io.sheets import check_replaceable, write_table
from worthwhile.storage.history import ANSWER_COLUMNS, History, Record, measured
from worthwhile.tasks.base import Task


def answer_table(history: History, task: Task, inputs: bool) -> pd.DataFrame:
    """A row for each answer that stands, in the order of the queries. See `Study.answers`."""
    records = history.having("answered")
    try:
        items = task.items(history, records)
        cells = [x for _, x in task.subjects(history, records)] if inputs else []
    except WorthwhileError as error:  # the answers can be had even while the pool is refused
        warn(f"The items are given as they were when asked, since: {error}")
        items = [record.opening.item for record in records]
        cells = [record.opening.inputs or {} for record in records]
    columns = (
        pd.Series([record.id for record in records], dtype=object),
        pd.Series(items, dtype=object),
        pd.Series(
            [as_typed(record, task) for record in records], dtype=None if records else object
        ),
        pd.Series([record.opening.source for record in records], dtype=object),
        pd.Series([record.charged for record in records], dtype=float),
        pd.to_datetime([round(1e3 * own.answered_at) for own in records], unit="ms", utc=True),
        pd.Series([record.seconds for record in records], dtype=float),
    )
    table = pd.DataFrame(dict(zip(ANSWER_COLUMNS, columns, strict=True)))
    if any(record.confidence is not None for record in records):
        table["confidence"] = pd.Series([record.confidence for record in records], dtype=float)
    if not inputs:
        return table
    rows = [{**x, **(own.moved or {})} for x, own in zip(cells, records, strict=True)]
    given = pd.DataFrame(rows).map(lambda own: " ".join(own) if isinstance(own, list) else own)
    return table.join(given.rename(columns=lambda n: f"{n} (input)" if key(n) in table else n))


def write_answers(path: Path, answers: pd.DataFrame) -> None:
    """Write them over nothing but an earlier export. Times are in UTC, to the second."""
    earlier = [name for name in answers if name != "confidence"]
    forms = [*answers], earlier, [*ANSWER_COLUMNS], [*ANSWER_COLUMNS, "confidence"]
    check_replaceable(path, lambda names: names in forms, "is not an export of answers")
    with replacing(path) as draft:
        write_table(answers.assign(time=answers["time"].dt.strftime("%Y-%m-%d %H:%M:%SZ")), draft)


def as_typed(record: Record, task: Task) -> Any:
    """The answer in the form that `tell` takes from the shell."""
    answer = record.answer
    if isinstance(answer, dict):
        pairs = " ".join(f"{name}={value}" for name, value in measured(answer).items())
        return (
            next(iter(answer.values())) if len(answer) == len(task.answer_columns) == 1 else pairs
        )
    return " ".join(answer) if isinstance(answer, list) else answer
