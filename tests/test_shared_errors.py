"""Errors that all sources share, and the intervals and limits that allow for them."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logit

import worthwhile as ww
from worthwhile.beliefs.annotators.calibration import Calibration, Evidence
from worthwhile.beliefs.annotators.confusion import even_confusion, fit_confusions
from worthwhile.beliefs.annotators.crowd import calibrated
from worthwhile.beliefs.annotators.items import Votes
from worthwhile.beliefs.tagging.constants import TAGGER_SD
from worthwhile.beliefs.tagging.interval import loss_interval
from worthwhile.study.study import engine_of

MISTAKES = {"a": {"a": 0, "b": -1}, "b": {"a": -1, "b": 0}}


def crowd(items, misleading, voters=3):
    """Simulated voters who are 95% right, but all take a share of the items for the other class."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=items)
    seen = truth ^ (rng.random(items) < misleading)
    said = seen[:, None] ^ (rng.random((items, voters)) < 0.05)
    item, voter = np.indices(said.shape).reshape(2, -1)
    labels = np.take([*"ab"], said.ravel())
    votes = pd.DataFrame({"item": item, "annotator": [f"v{n}" for n in voter], "label": labels})
    return votes, np.take([*"ab"], truth)


def consensus(votes, truth, known):
    """The consensus, and its share right and its confidence on the items that are not `known`."""
    table = pd.DataFrame({"item": known, "label": truth[known]})
    found = ww.aggregate(votes, known=table if len(table) else None)
    rest = np.setdiff1d(np.arange(len(truth)), known)
    labels = found.labels.iloc[rest]
    return found, np.mean(labels["label"] == truth[rest]), labels.iloc[:, 1:].max(axis=1).mean()


def study_of(votes, price):
    study = ww.Study(
        data={"pool": pd.DataFrame({"id": votes["item"].unique()}), "id": "id"},
        decision={"payoff": MISTAKES},
        sources={"v0": {"cost": 1, "accuracy": "learn"}, "expert": {"cost": price}},
    )
    study.add(votes.set_axis(["id", "source", "answer"], axis=1))
    return study


def state_of(study):
    engine = engine_of(study)
    return engine.state(engine.ledger.read())


@pytest.mark.parametrize("misleading", [0, 0.25])
def test_forty_known_answers_bring_the_confidence_to_the_share_right(misleading):
    votes, truth = crowd(400, misleading)
    draws = [consensus(votes, truth, np.arange(40) + 40 * n) for n in range(5)]
    right, confidence = np.mean([own[1:] for own in draws], axis=0)
    assert right == pytest.approx(0.993 - misleading, abs=0.04)
    assert confidence == pytest.approx(right, abs=0.04)
    assert not any(own[0].warnings for own in draws)


def test_with_no_known_answers_the_confidence_is_unchecked_and_its_interval_is_wide(cli):
    votes, truth = crowd(400, 0.2)
    found, right, confidence = consensus(votes, truth, np.arange(0))
    assert expit(logit(confidence) - 1.645 * found.log_odds_sd) < right < confidence - 0.1
    assert consensus(votes, truth, np.arange(80))[0].log_odds_sd < found.log_odds_sd / 3
    votes.to_csv("votes.csv", index=False)
    assert "confidence is unchecked" in cli("aggregate", "votes.csv", "--out", "out.csv").out
    assert cli("aggregate", "votes.csv", "--json").json["warnings"] == [*found.warnings]


def test_known_answers_on_doubtful_items_do_not_check_the_sure_ones():
    votes, truth = crowd(400, 0)
    split = np.flatnonzero(votes.groupby("item")["label"].nunique() > 1)[:40]
    assert "almost unchecked" in consensus(votes, truth, split)[0].warnings[0]


@pytest.mark.parametrize(("declared", "expected"), [(0.95, 0.95), (0.85, 0.85), (None, 0.94)])
def test_a_belief_that_learned_one_models_votes_does_not_confirm_them(declared, expected):
    said = np.arange(2000) % 2
    votes, agreeing = Votes(np.arange(2000), 0 * said, said, 2000), even_confusion(0.99, 2)[said]
    given, truths = [declared and even_confusion(declared, 2)], np.full((2000, 2), np.nan)
    confusion = fit_confusions(votes, given, agreeing)
    assert confusion.posteriors(agreeing).max(axis=1).mean() > 0.997
    chances = calibrated(confusion, given, truths, agreeing, 2000).posteriors(agreeing)
    assert chances.max(axis=1).mean() == pytest.approx(expected, abs=0.005)


def test_declared_sources_that_disagree_as_often_as_they_should_confirm_each_other():
    said = (np.arange(900)[:, None] % 2 ^ (np.random.default_rng(0).random((900, 3)) < 0.2)).ravel()
    votes, nothing = (
        Votes(*np.indices((900, 3)).reshape(2, -1), said, 900),
        np.full((900, 2), np.nan),
    )
    given = [even_confusion(0.8, 2)] * 3
    confusion = fit_confusions(votes, given, nothing)
    chances = calibrated(confusion, given, nothing).posteriors(nothing)
    assert chances == pytest.approx(confusion.posteriors(nothing))


