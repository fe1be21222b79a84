"""The two editions of a tagged corpus (§9.2): the best tags, and those with their probabilities."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from worthwhile.beliefs.tagging.tagger import Tagging
from worthwhile.errors import InputError
from worthwhile.inputs.corpora import Corpus, is_corpus, read_corpus, write_bytes
from worthwhile.inputs.files import replacing
from worthwhile.jobs.annotate.job import AnnotateJob
from worthwhile.jobs.history import History

LEAST_SHOWN = 0.001


def write_edition(
    path: Path, history: History, job: AnnotateJob, given: Any, probabilities: bool
) -> None:
    """Several files become one. An earlier edition is the only file that is written over."""
    if not is_corpus(path):
        raise InputError(
            f"{path}: a corpus is written as CoNLL-U. Name a file that ends in .conllu."
        )
    corpora, names, tagging = job.tagged(history, given)
    _check_replaceable(path, corpora, job)
    tags, notes = iter(np.array(names, object)[tagging.best]), _notes(names, tagging)
    content = b""
    for corpus in corpora:
        lines = (
            own.tagged(
                job.shelf.layer,
                [next(tags) for _ in own.words],
                [next(notes) for _ in own.words if probabilities],
            )
            for own in corpus.sentences
        )
        if content:
            content += b"\n\n"[content[-4:].replace(b"\r", b"")[-2:].count(b"\n") :]
            corpus = Corpus(corpus.sentences)
        content += corpus.content(lines)
    with replacing(path) as draft:
        write_bytes(draft, content, path.suffix == ".gz")


def _notes(names: list[str], tagging: Tagging) -> Iterator[str]:
    """Tags are percent-encoded, since `|` and `=` mean something in MISC."""
    safe = [quote(name, safe="$") for name in names]
    for tags, chances in zip(tagging.tags, tagging.chances, strict=True):
        ranked = sorted(zip(chances.tolist(), tags.tolist(), strict=True), reverse=True)
        shown = (
            f"{safe[tag]}:{round(p, 3):g}"
            for p, tag in ranked
            if p >= min(LEAST_SHOWN, ranked[0][0])
        )
        yield f"TagProbs={','.join(shown)}"


def _check_replaceable(path: Path, corpora: list[Corpus], job: AnnotateJob) -> None:
    if not path.exists():
        return
    read = {Path(own.sentences[0].file) for own in (*corpora, *job.shelf.corpora)}
    if any(file.exists() and path.samefile(file) for file in read):
        raise InputError(
            f"{path} is the corpus itself, which is never written over. Name another file."
        )
    there = read_corpus(path).sentences
    is_same = [own.words for own in there] == [own.words for c in corpora for own in c.sentences]
    if not is_same or any("query" in own.notes for own in there):
        raise InputError(f"{path} exists and is not an edition of this corpus. Name another file.")
