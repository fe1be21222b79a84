"""Each word's features, which assume no language or script, as positions in a table of hashes."""

import itertools
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from worthwhile.arrays import Ints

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
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Text:
    """Sentence s has the words from `starts[s]` to `starts[s + 1]`. `features` is (words,
    templates), and words that differ only in letter case have the same of the `types`.
    """

    starts: Ints
    features: Ints
    types: Ints

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> "Text":
        starts = np.cumsum([0, *map(len, sentences)])
        words = np.fromiter(itertools.chain.from_iterable(sentences), object, starts[-1])
        codes, forms = pd.factorize(words)
        table = np.array([*map(_parts, forms), [0] * len(PARTS)], np.uint64).T.copy()
        gaps = 2 * np.repeat(np.arange(len(sentences)), np.diff(starts))
        at, padded = np.arange(len(words)) + gaps + 2, np.full(len(words) + 2 * len(starts), -1)
        padded[at] = codes
        neighbours = {offset: padded[at + offset] for offset in range(-2, 3)}
        features = np.empty((len(words), len(TEMPLATES)), np.int32)
        for n, template in enumerate(TEMPLATES):
            mixed = np.full(len(words), n + 1, np.uint64) * _MIX
            for name in template.split():
                part, offset = (name[:-2], int(name[-2:])) if name[-2] in "+-" else (name, 0)
                mixed = (
                    mixed ^ mixed >> np.uint64(29) ^ table[PARTS.index(part)][neighbours[offset]]
                ) * _MIX
            features[:, n] = mixed >> np.uint64(64 - BITS)
        return cls(starts, features, pd.factorize(table[1])[0][codes])

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def sentence(self) -> Ints:
        """Of each word."""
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
    """Other features, by name."""
    codes = np.array([*map(_crc, names)], np.uint64)
    return (codes * _MIX >> np.uint64(64 - BITS)).astype(np.int32)


def _parts(form: str) -> list[int]:
    word = unicodedata.normalize("NFC", form).casefold()
    shape = "".join(kind for kind, _ in itertools.groupby(map(_kind, form[:40])))[:6]
    ends = word[:1], word[:2], word[:3], word[:4], word[-1:], word[-2:], word[-3:], word[-4:]
    return [*map(_crc, (form, word, shape, str(min(len(word), 9)), *ends, word[-5:]))]


@cache
def _kind(character: str) -> str:
    category = unicodedata.category(character)
    return {"Lu": "A", "Lt": "A"}.get(category) or {"L": "a", "N": "0", "M": "a"}.get(
        category[0], character
    )


def _crc(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"), 1)
