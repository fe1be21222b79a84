"""Functions and programs that answer a label study, and the confidences that sources state."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pins import kept
from support import TRUTH, loans, make_bench, make_study, reaction

import worthwhile as ww
from worthwhile.beliefs.annotators.calibration import Calibration, Evidence
from worthwhile.core.planner import Planner

SOURCES = {"llm": {"cost": 0.002, "accuracy": "learn"}, "person": {"cost": 0.2}}


def review(count=30, sources=SOURCES, pool=None, **settings):
    """Rows that have no inputs, each to be decided."""
    pool = pd.DataFrame({"id": range(count)}) if pool is None else pool
    decision = {"outcomes": ["yes", "no"], "mistake": 1}
    return ww.Study(data={"pool": pool, "id": "id"}, decision=decision, sources=sources, **settings)


def test_a_function_answers_with_a_confidence_and_a_cost():
    study = make_study()
    replies = iter([{"answer": "BAD", "confidence": 0.7, "cost": 3}, "good", None, "maybe"])
    seen = []
    status = study.run(lambda debt, region: seen.append(region) or next(replies), max_queries=4)
    assert set(seen) <= {"north", "south", "east"}
    assert (status.observations, status.pending, status.spent) == (2, 0, 3 + 3 * 12)
    answers = study.answers()
    assert answers.columns[-1] == "confidence"
    assert answers["confidence"].tolist() == pytest.approx([0.7, np.nan], nan_ok=True)


@pytest.mark.parametrize("extra", [{"confidence": 85}, {"cost": -1}, {"confidnce": 0.5}])
def test_an_answer_is_kept_when_what_came_with_it_is_wrong(extra):
    study = review()
    with pytest.raises(ww.WorthwhileError, match="q1 is recorded"):
        study.run(lambda: {"answer": "yes", **extra}, source="llm")
    assert (study.answers()["answer"].tolist(), study.pending()) == (["yes"], [])


def test_a_functions_error_keeps_the_other_answers_and_frees_the_rest():
    study, calls = review(), iter(range(99))
    with pytest.raises(ZeroDivisionError):
        study.run(lambda: "yes" if 1 / (next(calls) - 5) else "no", source="llm", parallel=3)
    assert (len(study.answers()), study.pending()) == (next(calls) - 1, [])


def test_a_run_answers_for_one_source_only():
    study = review()
    (theirs,) = study.ask(source="person")
    with pytest.raises(ww.WorthwhileError, match="Name the source"):
        study.run(lambda: "yes")
    with pytest.raises(ww.WorthwhileError, match="has no `chat`"):
        study.run(source="llm")
    assert study.run(lambda: "yes", source="llm").observations == 29
    assert study.pending() == [theirs]


def test_a_row_is_left_to_a_right_source_that_is_cheaper_on_it():
    sources = {**SOURCES, "person": {"cost": lambda rows: np.where(rows["id"] < 10, 0.001, 0.2)}}
    study = review(sources=sources)
    study.run(lambda: "yes", source="llm")
    assert sorted(study.answers()["item"].astype(int)) == [*range(10, 30)]


def test_the_budget_holds_when_real_costs_are_above_the_quote():
    status = review(budget=0.1).run(
        lambda: {"answer": "yes", "cost": 0.03}, source="llm", parallel=8
    )
    assert (status.observations, status.pending, status.spent) == (3, 0, pytest.approx(0.09))


def test_failures_that_are_undone_are_run_again_and_real_costs_add_up():
    study = review(1)
    study.run(lambda: {"answer": None, "cost": 0.003}, source="llm")
    study.undo("q1")
    study.run(lambda: {"answer": "no", "cost": 0.001}, source="llm")
    assert study.answers()[["id", "cost"]].to_numpy().tolist() == [["q1", pytest.approx(0.004)]]


def test_only_cheap_votes_are_asked_without_simulating_their_batch(monkeypatch):
    planned, batch = [], Planner.batch
    monkeypatch.setattr(Planner, "batch", lambda *own: planned.append(1) or batch(*own))
    truth = dict(zip(loans()["income"], loans()["risk"], strict=True))
    for cost, is_planned in ((0.01, False), (500, True)):
        study = make_study(sources={"llm": {"cost": cost, "accuracy": 0.9}})
        study.run(lambda income: truth[income], max_queries=4)
        assert (len(study.answers()), bool(planned)) == (4, is_planned)


def test_a_fallible_function_gives_numbers_until_none_pays():
    study = ww.Study(
        data={"pool": pd.DataFrame({"size": range(24)})},
        decision={"loss": {"squared": 1}},
        sources={"llm": {"cost": 0.001, "accuracy": "learn"}},
    )
    status = study.run(lambda size: {"answer": 3 * size + size % 2, "confidence": 0.5})
    assert (status.verdict, status.pending) == ("stop", 0)
    assert study.decide()["mean"].tolist() == pytest.approx(3 * np.arange(24), abs=4)


def test_a_function_runs_an_optimize_study():
    def measure(heat, solvent):
        return {"answer": reaction(heat, solvent), "cost": 7}

    status = make_bench().run(measure, max_queries=2)
    assert (status.observations, status.spent) == (2, 14)


def test_a_program_answers_on_its_last_line(cli, study_file):
    code = (
        "import json, sys; print('thinking'); "
        "print(json.dumps({'answer': 'bad', 'confidence': 0.6, 'cost': float(sys.argv[1])}))"
    )
    program = "--", sys.executable, "-I", "-S", "-c"
    assert "bad (confidence 0.60)" in (
        cli("run", study_file, "--max-queries", 2, *program, code, "{debt}").out
    )
    assert (
        "is not an outcome" in cli("run", study_file, "--max-queries", 1, *program, "print(7)").out
    )
    with ww.Study.open(study_file) as study:
        answers = study.answers(inputs=True)
    assert answers["cost"].tolist() == answers["debt"].tolist()


def test_a_confidence_is_told_exported_and_imported(cli, study_file):
    cli("ask", study_file, "-n", 3, "--force", "--out", "sheet.csv")
    assert cli("tell", study_file, "q1", "bad", "--confidence", 1.5).status == 2
    assert cli("tell", study_file, "q1", "bad", "--confidence", 0).status == 0
    sheet = pd.read_csv("sheet.csv", dtype=str).assign(answer=[None, "good", "good"])
    sheet.assign(confidence=[None, 0.8, None]).to_csv("sheet.csv", index=False)
    assert cli("tell", study_file, "--file", "sheet.csv").status == 0
    with ww.Study.open(study_file) as study:
        study.add(pd.DataFrame({"loan": ["120"], "risk_seen": TRUTH["120"], "confidence": 0.5}))
        study.export("ledger.jsonl")
    lines = Path("ledger.jsonl").read_text().splitlines()
    kept("ledger confidences", [{own["kind"]: own} for own in map(json.loads, lines[1:])])
    (copy := make_study()).import_ledger("ledger.jsonl")
    assert copy.answers()["confidence"].fillna(-1).tolist() == [0, 0.8, -1, 0.5]
    copy.undo("q1", "q2", "q4")
    assert "confidence" not in copy.answers()
    Path("ledger.jsonl").write_text(
        "\n".join(lines).replace('"confidence": 0.8', '"confidence": 8')
    )
    with pytest.raises(ww.WorthwhileError, match="confidence"):
        make_study().import_ledger("ledger.jsonl")


def test_a_column_of_confidences_on_another_scale_is_a_remark(caplog):
    study = review()
    study.add(pd.DataFrame({"id": [1, 2], "answer": "yes", "confidence": ["high", "low"]}))
    assert (len(study.answers()), "confidence" in study.answers()) == (2, False)
    assert "is not read" in caplog.text


@pytest.mark.parametrize("inputs", [False, True])
def test_a_pools_own_column_of_that_name_is_kept_apart(inputs):
    pool = pd.DataFrame({"id": [1, 2, 3], "confidence": [0.1, 0.2, 0.3], "size": [5, 7, 6]})
    first, second = review(pool=pool), review(pool=pool)
    first.add(pool[:1].assign(answer="yes"))
    first.add(pool[1:2].assign(answer="no", **{"answer confidence": 0.9}))
    second.add(first.answers(inputs=inputs))
    assert second.answers()["confidence"].fillna(-1).tolist() == [-1, 0.9]


def test_the_calibrations_gradient_covers_the_trust_in_confidences():
    rng = np.random.default_rng(0)
    evidence = Evidence(*rng.normal(size=(4, 5, 3)), 0.7, rng.normal(size=(5, 3, 2)))
    terms, slopes = rng.normal(size=8), rng.normal(size=(5, 3))
    up, down = (Calibration(terms + h * np.eye(8)).forecasts(evidence) for h in (1e-6, -1e-6))
    differences = ((up - down) * slopes).sum(axis=2).T / 2e-6
    assert Calibration(terms).scores(evidence, slopes) == pytest.approx(differences, abs=1e-6)


@pytest.mark.parametrize("sign", [1, 0, -1])
def test_people_are_sent_where_the_source_is_wrong_whatever_its_confidence_means(sign):
    rng, count = np.random.default_rng(0), 600
    truth, ease = rng.choice(["yes", "no"], count), rng.normal(size=count)
    is_wrong = rng.logistic(size=count) > 2.2 + 1.8 * ease
    said = np.where(is_wrong == (truth == "yes"), "no", "yes")
    stated = 0.9 + 0.1 * np.tanh(sign * ease if sign else rng.normal(size=count))
    study = review(count)
    rows = pd.DataFrame({"id": range(count), "answer": said, "source": "llm", "confidence": stated})
    study.add(rows)
    study.add(pd.DataFrame({"id": range(200), "answer": truth[:200], "source": "person"}))
    decided = study.decide()[200:]
    doubts = np.where(said[200:] == "yes", decided["p_no"], decided["p_yes"])
    low, high = doubts[stated[200:] < 0.9].mean(), doubts[stated[200:] > 0.9].mean()
    if not sign:
        assert low == pytest.approx(high, abs=0.08)
        return
    sent = [int(query.item) for query in study.ask(60, source="person")]
    assert sign * (low - high) > 0.12
    assert is_wrong[sent].mean() > 2 * is_wrong.mean()
