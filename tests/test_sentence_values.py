"""The value of a sentence is a heuristic. It is held to its laws, and to what annotating gains."""

import numpy as np
import pytest
from scipy.stats import spearmanr

import worthwhile as ww
from worthwhile.acquisition.sentences.value import SentenceValues, WordErrors, Words
from worthwhile.beliefs.tagging.features import Text
from worthwhile.simulation.grammar import simulated_corpus

TEXT = Text.of([["rare", "word"], ["common", "term"], ["common", "thing"], ["common", "term"]])
EVERY = np.arange(4)


def errors_of(weight=1.0, accuracies=(1.0,)):
    chances = np.full(8, 0.5)
    return WordErrors(
        TEXT, np.full(8, weight), chances, np.zeros(8, bool), np.outer(accuracies, chances)
    )


def values_of(errors, taken=()):
    values = SentenceValues(errors)
    for sentence in taken:
        values.take(Words(errors, np.array([sentence])), 0)
    return values.values(Words(errors, EVERY))


def test_a_value_lies_between_the_sentences_own_errors_and_all_errors_and_scales_with_their_cost():
    (values,) = values_of(errors_of())
    assert 2 * 0.5 < values.min() <= values.max() < 8 * 0.5
    assert values_of(errors_of(weight=7))[0] == pytest.approx(7 * values)


def test_words_that_come_again_and_annotators_that_err_less_are_worth_more():
    right, fallible = values_of(errors_of(accuracies=(1.0, 0.7)))
    assert right[0] < right[2] < right[1] == pytest.approx(right[3])
    assert (fallible < right).all()


def test_a_pending_sentence_takes_most_from_the_value_of_its_twin():
    kept = values_of(errors_of(), taken=[1])[0] / values_of(errors_of())[0]
    assert kept[3] < kept[2] < kept[0] < 1


def test_values_rank_and_total_what_the_answers_really_gain():
    sentences = simulated_corpus(120).sentences
    gold = np.concatenate([own.tags("upos") for own in sentences])

    def errors_left(study, queries):
        for query in queries:
            study.tell(query.id, sentences[int(query.item) - 1].tags("upos"))
        return (study.decide()["action"] != gold).sum()

    study = ww.Study(
        kind="annotate",
        data={"pool": [own.words for own in sentences]},
        decision={"error_cost": 1},
        sources={"annotator": {"cost": 1}},
        policy="random",
    )
    errors, values, gains = errors_left(study, study.ask(6, force=True)), [], []
    for _ in range(30):
        (query,) = study.ask(force=True)
        values.append(query.value)
        gains.append(errors - errors_left(study, [query]))
        study.undo(query.id)
    assert 0.4 < sum(values) / sum(gains) < 1.5
    assert spearmanr(values, gains).statistic > 0.6
