"""The tagger, and the models of annotators and of their time."""

import itertools
import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone

import worthwhile as ww
from worthwhile.beliefs.annotators.timing import PRIOR_SECONDS, fit_time_model
from worthwhile.beliefs.tagging import loops
from worthwhile.beliefs.tagging.annotators import TagPosterior
from worthwhile.beliefs.tagging.tagger import Tagging
from worthwhile.estimators import MEMMTagger
from worthwhile.simulation.grammar import simulated_corpus

SENTENCES = simulated_corpus(400).sentences
WORDS, TAGS = [own.words for own in SENTENCES], [own.tags("upos") for own in SENTENCES]


def test_marginals_and_the_best_path_are_those_of_every_path():
    rng, count, length = np.random.default_rng(0), 3, 5
    shapes = (length, count), (count + 1, count), (count + 1, count), (16, count)
    own, first, second, joint = (rng.normal(size=shape).astype(np.float32) / 2 for shape in shapes)
    pairs = np.arange(16, dtype=np.int32).reshape(4, 4)
    tags, marginals, path, chance = loops.decode(
        own, np.array([0, length]), first, second, joint, pairs
    )
    paths = np.array([*itertools.product(range(count), repeat=length)])
    chances = np.ones(len(paths))
    for n in range(length):
        older, last = (
            paths[:, n - gap] if n >= gap else np.full(len(paths), count) for gap in (2, 1)
        )
        steps = softmax(own[n] + first[last] + second[older] + joint[pairs[older, last]], axis=1)
        chances *= steps[np.arange(len(paths)), paths[:, n]]
    assert (path.tolist(), chance[0]) == (
        paths[chances.argmax()].tolist(),
        pytest.approx(chances.max(), rel=1e-4),
    )
    for n in range(length):
        assert marginals[n, :count] == pytest.approx(
            np.bincount(paths[:, n], chances)[tags[n, :count]], abs=1e-4
        )


def test_it_learns_a_language_and_knows_how_well():
    tagger = MEMMTagger().fit(WORDS[:300], TAGS[:300])
    right = tagger.score(WORDS[300:], TAGS[300:])
    assert right > 0.85
    assert np.vstack(tagger.predict_proba(WORDS[300:])).max(axis=1).mean() == pytest.approx(
        right, abs=0.05
    )
    assert pickle.loads(pickle.dumps(tagger)).predict(WORDS[300:]) == tagger.predict(WORDS[300:])
    assert tagger.predict([[], WORDS[0], []])[::2] == [[], []]
    assert tagger.predict([]) == []


def test_a_warm_start_with_new_tags_is_as_good_as_a_cold_one():
    renamed = [[tag + "|New=Yes" * (tag == "ADV") for tag in own] for own in TAGS]
    warm = MEMMTagger(warm_start=True).fit(WORDS[:200], TAGS[:200]).fit(WORDS[:300], renamed[:300])
    cold = clone(warm).fit(WORDS[:300], renamed[:300])
    assert warm.score(WORDS[300:], renamed[300:]) > cold.score(WORDS[300:], renamed[300:]) - 0.025


def test_probabilistic_labels_are_learned_as_probabilities():
    tagger = MEMMTagger().fit([["bank"]] * 50, [[{"NOUN": 0.7, "VERB": 0.3}]] * 50)
    assert tagger.predict_proba([["bank"]])[0][0] == pytest.approx([0.7, 0.3], abs=0.04)


def test_hundreds_of_tags_share_their_parts():
    def tag(word, head):
        return f"{head}|First={word[0]}|Last={word[-1]}"

    tags = [[*map(tag, words, own)] for words, own in zip(WORDS, TAGS, strict=True)]
    tagger = MEMMTagger().fit(WORDS[:350], tags[:350])
    assert len(tagger.classes_) > 150
    assert tagger.score(WORDS[350:], tags[350:]) > 0.75


@pytest.mark.parametrize(
    ("words", "tags"),
    [(["a b"], [["X"]]), ([["a", "b"]], [["X"]]), ([["a"]], [[{"X": 0.5}]]), ([], [])],
)
def test_bad_training_data_is_refused(words, tags):
    with pytest.raises(ww.WorthwhileError):
        MEMMTagger().fit(words, tags)


def test_a_vote_gains_no_more_than_a_right_one_and_nothing_on_a_sure_word():
    chances = np.array([[0.5, 0.3, 0.1], [0.9999, 0.0001, 0]])
    tag_posterior = TagPosterior.unvoted(
        Tagging(np.tile([0, 1, 2], (2, 1)), chances), np.full(3, 0.25)
    )
    assert tag_posterior.gains(1.0) == pytest.approx([0.5, 0.0001])
    assert 0.3 < tag_posterior.gains(0.9)[0] < 0.5
    assert tag_posterior.gains(0.9)[1] == 0


def test_a_pace_is_learned_in_spite_of_breaks():
    rng = np.random.default_rng(0)
    words, corrections = rng.integers(3, 30, 80), rng.integers(0, 6, 80)
    true = (0.3 * PRIOR_SECONDS) @ [words, corrections, np.ones(80)]
    seconds = np.where(rng.random(80) < 0.08, 3400, true * rng.lognormal(0, 0.25, 80))
    learned = fit_time_model(words, corrections, seconds) @ [words, corrections, np.ones(80)]
    assert learned == pytest.approx(true, rel=0.25)
