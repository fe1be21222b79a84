"""Which rows are asked about, and when the asking stops."""

import re

import numpy as np
import pandas as pd
import pytest
from support import PAYOFF, TRUTH, label, loans, make_study

import worthwhile as ww
from worthwhile.acquisition.pool.policies import NAMES
from worthwhile.tasks.label import posterior, subsample


def started(**settings):
    study = make_study(**settings)
    study.add(loans()[:15].rename(columns={"risk": "answer"}))
    return study


def run_to_stop(study):
    while queries := study.ask():
        study.tell(queries[0].id, TRUTH[queries[0].item])
    return study.status()


def test_it_stops_by_itself_sooner_when_labels_are_dear_and_says_why():
    cheap, dear = (run_to_stop(make_study(cost)) for cost in (150, 1500))
    assert 0 < dear.observations < cheap.observations < 120
    assert cheap.verdict == "stop"
    gain = re.fullmatch(
        r"The next 10 labels would return about \$([\d,.]+) and cost \$1,500\.", cheap.reason
    )
    assert float(gain[1].replace(",", "")) < 1500


def test_lopsided_payoffs_do_not_stop_it_before_it_starts():
    payoff = {"approve": {"good": 0, "bad": -30_000}, "decline": {"good": -100, "bad": 0}}
    pool = loans(600)
    study = make_study(20, {"pool": pool}, {"payoff": payoff})
    assert study.status().verdict == "continue"
    assert study.ask()[0].value < 20


def test_scaling_payoffs_and_costs_together_changes_no_choice():
    scaled = {a: {o: 1024 * p for o, p in row.items()} for a, row in PAYOFF.items()}
    small = started(cost="income / 4").ask(5)
    large = started(cost="256 * income", decision={"payoff": scaled}).ask(5)
    assert [q.item for q in small] == [q.item for q in large]
    assert [1024 * q.value for q in small] == pytest.approx([q.value for q in large])


def test_values_and_payoffs_are_for_the_whole_end_use():
    few, many = started(), started(decision={"uses": 20_000})
    assert 10 * few.ask()[0].value == pytest.approx(many.ask()[0].value)
    each = few.decide(loans())["expected_payoff"].mean()
    assert few.status().expected_payoff == pytest.approx(2000 * each)
    assert make_study().status().expected_payoff == pytest.approx(-50 * 2000)


def test_a_dear_row_gives_way_to_a_better_return():
    best = started().ask()[0]
    chosen = started(cost=f"where(loan == '{best.item}', 120, 12)").ask()[0]
    assert (chosen.item != best.item, chosen.cost) == (True, 12)
    assert best.value / 10 < chosen.value < 2 * best.value


def test_a_free_row_comes_first():
    assert started(cost=lambda rows: np.where(rows["loan"] == "077", 0, 1)).ask()[0].item == "077"


@pytest.mark.parametrize("at_once", [True, False])
def test_batches_and_pending_queries_are_not_redundant(at_once):
    corners = pd.DataFrame([(a, b) for a in "pq" for b in "rs"] * 150, columns=["one", "two"])
    corners = (corners["one"] + corners["two"]).to_frame("corner")
    payoff = {"good": {"good": 1, "bad": 0}, "bad": {"good": 0, "bad": 1}}
    study = make_study(0.01, {"pool": corners, "id": None, "ignore": []}, {"payoff": payoff})
    queries = study.ask(4) if at_once else [study.ask()[0] for _ in range(4)]
    assert len({query.x["corner"] for query in queries}) == 4
    assert study.ask(force=True)[0].value < queries[0].value / 3


def test_a_batch_ends_where_it_stops_paying_and_then_the_study_waits():
    study = started(cost=800)
    queries = study.ask(80)
    assert 1 < len(queries) < 40
    assert sum(query.value - query.cost for query in queries) > 0
    study.ask(30, force=True)
    assert (study.status().verdict, study.ask()) == ("wait", [])


@pytest.mark.parametrize("uses", [2000, None])
def test_a_subsample_of_a_large_pool_stands_for_it(uses, monkeypatch):
    rows = loans(3000).assign(size=np.random.default_rng(0).lognormal(size=3000))

    def figures():
        data = {"pool": rows, "ignore": ["risk", "size"]}
        study = make_study(data=data, decision={"uses": uses, "importance": "size"})
        study.add(rows[:30].rename(columns={"risk": "answer"})[["loan", "answer"]])
        return study.status().expected_payoff, study.ask()[0].value, study.decide()["p_bad"]

    whole = figures()
    monkeypatch.setattr(subsample, "WHOLE_ROWS", 1500)
    for name, size in (("CANDIDATES", 1000), ("TARGETS", 800)):
        monkeypatch.setattr(subsample, name, size)
    monkeypatch.setattr(posterior, "KEPT_SAMPLES", 1.7)
    sampled = figures()
    assert sampled[:2] != whole[:2]
    assert sampled[:2] == pytest.approx(whole[:2], rel=0.2)
    assert sampled[2].tolist() == pytest.approx(whole[2].tolist(), abs=1e-6)


def test_status_warns_once_answers_belie_the_forecasts():
    def warnings(is_contrary):
        study = make_study()
        study.add(loans()[:60].rename(columns={"risk": "answer"})[["loan", "answer"]])
        for query in study.ask(30, force=True, audit=True):
            truth = TRUTH[query.item]
            study.tell(query.id, {"good": "bad", "bad": "good"}[truth] if is_contrary else truth)
        return " ".join(study.status().warnings)

    assert "too sure of themselves" in warnings(True)
    assert not warnings(False)


