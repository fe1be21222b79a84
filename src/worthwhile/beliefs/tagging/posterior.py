"""The posterior of every word's tag in an annotate study, given its answers.

At a fixed series of answer counts, the checkpoints, taggers are trained by four-fold
cross-validation over the sentences. They give the calibration, and a guess at each annotated word
that has not seen its votes. The current tagger is warm-started from the first of them. So the
belief depends on the ledger alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from worthwhile.arrays import Flags, Floats, Ints, last_milestone
from worthwhile.beliefs.tagging.annotators import (
    PRIOR_ACCURACY,
    TagPosterior,
    TagVotes,
    aggregate_votes,
)
from worthwhile.beliefs.tagging.calibration import Calibration
from worthwhile.beliefs.tagging.features import WORD, Text
from worthwhile.beliefs.tagging.loops import BEAM
from worthwhile.beliefs.tagging.tagger import Decoding, Tagger, Tagging
from worthwhile.io.corpora import BLANK
from worthwhile.storage.cache import Arrays, Cache

FOLDS, GROWTH, ENOUGH_WORDS, MOST_VOTES = 4, 1.3, 12_000, 8


class Answer(NamedTuple):
    """The `tags` that a `source` gave a sentence. With no source they are known to be right."""

    sentence: int
    source: str | None
    tags: Sequence[str]


class WordVotes:
    """The `answers`, rearranged as votes on words.

    `sentences` are those answered, in order, and `words` are theirs. Of a sentence's answers that
    are always right, only the last is kept.
    """

    def __init__(
        self, text: Text, answers: Sequence[Answer], accuracies: Mapping[str, Any]
    ) -> None:
        self.sources = [*dict.fromkeys([*accuracies, *(own.source for own in answers), None])]
        given = [1.0 if name is None else accuracies.get(name, "learn") for name in self.sources]
        self.is_learned = np.array([own == "learn" for own in given])
        self.accuracies = np.array([PRIOR_ACCURACY if own == "learn" else own for own in given])
        codes, names = pd.factorize(np.array([tag for own in answers for tag in own.tags], object))
        self.names, counts = [*names], np.bincount(codes)
        self.frequencies = counts / (counts.sum() + len(counts) + 1)
        position = {name: n for n, name in enumerate(self.sources)}
        ends = np.cumsum([len(own.tags) for own in answers])
        cast: dict[int, dict[Any, tuple[int, Ints]]] = {}
        for n, (answer, tags) in enumerate(zip(answers, np.split(codes, ends), strict=False)):
            source = position[answer.source]
            own, name = cast.setdefault(answer.sentence, {}), "sure" if given[source] == 1 else n
            if name == "sure" or len(own) < MOST_VOTES:
                own[name] = source, tags
        self.sentences = np.array([*cast], int)
        self.words, self.text = text.words_of(self.sentences), text.take(self.sentences)
        shape = len(self.words), max(map(len, cast.values()), default=1)
        self.votes = TagVotes(np.full(shape, -1), np.zeros(shape, np.int16))
        for start, own in zip(self.text.starts, cast.values(), strict=False):
            for column, (source, tags) in enumerate(own.values()):
                at = slice(start, start + len(tags)), column
                self.votes.sources[at], self.votes.tags[at] = source, tags

    @cached_property
    def is_sure(self) -> bool:
        return bool((self.accuracies[self.votes.sources] == 1).all())

    def arrays(self) -> Arrays:
        """Everything that a tagger learns from these votes, as a key for the cache."""
        text, sources = (self.text.starts, self.text.features), (self.accuracies, self.is_learned)
        votes = self.votes.sources, self.votes.tags
        return *text, *sources, *votes, np.array(self.names, str), self.frequencies

    def aggregated(self, guess: Tagging | None = None) -> tuple[TagPosterior, Floats]:
        """The tags' posterior and the sources' accuracies: see `aggregate_votes`.

        With no `guess`, no accuracy is learned, since the votes alone cannot show who is right.
        """
        is_learned = self.is_learned & (guess is not None)
        guess = guess or _blank(len(self.words))
        return aggregate_votes(self.votes, guess, self.frequencies, self.accuracies, is_learned)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The result of one cross-validation, which serves until the next.

    `guesses` are held-out guesses at the words annotated by then. `tagger` is the first fold's, and
    `seen` is the text that it was trained on.
    """

    tagger: Tagger
    seen: Text
    calibration: Calibration
    guesses: Tagging


