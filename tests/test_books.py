"""What each event does to the money and to its row."""

import time

import pandas as pd
import pytest
from support import TRUTH, label, loans, make_study

import worthwhile as ww

ONE_ROW = {"pool": loans()[:1]}
TWO_SOURCES = {"junior": {"cost": 5}, "senior": {"cost": 20}}


def books(study):
    status = study.status()
    return status.observations, status.pending, status.spent, status.reserved


def test_asking_reserves_and_telling_charges_once():
    study = make_study()
    first, second = study.ask(2)
    assert (first.source, first.cost, set(first.x)) == ("analyst", 12, {"income", "debt", "region"})
    assert (books(study), study.pending()) == ((0, 2, 0, 24), [first, second])
    study.tell(first.id, " GOOD ")
    study.tell(first.id.upper(), "good")
    study.tell(second.id, "bad", cost=30)
    assert books(study) == (2, 0, 42, 0)
    with pytest.raises(ww.WorthwhileError, match="undo"):
        study.tell(first.id, "bad")


def test_a_cancelled_row_is_offered_again_and_a_late_answer_is_charged():
    study = make_study(data=ONE_ROW)
    (query,) = study.ask(force=True)
    assert study.ask(force=True) == []
    study.cancel(query.id)
    assert books(study) == (0, 0, 0, 0)
    assert study.ask(force=True)[0].item == query.item
    study.tell(query.id, "good")
    assert books(study) == (1, 1, 12, 12)


@pytest.mark.parametrize(("source", "hours"), [({}, 24), ({"expires": "30 minutes"}, 0.5)])
def test_queries_expire(source, hours, monkeypatch):
    study = make_study(data=ONE_ROW, sources={"analyst": {"cost": 12, **source}})
    (query,), start = study.ask(force=True), time.time()
    monkeypatch.setattr(time, "time", lambda: start + 3600 * hours - 60)
    assert books(study) == (0, 1, 0, 12)
    monkeypatch.setattr(time, "time", lambda: start + 3600 * hours + 60)
    assert books(study) == (0, 0, 0, 0)
    assert study.ask(force=True)[0].item == query.item
    study.tell(query.id, "bad")
    assert books(study) == (1, 1, 12, 12)


def test_a_failure_is_charged_and_goes_to_another_source():
    study = make_study(data=ONE_ROW, sources=TWO_SOURCES)
    (query,) = study.ask(force=True)
    study.fail(query.id)
    study.fail(query.id)
    assert (query.source, books(study)) == ("junior", (0, 0, 5, 0))
    assert study.ask(force=True, source="junior") == []
    assert [(q.source, q.cost) for q in study.ask(force=True)] == [("senior", 20)]


def test_an_undone_answer_stays_charged_and_is_forgotten():
    study = make_study()
    (query,) = label(study, 1)
    study.undo(query.id)
    assert books(study) == (0, 0, 12, 0)
    assert study.decide()["p_bad"].tolist() == pytest.approx([0.5] * 120)
    study.tell(query.id, "bad")
    assert (books(study), study.decide()["p_bad"][query.item]) == ((1, 0, 12, 0), 1)


def test_the_budget_holds_even_against_force():
    study = make_study(0.1, budget=0.3)
    queries = study.ask(10, force=True)
    assert (len(queries), study.ask(force=True), study.ask(audit=True)) == (3, [], [])
    assert study.status().verdict == "wait"
    for query in queries:
        study.tell(query.id, "good")
    assert (study.status().verdict, "budget" in study.status().reason) == ("stop", True)


def test_known_answers_are_free_and_never_asked_for():
    pool = loans()[:6].assign(risk=["good", "BAD ", None, "", "n/a", "good"])
    study = make_study(data={"pool": pool, "ignore": [], "known": "risk"})
    assert books(study) == (3, 0, 0, 0)
    assert {query.item for query in study.ask(9, force=True)} == {"003", "004", "005"}


def test_the_known_column_overrules_the_ledger_and_says_so():
    with make_study(data=ONE_ROW, ledger="a.db") as study:
        study.tell(study.ask(force=True)[0].id, "good")
    data = {"pool": loans()[:1].assign(risk="bad"), "ignore": [], "known": "risk"}
    with make_study(data=data, ledger="a.db") as study:
        assert study.decide()["p_bad"].item() == 1
        assert (study.status().observations, "q1" in study.status().warnings[0]) == (1, True)


