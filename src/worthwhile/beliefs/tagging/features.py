"""Each word's features, which assume no language or script, as positions in a table of hashes."""

import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from worthwhile.arrays import Ints
from worthwhile.beliefs.tagging import hashing

BITS = 22
PARTS = ("form", "word", "shape", "length", "p1", "p2", "p3", "p4", "s1", "s2", "s3", "s4", "s5")
# Parts, each of the word itself or of a neighbour. The first `LEXICAL` name the word itself.
TEMPLATES = [
    *("form", "word", "word word-1", "word word+1", "word s2-1", "word s2+1"),
    *("", "shape", "p1", "p2", "p3", "p4", "s1", "s2", "s3", "s4", "s5"),
    *("p1 s1 length", "s2 length", "p2 length", "shape shape-1", "shape shape+1", "shape s2"),
    *("word-1", "word+1", "word-2", "word+2", "word-1 word+1", "word+1 word+2", "word-2 word-1"),
    *("s1+1", "s2-1", "s2+1", "s3-1", "s3+1", "p1+1", "s2 word-1", "s2 word+1"),
]
LEXICAL, WORD = 6, 1
_RECIPES = np.array(  # (templates, 3, 2): a part and an offset, padded with −1
    [
        [(PARTS.index(part), int(offset or 0)) for part, offset in named]
        + [(-1, 0)] * (3 - len(named))
        for named in (re.findall(r"(\w+)([+-]\d)?", template) for template in TEMPLATES)
    ]
)


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences, as the hashed features of their words.

    Sentence s has the words from `starts[s]` to `starts[s + 1]`. `features` is (words, templates).
    `types` numbers the distinct words, ignoring letter case.
    """

    starts: Ints
    features: Ints
    types: Ints

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> "Text":
        starts = np.cumsum([0, *map(len, sentences)])
        words = np.fromiter(itertools.chain.from_iterable(sentences), object, starts[-1])
        codes, forms = pd.factorize(words)
        table = _parts(forms)
        features = hashing.mixed(table, codes, starts, _RECIPES, BITS)
        return cls(starts, features, pd.factorize(features[:, WORD])[0])

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def sentence(self) -> Ints:
        """The position of each word's sentence: (words,)."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def words_of(self, sentences: Ints) -> Ints:
        lengths = self.lengths[sentences]
        return np.arange(lengths.sum()) + np.repeat(
            self.starts[sentences + 1] - lengths.cumsum(), lengths
        )

    def plus(self, sentences: Sequence[Sequence[str]]) -> "Text":
        if not sentences:
            return self
        more = Text.of(sentences)
        features = np.vstack([self.features, more.features])
        starts = np.append(self.starts, self.starts[-1] + more.starts[1:])
        return Text(starts, features, pd.factorize(features[:, WORD])[0])

    def take(self, sentences: Ints) -> "Text":
        words, starts = self.words_of(sentences), np.append(0, self.lengths[sentences].cumsum())
        return Text(starts, self.features[words], self.types[words])


def hashed(names: Iterable[str]) -> Ints:
    """The positions in the table of hashes of features that are given by name."""
    codes = np.array([*map(_crc, names)], np.uint64)
    return (codes * hashing.MIX >> np.uint64(64 - BITS)).astype(np.int32)


def _parts(forms: Sequence[str]) -> np.ndarray:
    """Hash each of the `PARTS` of each form: (forms + 1, parts). The last row is for no word."""
    folded = [unicodedata.normalize("NFC", form).casefold() for form in forms]
    (letters, ends), lower = _spelled(forms), _spelled(folded)
    codes, distinct = pd.factorize(letters)
    kinds = np.array([_kind(chr(letter)) for letter in distinct], np.uint32)[codes]
    return hashing.parts_of(letters, kinds, ends, *lower)


def _spelled(words: Sequence[str]) -> tuple[Ints, Ints]:
    """The code points of all the words in one array, and the offsets between the words."""
    letters = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    return letters, np.cumsum([0, *map(len, words)])


def _kind(letter: str) -> int:
    """A letter's symbol in a word shape: A (capital), a (other letter), 0 (digit) or itself."""
    category = unicodedata.category(letter)
    return ord(
        "A" if category in ("Lu", "Lt") else {"L": "a", "M": "a", "N": "0"}.get(category[0], letter)
    )


def _crc(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"), 1)
