"""The two editions of a tagged corpus (§9.2): the best tags, and those with their probabilities."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from worthwhile.beliefs.tagging.tagger import Tagging
from worthwhile.errors import InputError, warn
from worthwhile.io.corpora import MAX_BYTES, Corpus, is_corpus, write_bytes
from worthwhile.io.files import read_bytes, replacing
from worthwhile.storage.history import History
from worthwhile.tasks.annotate.state import overruling
from worthwhile.tasks.annotate.task import AnnotateTask

LEAST_SHOWN = 0.001


def write_edition(
    path: Path,
    history: History,
    task: AnnotateTask,
    given: Any,
    probabilities: bool,
    keep_tags: bool,
) -> None:
    """Several files become one. An earlier edition is the only file that is written over.

    With `keep_tags`, a word that has been annotated gets a tag that one of its annotators gave.
    """
    if not is_corpus(path):
        raise InputError(
            f"{path}: a corpus is written as CoNLL-U. Name a file that ends in .conllu."
        )
    state = task.state(history, 0, 0)
    corpora, names, tagging = state.tagged(given)
    _check_replaceable(path, corpora, task)
    best = tagging.best.copy()
    if given is None:
        words, theirs = state.overruled()
        if keep_tags:
            best[words] = theirs
        elif len(words):
            warn(overruling(len(words)))
    tags, notes = iter(np.array(names, object)[best]), _notes(names, tagging)
    content = b""
    for corpus in corpora:
        lines = (
            own.tagged(
                task.pool.layer,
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
        _receipt(path).write_bytes(_digest(draft))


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


def _check_replaceable(path: Path, corpora: list[Corpus], task: AnnotateTask) -> None:
    if not path.exists():
        return
    read = {own.path for own in (*corpora, *task.pool.corpora) if own.path}
    if any(file.exists() and path.samefile(file) for file in read):
        raise InputError(
            f"{path} is the corpus itself, which is never written over. Name another file."
        )
    if not (_receipt(path).is_file() and _receipt(path).read_bytes() == _digest(path)):
        raise InputError(f"{path} exists, and is not as `export` left it. Name another file.")


def _receipt(path: Path) -> Path:
    """An edition can carry no mark of its own, so its digest lies beside it."""
    return path.with_name(f".{path.name}.sha256")


def _digest(path: Path) -> bytes:
    return hashlib.sha256(read_bytes(path, 8 * MAX_BYTES)).hexdigest().encode()
