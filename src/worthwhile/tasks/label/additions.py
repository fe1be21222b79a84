"""Answers that were never asked for: which row each is about, and whether it is new."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, listed, quoted, warn
from worthwhile.io.cells import is_number, key, text
from worthwhile.io.columns import type_columns
from worthwhile.io.tables import Table
from worthwhile.sources.prices import Sources
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import Addition
from worthwhile.tasks.confidences import confidence_column, read_confidences
from worthwhile.tasks.consensus import HEADINGS
from worthwhile.tasks.label.labels import LabelReader
from worthwhile.tasks.label.subjects import Subjects, as_added
from worthwhile.tasks.pool import Pool, read_costs
from worthwhile.tasks.settings import HOUR

MEASURED = ("measured_at", "measured at", "measured", "date", "time", "timestamp")


def additions(
    pool: Pool,
    reader: LabelReader,
    history: History,
    frame: Any,
    cost: float | None,
    now: float,
    declared: Sources,
) -> Iterator[Addition]:
    """An "added" event for each answered row of `frame`, or the query that it repeats.

    If one of the `declared` sources can be wrong, a column can say whose vote each answer is.
    """
    table, exported = as_added(pool.conventions.read(frame, "the added table"), history, pool)
    sources = Sources() if declared.are_right.all() else declared
    named = (table.find(name) for name in HEADINGS["annotator"] if not pool.table.find(name))
    if voters := next(filter(None, named), None):
        others = table.cells[voters].drop(table.cells.index[[*exported]])
        _warn_of_undeclared({*map(text, others)} - {""}, declared, table.name)
    voters = voters if sources else None
    stated = confidence_column(table, [*pool.table.cells])
    answers = reader.answers.column(table, column := _answer_column(pool, table, voters, stated))
    strays = [
        n
        for n in table.cells
        if not pool.table.find(n) and key(n) not in ("item", "cost", *MEASURED)
    ]
    if (
        sources
        and not voters
        and (strays := [name for name in strays if name not in (column, stated)])
    ):
        raise InputError(
            f"{table.name}: if {listed(strays)} says who answered, name it 'source'. Otherwise "
            "leave it out: an answer with no source is taken as right."
        )
    repeating, turns = {name for name, own in sources.items() if own.repeats}, Counter[Any]()
    spellings = {key(r.opening.source): r.opening.source for r in history.records.values()}
    spellings |= {"": None, **{key(name): name for name in sources}}
    priced = None if pool.table.find("cost") or cost is not None else table.find("cost")
    costs = read_costs(table, priced, pool.conventions) if priced else [cost] * len(table)
    confidences = read_confidences(table, None if stated == column else stated, pool.conventions)
    times = _times(pool, table, now) if reader.half_life else {}
    standing = _standing(reader, history, now, repeating if sources else None)
    known = reader.known if reader.is_fresh(reader.known_since(history, now), now) else {}
    outside = reader.locator.split(history, history.having("answered", "pending"))[1]
    subjects, number = Subjects(pool, reader.locator, table, frame, outside), history.next_query
    for position, answer in answers.items():
        if position in exported:
            yield _repeated(reader, history, exported[position], answer, table.place(position))
            continue
        (subject, fields), place = subjects.identify(position), table.place(position)
        if position in times:
            subject = subject, times[position]
        voter = text(table.cells[voters].iat[position]) if voters else ""
        if source := spellings.setdefault(key(voter), voter):
            subject, fields = (subject, source), {**fields, "source": source}
            if source in sources:
                fields["forecast"] = {"right": sources[source].is_right}
        if (confidence := confidences[position]) is not None:
            fields = {**fields, "forecast": fields.get("forecast", {}) | {"confidence": confidence}}
        if source in repeating:  # its like votes on a row are told apart by their number
            turns[subject, answer] += 1
            subject = subject, answer, turns[subject, answer]
        if subject in known and known[subject] != answer:
            raise WorthwhileError(
                f"{place}: the pool's column {quoted(pool.known)} has another answer for this "
                "row. Correct it there."
            )
        if subject in standing:
            yield _repeated(reader, history, standing[subject], answer, place)
            continue
        name, paid = reader.answers.spelled(answer), costs[position] or 0.0
        event = Event("added", number, times.get(position, now), cost=paid, answer=name, **fields)
        standing[subject], number = Record(event, "answered", name), number + 1
        yield Addition(event.query, (event,))
    subjects.warn_of_copies()


def _warn_of_undeclared(names: set[str], sources: Sources, place: str) -> None:
    """Warn of sources that an added table names, and that may not be read as the user expects."""
    known = [*map(key, sources)]
    others = sorted(name for name in names if key(name) not in known)
    if others and sources.are_right.all():
        warn(
            f"{place}: the answers of {listed(others, 5)} are taken as right, like the study's own "
            'sources. If they can be wrong, `undo` them, declare one with accuracy = "learn", and '
            "add them again."
        )
    elif alike := [name for name in others if get_close_matches(key(name), known, 1, 0.85)]:
        warn(
            f"{place}: {listed(alike, 5)} is not a source of the study, so its errors will be "
            "learned. If the name is mistyped, `undo` those answers."
        )


def _repeated(
    reader: LabelReader, history: History, record: Record, answer: Any, place: str
) -> Addition:
    """A row about the same subject as the record, which must have this same answer."""
    if record.state == "pending":
        raise WorthwhileError(f"{place}: this row is pending as {record.id}. Use `tell`.")
    if reader.answers.stored(record) == answer:
        return Addition(record.opening.query)
    mend = f"as {record.id}. To change it, `undo` that first."
    if record.opening.query not in history.records:
        mend = "higher up in the table. Keep one."
    if record.opening.source and record.opening.kind == "added":
        mend += " A source that answers a row more than once needs `repeats = true`."
    raise WorthwhileError(
        f"{place}: this row already has the answer {quoted(record.answer)}, {mend}"
    )


def _standing(
    reader: LabelReader, history: History, now: float, repeating: set[str] | None
) -> dict[Any, Record]:
    """The open and fresh records by their subject, and all by their subject and time."""
    live = history.having("answered", "pending")
    inside, outside = reader.locator.split(history, live)
    pairs: list[tuple[Any, Record]] = [*((reader.locator.subject(r), r) for r in outside), *inside]
    found, turns = {}, Counter[Any]()
    for row, record in pairs:
        source = record.opening.source if repeating is not None else None
        is_fresh = record.state == "pending" or reader.is_fresh(record.answered_at, now)
        dated = row, record.answered_at
        for subject in (dated, row) if is_fresh else (dated,):
            subject = (subject, source) if source else subject
            if source in (repeating or ()) and record.opening.kind == "added":
                turns[subject, answer := reader.answers.stored(record)] += 1
                subject = subject, answer, turns[subject, answer]
            found[subject] = record
    return found


def _times(pool: Pool, table: Table, now: float) -> dict[int, float]:
    """When each row that says so was measured. A time with no zone is taken as UTC."""
    spare = (table.find(name) for name in MEASURED if not pool.table.find(name))
    column = next(filter(None, spare), None)
    if column is None:
        return {}
    if len(odd := np.flatnonzero(table.cells[column].map(is_number))):
        raise InputError(f"{table.place(int(odd[0]), column)}: write the date as 2024-03-01.")
    dates = type_columns(table, {column: "date"}, pool.conventions).values[column].dropna()
    times = (dates - pd.Timestamp(0)).dt.total_seconds()
    if len(late := times.index[times > now + 24 * HOUR]):
        raise InputError(f"{table.place(late[0], column)}: that time has not come yet.")
    return times.to_dict()


def _answer_column(pool: Pool, table: Table, voters: str | None, stated: str | None) -> str:
    spare = [n for n in table.cells if not pool.table.find(n) and key(n) not in ("item", "cost")]
    spare = [n for n in spare if key(n) not in MEASURED and n not in (voters, stated)] or spare
    named = next((name for name in spare if key(name) in ("answer", "y")), None)
    found = named or (pool.known and table.find(pool.known)) or (len(spare) == 1 and spare[0])
    if not found:
        raise InputError(
            f"{table.name}: name the column that holds the answers 'answer'. It has "
            f"{listed(table.cells)}."
        )
    return found
