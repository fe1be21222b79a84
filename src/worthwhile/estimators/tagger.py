"""The tagger, in scikit-learn's conventions."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from worthwhile.arrays import Floats
from worthwhile.beliefs.tagging.features import Text
from worthwhile.beliefs.tagging.tagger import Decoding, Tagger, Tagging
from worthwhile.errors import InputError

Sentences = Sequence[Sequence[str]]
_FLOOR = 1e-7


class MEMMTagger(BaseEstimator):
    """A second-order maximum entropy Markov model (§9.2.1), for lists of words and lists of tags.

    A training tag can be a mapping of tags to their probabilities. Tags such as `NOUN|Number=Sing`
    share what is learned about their parts. With `warm_start`, `fit` goes on from the last fit, in
    a third of the passes: give it the old sentences with the new.
    """

    def __init__(self, *, warm_start: bool = False, random_state: int = 0) -> None:
        self.warm_start, self.random_state = warm_start, random_state

    def fit(self, X: Sentences, y: Sequence[Sequence[Any]]) -> Self:
        text, labels = _text(X := list(X)), _aligned(X, list(y))
        start = getattr(self, "_tagger", None) if self.warm_start else None
        chances = [own if isinstance(own, Mapping) else {own: 1.0} for own in labels]
        if not chances or not all(isinstance(tag, str) for own in chances for tag in own):
            raise InputError("Give at least one word, and tags as text.")
        names = [*dict.fromkeys(itertools.chain(start.names if start else (), *chances))]
        position, width = {name: n for n, name in enumerate(names)}, max(1, *map(len, chances))
        tags, weights = np.zeros((len(chances), width), int), np.zeros((len(chances), width))
        for word, own in enumerate(chances):
            tags[word, : len(own)] = [position[tag] for tag in own]
            weights[word, : len(own)] = [*own.values()]
        if not ((weights >= 0).all() and (np.abs(weights.sum(axis=1) - 1) < 0.02).all()):
            raise InputError("A word's probabilities must be 0 or more, and add up to 1.")
        self._tagger = Tagger(names, text, Tagging(tags, weights), start, self.random_state or 0)
        self.classes_ = np.array(sorted(names), dtype=object)
        return self

    def predict(self, X: Sentences) -> list[list[str]]:
        """Each sentence's most probable tags, by Viterbi."""
        text, reading = self._read(X)
        tags = np.array(self._tagger.names, dtype=object)[reading.path].tolist()
        return [tags[first:last] for first, last in itertools.pairwise(text.starts.tolist())]

    def predict_proba(self, X: Sentences) -> list[Floats]:
        """For each sentence, its words' marginals over `classes_`: (words, classes)."""
        text, reading = self._read(X)
        found, own = np.full((text.starts[-1], len(self.classes_)), _FLOOR), reading.marginals
        word, column = np.nonzero(own.chances)
        order = np.searchsorted(self.classes_, np.array(self._tagger.names, dtype=object))
        found[word, order[own.tags[word, column]]] += own.chances[word, column]
        found /= found.sum(axis=1, keepdims=True)
        return [found[first:last] for first, last in itertools.pairwise(text.starts.tolist())]

    def score(self, X: Sentences, y: Sentences) -> float:
        """The share of words that `predict` tags right."""
        guesses = itertools.chain.from_iterable(self.predict(X := list(X)))
        return float(np.mean([a == b for a, b in zip(guesses, _aligned(X, list(y)), strict=True)]))

    def _read(self, X: Sentences) -> tuple[Text, Decoding]:
        check_is_fitted(self)
        text = _text(list(X))
        return text, self._tagger.decode(text)


def _text(X: list[Any]) -> Text:
    is_list = (hasattr(own, "__len__") and not isinstance(own, str) for own in X)
    if not (
        all(is_list) and all(issubclass(own, str) for own in {*map(type, itertools.chain(*X))})
    ):
        raise InputError('Give each sentence as a list of words: [["Dogs", "bark"]].')
    return Text.of(X)


def _aligned(X: list[Any], y: list[Any]) -> list[Any]:
    for n, (words, tags) in enumerate(itertools.zip_longest(X, y)):
        if words is None or not hasattr(tags, "__len__") or len(words) != len(tags):
            raise InputError(f"Give a tag for each word: sentence {n} has another number of them.")
    return [*itertools.chain.from_iterable(y)]
