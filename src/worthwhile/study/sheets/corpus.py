"""Sheets of an annotate study: pre-tagged sentences in CoNLL-U, which come back corrected."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.io.corpora import (
    BLANK,
    Sentence,
    comments,
    is_corpus,
    of_words,
    read_corpus,
    wording,
    write_bytes,
)
from worthwhile.io.files import replacing
from worthwhile.storage.history import History, Record
from worthwhile.study.rules import Reply
from worthwhile.tasks.annotate.task import AnnotateTask
from worthwhile.tasks.base import FAILED, Entry

UNLIKELY = 8  # expected corrections, of which none is made only if nobody looked
_OURS = re.compile(r"# *(query|source|seconds|checked) *=")
_NAMING = re.compile(r"# *(sent_id|text) *=")
_ONLY_TAGS = "Change only the tags. For sentences that were not asked for, use `add`."


def write_sheet(path: Path, queries: Sequence[Query], history: History, task: AnnotateTask) -> None:
    if not is_corpus(path):
        raise InputError(f"{path}: sentences go out as CoNLL-U. Name a file that ends in .conllu.")
    if path.exists():
        _check_replaceable(path, history, task)
    lines = [line for own in _sheet_lines(queries, task) for line in (*own, "")]
    with replacing(path, keep=bool(queries)) as draft:
        write_bytes(draft, "\n".join([*lines, ""]).encode(), path.suffix == ".gz")


def _sheet_lines(queries: Sequence[Query], task: AnnotateTask) -> Iterator[list[str]]:
    """Each query's sentence as the corpus has it, with the tags offered and its own comments."""
    pool = task.pool
    rows = pool.rows((query.item, query.x["words"]) for query in queries)
    for query, row in zip(queries, rows, strict=True):
        words = query.x["words"]
        sentence = of_words([(words, 1)], "").sentences[0] if row is None else pool.sentences[row]
        own = [line.rstrip("\r") for line in sentence.tagged(pool.layer, query.x["tags"])]
        body = [line for line in own if line.strip() and not _OURS.match(line)]
        while body[-1].startswith("#"):
            body.pop()
        yield [*comments({"query": query.id, "source": query.source}), *body]


def read_sheet(path: Path, history: History, task: AnnotateTask) -> tuple[list[Reply], int]:
    """The replies, and how many sentences are still to do: those with no tag at all, those marked
    `# checked = no`, and a last stretch that cannot have been looked at.
    """
    sentences = read_corpus(path, task.pool.encoding).sentences
    replies, unchanged = list[Reply](), list[float]()
    for sentence, record in zip(sentences, _records(sentences, history, task), strict=True):
        mark, tags = key(sentence.notes.get("checked", "")), _tags(sentence, task)
        if mark not in ("", "yes", "no", "failed"):
            raise InputError(
                f"{sentence.place()}: `checked` is yes, no or failed, not {quoted(mark)}."
            )
        if mark == "no" or (mark != "failed" and {*tags} == {BLANK}):
            continue
        answer: Any = FAILED if mark == "failed" else task.pool.tags_of(sentence)
        replies.append(
            Reply(record.id, Entry(answer, seconds=_seconds(sentence)), None, sentence.place())
        )
        is_as_sent = (
            tags == (record.opening.inputs or {}).get("tags") and record.state != "answered"
        )
        is_vouched = bool(mark or replies[-1].entry.seconds)
        expected = (record.opening.forecast or {}).get("corrections", 0)
        unchanged = [*unchanged, expected] if is_as_sent and not is_vouched else []
    if sum(unchanged) > UNLIKELY:
        del replies[-len(unchanged) :]
    return replies, len(sentences) - len(replies)


def _records(sentences: list[Sentence], history: History, task: AnnotateTask) -> list[Record]:
    """Each sentence's query. If an editor has dropped the comments, it is known by its words."""
    found = {own: _named(own, history) for own in sentences if own.notes.get("query")}
    taken, asked = {record.id for record in found.values()}, defaultdict[str, list[Record]](list)
    unnamed = defaultdict[tuple[Any, ...], list[Sentence]](list)
    for own in sentences:
        if own not in found:
            marks = wording(own.words), own.notes.get("sent_id"), own.notes.get("source")
            unnamed[marks].append(own)
    for record in history.records.values() if unnamed else ():
        if record.id not in taken:
            asked[wording((record.opening.inputs or {})["words"])].append(record)
    # A sheet with a sentence that is told, and not asked again, has been told before.
    is_told = any(
        asked[words] and all(record.state == "answered" for record in asked[words])
        for words, _, _ in unnamed
    )
    for (words, item, source), twins in unnamed.items():
        options = [own for own in asked[words] if own.id not in taken] or asked[words]
        options = [own for own in options if own.opening.item == item] or options
        options = [
            own for own in options if source and key(own.opening.source) == key(source)
        ] or options
        chosen = _among(twins, options, is_told, task)
        found |= zip(twins, chosen, strict=True)
        taken |= {record.id for record in chosen}
    return [found[own] for own in sentences]


