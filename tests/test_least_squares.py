"""The least-squares process, its values, and studies with many outcomes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import worthwhile as ww
from worthwhile.beliefs import LeastSquaresProcess, Observations
from worthwhile.beliefs.gp.least_squares import posterior as solver
from worthwhile.beliefs.gp.least_squares.neighbours import neighbour_means
from worthwhile.beliefs.gp.least_squares.posterior import Answers, Kernel, posterior
from worthwhile.decisions import PayoffTable

RNG = np.random.default_rng(0)
X, NEW, Y = RNG.normal(size=(60, 2)), RNG.normal(size=(9, 2)), RNG.normal(size=(60, 3))
KERNEL, NOISE = Kernel(0.5, constant=0.3), RNG.uniform(0.1, 0.5, 60)
TOPICS = ["card", "transfer", "refund", "exchange", "account", "interest"]


def clusters(classes, count, noise=1.0, seed=0):
    """Rows of 32 numbers around a centre for each class, and their classes."""
    rng, centres = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(classes, 32))
    truth = rng.integers(classes, size=count)
    vectors = centres[truth] + noise * rng.normal(size=(count, 32))
    return pd.DataFrame({"v": [*vectors]}), np.array([f"c{own}" for own in truth])


def tickets(count, seed=0):
    rng = np.random.default_rng(seed)
    filler = ["please", "help", "my", "the", "today", "again", "why", "is", "not"]
    truth = rng.choice(TOPICS, count)
    texts = [" ".join(rng.permutation([own, *rng.choice(filler, 3)])) for own in truth]
    return pd.DataFrame({"text": texts}), truth


def study_of(pool, outcomes, decision=(), cost=1, **settings):
    return ww.Study(
        data={"pool": pool},
        decision={"outcomes": outcomes, "mistake": 5, "uses": 2000, **dict(decision)},
        **{"sources": {"agent": {"cost": cost}}, "belief": {"model": "least_squares"}} | settings,
    )


def buy(study, truth, count, force=True):
    for query in (queries := study.ask(count, force=force)):
        study.tell(query.id, truth[int(query.item) - 1])
    return queries


def accuracy(study, rows, truth):
    return np.mean(study.decide(rows)["action"].to_numpy() == truth)


@pytest.mark.parametrize("ages", [None, RNG.uniform(0, 3, 60)])
@pytest.mark.parametrize(("basis", "tolerance"), [(60, 1e-9), (45, 0.06)])
def test_the_posterior_is_the_textbooks(basis, tolerance, ages, monkeypatch):
    monkeypatch.setattr(solver, "MOST_BASIS", basis)
    ages = ages if ages is None or basis == 60 else ages / 100
    found, times = (
        posterior(KERNEL, Answers(X, Y, NOISE, ages)),
        0 * NOISE if ages is None else ages,
    )
    among = KERNEL(X, X) * 0.5 ** np.abs(times[:, None] - times) + np.diag(NOISE)
    between, inverse = KERNEL(NEW, X) * 0.5**times, np.linalg.inv(among)
    seen = KERNEL(NEW, found.basis)
    assert seen @ found.weights == pytest.approx(between @ inverse @ Y, abs=tolerance)
    variances = 1.3 - np.diag(between @ inverse @ between.T)
    assert found.variances(found.whitened(seen)) == pytest.approx(variances, abs=tolerance)
    left_out = Y - inverse @ Y / inverse.diagonal()[:, None]
    assert np.abs(found.left_out - left_out).mean() < tolerance
    evidence = np.linalg.slogdet(among)[1], np.trace(Y.T @ inverse @ Y)
    assert found.evidence == pytest.approx(evidence, rel=tolerance)


def test_the_neighbours_mean_is_that_of_the_nearest():
    similarities = np.array([RNG.permutation(60) for _ in range(5)], np.float32)
    nearest = np.argsort(-similarities, axis=1)[:, :4]
    found = neighbour_means(similarities, Y.astype(np.float32), 4)
    assert found == pytest.approx(Y[nearest].mean(axis=1), abs=1e-6)


def test_a_study_of_many_classes_learns_keeps_its_promises_and_stops():
    (pool, truth), test = clusters(25, 600, 1.4), clusters(25, 1000, 1.4, seed=1)
    study = study_of(pool, sorted({*truth}), cost=3, belief=None)
    assert isinstance(study.belief(), LeastSquaresProcess)
    buy(study, truth, 40)
    before, promised = accuracy(study, *test), 0
    while queries := buy(study, truth, 20, force=False):
        promised += sum(query.value for query in queries)
    status, after = study.status(), accuracy(study, *test)
    assert (status.verdict, after > 0.85, status.observations < 400) == ("stop", True, True)
    assert -0.15 < 1 + status.expected_payoff / 10_000 - after < 0.03  # such clusters are too easy
    assert status.payoff_low < min(status.expected_payoff, -10_000 * (1 - after))
    assert 1 / 3 < promised / (10_000 * (after - before)) < 3


def test_a_batch_is_spread_over_the_classes():
    pool, truth = clusters(20, 400, 0.5)
    asked = buy(study_of(pool, sorted({*truth})), truth, 20)
    assert len({truth[int(query.item) - 1] for query in asked}) >= 18  # at random, 13


def test_names_are_a_prior_and_wrong_ones_are_found_out():
    (pool, truth), (rows, answers) = tickets(200), tickets(100, seed=1)
    assert accuracy(study_of(pool, TOPICS), rows, answers) > 0.9
    described = {f"c{n}": f"about a {own}" for n, own in enumerate(TOPICS)}
    codes = np.array([f"c{TOPICS.index(own)}" for own in answers])
    assert accuracy(study_of(pool, described), rows, codes) > 0.9
    assert study_of(pool, [*described]).status().expected_payoff == pytest.approx(
        -1e4 * 5 / 6, 0.05
    )

    wrong = np.vectorize(dict(zip(TOPICS, np.roll(TOPICS, 1), strict=True)).get)
    buy(study := study_of(pool, TOPICS), wrong(truth), 24)
    assert accuracy(study, rows, wrong(answers)) > 0.9


@pytest.mark.parametrize("rare", [0, 1])
def test_answers_that_nearly_all_agree_do_not_end_the_study(rare):
    pool, truth = clusters(8, 300)
    answers = np.where(truth == "c0", "spam", "ham")
    study = study_of(pool, ["ham", "spam"], cost=2)
    rows = [*np.flatnonzero(answers == "spam")[:rare], *np.flatnonzero(answers == "ham")[:12]]
    study.add(pd.DataFrame({"item": np.add(rows, 1), "answer": answers[rows]}))
    assert study.decide(pool)["p_spam"].mean() > 0.9 / 15
    assert study.status().verdict == "continue"


def test_an_answered_row_stands_for_future_rows_without_its_answer():
    pool, _ = clusters(3, 150)
    noise = np.random.default_rng(5).choice(["a", "b", "c"], 150)
    study = study_of(pool, ["a", "b", "c"])
    study.add(pd.DataFrame({"item": range(1, 151), "answer": noise}))
    assert study.status().expected_payoff == pytest.approx(-1e4 * 2 / 3, rel=0.2)


def test_a_drifting_belief_follows_the_later_answers():
    x = pd.DataFrame({"at": np.linspace(0, 1, 20)})
    told = Observations(pd.concat([x, x]), np.repeat([0, 1], 20), time=np.repeat([0.0, 9.0], 20))
    drifting, still = (LeastSquaresProcess(x, "ab", half_life=h).update(told) for h in (1, None))
    assert drifting.predict(x).probabilities[:, 1].min() > 0.8
    assert drifting.at(30).predict(x).probabilities == pytest.approx(0.5, abs=0.02)
    assert still.predict(x).probabilities == pytest.approx(0.5, abs=0.05)


def test_fallible_votes_among_many_classes_teach():
    (pool, truth), rng = clusters(30, 300, 0.7), np.random.default_rng(0)
    study = study_of(pool, sorted({*truth}), sources={"crowd": {"cost": 1, "accuracy": 0.85}})
    for _ in range(2):
        buy(study, np.where(rng.random(300) < 0.85, truth, rng.permutation(truth)), 40)
    assert accuracy(study, pool, truth) > 0.75


def test_it_is_the_default_for_text_only_where_a_source_can_be_wrong():
    for accuracy in (1, "learn"):
        sources = {"llm": {"cost": 1, "accuracy": accuracy}}
        belief = study_of(tickets(30)[0], TOPICS, belief=None, sources=sources).belief()
        assert isinstance(belief, LeastSquaresProcess) == (accuracy == "learn")


def test_a_table_of_mistakes_is_the_table_written_out():
    names = [f"c{n}" for n in range(40)]
    changes = {"escalate": -1, "c3": {"c5": -50}}
    cells = {a: {o: -5.0 * (a != o) for o in names} for a in names}
    cells["c3"]["c5"], cells["escalate"] = -50, dict.fromkeys(names, -1)
    pool, truth = clusters(40, 200)
    short = study_of(pool, names, {"payoff": changes})
    short.add(pd.DataFrame({"item": range(1, 101), "answer": truth[:100]}))
    decided = short.decide(pool)
    chances = decided[[f"p_{own}" for own in names]].to_numpy()
    expected = chances @ PayoffTable.of(cells).payoffs.T
    assert decided["expected_payoff"].to_numpy() == pytest.approx(expected.max(axis=1))
    assert decided["action"].tolist() == [[*cells][n] for n in expected.argmax(axis=1)]
    assert 0 < (decided["action"] == "escalate").sum() < 200


def test_a_thousand_outcomes_come_from_a_file_and_more_are_refused():
    pool, truth = clusters(1000, 60)
    Path("outcomes.txt").write_text("".join(f"c{n}\n\n" for n in range(1000)))
    study = study_of(pool, "outcomes.txt", belief=None)
    (query,) = buy(study, truth, 1)
    assert study.decide(pool)["action"][int(query.item) - 1] == truth[int(query.item) - 1]
    for outcomes, settings, message in [
        ([f"c{n}" for n in range(1001)], {}, "1,000"),
        (["a", "b", "A"], {}, "'[Aa]'"),
        ("missing.txt", {}, "missing.txt"),
        ("outcomes.txt", {"belief": {"model": "mixture"}}, "over 100 outcomes"),
    ]:
        with pytest.raises(ww.WorthwhileError, match=message):
            study_of(pool, outcomes, **settings)
