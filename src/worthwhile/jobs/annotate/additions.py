"""Tagged sentences that were never asked for."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, quoted
from worthwhile.inputs.cells import key, text
from worthwhile.inputs.corpora import BLANK
from worthwhile.inputs.tables import as_table
from worthwhile.jobs.annotate.shelf import Shelf, corpora_of
from worthwhile.jobs.history import Event, History


def additions(
    shelf: Shelf,
    sources: Iterable[str],
    history: History,
    given: Any,
    cost: float | None,
    now: float,
) -> Iterator[Event]:
    """An "added" event for each, or the event that it repeats. One with no source is right."""
    spellings: dict[str, str | None] = {"": None, **{key(name): name for name in sources}}
    standing = {
        (r.opening.item, *(r.opening.inputs or {})["words"], r.opening.source): (
            r.opening,
            r.answer,
        )
        for r in history.having("answered", "pending")
    }
    number = history.next_query
    read = _of_frame if isinstance(given, pd.DataFrame) else _of_files
    for place, row, words, voter, tags in read(shelf, given):
        item, source = (
            None if row is None else shelf.items[row],
            spellings.setdefault(key(voter), voter),
        )
        subject: tuple[Any, ...] = item, *words, source
        if subject not in standing:
            inputs = {"words": words, "layer": shelf.layer}
            event = Event("added", number, now, item, source, cost or 0.0, inputs, tags)
            standing[subject], number = (event, tags), number + 1
        event, answer = standing[subject]
        if answer is None:
            raise WorthwhileError(
                f"{place}: this sentence is pending as q{event.query}. Use `tell`."
            )
        if answer != tags and item is not None:
            raise WorthwhileError(
                f"{place}: this sentence already has other tags, as q{event.query}. To change "
                "them, `undo` that first."
            )
        yield event


Added = Iterator[tuple[str, int | None, list[str], str, list[str]]]


def _of_files(shelf: Shelf, given: Any) -> Added:
    for corpus in corpora_of(given, "What is added"):
        for own in (own for own in corpus.sentences if {*own.tags(shelf.layer)} != {BLANK}):
            row = shelf.row_of(own.notes.get("sent_id"), own.words)
            yield own.place(), row, own.words, own.notes.get("source", ""), shelf.tags_of(own)


def _of_frame(shelf: Shelf, frame: pd.DataFrame) -> Added:
    table = as_table(frame, "the added table")
    items, answers = (
        table.column("item", "the sentences' ids"),
        table.column("answer", "their tags"),
    )
    voters = table.find("source") or table.find("annotator")
    for n, (item, answer) in enumerate(zip(table.cells[items], table.cells[answers], strict=True)):
        if (row := shelf.row_of(text(item))) is None:
            raise InputError(f"{table.place(n)}: the corpus has no sentence {quoted(item)}.")
        words, voter = (
            shelf.sentences[row].words,
            text(table.cells[voters].iat[n]) if voters else "",
        )
        yield table.place(n), row, words, voter, shelf.typed(answer, words, table.place(n))