class TaggerPosterior:
    """The belief about the tags of a `text` after these `answers`.

    The checkpoint of an `earlier` posterior is reused if it is still the current one.
    """

    def __init__(
        self,
        text: Text,
        answers: list[Answer],
        accuracies: Mapping[str, Any],
        seed: int,
        earlier: "TaggerPosterior | None",
        cache: Cache,
    ) -> None:
        self.text, self.answers, self._accuracies, self._seed = text, answers, accuracies, seed
        self._first, self._cache = answers[: last_milestone(len(answers), GROWTH)], cache
        self.voted = WordVotes(text, answers, accuracies)
        self.is_voted = np.zeros(len(text.types), bool)
        self.is_voted[self.voted.words] = True
        if earlier and earlier.text is text and earlier._first == self._first:
            is_computed = "_checkpoint" in earlier.__dict__  # reading it would train the taggers
            if is_computed:
                self._checkpoint = earlier._checkpoint

    @property
    def names(self) -> list[str]:
        return self.voted.names or [BLANK]

    @cached_property
    def guesses(self) -> Tagging:
        """The tagger's calibrated guess at every word, without its votes if they can be wrong."""
        if not self.answers:
            return _blank(len(self.text.types))
        found = self._calibrated(self.decoding, self.text)
        return _with(found, self.voted.words, self._unseen or self._aggregated[0].posterior)

    @cached_property
    def tag_posterior(self) -> TagPosterior:
        """The posterior of every word's tag, given the tagger's guess and the word's votes."""
        frequencies = np.append(self.voted.frequencies, 0).astype(np.float32)
        found, words = TagPosterior.unvoted(self.guesses, frequencies), self.voted.words
        if not self.answers:
            return found
        voted = self._aggregated[0]
        found.confusions[words], found.rest[words] = voted.confusions, voted.rest
        return TagPosterior(
            _with(found.posterior, words, voted.posterior), found.confusions, found.rest
        )

    @property
    def abilities(self) -> dict[str, list[float]]:
        named = zip(self.voted.sources, self._aggregated[1].tolist(), strict=True)
        return {name: own for name, own in named if name is not None}

    @cached_property
    def decoding(self) -> Decoding:
        return self.tagger.decode(self.text)

    @cached_property
    def tagger(self) -> Tagger:
        start, labels = self._checkpoint.tagger, self._aggregated[0].posterior
        return Tagger(self.names, self.voted.text, _for_training(labels), start, self._seed)

    def guesses_at(self, text: Text) -> Tagging:
        return self._calibrated(self.tagger.decode(text), text)

    def committee(self, members: int, rng: np.random.Generator) -> list[Ints]:
        """The tags of taggers that were each trained on a resample of the annotated sentences."""
        text, labels = self.voted.text, _for_training(self._aggregated[0].posterior)
        samples = rng.integers(len(text.lengths), size=(members, len(text.lengths)))
        trained = (
            Tagger(self.names, text.take(own), labels.take(text.words_of(own))) for own in samples
        )
        return [tagger.decode(self.text).path for tagger in trained]

    def chances_of_baseline(self, given: list[Answer], weights: Floats) -> Floats:
        """Each word's chance of being tagged rightly from only the `given` answers.

        With none, every word gets the one tag that is right for the greatest of the `weights`.
        """
        found = self.tag_posterior.posterior
        if not given:
            totals = np.bincount(found.tags.ravel(), (found.chances * weights[:, None]).ravel())
            return (found.chances * (found.tags == totals.argmax())).sum(axis=1)
        voted = WordVotes(self.text, given, self._accuracies)

        def tagged() -> Arrays:
            labels = _for_training(voted.aggregated()[0].posterior)
            tagger = Tagger(voted.names, voted.text, labels, None, self._seed)
            best = tagger.decode(self.text).marginals.best
            best[voted.words] = labels.best
            return [best]

        text = self.text.starts, self.text.features
        inputs = *voted.arrays(), voted.words, *text, np.array(str(self._seed))
        (best,) = self._cache.recall("baseline", len(voted.words), inputs, tagged)
        tags = pd.Index(self.names).get_indexer(pd.Index(voted.names))[best]
        return (found.chances * (found.tags == tags[:, None])).sum(axis=1)

    def _calibrated(self, reading: Decoding, text: Text) -> Tagging:
        return self._checkpoint.calibration(reading.marginals, _are_new(text, self.voted.text))

    @cached_property
    def _aggregated(self) -> tuple[TagPosterior, Floats]:
        return self.voted.aggregated(self._unseen or (None if self.answers else _blank(0)))

    @cached_property
    def _unseen(self) -> Tagging | None:
        """Held-out guesses at the annotated words, or None if every vote is certain."""
        if self.voted.is_sure:
            return None
        point, text = self._checkpoint, self.voted.text
        later = text.take(np.flatnonzero(text.starts[:-1] >= len(point.guesses.tags)))
        guesses = point.calibration(
            point.tagger.decode(later).marginals, _are_new(later, point.seen)
        )
        tags = np.vstack([point.guesses.tags, guesses.tags])
        return Tagging(tags, np.vstack([point.guesses.chances, guesses.chances]))

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        voted = WordVotes(self.text, self._first, self._accuracies)
        terms, tags, chances, kept, *weights = self._cache.recall(
            "tagger",
            len(voted.words),
            [*voted.arrays(), str(self._seed)],
            lambda: _held_out(voted, self._seed),
        )
        tagger, seen = Tagger.of(voted.names, weights), voted.text.take(kept)
        return Checkpoint(tagger, seen, Calibration(terms), Tagging(tags, chances))


