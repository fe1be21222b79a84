"""Sheets of an annotate study: pre-tagged sentences in CoNLL-U, which come back corrected."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from worthwhile.errors import InputError, WorthwhileError, quoted
from worthwhile.inputs.cells import key
from worthwhile.inputs.corpora import (
    BLANK,
    Sentence,
    comments,
    is_corpus,
    of_words,
    read_corpus,
    write_bytes,
)
from worthwhile.inputs.files import replacing
from worthwhile.jobs.annotate.job import AnnotateJob
from worthwhile.jobs.base import FAILED, Entry
from worthwhile.jobs.history import History, Record
from worthwhile.study.results import Query
from worthwhile.study.rules import Reply

UNLIKELY = 8  # expected corrections, of which none is made only if nobody looked
_OURS = re.compile(r"# *(query|source|seconds|checked) *=")


def write_sheet(path: Path, queries: Sequence[Query], history: History, job: AnnotateJob) -> None:
    if not is_corpus(path):
        raise InputError(f"{path}: sentences go out as CoNLL-U. Name a file that ends in .conllu.")
    if path.exists():
        _check_replaceable(path, history, job)
    lines, shelf = [], job.shelf
    for query in queries:
        row = shelf.row_of(query.item, words := query.x["words"])
        sentence = of_words([(words, 1)], "").sentences[0] if row is None else shelf.sentences[row]
        own = [line.rstrip("\r") for line in sentence.tagged(shelf.layer, query.x["tags"])]
        body = [line for line in own if line.strip() and not _OURS.match(line)]
        while body[-1].startswith("#"):
            body.pop()
        lines += [*comments({"query": query.id, "source": query.source}), *body, ""]
    with replacing(path, keep=bool(queries)) as draft:
        write_bytes(draft, "\n".join([*lines, ""]).encode(), path.suffix == ".gz")


def read_sheet(path: Path, history: History, job: AnnotateJob) -> tuple[list[Reply], int]:
    """The replies, and how many sentences are still to do: those with no tag at all, those marked
    `# checked = no`, and a last stretch that cannot have been looked at.
    """
    sentences = read_corpus(path).sentences
    replies, unchanged = list[Reply](), list[float]()
    for sentence in sentences:
        record, notes = _record(sentence, history), sentence.notes
        mark, tags = key(notes.get("checked", "")), sentence.tags(job.shelf.layer)
        if mark not in ("", "yes", "no", "failed"):
            raise InputError(
                f"{sentence.place()}: `checked` is yes, no or failed, not {quoted(mark)}."
            )
        if mark == "no" or (mark != "failed" and {*tags} == {BLANK}):
            continue
        answer: Any = FAILED if mark == "failed" else job.shelf.tags_of(sentence)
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


def _record(sentence: Sentence, history: History) -> Record:
    """If an editor has dropped the comments, the sentence is known by its words."""
    if name := sentence.notes.get("query"):
        try:
            found = [history.find(name)]
        except WorthwhileError as error:
            raise InputError(f"{sentence.place()}: {error}") from None
    else:
        found = [*history.having("answered", "expired", "cancelled"), *history.having("pending")]
    same = [r for r in found if (r.opening.inputs or {})["words"] == sentence.words]
    if not same:
        about = f"are not those that {name} asked about" if name else "were never asked about"
        raise InputError(
            f"{sentence.place()}: these words {about}. Change only the tags. For sentences that "
            "were not asked for, use `add`."
        )
    return same[-1]


def _seconds(sentence: Sentence) -> float | None:
    typed = sentence.notes.get("seconds", "")
    if not typed:
        return None
    if not (found := re.fullmatch(r"(?:(\d{1,4}):)?(\d{1,7}(?:[.,]\d+)?) *s?", typed)):
        raise InputError(f"{sentence.place()}: write `seconds` as 84 or 1:24, not {quoted(typed)}.")
    return 60 * int(found[1] or 0) + float(found[2].replace(",", "."))


def _check_replaceable(path: Path, history: History, job: AnnotateJob) -> None:
    """Only a sheet of this study that holds no correction still to be told."""
    try:
        sentences = read_corpus(path).sentences
        records = [_record(own, history) for own in sentences if "query" in own.notes]
    except WorthwhileError:
        sentences, records = [], []
    if not records or len(records) < len(sentences):
        raise InputError(f"{path} exists and is not a sheet of this study. Name another file.")
    for sentence, record in zip(sentences, records, strict=True):
        if sentence.tags(job.shelf.layer) not in (
            record.answer,
            (record.opening.inputs or {}).get("tags"),
        ):
            raise InputError(
                f"{path} holds corrections that are not told yet. Tell it, or name another file."
            )