def test_queries_follow_the_locked_targets():
    rng = np.random.default_rng(0)
    pool = pd.DataFrame({"size": rng.normal(size=200), "land": ["africa", "america"] * 100})
    for land in ("africa", "america"):
        data = {"pool": pool, "id": None, "ignore": [], "targets": pool[pool["land"] == land][:30]}
        even = {"good": {"good": 1, "bad": 0}, "bad": {"good": 0, "bad": 1}}
        study = make_study(0.01, data, {"uses": None, "payoff": even})
        assert {query.x["land"] for query in study.ask(3)} == {land}
        assert (len(study.decide()), study.status().expected_payoff) == (30, pytest.approx(15))


def test_cheap_labels_settle_the_whole_pool():
    study = make_study(0.001, {"pool": loans()[:12]}, {"uses": None})
    status = run_to_stop(study)
    assert (status.observations, status.expected_payoff) == (12, 0)
    assert "nothing left" in status.reason
    approved = study.decide()["action"] == "approve"
    assert approved.tolist() == (loans()["risk"][:12] == "good").tolist()


@pytest.mark.parametrize("policy", NAMES)
def test_every_policy_learns_and_reports_values(policy):
    study = started(policy=policy)
    queries = label(study, 10) + study.ask(5, force=True)
    assert len({query.item for query in queries}) == 15
    assert all(query.value >= 0 for query in queries)
    fresh = loans(300, seed=5)
    assert ((study.decide(fresh)["p_bad"] > 0.5) == (fresh["risk"] == "bad")).mean() > 0.8


@pytest.mark.parametrize(("policy", "aim"), [("uncertainty", 0.5), ("margin", 1 / 6)])
def test_baselines_aim_where_they_should(policy, aim):
    study = started(policy=policy)
    distance = (study.decide()["p_bad"][15:] - aim).abs()
    assert study.ask(force=True)[0].item == distance.idxmin()


def test_an_audit_reports_what_decisions_really_paid():
    study = make_study()
    chosen = label(study, 25)
    assert study.status().audit is None
    drawn = study.ask(60, audit=True)
    assert len(drawn) == 60
    for query in drawn:
        study.tell(query.id, TRUTH[query.item])
    audit = study.status().audit
    assert 60 < audit.rows <= 60 + len(chosen)  # chosen rows can be drawn too, at no charge
    assert audit.answers == (25 - (audit.rows - 60),) * 2
    assert -500 < audit.low < audit.payoff <= audit.high <= 0


def test_an_audit_exposes_a_belief_that_is_wrong():
    study = make_study()
    study.add(loans()[:40].assign(answer="good").drop(columns="risk"))
    drawn, before = study.ask(70, audit=True), study.decide()
    for query in drawn:
        study.tell(query.id, TRUTH[query.item])
    audit = study.status().audit
    paid = [PAYOFF[before["action"][query.item]][TRUTH[query.item]] for query in drawn]
    assert (audit.rows, audit.payoff) == (70, pytest.approx(np.mean(paid)))
    assert audit.high < audit.forecast


def test_an_unknown_policy_gets_a_suggestion():
    with pytest.raises(ww.WorthwhileError, match="Did you mean 'margin'"):
        make_study(policy="margins")


LOPSIDED = {"approve": {"good": 0, "bad": -5000}, "decline": {"good": -10, "bad": 0}}


@pytest.mark.parametrize("cheap", [0, 0.01])
def test_when_no_single_label_is_worth_anything_the_cheap_ones_are_bought(cheap):
    cost = f"where(income < 50, {cheap}, 1000)"
    study = make_study(cost, {"pool": loans(600)}, {"payoff": LOPSIDED})
    assert {query.cost for query in study.ask(6)} == {cheap}


def test_a_well_measured_rate_is_forecast_as_it_is_and_not_measured_again():
    pool = pd.DataFrame({"same": 1, "risk": ["good", "good", "good", "bad"] * 100 + [None] * 600})
    data = {"pool": pool, "id": None, "ignore": [], "known": "risk"}
    study = make_study(12, data, {"uses": 100_000})
    assert study.decide(pool[:1])["p_good"].item() == pytest.approx(0.75, abs=0.01)
    assert study.status().verdict == "stop"


def test_an_audit_waits_for_its_new_rows_and_follows_corrections():
    with make_study(ledger="a.db") as study:
        label(study, 40)
        study.cancel(*(query.id for query in study.ask(30, audit=True)))
        drawn = study.ask(30, audit=True)
        assert study.status().audit is None
        for query in drawn:
            study.tell(query.id, TRUTH[query.item])
        before = study.status().audit
    wrong = loans().replace({"risk": {"good": "bad", "bad": "good"}})
    with make_study(data={"pool": wrong, "ignore": [], "known": "risk"}, ledger="a.db") as study:
        assert study.status().audit.rows == before.rows > 30
        assert study.status().audit.payoff < before.low


def test_importance_can_be_a_column_of_the_targets_alone():
    targets = loans(10).assign(stake=3)
    study = make_study(1, {"targets": targets}, {"uses": None, "importance": "stake"})
    assert study.status().expected_payoff == pytest.approx(-50 * 30)
    label(study, 1, audit=True)
    assert study.status().audit.rows == 1


def test_a_run_of_one_class_breeds_no_certainty():
    study = make_study()
    study.add(pd.DataFrame({"loan": list(TRUTH)[:25], "answer": "good"}))
    assert study.decide(loans(300, seed=2))["p_bad"].mean() > 0.015
    assert "No answer so far is 'bad'" in study.status().warnings[0]
