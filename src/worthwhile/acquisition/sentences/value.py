"""The value of a sentence, in errors avoided times what each costs (§9.3, §9.4).

A tagger cannot preview every tagging, so the value has three parts. The sentence's own errors are
put right. Each of its words teaches the other uses of that word. And the tagger improves in
general, along a learning curve on which errors fall as a power of the words annotated.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from worthwhile.acquisition.pool.screening import returns
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.tagging.features import Text

TRANSFER, REPEAT, CURVE, HEAD_START = 0.5, 1.0, 0.1, 5
SHORTLIST, CHUNK_GROWTH = 400, 25


@dataclass(frozen=True, eq=False)
class Worth:
    """For each word of the `text`: what an error on it costs, its expected `errors`, whether it has
    votes, and the errors that each source's vote would avoid, (sources, words).

    `prices` is (sources, sentences), and infinite where a source cannot be asked.
    """

    text: Text
    weights: Floats
    errors: Floats
    is_voted: np.ndarray
    gains: Floats
    prices: Floats


@dataclass(frozen=True)
class Order:
    sentence: int
    source: int
    value: float
    cost: float


class Picker:
    """Values sentences, given those that it has been told will be annotated."""

    def __init__(self, worth: Worth) -> None:
        self._worth, types = worth, worth.text.types
        count, open_ = types.max() + 1, ~worth.is_voted
        self._seen = np.bincount(types, worth.is_voted, count)
        self._stakes = np.bincount(types, worth.weights * worth.errors * open_, count)
        uses = np.bincount(types, open_, count).clip(1)
        self._usual = np.bincount(types, worth.errors * open_, count) / uses
        self._left, self._mean = (
            np.ones(count),
            max(worth.errors @ open_ / max(open_.sum(), 1), 1e-9),
        )
        self._first = self._words = HEAD_START + float(worth.is_voted.sum())

    def orders(self, most: int, room: float, ranks: Floats | None = None) -> Iterator[Order]:
        """By return, or else the cheapest source on each sentence in the order of `ranks`."""
        prices = self._worth.prices
        sentences = np.flatnonzero((prices <= room).any(axis=0) & np.isfinite(prices).any(axis=0))
        if not len(sentences):
            return
        if ranks is None:
            scores = self._merits(self.values(sentences), prices[:, sentences], room).max(axis=0)
        else:
            scores = ranks[sentences]
        size = most + SHORTLIST + (3 * most if ranks is None else 0)
        sentences = sentences[np.argsort(-scores, kind="stable")[:size]]
        view, prices, taken = _View(self._worth, sentences), prices[:, sentences], 0
        while taken < most:
            values = self._values(view)
            merits = self._merits(values if ranks is None else 1 + 0 * values, prices, room)
            best = merits.max(axis=0)
            order = np.argsort(-best if ranks is None else best < 0, kind="stable")
            if best[order[0]] < 0:
                return
            for n in order[: min(most - taken, 1 + taken // CHUNK_GROWTH)].tolist():
                source = int(merits[:, n].argmax())
                if best[n] >= 0 and (cost := float(prices[source, n])) <= room:
                    one = sentences[n : n + 1]
                    yield Order(int(one[0]), source, float(self.values(one)[source, 0]), cost)
                    self.take(one, source)
                    prices[:, n], room, taken = np.inf, room - cost, taken + 1

    def values(self, sentences: Ints) -> Floats:
        """(sources, sentences)."""
        return self._values(_View(self._worth, sentences))

    def take(self, sentences: Ints, source: int) -> None:
        view = _View(self._worth, sentences)
        shares = self._shares(view, view.gains[source])
        np.multiply.at(self._left, view.types, 1 - shares)
        np.add.at(self._seen, view.types, view.is_open)
        self._words += view.is_open.sum()

    def _values(self, view: "_View") -> Floats:
        curve = (self._first / self._words) ** CURVE
        left = np.where(view.is_open, self._left[view.types] * curve, 1)
        others = np.maximum(self._stakes[view.types] - view.stakes, 0) * left
        taught = [others * self._shares(view, gains) for gains in view.gains]
        own = np.add.reduceat(view.weights * view.gains * left + taught, view.starts, axis=1)
        # In words of ordinary doubt.
        lessons = np.add.reduceat(view.gains * left, view.starts, axis=1) / self._mean
        general = 1 - (1 + lessons / self._words) ** -CURVE
        return own + general * curve * (self._stakes @ self._left)

    def _shares(self, view: "_View", gains: Floats) -> Floats:
        """Of the errors on a word's other uses, how many its vote here would avoid."""
        surprise = np.minimum(gains / (self._usual[view.types] + 0.02), 2)
        before = self._seen[view.types] + view.repeats
        return np.minimum(TRANSFER * surprise / (1 + REPEAT * before), 0.9) * 0.4**view.repeats

    @staticmethod
    def _merits(values: Floats, prices: Floats, room: float) -> Floats:
        is_open = np.isfinite(prices) & (prices <= room)
        return np.where(is_open, returns(values * is_open, np.where(is_open, prices, 1)), -1)


class _View:
    """The words of some sentences. `repeats` counts a word's earlier uses in its sentence, and
    `stakes` is what all its uses there have at stake.
    """

    def __init__(self, worth: Worth, sentences: Ints) -> None:
        text = worth.text
        words, lengths = text.words_of(sentences), text.lengths[sentences]
        self.starts, self.types = lengths.cumsum() - lengths, text.types[words]
        self.weights, self.gains = worth.weights[words], worth.gains[:, words]
        self.is_open = ~worth.is_voted[words]
        keys = text.sentence[words] * 2**32 + self.types
        order = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[order], keys)
        self.repeats = np.empty(len(words))
        self.repeats[order] = np.arange(len(words)) - firsts[order]
        own = self.weights * worth.errors[words] * self.is_open
        self.stakes = np.bincount(firsts, own)[firsts]