def _held_out(voted: WordVotes, seed: int) -> Arrays:
    """Cross-validate the tagger, and return a `Checkpoint`'s contents as arrays.

    They are the calibration's terms, the guesses, and the first tagger's sentences and weights.
    """
    text, labels = voted.text, _for_training(voted.aggregated()[0].posterior)
    found = _blank(len(text.types))
    is_new: np.ndarray = np.ones(len(text.types), bool)
    folds = np.arange(len(text.lengths)) % FOLDS
    first: Arrays = ()
    for fold in np.unique(folds)[:: FOLDS if voted.is_sure and len(is_new) > ENOUGH_WORDS else 1]:
        held = np.flatnonzero((folds == fold) & (len(folds) > 1))
        kept = np.setdiff1d(np.arange(len(folds)), held)
        own, words = text.take(kept), text.words_of(held)
        tagger = Tagger(voted.names, own, labels.take(text.words_of(kept)), None, seed)
        found = _with(found, words, tagger.decode(text.take(held)).marginals)
        is_new[words] = _are_new(text, own)[words]
        if not first:
            first = (kept, *tagger.arrays())
    is_held = found.chances.sum(axis=1, keepdims=True) > 0
    word, column = np.nonzero((voted.votes.sources >= 0) & is_held)
    source, tags = voted.votes.sources[word, column], voted.votes.tags[word, column]
    calibration = Calibration.of(
        found.take(word),
        is_new[word],
        tags,
        voted.accuracies[source],
        voted.is_learned[source],
        voted.frequencies,
    )
    guesses = calibration(found, is_new)
    return calibration.terms, guesses.tags, guesses.chances, *first


def _are_new(text: Text, seen: Text) -> Flags:
    return np.isin(text.features[:, WORD], seen.features[:, WORD], invert=True, kind="table")


def _blank(words: int) -> Tagging:
    return Tagging(np.zeros((words, BEAM), np.int16), np.zeros((words, BEAM), np.float32))


def _with(whole: Tagging, words: Ints, own: Tagging) -> Tagging:
    """A copy of `whole` in which these `words` have the tags and chances of `own`."""
    tags, chances = whole.tags.copy(), whole.chances.copy()
    tags[words], chances[words] = own.tags, own.chances
    return Tagging(tags, chances)


def _for_training(posterior: Tagging) -> Tagging:
    """Soft labels from each word's three likeliest tags, which come first in `posterior`."""
    chances = posterior.chances[:, :3]
    return Tagging(posterior.tags[:, :3], chances / chances.sum(axis=1, keepdims=True).clip(1e-30))
