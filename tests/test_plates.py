"""Experiments in batches: what a plate holds, what it is worth, and what it is charged."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import worthwhile as ww
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.payoff import PayoffPosterior, adoption
from worthwhile.tasks.optimize.settings import DecisionKeys

SPACE = {"heat": [90, 105, 120], "x": (0, 1), "ligand": list("ABCD")}
PLATE = {"cost": 5, "batch_cost": 300, "batch_size": 8, "shared": ["heat"]}
PLATE_FILE = """
[space]
heat = [90, 105, 120]
x = { low = 0, high = 1, step = 0.01 }
ligand = ["A", "B", "C", "D"]
[belief]
limits = [0, 100]
[decision]
payoff = "100 * y"
[sources.plate]
cost = 5
batch_cost = 300
batch_size = 12
shared = ["heat"]
"""


def plates(source=None, **keys):
    settings = {"space": SPACE, "belief": {"limits": [0, 100]}, "decision": {"payoff": "100 * y"}}
    return ww.Study(**(settings | {"sources": {"lab": PLATE | (source or {})}} | keys))


def coupling(heat, x, ligand):
    return (heat - 30) * np.exp(-(((x - 0.6) / 0.4) ** 2)) * (1 if ligand == "C" else 0.6)


def run(study, queries):
    for query in queries:
        study.tell(query.id, coupling(**query.x))


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"policy": "random"},
        {"belief": {}},
        {"belief": {"mean": "a * x", "noise": 3, "priors": {"a": {"normal": [0, 90]}}}},
        {"space": SPACE | {"heat": (90, 120), "constraints": ["heat + 20 * x <= 125"]}},
    ],
)
def test_a_plate_shares_its_inputs_and_is_charged_once(keys):
    study = plates({"batch_size": 4}, **keys)
    wells = study.ask(10, force=True)
    assert [query.well for query in wells] == ["A1", "A2", "A3", "B1"]
    assert len({query.x["heat"] for query in wells}) == 1
    assert len({(query.x["x"], query.x["ligand"]) for query in wells}) == 4
    assert sum(query.cost for query in wells) == pytest.approx(320)
    run(study, wells)
    assert study.answers()["cost"].sum() == pytest.approx(320)


def test_the_shared_input_is_chosen():
    study, tried = plates(), np.random.default_rng(0).random(24)
    past = pd.DataFrame({"heat": [90, 105, 120] * 8, "x": tried, "ligand": [*"ABCD"] * 6})
    study.add(past.assign(y=(past["heat"] - 85) * (1 + past["x"])))
    assert {query.x["heat"] for query in study.ask(force=True)} == {120}


def test_the_stop_weighs_the_whole_plate_against_its_whole_cost():
    wells = plates({"batch_cost": 1}).ask()
    worth = sum(query.value for query in wells) - 5 * len(wells)
    assert wells[0].value < 0.9 * worth
    cheap, dear = (plates({"batch_cost": share * worth}) for share in (0.9, 1.1))
    assert "The next batch, of 8 experiments, would return" in cheap.status().reason
    assert cheap.ask(2) == []
    assert len(cheap.ask()) == 8
    assert (dear.status().verdict, dear.ask()) == ("stop", [])


def test_dear_wells_make_a_smaller_plate():
    sizes = [len(plates({"cost": cost, "batch_size": 24}).ask()) for cost in (1, 250)]
    assert sizes[0] == 24 > 12 > sizes[1] > 0


def test_the_budget_covers_the_plate_first():
    assert sum(query.cost for query in plates(budget=322).ask()) == pytest.approx(320)
    study = plates(budget=304)
    assert study.ask(force=True) == []
    assert "budget" in study.status().reason


@pytest.mark.parametrize("is_cancelled_first", [True, False])
def test_withdrawn_wells_do_not_make_the_plate_cheaper(is_cancelled_first):
    study = plates({"batch_size": 4})
    first, *rest = study.ask()
    steps = [lambda: study.cancel(*(own.id for own in rest)), lambda: run(study, [first])]
    for step in steps if is_cancelled_first else steps[::-1]:
        step()
    assert study.experiments()["cost"].sum() == pytest.approx(305)
    run(study, rest[:1])
    assert study.experiments()["cost"].sum() == pytest.approx(310)


def test_a_plate_that_is_never_run_is_free_and_a_wells_real_cost_is_its_own():
    study = plates({"batch_size": 4})
    study.cancel(*(query.id for query in study.ask()))
    assert study.experiments()["cost"].sum() == 0
    for query in study.ask():
        study.tell(query.id, 50, cost=7)
    assert study.answers()["cost"].sum() == pytest.approx(328)
    assert sum(query.cost for query in study.ask(force=True)) == pytest.approx(328)


def test_single_runs_are_taken_when_a_plate_is_too_dear():
    def chosen(batch_cost):
        sources = {"plate": PLATE | {"batch_cost": batch_cost}, "flask": {"cost": 200}}
        return {query.source for query in plates(sources=sources).ask()}

    assert (chosen(10), chosen(50_000)) == ({"plate"}, {"flask"})


def test_a_batchs_value_is_what_plain_updates_give():
    space, rng = box({"x": (0, 1)}, "test"), np.random.default_rng(0)
    belief = GaussianProcess(space, np.array([[0.0, 1]]), np.array([[0.1], [0.5]]), np.c_[0.2, 0.7])
    route = PayoffPosterior(belief, adoption(DecisionKeys(), space, ["y"], "test")).estimator
    grid, picks = np.linspace(0, 1, 11)[:, None], np.tile([3, 7, 9], (8, 1))
    fantasies = route.batch_fantasies(grid, grid[:0], np.zeros(11, bool), rng)
    fast = np.mean([fantasies.values(picks, np.array([1, 3])).mean(0) for _ in range(20)], axis=0)
    today = route.expected(grid).max(axis=1).mean()
    for value, size in zip(fast, (1, 3), strict=True):
        futures = (route.after(grid[picks[0, :size]], rng) for _ in range(150))
        gains = [own.expected(grid).max(axis=1).mean() - today for own in futures]
        assert value == pytest.approx(np.mean(gains), abs=3 * stats.sem(gains) + 0.03 * value)


def test_a_large_batch_is_varied_and_its_values_fall():
    queries = plates(sources={"lab": {"cost": 0.01}}).ask(96, force=True)
    assert len({tuple(query.x.values()) for query in queries}) == 96
    assert len({(query.x["heat"], query.x["ligand"]) for query in queries}) == 12
    values = [query.value for query in queries]
    assert np.mean(values[:8]) > 5 * np.mean(values[48:]) > 0
    assert sum(values) < 100 * 60


def test_the_forecast_counts_each_plates_cost():
    found = plates().forecast()
    costs = np.diff([cost for cost, _ in found.curve])
    assert costs[:10] == pytest.approx([305, *[5] * 7, 305, 5])
    assert found.gain.median > found.cost.median >= 340


def test_a_function_is_run_in_whole_plates():
    study = plates()
    study.run(coupling, max_queries=11)
    assert study.experiments()["well"].tolist()[6:] == ["B3", "B4", "A1", "A2", "A3"]


def test_a_campaign_runs_from_a_study_file_and_sheets_to_its_stop(cli):
    Path("plates.toml").write_text(PLATE_FILE)
    for number in range(8):
        asked = cli("ask", "plates.toml", "--out", name := f"plate{number}.xlsx")
        if not Path(name).exists():
            break
        assert "in one batch" in asked.out
        sheet = pd.read_excel(name)
        assert sheet["well"].tolist()[:5] == ["A1", "A2", "A3", "A4", "B1"]
        sheet["answer"] = [coupling(*row) for row in sheet[[*SPACE]].to_numpy()]
        sheet.to_excel(name, index=False)
        assert cli("tell", "plates.toml", "--file", name).err == ""
    assert asked.out.startswith("Stop. The next batch")
    status = cli("status", "plates.toml", "--json").json
    assert status["spent"] == pytest.approx(300 * number + 5 * status["observations"])
    assert coupling(**status["setting"]) > 85
    cli("export", "plates.toml", "--out", "plates.jsonl")
    Path("copy.toml").write_text(PLATE_FILE)
    assert cli("import", "copy.toml", "plates.jsonl").status == 0
    assert cli("experiments", "copy.toml").out == cli("experiments", "plates.toml").out


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ({"shared": ["haet"]}, {}, "shared: there is no input 'haet'. Did you mean 'heat'"),
        ({"shared": [*SPACE]}, {}, "every input shared"),
        ({"batch_size": 0}, {}, "batch_size is .0., but must be 1"),
        ({"batch_cost": -1}, {}, "batch_cost is .-1., but must be 0"),
        ({"shared": "a"}, {"space": {"mix": {"components": ["a", "b"]}}}, "part of a mixture"),
        ({}, {"belief": {"range": [0, 9]}, "decision": {"horizon": 5}}, "takes no 'batch_cost'"),
    ],
)
def test_bad_terms_are_refused(source, keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        plates(source, **keys)


def test_the_shares_of_expired_wells_count_against_the_budget(monkeypatch):
    study = plates({"expires": "1h", "batch_size": 6}, budget=400)
    run(study, study.ask(6, force=True)[:1])
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert (study.status().spent, study.status().reserved) == (305, 0)
    assert study.ask(6, force=True) == []
    assert study.status().spent == 305
