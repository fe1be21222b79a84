"""The posterior of each word's tag, from the tagger's guess and annotators' votes (§9.7).

An annotator is right at their own rate. A wrong tag is drawn half from those that the tagger finds
plausible and half by frequency. Some words are hard: where one annotator errs, the next is
`ERROR_RATIO` times as likely to, and then often gives the same tag.
"""

from dataclasses import dataclass

import numpy as np

from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.beliefs.annotators.confusion import with_intervals
from worthwhile.beliefs.tagging.constants import (
    ABILITY_VOTES,
    ERROR_RATIO,
    PRIOR_ACCURACY,
    REPEAT_CHANCE,
)
from worthwhile.beliefs.tagging.loops import BEAM
from worthwhile.beliefs.tagging.tagger import Tagging

PASSES = 8
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class TagVotes:
    """The votes on each word, as two arrays of (words, most votes on a word).

    `sources` says who voted, or is −1 for no vote, and `tags` says for which tag.
    """

    sources: Ints
    tags: Ints


@dataclass(frozen=True, eq=False)
class TagPosterior:
    """The `posterior` of each word's tag, and the errors that the next vote on it may make.

    `confusions` is, for each listed tag, the chance per error that the next vote is that tag though
    it is wrong. `rest` is that chance for all other tags together.
    """

    posterior: Tagging
    confusions: Floats
    rest: Floats

    @classmethod
    def unvoted(cls, guess: Tagging, frequencies: Floats) -> "TagPosterior":
        """The posterior of words with no votes, which is the tagger's `guess`."""
        confusions = _confusions(guess.chances, frequencies[guess.tags] * (guess.chances > 0))
        return cls(guess, confusions, np.maximum(1 - confusions.sum(axis=1), 0.01))

    def gains(self, accuracy: float) -> Floats:
        """The errors that one more vote is expected to avoid on each word: its exact EVSI."""
        chances = self.posterior.chances
        first, top = chances.argmax(axis=1)[:, None], chances.max(axis=1)
        error_chances = (
            top
            * (1 - accuracy)
            / (1 - np.take_along_axis(self.confusions, first, 1)[:, 0]).clip(0.1)
        )
        each = np.maximum(accuracy * chances - error_chances[:, None] * self.confusions, 0)
        np.put_along_axis(each, first, 0, 1)
        return each.sum(axis=1) + np.maximum(
            accuracy * (1 - chances.sum(axis=1)) - error_chances * self.rest, 0
        )


def aggregate_votes(
    votes: TagVotes, guess: Tagging, frequencies: Floats, accuracies: Floats, is_learned: Flags
) -> tuple[TagPosterior, Floats]:
    """Combine the votes with the tagger's `guess`, learning accuracies by expectation maximisation.

    Returns the tags' posterior, and each source's accuracy with its 90% interval: (sources, 3). The
    `guess` must have been made without these votes. A word may have at most one vote from the
    sources that are always right.
    """
    tags, priors, confusions = _candidates(votes, guess, frequencies)
    is_cast, matches = votes.sources >= 0, tags[:, None] == votes.tags[..., None]
    matches &= is_cast[..., None] & (priors > 0)[:, None]
    vote_confusions = (matches * confusions[:, None]).sum(axis=2)
    is_repeat = (matches.cumsum(axis=1) * matches).sum(axis=2) > 1
    error_chances = np.where(
        is_repeat, REPEAT_CHANCE + (1 - REPEAT_CHANCE) * vote_confusions, vote_confusions
    )
    matches, priors = (
        np.pad(matches, [(0, 0), (0, 0), (0, 1)]),
        np.column_stack([priors, _rest(priors)]),
    )
    is_wrong = is_cast[..., None] & ~matches
    errors = np.where(
        is_wrong,
        error_chances[..., None] / (1 - np.pad(confusions, [(0, 0), (0, 1)]))[:, None].clip(0.1),
        1,
    )
    priors = priors * errors.prod(axis=1) * ERROR_RATIO ** (is_wrong.sum(axis=1) - 1.0).clip(0)
    sources, count = votes.sources[is_cast], len(accuracies)
    for _ in range(PASSES if is_learned.any() else 1):
        right = accuracies[votes.sources][..., None]
        joint = priors * np.where(matches, right, np.where(is_wrong, 1 - right, 1)).prod(axis=1)
        posterior = joint / joint.sum(axis=1, keepdims=True).clip(1e-300)
        hits = (matches * posterior[:, None]).sum(axis=2)[is_cast]
        learned = np.bincount(sources, hits, count) + ABILITY_VOTES * PRIOR_ACCURACY
        learned /= np.bincount(sources, minlength=count) + ABILITY_VOTES
        accuracies = np.where(is_learned, learned, accuracies)
    information = np.bincount(sources, (hits - accuracies[sources]) ** 2, count)
    ability_variances = is_learned / (
        information + ABILITY_VOTES * PRIOR_ACCURACY * (1 - PRIOR_ACCURACY)
    )
    kept = np.argsort(-posterior[:, :-1], axis=1, kind="stable")[:, :BEAM]
    confusions = np.where(
        matches[..., :-1].any(axis=1),
        ERROR_RATIO * (REPEAT_CHANCE + (1 - REPEAT_CHANCE) * confusions),
        confusions,
    )
    confusions[np.arange(len(kept)), kept[:, 0]] = 0
    word = np.arange(len(kept))[:, None]
    best = Tagging(tags[word, kept], posterior[word, kept])
    tag_posterior = TagPosterior(best, confusions[word, kept], np.full(len(kept), 0.3))
    return tag_posterior, with_intervals(accuracies, ability_variances)


def _candidates(
    votes: TagVotes, guess: Tagging, frequencies: Floats
) -> tuple[Ints, Floats, Floats]:
    """Each word's candidate tags, with their priors and confusions: (words, candidates) each.

    The guessed tags come first, and then the others that were voted for. A column that is unused,
    or that repeats a tag, has a prior and a confusion of 0.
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
    return (
        tags,
        guessed + _rest(guessed)[:, None] * unforeseen.clip(0, 1),
        _confusions(guessed, common),
    )


def _confusions(chances: Floats, frequencies: Floats) -> Floats:
    """The chance that an error is each tag: half by the root of its chance, half by frequency."""
    roots = np.sqrt(chances)
    return (roots / roots.sum(axis=1, keepdims=True).clip(_TINY) + frequencies) / 2


def _rest(chances: Floats) -> Floats:
    return np.maximum(1 - chances.sum(axis=1), _TINY)
