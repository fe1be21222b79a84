"""The value of a sentence, in errors avoided times what each costs (§9.3, §9.4).

A tagger cannot preview every tagging, so the value has three parts. The sentence's own errors are
put right. Each of its words teaches the other uses of that word. And the tagger improves in
general, along a learning curve on which errors fall as a power of the words annotated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.acquisition.constants import CURVE, HEAD_START, REPEAT, TRANSFER
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.tagging.features import Text


@dataclass(frozen=True, eq=False)
class WordErrors:
    """For each word of the `text`: what an error on it costs, the `chances` of one, whether it has
    votes, and the errors that each source's vote would avoid, (sources, words).
    """

    text: Text
    weights: Floats
    chances: Floats
    is_voted: np.ndarray
    gains: Floats

    @cached_property
    def loss(self) -> float:
        """What the errors are expected to cost, which is the value of perfect information."""
        return float(self.weights @ self.chances)


class SentenceValues:
    """Values sentences, given those that it has been told will be annotated."""

    def __init__(self, errors: WordErrors) -> None:
        self._errors, types = errors, errors.text.types
        count, open_ = types.max() + 1, ~errors.is_voted
        self._seen = np.bincount(types, errors.is_voted, count)
        self._stakes = np.bincount(types, errors.weights * errors.chances * open_, count)
        uses = np.bincount(types, open_, count).clip(1)
        self._usual = np.bincount(types, errors.chances * open_, count) / uses
        self._left, self._mean = (
            np.ones(count),
            max(errors.chances @ open_ / max(open_.sum(), 1), 1e-9),
        )
        self._evpi = errors.loss  # less the values of the sentences taken
        self._first = self._words = HEAD_START + float(errors.is_voted.sum())

    def take(self, view: "Words", source: int) -> None:
        """Assume from now on that this source annotates these sentences."""
        self._evpi = max(0.0, self._evpi - float(self.values(view)[source].sum()))
        shares = self._shares(view, view.gains[source])
        np.multiply.at(self._left, view.types, 1 - shares)
        np.add.at(self._seen, view.types, view.is_open)
        self._words += view.is_open.sum()

    def values(self, view: "Words") -> Floats:
        """The value of each source's answer about each sentence: (sources, sentences).

        None is above what the sentences already taken have left of the errors' cost.
        """
        curve = (self._first / self._words) ** CURVE
        left = np.where(view.is_open, self._left[view.types] * curve, 1)
        others = np.maximum(self._stakes[view.types] - view.stakes, 0) * left
        taught = [others * self._shares(view, gains) for gains in view.gains]
        own = np.add.reduceat(view.weights * view.gains * left + taught, view.starts, axis=1)
        # In words with the usual chance of an error.
        taught_words = np.add.reduceat(view.gains * left, view.starts, axis=1) / self._mean
        general = 1 - (1 + taught_words / self._words) ** -CURVE
        return np.minimum(own + general * curve * (self._stakes @ self._left), self._evpi)

    def _shares(self, view: "Words", gains: Floats) -> Floats:
        """Of the errors on a word's other uses, how many its vote here would avoid."""
        surprise = np.minimum(gains / (self._usual[view.types] + 0.02), 2)
        before = self._seen[view.types] + view.repeats
        return np.minimum(TRANSFER * surprise / (1 + REPEAT * before), 0.9) * 0.4**view.repeats


class Words:
    """The words of some sentences. `repeats` counts a word's earlier uses in its sentence, and
    `stakes` is what all its uses there have at stake.
    """

    def __init__(self, errors: WordErrors, sentences: Ints) -> None:
        text = errors.text
        words, lengths = text.words_of(sentences), text.lengths[sentences]
        self.starts, self.types = lengths.cumsum() - lengths, text.types[words]
        self.weights, self.gains = errors.weights[words], errors.gains[:, words]
        self.is_open = ~errors.is_voted[words]
        keys = text.sentence[words] * 2**32 + self.types
        order = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[order], keys)
        self.repeats = np.empty(len(words))
        self.repeats[order] = np.arange(len(words)) - firsts[order]
        own = self.weights * errors.chances[words] * self.is_open
        self.stakes = np.bincount(firsts, own)[firsts]
