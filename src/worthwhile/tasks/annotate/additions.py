"""Tagged sentences that were never asked for."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from worthwhile.errors import InputError, WorthwhileError, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.corpora import BLANK, ENDINGS, wording
from worthwhile.io.spellings import is_same_cell
from worthwhile.io.tables import as_table
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.annotate.corpus import CorpusPool, corpora_of
from worthwhile.tasks.base import Addition
from worthwhile.tasks.matching.exports import check_numbered_export


def additions(
    pool: CorpusPool,
    sources: Iterable[str],
    history: History,
    located: Iterable[tuple[int | None, Record]],
    given: Any,
    cost: float | None,
    now: float,
) -> Iterator[Addition]:
    """An "added" event for each, or the query that it repeats. One with no source is right.

    `located` are the answered and pending records, each after its sentence's row.
    """
    spellings: dict[str, str | None] = {"": None, **{key(name): name for name in sources}}
    standing = {
        (row, wording((r.opening.inputs or {})["words"]), r.opening.source): (r.opening, r.answer)
        for row, r in located
    }
    number = history.next_query
    for place, row, words, voter, tags in _read(pool, given):
        item, source = (
            None if row is None else pool.items[row],
            spellings.setdefault(key(voter), voter),
        )
        subject: tuple[Any, ...] = row, wording(words), source
        if subject not in standing:
            inputs = {"words": words, "layer": pool.layer}
            event = Event("added", number, now, item, source, cost or 0.0, inputs, tags)
            standing[subject], number = (event, tags), number + 1
            yield Addition(event.query, (event,))
            continue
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
        yield Addition(event.query)


Sentences = Iterator[tuple[str, int | None, list[str], str, list[str]]]


def _read(pool: CorpusPool, given: Any) -> Sentences:
    is_file = isinstance(given, str | os.PathLike)
    if is_file and not str(given).lower().removesuffix(".gz").endswith(ENDINGS):
        return _of_table(pool, given)
    return _of_table(pool, given) if isinstance(given, pd.DataFrame) else _of_corpora(pool, given)


def _of_corpora(pool: CorpusPool, given: Any) -> Sentences:
    """Equal sentences with no id are about different rows, unless different people tagged them."""
    every = (
        own
        for corpus in corpora_of(given, "What is added", pool.encoding)
        for own in corpus.sentences
    )
    tagged = [own for own in every if {*own.tags(pool.layer)} != {BLANK}]
    turns, named = Counter[tuple[str, str]](), []
    for own in tagged:
        turns[turn := (wording(own.words), key(own.notes.get("source", "")))] += 1
        named.append((own.notes.get("sent_id") or f" {turns[turn]}", own.words))
    for own, row in zip(tagged, pool.rows(named), strict=True):
        yield own.place(), row, own.words, own.notes.get("source", ""), pool.tags_of(own)


def _of_table(pool: CorpusPool, given: Any) -> Sentences:
    table = as_table(given, "the added table")
    items, answers = (
        table.column("item", "the sentences' ids"),
        table.column("answer", "their tags"),
    )
    if all(item.isdecimal() for item in pool.items):
        check_numbered_export(table)
    written = table.find("words")
    voters = table.find("source") or table.find("annotator")
    for n, (item, answer) in enumerate(zip(table.cells[items], table.cells[answers], strict=True)):
        if (row := pool.matcher.by_id(text(item), {}, table.place(n))) is None:
            raise InputError(f"{table.place(n)}: the corpus has no sentence {quoted(item)}.")
        words, voter = (
            pool.sentences[row].words,
            text(table.cells[voters].iat[n]) if voters else "",
        )
        if written and not is_same_cell(table.cells[written].iat[n], " ".join(words)):
            raise InputError(f"{table.place(n)}: the sentence {quoted(item)} has other words now.")
        yield table.place(n), row, words, voter, pool.typed(answer, words, table.place(n))