def _named(sentence: Sentence, history: History) -> Record:
    try:
        record = history.find(sentence.notes["query"])
    except WorthwhileError as error:
        raise InputError(f"{sentence.place()}: {error}") from None
    if wording((record.opening.inputs or {})["words"]) != wording(sentence.words):
        raise InputError(
            f"{sentence.place()}: these words are not those that {record.id} asked about. "
            f"{_ONLY_TAGS}"
        )
    return record


def _among(
    twins: list[Sentence], options: list[Record], is_told: bool, task: AnnotateTask
) -> list[Record]:
    """A query for each of a sheet's equal sentences, in the order in which they were asked."""
    if not options:
        raise InputError(f"{twins[0].place()}: these words were never asked about. {_ONLY_TAGS}")
    written = [_tags(own, task) for own in twins]

    def rank(record: Record) -> int:
        is_repeat = record.state == "answered" and record.answer in written
        if is_repeat and is_told:
            return 0
        return 1 if record.state in ("pending", "undone") else 2 if is_repeat else 3

    ranked = sorted(options, key=lambda record: (rank(record), -record.opening.query))
    chosen, rest = ranked[: len(twins)], ranked[len(twins) :]
    if rest and rank(rest[0]) == rank(chosen[-1]) == 1:
        ids = listed(own.id for own in options if rank(own) == 1)
        raise InputError(
            f"{twins[0].place()}: this sentence is open as {ids}. "
            f"Say which it is with a line above it, such as: # query = {rest[0].id}"
        )
    chosen.sort(key=lambda record: record.opening.query)
    return [*chosen, *chosen[-1:] * (len(twins) - len(chosen))]


def _tags(sentence: Sentence, task: AnnotateTask) -> list[str]:
    return [*map(task.pool.current, sentence.tags(task.pool.layer))]


def _seconds(sentence: Sentence) -> float | None:
    typed = sentence.notes.get("seconds", "")
    if not typed:
        return None
    if not (found := re.fullmatch(r"(?:(\d{1,4}):)?(\d{1,7}(?:[.,]\d+)?) *s?", typed)):
        raise InputError(f"{sentence.place()}: write `seconds` as 84 or 1:24, not {quoted(typed)}.")
    return 60 * int(found[1] or 0) + float(found[2].replace(",", "."))


def _check_replaceable(path: Path, history: History, task: AnnotateTask) -> None:
    """Only a sheet of this study is written over, and only if nobody's work would go with it."""
    try:
        sentences = read_corpus(path, task.pool.encoding).sentences
        records = [_named(own, history) for own in sentences if own.notes.get("query")]
    except WorthwhileError:
        sentences, records = [], []
    if not records or len(records) < len(sentences):
        raise InputError(f"{path} exists and is not a sheet of this study. Name another file.")
    queries = [
        Query(
            own.id,
            item,
            {"tags": own.answer or [BLANK] * len(x["words"]), **x},
            own.opening.source or "",
            0,
            0,
        )
        for own, (item, x) in zip(records, task.subjects(history, records), strict=True)
    ]
    for sentence, record, sent in zip(sentences, records, _sheet_lines(queries, task), strict=True):
        tags, offered = _tags(sentence, task), (record.opening.inputs or {}).get("tags")
        is_marked = key(sentence.notes.get("checked", "no")) != "no" or "seconds" in sentence.notes
        if tags not in (record.answer, offered) or (is_marked and not record.is_paid):
            raise InputError(
                f"{path} holds corrections that are not told yet. Tell it, or name another file."
            )
        if _remarks(sentence.tagged(task.pool.layer, offered or tags)) - _remarks(sent):
            raise InputError(
                f"{sentence.place()}: the sheet holds comments or other columns that someone has "
                "written, and that `tell` does not read. Name another file."
            )


def _remarks(lines: Sequence[str]) -> set[str]:
    """The lines, but for those that `tell` reads and those that name the sentence."""
    tidy = (unicodedata.normalize("NFC", line.strip()) for line in lines)
    return {line for line in tidy if line and not _OURS.match(line) and not _NAMING.match(line)}
