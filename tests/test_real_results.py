"""Results as they really come: partial, censored, pass or fail, and in a study that changes."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import worthwhile as ww
from worthwhile.beliefs.gp.regression.censoring import with_censoring
from worthwhile.beliefs.gp.regression.process import GaussianProcess
from worthwhile.io.formulas import parse_formula
from worthwhile.tasks.optimize.box import box

LINE = {"x": (0, 1)}
TWO = {"outcomes": ["yield", "purity"], "range": [0, 100]}
DECLARED = {"mean": "a", "noise": 1, "priors": {"a": {"normal": [0, 10]}}}


def study(belief, space=LINE, payoff=None, **keys):
    decision = {"payoff": payoff or " + ".join(belief.get("outcomes", "y"))}
    return ww.Study(
        space=space, belief=belief, decision=decision, sources={"a": {"cost": 1}}, **keys
    )


def at(own, x, column="y_mean", **others):
    return own.decide(pd.DataFrame({"x": [x], **others}))[column].iat[0]


def stored(belief, *typed):
    own = study(belief, policy="random")
    for query, answer in zip(own.ask(len(typed), force=True), typed, strict=True):
        own.tell(query.id, answer)
    return own.answers()["answer"].tolist()


def test_the_ways_of_writing_a_result(caplog):
    assert stored({"range": [0, 9]}, "<0.5", "< 0,5", "≤ 2", ">=7", "n.d.", "<LOD") == [
        *["<0.5", "<0.5", "<2", ">7"],
        *[0, 0],
    ]
    assert "read as not detected" in caplog.text
    assert stored({"binary": True}, "pass", "FAILED", True, 0, "no", "1") == [1, 0, 1, 0, 0, 1]
    partial = "yield=0 purity=n.d.", {"yield": 0, "purity": None}, {"Yield": 0}, "yield=0 purity=-"
    assert stored(TWO, *partial, "yield=<1 purity=>99") == [
        *["yield=0.0"] * 4,
        "yield=<1 purity=>99",
    ]
    assert "read as not determined" in caplog.text


@pytest.mark.parametrize(
    ("belief", "typed", "message"),
    [
        ({}, "pass", "put binary = true under"),
        ({"binary": True}, 0.7, "must be pass or fail"),
        ({}, "n.d.", "Give the detection limit"),
        ({}, "<abc", "must be a finite number"),
        (TWO, {"yield": None, "purity": np.nan}, "there is no result"),
    ],
)
def test_what_is_no_result_is_refused(belief, typed, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        stored(belief, typed)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_sheet_takes_them_all_and_a_later_outcome_completes_its_row(ending):
    belief = {"outcomes": ["yield", "clear"], "binary": ["clear"], "limits": {"yield": [0, 100]}}
    own, path = study(belief, ledger="s.db", policy="random"), Path(f"plate.{ending}")
    own.write_sheet(path, own.ask(5, force=True))
    sheet = (pd.read_csv if ending == "csv" else pd.read_excel)(path)

    def tell(**columns):
        filled = sheet.assign(**columns)
        filled.to_csv(path, sep=";", index=False) if ending == "csv" else filled.to_excel(
            path, index=False
        )
        return own.tell_sheet(path).new

    yields = ["<0,5", "61,5", "failed", None, None]
    assert tell(**{"yield": yields, "clear": ["fail", None, None, "Pass", None]}) == 4
    assert tell(**{"yield": yields, "clear": ["fail", "pass", None, "Pass", None]}) == 1
    found = own.experiments()
    assert found["state"].tolist() == ["answered", "answered", "failed", "answered", "pending"]
    assert found["yield"].fillna(-1).tolist() == [0.5, 61.5, -1, -1, -1]
    assert found["yield (bound)"].fillna("").tolist() == ["<", "", "", "", ""]
    assert found["clear"].fillna(-1).tolist() == [0, 1, -1, 1, -1]
    assert found["cost"][:4].sum() == 4
    with pytest.raises(ww.WorthwhileError, match="already has the answer"):
        own.tell("q2", {"yield": 3})
    own.export("all.jsonl")
    own.export("answers.csv", inputs=True)
    restored, added = study(belief), study(belief)
    restored.import_ledger("all.jsonl")
    added.add("answers.csv")
    for copy in (restored, added):
        assert copy.answers()["answer"].tolist() == own.answers()["answer"].tolist()


@pytest.mark.parametrize("more", [{}, {"model": "bcmac"}])
def test_a_missing_outcome_leaves_the_others_to_be_learned(more):
    own = study(TWO | more)
    own.add(pd.DataFrame({"x": [0.1, 0.5, 0.9], "yield": [0, 50, 70], "purity": [None, 95, 92]}))
    assert at(own, 0.1, "yield_mean") < 20
    assert at(own, 0.1, "purity_mean") > 60
    assert at(own, 0.1, "purity_sd") > at(own, 0.5, "purity_sd")


def test_a_censored_result_gives_the_moments_of_the_truncated_forecast():
    space, x = box(LINE, "test"), np.array([[0.2], [0.8], [0.5]])
    exact = GaussianProcess(space, np.array([[0.0, 1]]), x, np.c_[0.4, 0.7, 0.45]).processes
    before = replace(exact, x=exact.x[:2], latents=exact.latents[..., :2], added_noise=None)
    mean, variance = (own[0, :, 0] for own in before.marginals(x[2:]))
    spread = np.sqrt(variance + exact.noise()[0])
    below = stats.truncnorm(-np.inf, (exact.latents[0, :, 2] - mean) / spread)
    after = with_censoring(exact, np.array([[0, 0, -1]])).marginals(x[2:])
    shared = variance / spread
    assert after[0][0, :, 0] == pytest.approx(mean + shared * below.mean(), abs=1e-3)
    assert after[1][0, :, 0] == pytest.approx(variance - shared**2 * (1 - below.var()), rel=0.02)


@pytest.mark.parametrize("belief", [{"range": [-20, 20]}, DECLARED])
def test_a_loose_bound_says_little_and_a_tight_one_much(belief):
    def forecast(*results):
        own = study(belief)
        own.add(pd.DataFrame({"x": 0.5, "y": np.array(results, dtype=object)}))
        return at(own, 0.5)

    assert forecast(2, 3, "<15") == pytest.approx(2.5, abs=1.5)
    assert forecast(">8", ">8") > 9
    assert forecast("<-8", "<-8") < -9


def test_a_known_noise_sets_what_a_result_proves():
    def sd(noise, *results):
        own = study({"range": [0, 100], "noise": noise})
        own.add(pd.DataFrame({"x": 0.5, "y": results}))
        return at(own, 0.5, "y_sd"), " ".join(own.status().warnings)

    assert sd(0, 50)[0] < 0.1
    assert sd(4, 48, 52, 47, 53)[0] == pytest.approx(2, rel=0.05)
    spread, warning = sd(0.1, 48, 52, 47, 53)
    assert spread > 1
    assert "far more than the declared `noise` of 0.1" in warning


@pytest.mark.parametrize("more", [{}, {"model": "bcmac"}, DECLARED | {"mean": "90 + a"}])
def test_no_forecast_leaves_hard_limits(more):
    own = study({"limits": [0, 100]} | more)
    own.add(pd.DataFrame({"x": [0.1, 0.3, 0.5, 0.6], "y": [99, 100, 99.5, 101]}))
    rows = own.decide(pd.DataFrame({"x": np.linspace(0, 1, 9)}))
    assert 0 <= rows["payoff_low"].min() <= rows["payoff_high"].max() <= 100


def test_a_declared_pass_or_failure_is_a_rate():
    own = study({"binary": True}, payoff="10000 * y")
    own.add(pd.DataFrame({"x": [0.2, 0.5, 0.8], "y": ["fail"] * 3}))
    assert own.status().verdict == "continue"
    assert 0 < at(own, 0.5) < 0.5 < at(own, 0.5, "payoff_high") / 5000


def test_an_input_and_an_outcome_can_join_in_mid_study():
    with study({"range": [0, 100]}, ledger="s.db") as own:
        own.add(past := pd.DataFrame({"x": [0.1, 0.5, 0.9], "y": [10, 80, 20]}))
    space = LINE | {"stir": (100, 500), "lid": ["on", "off"]}
    with study({"range": [0, 100]}, space, ledger="s.db", max_experiments=0) as own:
        status = own.status()
        assert status.observations == 3
        assert "without 'stir', 'lid'" in status.warnings[0]
        assert status.setting["lid"] in ("on", "off")
    data = {"defaults": {"stir": 200, "lid": "On"}}
    with study(TWO, space, ledger="s.db", data=data, max_experiments=0) as own:
        assert own.status().warnings == ()
        assert at(own, 0.5, "tried", stir=200, lid="on")
        assert at(own, 0.5, "yield_mean", stir=200, lid="on") > 60
        assert own.add(past.rename(columns={"y": "yield"}).assign(stir=200)) == ["q1", "q2", "q3"]


@pytest.mark.parametrize(
    ("formula", "holds"),
    [
        ("a + b <= 0.3", True),
        ("a + b == c", True),
        ("a + b > c", False),
        ("a + b - c <= 0", True),
        ("3 * a != c", False),
        ("0 <= c - a - b < 1", True),
        ("a + b <= 0.2999999999999", False),
        ("1e15 + a > 1e15 - 9", True),
    ],
)
def test_comparisons_hold_at_decimal_boundaries(formula, holds):
    assert parse_formula(formula, [*"abc"], "")({"a": 0.1, "b": 0.2, "c": 0.3}, 1)[0] == holds


@pytest.mark.parametrize("is_mixture", [False, True])
def test_at_most_two_of_six_continuous_inputs(is_mixture):
    names, rng = [*"abcdef"], np.random.default_rng(0)
    inputs = {"mix": {"components": names}} if is_mixture else dict.fromkeys(names, (0, 1))
    space = box(inputs | {"constraints": [" + ".join(f"({n} > 0)" for n in names) + " <= 2"]}, "")
    sample = space.sample(600, rng)
    for settings in (sample, space.near(sample, rng)):
        used = {tuple(np.flatnonzero(row)) for row in settings}
        assert max(map(len, used)) == 2
        assert used >= {*itertools.combinations(range(6), 2)}


@pytest.mark.parametrize("result", [lambda: math.inf, lambda: math.nan, lambda: math.exp(1e9)])
def test_a_function_that_diverges_has_failed_there(result):
    def function(x):
        return result() if x > 0.5 else 100 * x

    found = ww.optimize(function, LINE, cost=1, range=[0, 100], max_experiments=5)
    assert (found.experiments["state"] == "failed").tolist() == (
        found.experiments["x"] > 0.5
    ).tolist()
    assert {*found.experiments["state"]} == {"failed", "answered"}


def test_a_removed_outcomes_results_are_not_taken_for_anothers():
    three = TWO | {"outcomes": ["yield", "purity", "ee"]}
    with study(three, ledger="s.db", policy="random") as own:
        for query, answer in zip(own.ask(2, force=True), ["yield=10 ee=98", "ee=99"], strict=True):
            own.tell(query.id, answer)
    for names in (["yield", "purity"], ["yield"]):
        with study(TWO | {"outcomes": names}, ledger="s.db") as own:
            assert own.experiments()["yield"].tolist() == pytest.approx([10, np.nan], nan_ok=True)
            assert own.answers()["answer"].iat[1] == "ee=99.0"
            assert own.status().expected_payoff < 40 * len(names)


def test_a_log_that_is_added_again_completes_its_rows_at_no_new_cost():
    own = study(TWO)
    log = pd.DataFrame({"x": 0.5, "yield": [5, 5], "purity": [None, None], "cost": 20})
    assert own.add(log) == ["q1", "q2"]
    for _ in range(2):
        assert own.add(log.assign(purity=[None, 9])) == ["q1", "q2"]
    assert own.answers()["answer"].tolist() == ["yield=5.0", "yield=5.0 purity=9.0"]
    assert own.status().spent == 40
    assert own.add(log[:1].assign(**{"yield": 6, "purity": 9})) == ["q3"]


def test_an_answer_from_before_an_outcome_and_an_input_joined_is_completed_and_exported():
    with study({"range": [0, 100]}, ledger="s.db") as own:
        for query in own.ask(2, force=True):
            own.tell(query.id, 50)
    wider = LINE | {"stir": (0, 500)}
    with study(TWO, wider, ledger="s.db", data={"defaults": {"stir": 300}}) as own:
        own.tell("q1", "purity=9", cost=8)
        assert own.status().spent == 8 + 1
        own.export("answers.csv", inputs=True)
    (fresh := study(TWO, wider)).add("answers.csv")
    assert fresh.answers()["answer"].tolist() == ["yield=50.0 purity=9.0", "yield=50.0"]
    assert fresh.experiments()["stir"].tolist() == [300, 300]
