"""What an optimize study records and charges, in Python and through sheets."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import experiment, make_bench, reaction

import worthwhile as ww

TWO = {
    "belief": {"outcomes": ["yield", "purity"], "range": {"yield": [0, 100], "purity": [0, 1]}},
    "decision": {"payoff": "10 * yield * purity"},
}
PAST = pd.DataFrame({"heat": [30, 80.5], "solvent": ["water", "ethanol"], "y": [3.5, 89.25]})
SPACE = {"heat": (20, 120), "solvent": ["water", "ethanol"]}


@pytest.mark.parametrize("answer", [float("nan"), float("inf"), "high", "", None, {"z": 1}])
def test_a_result_that_is_no_number_is_refused_and_the_query_stays_open(answer):
    study = make_bench()
    (query,) = study.ask()
    with pytest.raises(ww.WorthwhileError, match=query.id):
        study.tell(query.id, answer)
    assert (study.pending(), study.status().spent) == ([query], 0)


@pytest.mark.parametrize(
    "answer",
    [
        {"purity": 0.9, "yield": 71},
        "yield=71 purity=0.9",
        "Yield = 71, Purity = 0.9",
        '{"yield": 71, "purity": 0.9}',
    ],
)
def test_named_outcomes_are_read_as_they_are_typed(answer):
    study = make_bench(**TWO)
    study.tell(study.ask()[0].id, answer)
    assert study.experiments()[["yield", "purity"]].to_numpy().tolist() == [[71, 0.9]]


def test_a_failed_experiment_is_charged_and_never_asked_or_adopted():
    study = make_bench(space={"heat": [20, 70, 120]})
    (failed,) = study.ask()
    study.fail(failed.id)
    later = experiment(study, 4, lambda heat: 5.0)
    assert failed.x not in [study.status().setting, *(query.x for query in later)]
    assert (study.status().observations, study.status().spent) == (4, 25)


def test_a_best_setting_that_fails_is_given_up():
    study = make_bench()
    study.add(pd.DataFrame({"heat": [40, 60, 80, 100], "solvent": "water", "y": [30, 50, 70, 85]}))
    best = study.decide()[["heat", "solvent"]]
    assert best["heat"].iat[0] > 100
    study.add(best.assign(y="failed"))
    assert study.status().setting["heat"] < best["heat"].iat[0]
    assert study.decide(best)["adopt"].tolist() == [False]


def test_a_log_that_lists_a_told_result_does_not_count_it_twice():
    study = make_bench()
    (query,) = study.ask()
    study.tell(query.id, 40)
    assert study.add(pd.DataFrame([{**query.x, "y": 40}] * 2)) == ["q1", "q2"]
    study.write_sheet("todo.csv", study.ask(force=True))
    with pytest.raises(ww.WorthwhileError, match="tell --file"):
        study.add(pd.read_csv("todo.csv").assign(answer=1))


def test_a_percentage_in_a_workbook_is_the_result_that_was_typed():
    book = openpyxl.Workbook()
    for row in (["heat", "solvent", "y"], [30, "water", 0.62], [40, "water", 0.62]):
        book.active.append(row)
    book.active["C2"].number_format = "0%"
    book.save("past.xlsx")
    study = make_bench()
    study.add("past.xlsx")
    assert study.experiments()["y"].tolist() == [62, 0.62]


def test_a_mixture_that_does_not_add_up_is_warned_of():
    study = make_bench(space={"mix": {"components": ["a", "b"], "total": 100}})
    study.add(pd.DataFrame({"a": [50, 0.5], "b": [50.3, 0.5], "y": 1}))
    (warning,) = study.status().warnings
    assert "In 1 of the results" in warning


def test_optimize_gives_up_on_a_function_that_never_works():
    with pytest.raises(ww.WorthwhileError, match="never worked"):
        ww.optimize(lambda x: None, {"x": (0, 1)}, cost=0.001, range=[0, 100], fallback=1)


def test_a_result_is_learned_where_it_was_really_run():
    moved, exact = make_bench(), make_bench()
    (query,) = moved.ask()
    moved.tell(query.id, 610, at={"heat": 77.3})
    moved.undo(query.id)
    moved.tell(query.id, 61)
    exact.add(pd.DataFrame([{**query.x, "heat": 77.3, "y": 61}]))
    assert moved.experiments()["heat"].tolist() == [77.3]
    pd.testing.assert_frame_equal(moved.decide(), exact.decide())


def test_the_budget_and_the_cap_on_experiments_hold_even_by_force():
    assert sum(q.cost for q in make_bench("heat / 10", budget=12).ask(9, force=True)) <= 12
    capped = make_bench(max_experiments=3)
    assert len(capped.ask(9, force=True)) == 3
    assert capped.ask(force=True) == []


def test_each_experiment_goes_to_the_source_that_is_cheaper_for_it():
    sources = {"oven": {"cost": "heat / 10"}, "bath": {"cost": 7}}
    for query in make_bench(sources=sources).ask(5, force=True):
        assert query.cost == pytest.approx(min(7, query.x["heat"] / 10))
        assert query.source == ("bath" if query.x["heat"] > 70 else "oven")


@pytest.mark.parametrize(
    "text",
    [
        "heat,solvent,y\n30,water,3.5\n80.5,ethanol,89.25\n",
        "Solvent;Heat;Result\nWater;30;3,5\n;;\nETHANOL;80,5;89,25\n",
        "March runs\n\nheat\tsolvent\ty\n30\twater\t3.5\n80.5\tethanol\t89.25\n50\twater\t\n",
    ],
)
def test_past_results_load_as_they_were_saved_and_only_once(text):
    Path("past.csv").write_text(text)
    study = make_bench()
    assert study.add("past.csv") == study.add(PAST) == ["q1", "q2"]
    pd.testing.assert_frame_equal(study.experiments()[list(PAST)], PAST, check_dtype=False)
    assert study.status().spent == 0


def test_a_sheet_with_one_bad_row_adds_nothing():
    study = make_bench()
    with pytest.raises(ww.WorthwhileError, match="acetone"):
        study.add(PAST.assign(solvent=["water", "acetone"]))
    assert study.status().observations == 0


@pytest.mark.parametrize("name", ["todo.csv", "todo.xlsx"])
def test_a_sheet_brings_back_results_failures_and_changed_settings(name):
    study = make_bench(**TWO)
    queries = study.ask(4, force=True)
    study.write_sheet(name, queries)
    is_csv = name.endswith("csv")
    sheet = (pd.read_csv if is_csv else pd.read_excel)(name).astype(object)
    sheet["yield"], sheet["purity"] = [40, "failed", 55, None], [0.9, None, 0.8, None]
    sheet.loc[2, "heat"] = 66.6
    (sheet.to_csv if is_csv else sheet.to_excel)(name, index=False)
    assert study.tell_sheet(name).new == study.tell_sheet(name).repeated == 3
    seen = study.experiments()
    assert seen["state"].tolist() == ["answered", "failed", "answered", "pending"]
    assert seen["heat"].tolist()[::2] == [queries[0].x["heat"], 66.6]
    assert (study.status().spent, study.status().reserved) == (15, 5)


def test_a_reopened_study_asks_what_an_unbroken_one_does():
    unbroken = experiment(make_bench(), 5)
    for expected in unbroken:
        with make_bench(ledger="bench.db") as study:
            study.status()
            assert experiment(study, 1) == [expected]


def test_narrowing_the_space_keeps_the_results_outside_it():
    with make_bench(ledger="bench.db") as study:
        study.add(PAST)
    space = {"heat": (50, 100), "solvent": ["ethanol"]}
    with make_bench(ledger="bench.db", space=space) as study:
        assert study.status().observations == 2
        assert 50 <= study.ask(force=True)[0].x["heat"] <= 100


def test_optimize_resumes_after_its_function_raises():
    keys, calls = {"cost": 20, "payoff": "10 * y", "range": [0, 100]}, []

    def flaky(x):
        calls.append(x)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return reaction(**x)

    with pytest.raises(KeyboardInterrupt) as stop:
        ww.optimize(flaky, SPACE, ledger="bench.db", **keys)
    assert stop.value.study.status().observations == 2
    resumed = ww.optimize(flaky, SPACE, ledger="bench.db", **keys)
    assert calls[3] == calls[2]
    unbroken = ww.optimize(reaction, SPACE, **keys)
    pd.testing.assert_frame_equal(resumed.experiments, unbroken.experiments)


def test_optimize_takes_a_table_with_its_own_costs():
    table = pd.DataFrame({"heat": [20, 50, 80, 110], "solvent": "ethanol", "cost": [1, 2, 3, 4]})
    found = ww.optimize(reaction, table, payoff="100 * y", range=[0, 100])
    assert found.setting == {"heat": 80, "solvent": "ethanol"}
    assert found.spent == table["cost"][table["heat"].isin(found.experiments["heat"])].sum()


def test_optimize_keeps_away_from_where_its_function_fails():
    found = ww.optimize(lambda x: x if x < 0.6 else None, {"x": (0, 1)}, cost=0.01, range=[0, 1])
    assert 0.4 < found.setting["x"] < 0.62
    assert 0 < (found.experiments["state"] == "failed").sum() < 10


def test_an_optimize_study_stored_in_format_1_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parent / "formats" / "1", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect("bench.db")) as connection:
        connection.executescript(Path("bench.sql").read_text())
    with ww.Study.open("bench.toml") as study:
        status, seen = study.status(), study.experiments().set_index("id")
        assert (status.observations, status.pending, status.spent) == (3, 1, 22)
        assert seen.loc["q3", ["heat", "yield", "purity"]].tolist() == [77.3, 61, 0.9]
        assert seen.loc["q4", "state"] == "failed"
        assert study.add(PAST.drop(columns="y").assign(**{"yield": 5, "purity": 0.5}))[0] == "q1"
        assert study.ask(force=True)[0].id == "q8"
