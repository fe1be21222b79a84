"""A study's corpus: its sentences' ids, what an error in each costs, and which tags are allowed."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.beliefs.tagging.features import Text
from worthwhile.errors import InputError, listed, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.io.corpora import (
    BLANK,
    Corpus,
    Sentence,
    number_through,
    of_words,
    read_corpus,
    tidy,
    wording,
)
from worthwhile.io.expressions import Named, expression
from worthwhile.io.inputs import Inputs
from worthwhile.tasks.annotate.settings import CorpusData, Errors
from worthwhile.tasks.matching import Matcher, Reference, RowIndex
from worthwhile.tasks.renaming import final_names

UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
MAX_WORDS, MAX_TAG = 5_000_000, 500


def corpora_of(given: Any, place: str, encoding: str | None = None) -> list[Corpus]:
    """From a file, a list of files, or a list of sentences, each a list of words."""
    parts: Any = [given] if isinstance(given, str | os.PathLike | Corpus) else given
    if not isinstance(parts, Sequence) or not parts:
        raise InputError(f"{place} must name a CoNLL-U or text file, or list several.")
    if all(isinstance(part, str | os.PathLike | Corpus) for part in parts):
        found = [c if isinstance(c, Corpus) else read_corpus(Path(c), encoding) for c in parts]
        number_through(found)
        return found
    if not all(isinstance(part, list | tuple | np.ndarray) for part in parts):
        raise InputError(f"{place} must be files, or sentences that are each a list of words.")
    return [of_words(((own, n) for n, own in enumerate(parts, start=1)), "the sentences")]


class CorpusPool:
    """A sentence's item is its `sent_id` if each has its own, and otherwise its number."""

    def __init__(self, data: CorpusData, origin: str, renamed: Mapping[str, str]) -> None:
        self.corpora, self.layer = (
            corpora_of(data.pool, f"{origin}: data.pool", data.encoding),
            data.layer,
        )
        self.encoding = data.encoding
        self.sentences = [own for corpus in self.corpora for own in corpus.sentences]
        if (count := sum(len(own.words) for own in self.sentences)) > MAX_WORDS:
            raise InputError(f"{origin}: {count:,} words is past the limit of {MAX_WORDS:,}.")
        self.items = items_of(self.sentences)
        self.matcher = Matcher(
            RowIndex("the corpus", self.items, ["words"], self._wordings, spelling=str)
        )
        self._renamed = final_names(renamed, None, origin, self._part)
        allowed = data.tags or ([] if self.layer == "xpos" else UPOS.split())
        self.allowed = [tidy(tag, self.layer) for tag in allowed]
        self._accepted: dict[str, str] = {}
        self._texts: np.ndarray | None = None
        for new in self._renamed.values():
            if "=" not in new:
                self.tag(new, f"{origin}: decision.renamed")
        tagged = (
            (row, own.tags(self.layer)) for row, own in enumerate(self.sentences) if data.known
        )
        self.known = {
            row: self.tags_of(self.sentences[row]) for row, tags in tagged if BLANK not in tags
        }

    @cached_property
    def text(self) -> Text:
        return Text.of([own.words for own in self.sentences])

    @cached_property
    def columns(self) -> Named:
        """What formulas can name."""
        docs, name, file = [], "", None
        for own in self.sentences:
            if own.file != file or "newdoc" in own.notes or "newdoc id" in own.notes:
                name = own.notes.get("newdoc id") or Path(own.file).name
            docs.append(name)
            file = own.file
        return Named(
            doc=np.array(docs, object),
            file=np.array([Path(own.file).name for own in self.sentences], object),
            sent_id=np.array(self.items, object),
            number=np.arange(1.0, len(docs) + 1),
            words=np.array([len(own.words) for own in self.sentences], float),
        )

    def rows(
        self, sentences: Iterable[tuple[str | None, Sequence[str]]], taken: Iterable[int] = ()
    ) -> list[int | None]:
        """Today's row of each sentence, given by its item and its words. None if it is gone."""
        row_of = self.matcher.index.row_of
        return self.matcher.rows(
            [
                Reference(
                    f"item {item}",
                    {"words": wording(words)},
                    item or "",
                    row=row_of(item or ""),
                    may_leave=True,
                )
                for item, words in sentences
            ],
            taken,
        )

    def current(self, tag: str) -> str:
        """The tag in its standard spelling, with today's name for each of its parts."""
        tag = tidy(tag, self.layer)
        if not self._renamed:
            return tag
        parts = [tag] if self.layer == "xpos" else tag.split("|")
        return tidy("|".join(self._renamed.get(own, own) for own in parts), self.layer)

    def error_costs(self, errors: Errors, origin: str) -> Floats:
        """Of one wrong tag in each sentence. Where parts overlap, the last listed counts."""
        x, place = by_name(self.columns), f"{origin}: decision.error_cost"
        costs = x.amounts(expression(errors.error_cost, (), place, x)(x, x.shape), place)
        for pattern, cost in errors.parts.items():
            fits = re.compile(fnmatch.translate(key(pattern))).match
            is_in = np.zeros(len(costs), bool)
            for names in (self.columns[name] for name in ("doc", "file", "sent_id")):
                found = {own for own in {*names} if key(own) == key(pattern) or fits(key(own))}
                is_in |= [own in found for own in names]
            if not is_in.any():
                raise InputError(
                    f"{origin}: decision.parts: no document, file or sent_id matches "
                    f"{quoted(pattern)}. {suggestion(pattern, dict.fromkeys(self.columns.doc))}"
                )
            costs[is_in] = cost
        return costs

    def tags_of(self, sentence: Sentence) -> list[str]:
        tags = enumerate(sentence.tags(self.layer))
        return [self._accepted.get(tag) or self.tag(tag, sentence.place(n)) for n, tag in tags]

    def typed(self, answer: Any, words: Sequence[str], place: str) -> list[str]:
        """From a list of tags, or text with spaces between them."""
        tags = answer.split() if isinstance(answer, str) else answer
        if not isinstance(tags, list | tuple | np.ndarray | pd.Series) or len(tags) != len(words):
            raise InputError(f"{place}: give one tag for each of its {len(words)} words.")
        pairs = enumerate(zip(words, tags, strict=True), start=1)
        return [self.tag(tag, f"{place}, word {n} ({quoted(word)})") for n, (word, tag) in pairs]

    def tag(self, typed: Any, place: str) -> str:
        """As the ledger holds it."""
        if (
            not isinstance(typed, str)
            or len(typed) > MAX_TAG
            or re.search(r"[\s\0\ud800-\udfff]", typed.strip())
        ):
            raise InputError(f"{place}: a tag is short text with no spaces, not {quoted(typed)}.")
        if (tag := self.current(typed)) in self._accepted:
            return tag
        head, *features = [tag] if self.layer == "xpos" else tag.split("|")
        if tag == BLANK:
            raise InputError(f"{place}: the word has no tag.")
        if self.allowed and not {head, tag} & {*self.allowed}:
            raise InputError(
                f"{place}: {quoted(head)} is not in the tag set. {suggestion(head, self.allowed)} "
                "To allow others, list them all as `tags` under [data]."
            )
        if odd := [
            f for f in features if self.layer == "upos" or not re.fullmatch("[^=]+=[^=]+", f)
        ]:
            mend = 'Set layer = "upos+feats".' if self.layer == "upos" else "Write Name=Value."
            raise InputError(f"{place}: cannot take the feature {listed(odd)}. {mend}")
        self._accepted[tag] = tag
        return tag

    def _part(self, name: str) -> str:
        """A part of speech, or one feature, as it is spelled within a tag."""
        is_feature = self.layer != "xpos" and "=" in name
        return tidy(f"X|{name}", self.layer)[2:] if is_feature else tidy(name, self.layer)

    def _wordings(self, _: str) -> np.ndarray:
        if self._texts is None:
            self._texts = np.array([wording(own.words) for own in self.sentences], dtype=object)
        return self._texts


def by_name(columns: Mapping[str, Any]) -> Inputs:
    """Some sentences' columns, as formulas and sources read them."""
    ids = columns["sent_id"]
    return Inputs(
        columns, columns.__getitem__, ids.shape, lambda n: f"for the sentence {quoted(ids[n])}"
    )


def items_of(sentences: Iterable[Sentence]) -> list[str]:
    ids = [own.notes.get("sent_id", "") for own in sentences]
    return ids if all(ids) and len({*ids}) == len(ids) else [*map(str, range(1, len(ids) + 1))]