def test_added_answers_by_id_and_from_outside_the_pool():
    study = make_study()
    inside = pd.DataFrame({"loan": ["007", "008"], "answer": ["good", "Bad"]})
    assert study.add(inside, cost=3) == study.add(inside, cost=3) == ["q1", "q2"]
    outside = loans(40, seed=9).drop(columns="loan").rename(columns={"risk": "answer"})
    assert len(study.add(outside)) == 40
    assert books(study) == (42, 0, 6, 0)
    assert ((study.decide()["p_bad"] > 0.5).to_numpy() == (loans()["risk"] == "bad")).mean() > 0.8
    study.undo("q1")
    assert books(study) == (41, 0, 6, 0)


def test_added_answers_find_their_rows_without_ids():
    pool = loans()[["income", "debt", "region"]]
    study = make_study(data={"pool": pool, "id": None, "ignore": []})
    study.add(pool[5:8].assign(answer="bad"))
    assert study.decide().query("p_bad == 1").index.tolist() == ["6", "7", "8"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.tell("q1", "god"), "Did you mean 'good'"),
        (lambda s: s.tell("q9", "good"), "no query 'q9'"),
        (lambda s: s.tell("1", "good"), "not a query id"),
        (lambda s: s.tell("q2", "good", cost=-1), "0 or more"),
        (lambda s: s.tell("q2", "good", cost=float("nan")), "finite"),
        (lambda s: s.cancel("q2", "q1"), "use `undo`"),
        (lambda s: s.undo("q2"), "use `cancel`"),
        (lambda s: s.fail("q1"), "has been answered"),
        (lambda s: s.ask(0), "1 or more"),
        (lambda s: s.ask(source="analist"), "Did you mean 'analyst'"),
        (lambda s: s.add(pd.DataFrame({"loan": ["999"], "answer": "bad"})), "no row '999'"),
        (lambda s: s.add(loans().assign(answer="bad")), "row"),
        (lambda s: s.decide(loans().drop(columns="debt")), "no column 'debt'"),
    ],
)
def test_a_mistake_changes_nothing(call, message):
    study = make_study()
    label(study, 1)
    study.ask()
    with pytest.raises(ww.WorthwhileError, match=message):
        call(study)
    assert books(study) == (1, 1, 12, 12)


def test_decide_keeps_the_frames_index_and_takes_no_rows():
    study, rows = make_study(), loans()[10:13].set_axis(list("xyz"))
    assert list(study.decide(rows).index) == list("xyz")
    assert list(study.decide(rows[:0])) == [
        "action",
        "expected_payoff",
        "p_good",
        "p_bad",
        "labelled",
    ]
    assert list(study.decide().index) == list(TRUTH)


@pytest.mark.parametrize("has_ids", [True, False])
def test_outside_rows_count_once_and_survive_changes_to_the_pool(has_ids):
    extra = loans(130)[120:].rename(columns={"risk": "answer"})
    outside = extra if has_ids else extra.drop(columns="loan")
    with make_study(ledger="a.db") as study:
        first = study.add(outside[:6], cost=5)
        assert study.add(outside, cost=5)[:6] == first
        assert books(study) == (10, 0, 50, 0)
    pool = pd.concat([loans(), extra.rename(columns={"answer": "risk"})]).assign(added=range(130))
    with make_study(data={"pool": pool}, ledger="a.db") as study:
        assert books(study) == (10, 0, 50, 0)
        assert study.decide()["p_bad"].isin([0, 1]).sum() == (10 if has_ids else 0)


def test_an_added_row_that_contradicts_the_pool_is_refused():
    with pytest.raises(ww.WorthwhileError, match="item '001' has another 'income'"):
        make_study().add(loans(5, seed=3).rename(columns={"risk": "answer"}))


def test_a_label_after_a_free_failure_is_still_charged():
    study = make_study()
    (query,) = study.ask()
    study.fail(query.id, cost=0)
    study.tell(query.id, "good")
    assert books(study) == (1, 0, 12, 0)
