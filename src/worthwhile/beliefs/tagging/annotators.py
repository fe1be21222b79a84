"""Each word's tag, from the tagger's guess and fallible annotators' votes (§9.7).

An annotator is right at their own rate. A wrong tag is drawn half from those that the tagger finds
plausible and half by frequency. Some words are hard: where one annotator errs, the next is `HARD`
times as likely to, and then often gives the same tag.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.confusion import with_intervals
from worthwhile.beliefs.tagging.loops import BEAM
from worthwhile.beliefs.tagging.tagger import Tagging

USUAL_ACCURACY, ABILITY_VOTES, HARD, ECHO, PASSES = 0.95, 20, 3.0, 0.3, 8
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class TagVotes:
    """(words, most) each: who voted on a word, or −1, and for which of the `tags`."""

    sources: Ints
    tags: Ints


@dataclass(frozen=True, eq=False)
class TagPosterior:
    """The `posterior`, and its tags' `lures`: the chance, per error, that the next vote is that tag
    though it is wrong. `rest` is the lure of all other tags.
    """

    posterior: Tagging
    lures: Floats
    rest: Floats

    @classmethod
    def unvoted(cls, guess: Tagging, frequencies: Floats) -> "TagPosterior":
        lures = _lures(guess.chances, frequencies[guess.tags] * (guess.chances > 0))
        return cls(guess, lures, np.maximum(1 - lures.sum(axis=1), 0.01))

    def gains(self, accuracy: float) -> Floats:
        """The errors that one more vote is expected to avoid on each word: its exact EVSI."""
        chances = self.posterior.chances
        first, top = chances.argmax(axis=1)[:, None], chances.max(axis=1)
        slips = (
            top * (1 - accuracy) / (1 - np.take_along_axis(self.lures, first, 1)[:, 0]).clip(0.1)
        )
        each = np.maximum(accuracy * chances - slips[:, None] * self.lures, 0)
        np.put_along_axis(each, first, 0, 1)
        return each.sum(axis=1) + np.maximum(
            accuracy * (1 - chances.sum(axis=1)) - slips * self.rest, 0
        )


def weigh(
    votes: TagVotes, guess: Tagging, frequencies: Floats, accuracies: Floats, is_learned: Flags
) -> tuple[TagPosterior, Floats]:
    """Also each source's accuracy, with its 90% interval: (sources, 3). The `guess` was made
    without these votes. Of votes that are always right, there is at most one on a word.
    """
    tags, priors, lures = _candidates(votes, guess, frequencies)
    is_cast, says = votes.sources >= 0, tags[:, None] == votes.tags[..., None]
    says &= is_cast[..., None] & (priors > 0)[:, None]
    told = (says * lures[:, None]).sum(axis=2)
    is_echo = (says.cumsum(axis=1) * says).sum(axis=2) > 1
    slips = np.where(is_echo, ECHO + (1 - ECHO) * told, told)
    says, priors = np.pad(says, [(0, 0), (0, 0), (0, 1)]), np.column_stack([priors, _rest(priors)])
    is_wrong = is_cast[..., None] & ~says
    errors = np.where(
        is_wrong, slips[..., None] / (1 - np.pad(lures, [(0, 0), (0, 1)]))[:, None].clip(0.1), 1
    )
    priors = priors * errors.prod(axis=1) * HARD ** (is_wrong.sum(axis=1) - 1.0).clip(0)
    sources, count = votes.sources[is_cast], len(accuracies)
    for _ in range(PASSES if is_learned.any() else 1):
        right = accuracies[votes.sources][..., None]
        joint = priors * np.where(says, right, np.where(is_wrong, 1 - right, 1)).prod(axis=1)
        posterior = joint / joint.sum(axis=1, keepdims=True).clip(1e-300)
        hits = (says * posterior[:, None]).sum(axis=2)[is_cast]
        learned = np.bincount(sources, hits, count) + ABILITY_VOTES * USUAL_ACCURACY
        learned /= np.bincount(sources, minlength=count) + ABILITY_VOTES
        accuracies = np.where(is_learned, learned, accuracies)
    information = np.bincount(sources, (hits - accuracies[sources]) ** 2, count)
    doubts = is_learned / (information + ABILITY_VOTES * USUAL_ACCURACY * (1 - USUAL_ACCURACY))
    kept = np.argsort(-posterior[:, :-1], axis=1, kind="stable")[:, :BEAM]
    lures = np.where(says[..., :-1].any(axis=1), HARD * (ECHO + (1 - ECHO) * lures), lures)
    lures[np.arange(len(kept)), kept[:, 0]] = 0
    word = np.arange(len(kept))[:, None]
    best = Tagging(tags[word, kept], posterior[word, kept])
    tag_posterior = TagPosterior(best, lures[word, kept], np.full(len(kept), 0.3))
    return tag_posterior, with_intervals(accuracies, doubts)


def _candidates(
    votes: TagVotes, guess: Tagging, frequencies: Floats
) -> tuple[Ints, Floats, Floats]:
    """The tags guessed and then the others that were voted for, with their priors and lures. A
    column that is unused, or that repeats a tag, has neither.
    """
    tags, width = np.hstack([guess.tags, votes.tags]), guess.tags.shape[1]
    is_used = np.hstack([guess.chances > 0, votes.sources >= 0])
    for n in range(width, tags.shape[1]):
        is_used[:, n] &= ~((tags[:, :n] == tags[:, n, None]) & is_used[:, :n]).any(axis=1)
    guessed = np.pad(guess.chances, [(0, 0), (0, votes.tags.shape[1])]).astype(float)
    common = frequencies[tags] * is_used
    unforeseen = (
        common * (guessed == 0) / (1 - (common * (guessed > 0)).sum(axis=1))[:, None].clip(0.05)
    )
    return tags, guessed + _rest(guessed)[:, None] * unforeseen.clip(0, 1), _lures(guessed, common)


def _lures(chances: Floats, frequencies: Floats) -> Floats:
    roots = np.sqrt(chances)
    return (roots / roots.sum(axis=1, keepdims=True).clip(_TINY) + frequencies) / 2


def _rest(chances: Floats) -> Floats:
    return np.maximum(1 - chances.sum(axis=1), _TINY)
