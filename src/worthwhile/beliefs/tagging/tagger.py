"""A second-order maximum entropy Markov model.

A feature has a weight only for the tags that it was seen with, so hundreds of tags stay cheap. A
tag such as `NOUN|Number=Sing` also has the weights of its parts, which it shares with others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, on_cores
from worthwhile.beliefs.tagging import loops
from worthwhile.beliefs.tagging.constants import (
    DROPOUT,
    INITIAL_ACCUMULATOR,
    LEARNING_RATE,
    WORD_DROPOUT,
)
from worthwhile.beliefs.tagging.features import BITS, LEXICAL, TEMPLATES, Text, hashed
from worthwhile.errors import InputError
from worthwhile.storage.cache import Arrays

MAX_TAGS, MOST_PARTS = 4000, 12
MOST_WHOLE = 24  # a feature seen with more tags than this weighs only their parts
PASSES, WARM_PASSES, LEAST_STEPS = 10, 3, 20_000
_OUTPUT_BITS, _BLOCK_CELLS, _LIKELY = 20, 2**22, 0.1


@dataclass(frozen=True, eq=False)
class Tagging:
    """A sparse distribution over tags for each word.

    `tags` are positions in a list of names, and `chances` their probabilities: (words, few) each.
    What a word's chances fall short of 1 is the chance of any other tag.
    """

    tags: Ints
    chances: Floats

    @classmethod
    def sure(cls, tags: Ints) -> "Tagging":
        return cls(np.asarray(tags)[:, None], np.ones((len(tags), 1), np.float32))

    @cached_property
    def best(self) -> Ints:
        return np.take_along_axis(self.tags, self.chances.argmax(axis=1)[:, None], 1)[:, 0]

    def take(self, words: Ints) -> "Tagging":
        return Tagging(self.tags[words], self.chances[words])


@dataclass(frozen=True, eq=False)
class Decoding:
    """A decoded text: the words' `marginals`, and each sentence's Viterbi `path` and its chance."""

    marginals: Tagging
    path: Ints
    path_chances: Floats


class Tagger:
    """A maximum entropy Markov model over the tag `names`, trained on the `labels` of a `text`.

    A warm `start` needs fewer passes. Its names must be the first of these.
    """

    _keys: Ints
    _outputs: Ints
    _weights: Floats
    _squares: Floats

    def __init__(
        self,
        names: Sequence[str],
        text: Text,
        labels: Tagging,
        start: "Tagger | None" = None,
        seed: int = 0,
    ) -> None:
        if len(names) > MAX_TAGS:
            raise InputError(f"{len(names):,} different tags is past the limit of {MAX_TAGS:,}.")
        self.names = tuple(names)
        self._name_outputs()
        last, older = _histories(text, labels.best, len(names))
        seen = self._kinds[older] * len(self._kinds) + self._kinds[last]
        self._pairs, pair = np.unique(seen, return_inverse=True)
        history = self._first[last], self._second[older], self._joint[pair]
        features = np.hstack([text.features, *history])
        self._lay_out(features, labels, start)
        passes = PASSES if start is None else WARM_PASSES
        passes *= int(np.clip(LEAST_STEPS // (PASSES * len(features)), 1, 4))
        rng = np.random.default_rng([seed, len(features)])
        order = np.concatenate([rng.permutation(len(features)) for _ in range(passes)])
        loops.descend(
            features,
            np.ascontiguousarray(labels.tags, np.int16),
            np.ascontiguousarray(labels.chances, np.float32),
            order,
            self._rows,
            self._outputs,
            self._weights,
            self._squares,
            self._parts,
            len(self._titles),
            (LEARNING_RATE, DROPOUT, WORD_DROPOUT, LEXICAL),
        )

    @classmethod
    def of(cls, names: Sequence[str], arrays: Arrays) -> "Tagger":
        """Rebuild a trained tagger from its cached `arrays`."""
        tagger = cls.__new__(cls)
        tagger.names = tuple(names)
        tagger._name_outputs()
        tagger._pairs, tagger._keys, tagger._outputs, tagger._weights, tagger._squares = arrays
        return tagger

    def arrays(self) -> Arrays:
        return self._pairs, self._keys, self._outputs, self._weights, self._squares

    def decode(self, text: Text) -> Decoding:
        """Decode the `text`, in blocks of sentences on every core."""
        step = _BLOCK_CELLS // max(len(self.names), 1024)
        cuts = np.unique(np.searchsorted(text.starts, np.arange(0, text.starts[-1], step)[1:]))
        ends, transitions = [0, *cuts.tolist(), len(text.lengths)], self._transitions

        def block(first: int, last: int) -> tuple[Ints, Floats, Ints, Floats]:
            starts = text.starts[first : last + 1]
            own = self._scores(text.features[starts[0] : starts[-1]])
            return loops.decode(own, starts - starts[0], *transitions)

        parts = on_cores(block, ends[:-1], ends[1:])
        tags, marginals, path, chances = map(np.concatenate, zip(*parts, strict=True))
        return Decoding(Tagging(tags, marginals), path, chances)

    def __getstate__(self) -> dict[str, object]:
        """Pickle without the cached tables, which are large and can be rebuilt."""
        state = self.__dict__.copy()
        state.pop("_rows", None)
        state.pop("_transitions", None)
        return state

    def _name_outputs(self) -> None:
        """List the outputs, tags and then their shared parts, and hash the history features."""
        split = [name.split("|")[:MOST_PARTS] for name in self.names]
        split = split if any(len(own) > 1 for own in split) else [[] for _ in split]
        shared = sorted({part for own in split for part in own})
        self._titles = pd.Index([*self.names, *(f"\t{part}" for part in shared), "\t"])
        self._parts = np.full((max(map(len, split)), len(split)), len(self._titles) - 1, np.uint32)
        self._first = np.full((len(split) + 1, len(self._parts) + 1), -1, np.int32)
        position = {part: len(split) + n for n, part in enumerate(shared)}
        for tag, own in enumerate(split):
            self._parts[: len(own), tag] = [position[part] for part in own]
            self._first[tag, 1 : len(own) + 1] = hashed(f"part {part}" for part in own)
        self._first[:, 0] = hashed(f"last {name}" for name in [*self.names, "\t"])
        self._second = hashed(f"older {name}" for name in [*self.names, "\t"])[:, None]
        heads = np.array([name.split("|")[0] for name in [*self.names, "\t"]], object)
        self._kinds, self._heads = pd.factorize(heads)

    @property
    def _joint(self) -> Ints:
        """The feature of each pair of previous tags seen in training, by their first parts."""
        pairs = zip(
            *(self._heads[own] for own in np.divmod(self._pairs, len(self._kinds))), strict=True
        )
        return hashed(f"pair {older} {last}" for older, last in pairs)[:, None]

    def _lay_out(self, features: Ints, labels: Tagging, start: "Tagger | None") -> None:
        """Allocate a weight for each feature and output seen together, copying any of `start`'s.

        `_keys` holds each weight's feature and output, packed into one integer, in order.
        """
        word, column = np.nonzero(
            labels.chances >= np.minimum(_LIKELY, labels.chances.max(1))[:, None]
        )
        tags, keys = labels.tags[word, column].astype(np.int64), []
        for n, own in enumerate(features.T):
            seen = pd.unique((own[word].astype(np.int64) << _OUTPUT_BITS | tags)[own[word] >= 0])
            tag = seen & (1 << _OUTPUT_BITS) - 1
            parts = self._parts[:, tag]
            keys.append(pd.unique((seen - tag + parts)[parts < len(self._titles) - 1]))
            if len(parts) and n not in (TEMPLATES.index(""), len(TEMPLATES)):
                feature = pd.factorize(seen - tag)[0]
                seen = seen[np.bincount(feature)[feature] <= MOST_WHOLE]
            keys.append(seen)
        if start is not None:
            moved = self._titles.get_indexer(start._titles)[start._outputs]
            keys.append(old := start._keys - start._outputs + moved)
        every = np.sort(np.concatenate(keys))
        self._keys = every[np.append(True, every[1:] > every[:-1])]
        self._outputs = (self._keys & (1 << _OUTPUT_BITS) - 1).astype(np.uint32)
        self._weights = np.zeros(len(self._keys), np.float32)
        self._squares = np.full(len(self._keys), INITIAL_ACCUMULATOR, np.float32)
        if start is not None:
            at = np.searchsorted(self._keys, old)
            self._weights[at], self._squares[at] = start._weights, start._squares

    @cached_property
    def _rows(self) -> Ints:
        features, firsts = np.unique(self._keys >> _OUTPUT_BITS, return_index=True)
        gaps = np.diff(features, prepend=-1, append=2**BITS)
        return np.repeat(np.append(firsts, len(self._keys)).astype(np.uint32), gaps)

    @cached_property
    def _transitions(self) -> tuple[Floats, Floats, Floats, Ints]:
        wanted = self._kinds[:, None] * len(self._kinds) + self._kinds
        pairs = pd.Index(self._pairs).get_indexer(wanted.ravel()).reshape(wanted.shape)
        joint = self._scores(np.vstack([self._joint, np.full((1, 1), -1, np.int32)]))
        return self._scores(self._first), self._scores(self._second), joint, pairs.astype(np.int32)

    def _scores(self, features: Ints) -> Floats:
        table = self._rows, self._outputs, self._weights, self._parts, len(self._titles)
        return loops.scores(np.ascontiguousarray(features), *table)


def _histories(text: Text, tags: Ints, start: int) -> tuple[Ints, Ints]:
    """Each word's previous tag and the one before that, or `start` at a sentence's start."""
    position = np.arange(len(tags)) - text.starts[text.sentence]
    last, older = (np.where(position >= n, np.roll(tags, n), start) for n in (1, 2))
    return last, older