def test_the_calibrations_gradient_is_that_of_its_forecasts():
    rng = np.random.default_rng(0)
    evidence, terms = Evidence(*rng.normal(size=(4, 5, 3)), 0.7), rng.normal(size=6)
    slopes = rng.normal(size=(5, 3))
    numeric = approx_fprime(terms, lambda at: (Calibration(at).forecasts(evidence) * slopes).sum(1))
    assert Calibration(terms).scores(evidence, slopes) == pytest.approx(numeric, abs=1e-5)


def test_a_study_buys_a_few_checks_of_a_good_crowd_and_then_stops():
    votes, truth = crowd(700, 0, voters=2)
    study, bought = study_of(votes[votes.duplicated(["item", "label"], keep=False)], 0.1), 0
    assert "confidence is unchecked" in study.status().warnings[0]
    while queries := study.ask(8):
        for query in queries:
            study.tell(query.id, truth[int(query.item)])
        bought += len(queries)
    assert 15 <= bought <= 40
    assert study.status().warnings == ()


def test_checks_expose_a_misled_crowd_unless_they_cost_too_much():
    votes, truth = crowd(300, 0.3)
    assert study_of(votes, 5).ask() == []
    study = study_of(votes, 0.1)
    for _ in range(3):
        for query in study.ask(35):
            study.tell(query.id, truth[int(query.item)])
    status, mistakes = study.status(), np.sum(study.decide()["action"] != truth)
    assert (status.verdict, status.warnings) == ("continue", ())
    assert -status.expected_payoff == pytest.approx(mistakes, rel=0.35)


def test_perfect_information_about_a_crowds_rows_is_worth_their_expected_mistakes():
    study = study_of(crowd(100, 0.1)[0], 0.01)
    with state_of(study) as state:
        evpi = state.problem(None).gain_limits()[0]
        assert state.labels.items.log_odds_sd == 1.5
    assert evpi == pytest.approx(-study.status().expected_payoff)
    assert max(query.value for query in study.ask(100)) < evpi


def test_fallible_numbers_have_no_shift_in_log_odds():
    study = ww.Study(
        data={"pool": pd.DataFrame({"depth": [1.0, 2, 3]})},
        decision={"loss": {"squared": 1}},
        belief={"range": [4, 9]},
        sources={"strip": {"cost": 1, "accuracy": "learn"}},
    )
    with state_of(study) as state:
        assert state.labels.items.log_odds_sd == 0


def test_the_interval_of_many_words_is_that_of_their_shared_error():
    ones, is_voted = np.ones(10**6), np.arange(10**6) < 1
    low, high = loss_interval(2 * ones, ones / 10, is_voted)
    assert (low / 2e5, high / 2e5) == pytest.approx(
        (1 - 1.645 * TAGGER_SD, 1 + 1.645 * TAGGER_SD), abs=0.0155
    )
    assert loss_interval(0 * ones, ones / 10, is_voted) == (0, 0)


def test_an_annotate_study_has_an_interval_a_baseline_and_a_limit_from_the_start():
    sentences = [["the", f"dog{n}", f"dog{n + 1}", "ran"] for n in range(12)]
    study = ww.Study(
        kind="annotate",
        data={"pool": sentences},
        decision={"error_cost": 2},
        sources={"editor": {"cost": 0.01}},
    )

    def payoffs():
        with state_of(study) as state:
            found = state.summary()
            assert state.problem(None).gain_limits() == (-found.expected_payoff,) * 2
        return found.baseline_payoff, found.payoff_low, found.expected_payoff, found.payoff_high

    assert payoffs() == (-96, -96, -96, -96)
    queries = study.ask(12, force=True)
    assert sum(query.value for query in queries) <= 96 + 1e-9
    for query in queries[:4]:
        study.tell(query.id, ["DET", "NOUN", "NOUN", "VERB"])
    baseline, low, expected, high = payoffs()
    assert baseline < low < expected < high <= 0
    for query in queries[4:]:
        study.tell(query.id, ["DET", "NOUN", "NOUN", "VERB"])
    assert payoffs() == pytest.approx((-48, 0, 0, 0), abs=1e-3)  # with none, all would be NOUN


def test_an_annotate_studys_baseline_has_the_sentences_that_were_given_free():
    study = ww.Study(
        kind="annotate",
        data={"pool": [["the", "dog"], ["the", "cat"], ["run"]]},
        decision={"error_cost": 1},
        sources={"editor": {"cost": 0.01}},
    )
    study.add(pd.DataFrame({"item": [1], "answer": ["DET NOUN"]}))
    for query in study.ask(2, force=True):
        study.tell(query.id, {"2": ["DET", "NOUN"], "3": ["VERB"]}[query.item])
    with state_of(study) as state:
        assert state.summary().baseline_payoff == pytest.approx(-1, abs=1e-3)  # no VERB was given
