"""Optimize studies whose trials really earn."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from support import edit

import worthwhile as ww
from worthwhile.demos.pricing import STUDY_FILE


def stall(horizon=30, half_life=None, **keys):
    declared = tomllib.loads(STUDY_FILE) | keys
    declared["decision"]["horizon"] = horizon
    declared["belief"]["half_life"] = half_life
    return ww.Study(**declared)


def sales(price, usual=12):
    return round(100 / (1 + np.exp((price - usual) / 2)))


def history(usual, repeats):
    prices = [6, 8, 10, 12, 14, 16] * repeats
    return pd.DataFrame({"price": prices, "sold": [sales(price, usual) for price in prices]})


def test_it_settles_near_the_best_price_and_stops_at_the_horizon():
    study, earned, asked = stall(25), 0, []
    while queries := study.ask():
        asked += queries
        study.tell(asked[-1].id, sold := sales(price := asked[-1].x["price"]))
        earned += (price - 4) * sold
    status = study.status()
    assert (len(asked), status.verdict) == (25, "stop")
    assert status.earned == status.expected_payoff == earned
    assert abs(asked[-1].x["price"] - 10.5) <= 1
    assert asked[0].value > asked[-1].value == 0
    assert study.ask(force=True) == []


def test_the_last_trial_takes_the_best_expected_price():
    study = stall(1)
    study.add(history(12, 1))
    assert study.ask()[0].x["price"] == study.decide()["price"].item()


def test_under_drift_recent_sales_count_more():
    def best(half_life):
        study = stall(half_life=half_life)
        study.add(pd.concat([history(9, 8), history(16, 2)]))
        return study.decide(pd.DataFrame({"price": [14]}))["sold_mean"].item()

    assert best(10) > 1.5 * best(None)


def test_the_intervals_of_noisy_outcomes_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(12):
        x, bend = rng.random(20), rng.normal(0, 3)
        study = ww.Study(
            kind="optimize",
            space={"x": (0, 1)},
            belief={"range": [-5, 5]},
            decision={"horizon": 5},
            sources={"line": {"cost": 0}},
        )
        study.add(pd.DataFrame({"x": x, "y": rng.normal(bend * np.sin(3 * x), 0.5)}))
        found = study.decide(pd.DataFrame({"x": [0.2, 0.5, 0.8]}))
        truth = bend * np.sin(3 * found["x"])
        covered += truth.between(found["payoff_low"], found["payoff_high"]).tolist()
    assert np.mean(covered) > 0.75


@pytest.mark.parametrize("answer", [-1, 2.5])
def test_a_count_is_a_whole_number(answer):
    study = stall()
    with pytest.raises(ww.WorthwhileError, match="whole number"):
        study.tell(study.ask()[0].id, answer)


def test_from_the_shell(cli, tmp_path):
    (path := tmp_path / "stall.toml").write_text(STUDY_FILE)
    for query in cli("ask", path, "-n", 3, "--json").json:
        assert cli("tell", path, query["id"], sales(query["x"]["price"])).status == 0
    status = cli("status", path, "--json").json
    assert 0 < status["earned"] < status["expected_payoff"]
    assert cli("plot", path).status == 0
    assert "horizon" in cli("forecast", path).err
    edit(path, "range = [0, 150]", "")
    assert "range" in cli("status", path).err
