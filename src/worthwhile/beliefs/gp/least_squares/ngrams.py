"""A text as a short vector of its hashed character n-grams (Weinberger and others 2009).

Runs of characters need no rule for words, so they serve any script and survive typos. They catch
the exact terms that a sentence encoder blurs. The hash is a part of a saved model's format.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Floats, Ints
from worthwhile.compiling import compiled

BUCKETS, WIDTH = 2**17, 1024
SHORTEST, LONGEST, MAX_CHARACTERS = 2, 4, 2000


@dataclass(frozen=True, eq=False)
class NGrams:
    """`weights`, (BUCKETS,), is each hashed n-gram's inverse document frequency."""

    weights: Floats

    @classmethod
    def of(cls, texts: Sequence[str]) -> "NGrams":
        """An n-gram that only one of these texts has is given no weight."""
        counts = np.bincount(_hashed(texts)[0], minlength=BUCKETS)
        weights = (1 + np.log((1 + len(texts)) / (1 + counts))) * (counts > (len(texts) > 50))
        return cls(weights.round(1).astype(np.float32))

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Vectors of length 1, or 0 for a text with no known n-gram: (texts, WIDTH)."""
        return _folded(*_hashed(texts), self.weights)


def _hashed(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The distinct buckets of each text's n-grams, end to end, and where each text's end."""
    padded = [f" {' '.join(own[:MAX_CHARACTERS].casefold().split())} " for own in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), "<u4")
    return _buckets(codes, np.cumsum([*map(len, padded)], dtype=np.int64))


@compiled(nogil=True)
def _buckets(codes: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """An n-gram lies within one word and the spaces around it. Its hash is FNV-1a, mixed."""
    found, found_ends = np.empty((LONGEST - SHORTEST + 1) * len(codes), np.int32), ends.copy()
    count, start, is_seen = 0, 0, np.zeros(BUCKETS // 8, np.uint8)
    for text, end in enumerate(ends):
        first = count
        for left in range(start, end - 1):
            state = 2166136261
            for size in range(1, min(LONGEST, end - left) + 1):
                code = codes[left + size - 1]
                state = ((state ^ code) * 16777619) & 0xFFFFFFFF
                bucket = ((state ^ (state >> 15)) * 739982445 >> 13) % BUCKETS
                if size >= SHORTEST and not is_seen[bucket >> 3] >> (bucket & 7) & 1:
                    is_seen[bucket >> 3] |= 1 << (bucket & 7)
                    found[count] = bucket
                    count += 1
                if size > 1 and code == 32:
                    break
        for bucket in found[first:count]:
            is_seen[bucket >> 3] = 0
        found_ends[text], start = count, end
    return found[:count], found_ends


@compiled(nogil=True)
def _folded(buckets: Ints, ends: Ints, weights: Floats) -> Floats:
    """A bucket's low bits choose its coordinate, and the next bit its sign."""
    vectors, start = np.zeros((len(ends), WIDTH), np.float32), 0
    for text, end in enumerate(ends):
        vector = vectors[text]
        for bucket in buckets[start:end]:
            vector[bucket % WIDTH] += weights[bucket] if bucket & WIDTH else -weights[bucket]
        vector /= max(np.sqrt((vector * vector).sum()), 1e-9)
        start = end
    return vectors
