"""An optimize study is not sure on too little: alike results, outliers, failures and real costs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import make_bench

import worthwhile as ww
from worthwhile.acquisition.experiments.failures import SuccessModel
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.costs import CostCorrection

LINE, SQUARE = {"x": (0, 1)}, {"x": (0, 1), "z": (0, 1)}
GRID = np.linspace(0, 1, 21)
GAMBLE = {
    "space": {"process": ["new"]},
    "belief": {"mean": "a", "noise": 1, "priors": {"a": {"normal": [0, 1]}}},
}


def told(results, space=LINE, cost=15, payoff="40 * y", **keys):
    study = make_bench(cost, space=space, **({"decision": {"payoff": payoff}} | keys))
    study.add(pd.DataFrame(results))
    return study


def judged(study, **setting):
    return study.decide(pd.DataFrame([setting])).iloc[0]


def summary(study):
    with study._engine.state() as state:
        return state.summary()


def evpi(study):
    with study._engine.state() as state:
        return state.problem(None).gain_limits()[0]


def peak(x, height=70):
    noise = np.random.default_rng(0).normal(size=len(x))
    return 10 + height * np.exp(-(((x - 0.7) / 0.25) ** 2)) + noise


@pytest.mark.parametrize(("results", "top"), [([0, 0, 0], 1), ([50, 50.1, 49.9], 100)])
def test_a_few_alike_results_leave_the_declared_range_open(results, top):
    study = told(
        {"x": [0.0, 0.4, 1.0], "y": results},
        payoff=f"10000 * y / {top}",
        belief={"range": [0, top]},
    )
    assert judged(study, x=0.7).y_sd > 0.1 * top
    assert study.ask()[0].value > 100


def test_passes_and_failures_have_the_interval_of_a_rate():
    study = told({"x": [0.5] * 4, "y": [1, 1, 0, 1]}, payoff="y", belief={"range": [0, 1]})
    found, exact = judged(study, x=0.5), stats.beta(4, 2)
    assert found.y_mean == pytest.approx(exact.mean(), abs=0.08)
    assert [found.payoff_low, found.payoff_high] == pytest.approx(exact.interval(0.9), abs=0.15)


def test_an_untried_level_stays_uncertain_and_is_tried():
    tops = {"A": 50, "B": 51, "C": 49}
    past = [
        {"t": t, "ligand": name, "y": top * np.exp(-(((t - 100) / 60) ** 2))}
        for name, top in tops.items()
        for t in (40, 70, 100, 130)
    ]
    study = told(past, {"t": (20, 140), "ligand": [*"ABCD"]}, cost=50)
    assert judged(study, t=100, ligand="D").y_sd > 10 > 3 > judged(study, t=100, ligand="A").y_sd
    assert study.ask()[0].x["ligand"] == "D"


def test_a_low_hill_that_ignores_an_input_does_not_end_the_search():
    rng, names = np.random.default_rng(0), [*"abc"]
    x = np.vstack([rng.random((20, 3)) * [0.5, 0.6, 1], [[1, 0, 1], [0, 1, 1], [1, 1, 0]]])
    y = 40 * np.exp(-((x[:, :2] - [0.25, 0.3]) ** 2).sum(axis=1) / 0.18)
    study = told(pd.DataFrame(x, columns=names).assign(y=y), dict.fromkeys(names, (0, 1)), 10)
    assert judged(study, a=0.8, b=0.75, c=0.7).y_sd > 10
    (query,) = study.ask()
    assert query.value > query.cost
    assert np.linalg.norm(x - [*query.x.values()], axis=1).min() > 0.3


def test_a_slip_beside_repeats_is_left_out_and_named():
    x = np.r_[GRID, 0.7, 0.7, 0.7]
    study = told({"x": np.r_[x, 0.7], "y": np.r_[peak(x), 8]})
    assert judged(study, x=0.7).y_mean == pytest.approx(80, abs=2)
    assert ["8 at 'x=0.7'" in own for own in summary(study).warnings] == [True]


@pytest.mark.parametrize(("again", "adopted"), [(10, 0.7), (91, 0.2)])
def test_a_lone_high_result_is_run_again_and_the_repeat_decides(again, adopted):
    y = np.where(np.isclose(GRID, 0.2), 90, peak(GRID, 30))
    study = told({"x": GRID, "y": y}, {"x": {"low": 0, "high": 1, "step": 0.05}}, cost=40)
    (query,) = study.ask()
    assert query.x == {"x": pytest.approx(0.2)}
    assert query.value > query.cost
    study.tell(query.id, again)
    assert study.decide()["x"].iat[0] == pytest.approx(adopted, abs=0.06)


def test_a_confirming_run_is_bought_only_when_it_pays():
    def asked(cost):
        keys = {"decision": {"payoff": "100 * y", "fallback": 5500}, "max_experiments": 1}
        past = {"kind": [*"aaabbb"], "y": [70, 45, 58, 10, 22, 3]}
        return told(past, {"kind": [*"ab"]}, cost, **keys).ask()

    (query,) = asked(5)
    assert query.x == {"kind": "a"}
    assert asked(1.5 * query.value) == []


def test_roughness_that_repeats_show_again_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    truth = 50 + 10 * rng.normal(size=len(GRID))
    y = np.tile(truth, 2) + rng.normal(size=2 * len(GRID))
    found = told({"x": np.tile(GRID, 2), "y": y}).decide(pd.DataFrame({"x": GRID}))
    assert found["y_mean"].to_numpy() == pytest.approx(truth, abs=3)


def test_a_setting_past_the_edge_of_what_works_is_not_adopted():
    points = np.random.default_rng(0).random((30, 2))
    y = [60 * own if own <= 1.3 else "failed" for own in points.sum(axis=1)]
    study = told(pd.DataFrame(points, columns=[*SQUARE]).assign(y=y), SQUARE)
    assert 1.1 < study.decide()[[*SQUARE]].sum(axis=1).iat[0] <= 1.3
    assert not judged(study, x=0.95, z=0.95).adopt


def test_failures_in_a_region_are_told_from_failures_at_random():
    space, rng = box(SQUARE, "test"), np.random.default_rng(0)
    x, corners = rng.random((80, 2)), np.array([[0.2, 0.2], [0.9, 0.9]])
    fails = x.sum(axis=1) > 1.2
    chances = SuccessModel.of(space, x[fails], x[~fails]).chances(corners)
    assert chances == pytest.approx([1, 0], abs=0.02)
    fails = rng.random(80) < 0.3
    chances = SuccessModel.of(space, x[fails], x[~fails]).chances(rng.random((200, 2)))
    assert chances.mean() == pytest.approx(1 - fails.mean(), abs=0.07)
    assert chances.min() > 0.2


def test_real_costs_correct_the_quotes():
    study = make_bench(0.1, policy="random")
    for query in study.ask(3, force=True):
        study.tell(query.id, 50, cost=5)
    assert study.ask(force=True)[0].cost == pytest.approx(5)
    assert any("against a declared 0.1" in own for own in summary(study).warnings)


def test_a_cost_correction_is_a_factor_or_an_overhead_and_one_bill_counts_a_third():
    declared = np.array([1.0, 2.0, 6.0])
    assert CostCorrection.of(declared, 3 * declared)(10) == pytest.approx(30)
    assert CostCorrection.of(declared, declared + 4)(10) == pytest.approx(14)
    assert CostCorrection.of(np.ones(1), np.full(1, 7.0))(1) == pytest.approx(3)


def test_without_a_range_a_study_of_many_inputs_warms_up():
    names, rng = [*"abcdefgh"], np.random.default_rng(0)
    past = pd.DataFrame(rng.random((6, 8)), columns=names).assign(y=range(6))
    status = told(past, dict.fromkeys(names, (0, 1)), 1, "y", belief={}).status()
    assert status.verdict == "continue"
    assert "goes on to 12" in status.reason


def test_a_gamble_has_the_normal_interval_and_evpi():
    study = make_bench(decision={"payoff": "100 * y", "fallback": -50, "uses": 2}, **GAMBLE)
    found, exact = summary(study), 200 * (stats.norm.pdf(0.5) - 0.5 * stats.norm.sf(0.5))
    assert [found.payoff_low, found.payoff_high] == pytest.approx([-329, 329], rel=0.05)
    assert found.baseline_payoff == -100
    assert exact <= evpi(study) <= 1.3 * exact


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"belief": {"range": [0, 100], "model": "bcmac"}},
        {"belief": {"mean": "a * x", "noise": 5, "priors": {"a": {"normal": [0, 50]}}}},
        {"decision": {"payoff": "40 * y", "horizon": 5}},
        {"decision": {"payoff": "40 * y", "fallback": 3900}},
    ],
)
def test_every_kind_of_belief_reports_an_interval_a_baseline_and_a_limit(keys):
    study = told({"x": [0.1, 0.5, 0.9], "y": [12, 40, 66]}, **keys)
    found, limit = summary(study), evpi(study)
    figures = found.payoff_low, found.payoff_high, found.baseline_payoff
    assert all(isinstance(own, float) and np.isfinite(own) for own in figures)
    assert found.payoff_low <= found.expected_payoff <= found.payoff_high
    assert found.baseline_payoff <= found.expected_payoff
    assert study.ask(force=True)[0].value <= limit < 5 * 4000


@pytest.mark.parametrize("seed", range(3))
def test_with_nothing_to_choose_by_the_baseline_is_the_mean_over_settings(seed):
    study = ww.Study(
        space={"x": (0, 1)}, belief={"range": [0, 100]}, sources={"a": {"cost": 1}}, seed=seed
    )
    study.add(pd.DataFrame({"x": (x := np.linspace(0, 1, 11)), "y": 100 * x**2}))
    assert study.status().baseline_payoff == pytest.approx(100 / 3, abs=8)
