import numpy as np
import pytest
from support import PAYOFF, label, loans, make_study

import worthwhile as ww
from worthwhile.decisions import PayoffTable

GAMBLE = [{"probability": 0.25, "payoff": -2000}, {"probability": 0.75, "payoff": 0}]


def test_a_random_result_counts_as_its_mean():
    table = PayoffTable.of({**PAYOFF, "approve": {"bad": GAMBLE, "good": 0}})
    assert table.ordered(("good", "bad")).payoffs.tolist() == [[0, -500], [-100, 0]]


def test_scenarios_decide_as_their_weighted_mean():
    mild = {"decline": {"bad": 0, "good": -100}, "approve": {"bad": -200, "good": 0}}
    harsh = {**PAYOFF, "approve": {"good": 0, "bad": -1400}}
    scenarios = [{"weight": 3, "payoff": mild}, {"weight": 1, "payoff": harsh}]
    studies = make_study(), make_study(decision={"payoff": None, "scenarios": scenarios})
    for study in studies:
        study.add(loans()[:20].rename(columns={"risk": "answer"}))
    one, other = (study.decide() for study in studies)
    assert one["action"].tolist() == other["action"].tolist()
    assert one["expected_payoff"].tolist() == pytest.approx(
        other["expected_payoff"].tolist(), abs=0.1
    )


def test_a_mixed_strategy_under_zero_one_payoffs_matches_probabilities():
    table = PayoffTable(("a", "b", "c"), ("a", "b", "c"), np.eye(3), "mixed")
    assert table.chances([0.5, 0.3, 0.2]) == pytest.approx([0.5, 0.3, 0.2])
    assert table.payoff([0.5, 0.3, 0.2]) == pytest.approx(0.38)


def test_a_mixed_study_draws_actions_with_their_chances():
    decided = make_study(decision={"strategy": "mixed"}).decide(loans(3000))
    assert decided["chance_approve"].tolist() == pytest.approx([250 / 700] * 3000)
    assert (decided["action"] == "approve").mean() == pytest.approx(250 / 700, abs=0.03)


def test_rows_decided_one_at_a_time_get_their_own_draws():
    study, rows = make_study(decision={"strategy": "mixed"}), loans()
    assert {study.decide(rows[n : n + 1])["action"].item() for n in range(20)} == set(PAYOFF)


def test_doubtful_rows_are_referred():
    study = make_study(decision={"payoff": {**PAYOFF, "refer": {"good": -30, "bad": -30}}})
    label(study, 20)
    bad = study.decide(loans(300, seed=1)).groupby("action")["p_bad"]
    assert bad.max()["approve"] <= 0.06 <= bad.min()["refer"]
    assert bad.max()["refer"] <= 0.7 <= bad.min()["decline"]


def test_importance_scales_payoffs_and_draws_the_queries():
    study = make_study(decision={"uses": None, "importance": "where(region == 'East', 10, 0)"})
    east = (loans()["region"] == "east").to_numpy()
    assert study.decide()["expected_payoff"].tolist() == pytest.approx(-500 * east)
    assert study.status().expected_payoff == pytest.approx(-500 * east.sum())
    assert {query.x["region"] for query in label(study, 8)} == {"east"}


@pytest.mark.parametrize(
    ("approve", "message"),
    [
        ({"good": 0, "bad": float("inf")}, "approve.bad must be a finite number"),
        ({"good": 0, "bad": float("nan")}, "approve.bad must be a finite number"),
        ({"good": 0, "bad": "a lot"}, "approve.bad must be a finite number"),
        ({"good": 0, "bda": 1}, "lists the outcomes"),
        ({"good": 0, "bad": GAMBLE[:1]}, "add up to 1"),
        ({"good": 0, "Good": 1}, "more than letter case"),
        (5, "give each action a table"),
    ],
)
def test_bad_payoffs_are_named(approve, message):
    with pytest.raises(ww.WorthwhileError, match=f"decision.payoff: .*{message}"):
        make_study(decision={"payoff": {**PAYOFF, "approve": approve}})
