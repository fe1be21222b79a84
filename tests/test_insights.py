"""Importances, the Pareto front and scenarios."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import worthwhile as ww
from worthwhile.acquisition.experiments.pareto import is_undominated
from worthwhile.acquisition.experiments.sensitivity import total_effects
from worthwhile.tasks.optimize.box import box

STUDY_FILE = """
[space]
heat = { low = 0, high = 1 }
stir = { low = 0, high = 1 }
[belief]
outcomes = ["yield", "waste"]
range = [0, 100]
[[decision.scenarios]]
name = "cheap disposal"
payoff = "yield - 0.6 * waste"
weight = 3
[[decision.scenarios]]
payoff = "yield - 2 * waste"
weight = 1
[sources.lab]
cost = 1
"""


@pytest.fixture
def study():
    """Heat trades yield against waste, and stirring is best at 0.5 whatever the trade-off."""
    Path("s.toml").write_text(STUDY_FILE)
    heat, stir = (own.ravel() for own in np.meshgrid(*[np.linspace(0, 1, 5)] * 2))
    results = {"yield": 80 * heat + 10 - 30 * (stir - 0.5) ** 2, "waste": 80 * heat**2}
    with ww.Study.open("s.toml") as opened:
        opened.add(pd.DataFrame({"heat": heat, "stir": stir, **results}))
        yield opened


def test_total_effects_are_those_of_the_ishigami_function():
    def ishigami(settings):
        a, b, c = settings.T
        return (np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a))[None]

    space, rng = box(dict.fromkeys("abc", (-np.pi, np.pi)), ""), np.random.default_rng(0)
    found = np.mean([total_effects(space, ishigami, rng)[0] for _ in range(10)], axis=0)
    assert found / 13.845 == pytest.approx([0.558, 0.442, 0.244], abs=0.03)


def test_undominated_points_are_those_that_a_plain_search_finds():
    points = np.random.default_rng(0).integers(12, size=(700, 3)).astype(float)
    points[:, 2] -= points[:, 0]
    plain = [not ((points >= own).all(1) & (points > own).any(1)).any() for own in points]
    assert is_undominated(points).tolist() == plain


def test_importances_rank_the_inputs_for_the_payoff_and_each_outcome(study):
    found = study.importances().set_index("input")
    assert found.index.tolist() == ["heat", "stir"]
    assert found.sum().tolist() == pytest.approx([1, 1, 1])
    assert found.loc["stir"].tolist() == pytest.approx([0.12, 0.01, 0], abs=0.05)


def test_the_front_spans_the_trade_off(study):
    front = study.front()
    assert front.attrs["objectives"] == {"yield": 1, "waste": -1}
    assert np.diff(front[["yield_mean", "waste_mean"]], axis=0).max() < 0.05
    assert np.ptp(front["heat"]) > 0.9
    assert front.query("heat > 0.1")["stir"].to_numpy() == pytest.approx(0.5, abs=0.2)
    assert study.front(maximize=["Yield"], minimize="stir")["stir"].max() < 0.6


def test_each_scenario_has_its_best_setting_and_decide_the_compromise(study):
    found = study.scenarios()
    assert found["scenario"].tolist() == ["cheap disposal", "yield - 2 * waste"]
    assert found["scenario_weight"].tolist() == [0.75, 0.25]
    assert found["heat"].tolist() == pytest.approx([1 / 1.2, 1 / 4], abs=0.1)
    best = study.decide().iloc[0]
    assert best["heat"] == pytest.approx(1 / 1.9, abs=0.06)
    net = found["scenario_weight"] @ (found["expected_payoff"] - found["regret"])
    assert net == pytest.approx(best["expected_payoff"])


@pytest.mark.parametrize("fallback", [0, 30])
def test_an_experiments_value_is_the_weighted_sum_over_the_scenarios(fallback):
    def value(**decision):
        belief = {"mean": "a", "noise": 1, "priors": {"a": {"normal": [0, 1]}}}
        keys = {"space": {"x": ["new"]}, "sources": {"lab": {"cost": 0.01}}, "belief": belief}
        return (
            ww.Study(decision={"fallback": fallback, **decision}, **keys).ask(force=True)[0].value
        )

    cases = [{"payoff": "100 * y", "weight": 1}, {"payoff": "-50 * y", "weight": 2}]
    expected = (value(payoff="100 * y") + 2 * value(payoff="-50 * y")) / 3
    assert value(scenarios=cases) == pytest.approx(expected, rel=1e-3)


def test_scenarios_go_with_plates_and_a_simulator():
    cases = [{"payoff": "y"}, {"payoff": "-y"}]
    sources = {"lab": {"cost": 9}, "sim": {"cost": 0.1, "batch_size": 6, "accuracy": "learn"}}
    keys = {"space": {"x": (0, 1)}, "belief": {"range": [0, 100]}, "sources": sources}
    study = ww.Study(decision={"scenarios": cases}, **keys)
    assert study.forecast().gain.median > 5
    assert [query.source for query in study.ask()] == ["sim"] * 6


@pytest.mark.parametrize("name", ["importances", "front", "scenarios"])
def test_each_has_a_command_and_a_plot(study, cli, name):
    rows = cli(name, "s.toml", "--json", "--plot", "plot.svg").json
    assert [*rows[0]] == [*getattr(study, name)()]
    assert ("cheap disposal" if name == "scenarios" else "waste") in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    ("payoff", "call", "message"),
    [
        ("y", ww.Study.front, "needs two objectives"),
        ("-(y - 50)^2 - x", ww.Study.front, "whether 'y' should be high or low"),
        ("y", lambda own: own.front(maximize=["z", "y"]), "no outcome or numeric input 'z'"),
        ("y", ww.Study.scenarios, "has one payoff"),
    ],
)
def test_what_cannot_be_shown_says_why(payoff, call, message):
    keys = {"space": {"x": (0, 1)}, "belief": {"range": [0, 100]}, "sources": {"a": {"cost": 1}}}
    study = ww.Study(decision={"payoff": payoff}, **keys)
    with pytest.raises(ww.WorthwhileError, match="no result yet"):
        call(study)
    study.add(pd.DataFrame({"x": [0.5], "y": [50]}))
    with pytest.raises(ww.WorthwhileError, match=message):
        call(study)


def test_the_report_names_an_input_that_was_never_varied_and_a_lone_result(cli):
    keys = (
        STUDY_FILE.split("[[decision")[0] + '[decision]\npayoff = "yield"\n[sources.a]\ncost = 50'
    )
    Path("s.toml").write_text(keys.replace("{ low = 0, high = 1 }", "[0, 1, 2]"))
    with ww.Study.open("s.toml") as own:
        own.add(pd.DataFrame({"heat": [0, 1, 2], "stir": 1, "yield": [20, 91.5, 30], "waste": 3}))
        assert own.importances().attrs["unvaried"] == ["stir"]
    assert "No result has varied 'stir'" in cli("report", "s.toml").err
    assert "tried once, and gave yield 91.5, waste 3." in Path("s-report.html").read_text()
