"""Label studies of a number, and studies whose truth drifts, as a user meets them."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import TRUTH, edit, label, make_study

import worthwhile as ww
from worthwhile.acquisition.pool.policies import NAMES
from worthwhile.beliefs import Normal

DAY = 86_400
STUDY_FILE = """\
[data]
pool = "mixes.csv"
id = "mix"
ignore = ["strength"]

[decision]
uses = 1000

[decision.payoff]
accept = "where(y >= 30, 20, -100)"
reject = 0

[sources.press]
cost = 60
"""


def mixes(count=150):
    rng = np.random.default_rng(0)
    cement, water = rng.uniform(1, 5, count).round(2), rng.uniform(1, 2, count).round(2)
    strength = rng.normal(15 * cement / water, 1.5).round(1)
    names = [f"m{n}" for n in range(count)]
    return pd.DataFrame({"mix": names, "cement": cement, "water": water, "strength": strength})


STRENGTH = dict(zip(mixes()["mix"], mixes()["strength"], strict=True))


def numeric(decision=(), cost=5, data=(), **settings):
    return ww.Study(
        data={"pool": mixes(), "id": "mix", "ignore": ["strength"], **dict(data)},
        decision=dict(decision) or {"uses": 1000, "loss": "absolute"},
        sources={"press": {"cost": cost}},
        **settings,
    )


def measure(study, count, **options):
    queries = study.ask(count, force=True, **options)
    for query in queries:
        study.tell(query.id, STRENGTH[query.item])
    return queries


@pytest.fixture
def mix_file():
    mixes().to_csv("mixes.csv", index=False)
    Path("mixes.toml").write_text(STUDY_FILE)
    return Path("mixes.toml")


@pytest.fixture
def wait(monkeypatch):
    now = [1.8e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda days: now.append(now.pop() + days * DAY)


def test_it_runs_to_its_own_stop_and_decides_well(mix_file):
    with ww.Study.open(mix_file) as study:
        while queries := study.ask():
            study.tell(queries[0].id, STRENGTH[queries[0].item])
        status, decided = study.status(), study.decide(mixes())
    assert status.verdict == "stop"
    assert 8 < status.observations < 40
    assert list(decided) == ["action", "expected_payoff", "mean", "sd", "labelled"]
    paid = np.where(mixes()["strength"] >= 30, 20, -100) * (decided["action"] == "accept")
    assert paid.mean() > 0.6 * 20 * (mixes()["strength"] >= 30).mean()
    assert status.expected_payoff == pytest.approx(1000 * paid.mean(), rel=0.2)


def test_concrete_runs_to_its_own_stop(tables, cli):
    cli("init", tables / "concrete.csv", "--truth", "strength", "--uses", 10_000, "--cost", 400)
    accept = '[decision.payoff]\naccept = "where(y >= 30, 20, -100)"\nreject = 0'
    edit(Path("concrete.toml"), "loss = { absolute = 1 }", accept)
    found = cli("replay", "concrete.toml", "--truth", "strength", "--seeds", 1, "--json").json
    assert found["stopped"] == 1
    assert found["policies"][0]["total"] < 0.75 * 10_000 * 20 * 0.61  # what rejecting all loses


def test_with_no_range_the_first_labels_find_a_scale():
    study = numeric(cost=1e6)
    assert study.status().verdict == "continue"
    assert "range" in study.status().warnings[0]
    queries = study.ask(50)
    assert [query.value for query in queries] == [0] * 10
    assert (study.ask(), study.status().verdict) == ([], "wait")
    for query in queries:
        study.tell(query.id, STRENGTH[query.item])
    assert (study.status().verdict, study.status().warnings) == ("stop", ())
    assert numeric(cost=1e6, belief={"range": [0, 80]}).ask() == []


def test_equal_answers_end_the_opening_with_a_warning():
    study = numeric(cost=1e6)
    while queries := study.ask():
        study.tell(queries[0].id, 7)
    assert study.status().observations == 10
    assert "guess" in study.status().warnings[0]
    assert study.decide()["action"].to_numpy() == pytest.approx(7)


def test_a_narrow_specification_goes_on_in_case_the_noise_is_small():
    payoff = {"accept": "where(30 <= y <= 50, 20, -200)", "reject": 0}
    study = numeric({"uses": 10**5, "payoff": payoff}, belief={"range": [0, 80]})
    assert study.status().verdict == "continue"


def test_a_slipped_decimal_point_is_named():
    study = numeric()
    measure(study, 10)
    study.tell(study.ask(force=True)[0].id, 3530)
    assert "3530 (q11)" in study.status().warnings[0]


def test_a_prior_that_the_answers_contradict_is_named():
    study = numeric(belief={"expert": "2000 * cement / water", "expert_sd": 10})
    measure(study, 3)
    assert "missed their forecasts" in study.status().warnings[0]


def test_payoffs_that_no_answer_could_sway_are_named():
    study = numeric({"payoff": {"accept": "y >= 30", "reject": 0}}, belief={"range": [0, 80]})
    assert "One action pays most" in study.status().warnings[0]


def test_a_measured_row_of_the_pool_is_decided_on_its_measurement_and_its_own_cells():
    payoff = {"sell": "y - 10 * cement", "scrap": lambda water: -water}
    study = numeric({"payoff": payoff, "importance": 2})
    items = [query.item for query in measure(study, 10)]
    rows, decided = mixes().set_index("mix").loc[items], study.decide()
    best = np.maximum(rows["strength"] - 10 * rows["cement"], -rows["water"])
    assert decided.loc[items, "expected_payoff"].to_numpy() == pytest.approx(2 * best.to_numpy())
    assert set(decided.index[decided["sd"] == 0]) == set(items)
    assert study.status().expected_payoff == pytest.approx(decided["expected_payoff"].sum())


def test_the_loss_sets_the_estimate():
    actions = {}
    for name, loss in {"even": "Squared", "shy": {"over": 9, "under": 1}}.items():
        study = numeric({"uses": 10, "loss": loss}, data={"known": "strength", "ignore": []})
        actions[name] = study.decide(mixes()[:5])
    assert actions["even"]["action"].tolist() == actions["even"]["mean"].tolist()
    shy = actions["shy"]
    assert ((shy["mean"] - shy["action"]) / shy["sd"]).to_numpy() == pytest.approx(1.281552)


def test_scaling_payoffs_and_costs_together_changes_no_choice():
    asked = []
    for scale in (1, 1000):
        payoff = {"accept": f"{scale} * where(y >= 30, 20, -100)", "reject": 0}
        study = numeric({"uses": 500, "payoff": payoff}, cost=scale)
        measure(study, 8)
        asked.append([(q.item, pytest.approx(q.value / scale, rel=1e-3)) for q in study.ask(3)])
    assert [item for item, _ in asked[0]] == [item for item, _ in asked[1]]
    assert [value.expected for _, value in asked[0]] == [value for _, value in asked[1]]


@pytest.mark.parametrize("policy", NAMES)
def test_every_policy_serves_a_number(policy):
    study = numeric(policy=policy)
    measure(study, 8)
    assert len({query.item for query in measure(study, 3) if query.value > 0}) == 3


def test_a_belief_of_ones_own_can_be_about_a_number():
    class Level:
        outcomes = ()

        def __init__(self, count=0, total=0.0):
            self.count, self.total = count, total

        def update(self, told):
            return Level(self.count + len(told.y), self.total + told.y.sum())

        def predict(self, x):
            mean, variance = self.total / (1 + self.count), 1 + 1 / (1 + self.count)
            return Normal(np.full(len(x), mean), np.full(len(x), variance**0.5))

    (query,) = numeric({"uses": 150, "loss": "squared"}, belief=Level()).ask()
    assert query.value == pytest.approx(149 * 0.5, rel=0.01)


@pytest.mark.parametrize("decision", [{"loss": "absolute"}, {"payoff": {"a": "y > 30", "b": 0.5}}])
def test_the_audit_holds_what_decisions_really_pay(decision):
    study = numeric({"uses": 100, **decision})
    study.add(mixes()[["mix", "strength"]][:12].rename(columns={"strength": "answer"}))
    actions, y = study.decide(mixes()[12:])["action"], mixes()["strength"][12:]
    paid = -abs(actions - y) if "loss" in decision else np.where(actions == "a", y > 30, 0.5)
    measure(study, 60, audit=True)
    audit = study.status().audit
    assert audit.low < paid.mean() < audit.high
    assert audit.high - audit.low < 0.7 * abs(paid.mean())


def test_sheets_and_the_shell_take_numbers_as_people_type_them(cli, mix_file):
    cli("ask", mix_file, "-n", 4, "--out", "todo.csv")
    sheet = pd.read_csv("todo.csv").assign(answer=["31,5", "", "1.234,5", "-2"])
    sheet.to_csv("todo.csv", index=False, sep=";")
    assert cli("tell", mix_file, "--file", "todo.csv", "--json").json["new"] == 3
    for same in (("q1", "31.50"), ("q3", "1234.5"), ("q4", "-2")):
        assert cli("tell", mix_file, *same).status == 0
    for wrong in (("q1", "31.6"), ("q2", "strong"), ("q2", "inf"), ("q2", "1,234")):
        assert cli("tell", mix_file, *wrong).status == 2
    assert "guess" in cli("decide", mix_file, "--out", "actions.csv").err
    assert cli("decide", mix_file, "--out", "actions.csv").status == 0
    assert cli("plot", mix_file).status == 0


def test_init_takes_a_column_of_measurements_for_a_number(cli, mix_file):
    assert (
        cli("init", "mixes.csv", "-o", "a.toml", "--known", "strength", "--json").json["outcomes"]
        == []
    )
    assert cli("init", "mixes.csv", "-o", "b.toml", "--outcomes", "number").status == 0
    assert cli("status", "a.toml", "--json").json["observations"] == 150
    assert (
        cli("replay", "a.toml", "--seeds", 1, "--max-labels", 12, "--policies", "evsi").status == 0
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("y >= 30", "strenght >= 30", "no name 'strenght'"),
        ("y >= 30", "water >= 30", "no payoff depends on the outcome"),
        ("where(y >= 30, 20, -100)", "log(y)", "accept is nan where y is"),
        ("reject = 0", "reject = { good = 1, bad = 0 }", "number or a formula"),
        ("reject = 0", "reject = 0\nuses = 5", "belongs under [decision]"),
        ("cost = 60", "cost = 60\n[belief]\nhalf_life = 30", "must have its unit"),
        ("uses = 1000", 'loss = "squared"', "either"),
        ("uses = 1000", 'strategy = "mixed"', "needs a payoff table"),
        ("uses = 1000", 'half_life = "3 days"', "belongs under [belief]"),
        ("cost = 60", 'cost = 60\n[belief]\nmodel = "mixture"', "for a number"),
        ("cost = 60", 'cost = 60\n[belief]\nmodel = "bcmak"', "'bcmac'"),
        ("cost = 60", "cost = 60\n[belief]\ntile = 5", "'tiles'"),
        ("cost = 60", "cost = 60\n[belief]\ncomponents = 5", "takes no 'components'"),
        ("cost = 60", "cost = 60\n[belief]\nrange = [5, 1]", "mixes.toml: belief: `range`"),
        ("cost = 60", 'cost = 60\n[belief]\ngroups = [["sand"]]', "no input 'sand'"),
        ("cost = 60", 'cost = 60\n[belief]\nexpert = "sand"', "no column 'sand'"),
        ("cost = 60", 'cost = 60\n[belief]\nstart_from = "mixes.toml"', "start from each other"),
        ("cost = 60", 'cost = 60\n[belief]\nstart_from = "gone.toml"', "gone.toml"),
    ],
)
def test_mistakes_are_named(cli, mix_file, old, new, words):
    edit(mix_file, old, new)
    result = cli("status", mix_file)
    assert result.status == 2
    assert words in result.err


@pytest.mark.parametrize("loss", ["cubed", {"over": 1}, {"squared": 0}, {"over": 1, "under": "x"}])
def test_a_wrong_loss_is_refused(loss):
    with pytest.raises(ww.WorthwhileError, match=r"decision\.loss"):
        numeric({"loss": loss})


def test_an_experts_formula_serves_before_any_answer():
    study = numeric(belief={"expert": "15 * cement / water", "expert_sd": 3})
    decided = study.decide()
    assert decided["mean"].to_numpy() == pytest.approx(15 * mixes()["cement"] / mixes()["water"])
    assert decided["sd"].mean() == pytest.approx(3, rel=0.25)
    assert study.ask()[0].value > 0


def test_a_study_starts_from_anothers_posterior(mix_file, monkeypatch):
    with ww.Study.open(mix_file) as first:
        measure(first, 15)
        before = first.decide(mixes())
    Path("next.toml").write_text(STUDY_FILE + '[belief]\nstart_from = "mixes.toml"')
    monkeypatch.setenv("WORTHWHILE_LEDGER", "elsewhere.db")
    with ww.Study.open("next.toml") as second:
        pd.testing.assert_frame_equal(second.decide(mixes()), before)
        assert (second.status().observations, second.status().spent) == (0, 0)
        measure(second, 10)
        assert second.decide(mixes())["sd"].mean() < before["sd"].mean()


@pytest.mark.parametrize("uses", [{}, {"uses": 150}])
def test_old_answers_fade_and_asking_again_regains_its_value(wait, uses):
    study = numeric({"loss": "absolute", **uses}, cost=8, belief={"half_life": "30 days"})
    while queries := study.ask(4):
        for query in queries:
            study.tell(query.id, STRENGTH[query.item])
    fresh = study.status()
    wait(60)
    stale = study.status()
    assert (fresh.verdict, stale.verdict) == ("stop", "continue")
    assert stale.expected_payoff < 2 * fresh.expected_payoff
    for query in study.ask(20, force=True):
        study.tell(query.id, 80 - STRENGTH[query.item])
    assert np.abs(study.decide()["mean"] - (80 - pd.Series(STRENGTH))).mean() < 5


def test_a_row_is_offered_again_once_its_answer_is_no_longer_fresh(wait):
    study = numeric(data={"pool": mixes()[:3]}, belief={"half_life": "30 days", "range": [0, 80]})
    assert len(measure(study, 5)) == 3
    wait(4)
    assert study.ask(force=True) == []
    wait(1)
    assert len(measure(study, 5)) == 3
    assert study.status().observations == 6


def test_past_answers_can_say_when_they_were_measured(wait):
    study = numeric(belief={"half_life": "30 days", "range": [0, 80], "noise": 1})
    past = pd.DataFrame({"mix": "m1", "measured_at": ["2027-01-15", "2026-01-15"], "y": [60, 10]})
    assert study.add(past) == study.add(past) == ["q1", "q2"]
    assert study.decide().at["m1", "mean"] == pytest.approx(60, abs=2)
    with pytest.raises(ww.WorthwhileError, match="has not come"):
        study.add(past.assign(measured_at="2030-01-01"))


def test_classes_can_drift_too(wait):
    study = make_study(belief={"half_life": "1 day"})
    label(study, 12)
    right = (study.decide()["p_bad"] > 0.5) == (pd.Series(TRUTH) == "bad")
    wait(20)
    assert right.mean() > 0.75
    assert study.decide()["p_bad"].to_numpy() == pytest.approx(0.5, abs=1e-3)
