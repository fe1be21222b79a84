"""Features in combination: fallible sources with the rest, and policies wherever they apply."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from support import PAYOFF, Hypotheses

import worthwhile as ww
from worthwhile.beliefs import Categorical
from worthwhile.beliefs.annotators.items import Votes
from worthwhile.beliefs.annotators.measurement import Errors, fit_measurements
from worthwhile.decisions import Decision
from worthwhile.tasks.label import subsample

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"id": range(200), "a": RNG.normal(size=200), "b": RNG.normal(size=200)})
NUMBERS = (2 * ROWS["a"] + RNG.normal(size=200)).to_numpy()
CLASSES = np.where(NUMBERS > 1, "bad", "good")
CROWD = {"crowd": {"cost": 1, "accuracy": 0.8}, "expert": {"cost": 20}}
METERS = {"meter": {"cost": 0.05, "accuracy": "learn"}, "laboratory": {"cost": 1}}


def of_classes(sources=CROWD, uses=None, rows=ROWS, **keys):
    decision = {"payoff": PAYOFF, "uses": uses}
    return ww.Study(data={"pool": rows, "id": "id"}, decision=decision, sources=sources, **keys)


def of_numbers(sources=METERS, uses=None, rows=ROWS, **keys):
    keys = {"belief": {"range": [-5, 5]}, "decision": {"loss": "squared", "uses": uses}} | keys
    return ww.Study(data={"pool": rows, "id": "id"}, sources=sources, **keys)


def votes(source, answers, rows, **columns):
    return pd.DataFrame({"id": rows, "source": source, "answer": answers[rows], **columns})


@pytest.mark.parametrize("uses", [None, 1000])
def test_an_audit_asks_the_source_that_is_right_even_about_rows_with_votes(uses):
    study = of_classes(uses=uses)
    study.add(votes("crowd", CLASSES, range(150)))
    study.ask(10, source="crowd", force=True)
    decided, drawn = study.decide()["action"], study.ask(200, audit=True)
    assert {(query.source, query.value) for query in drawn} == {("expert", 0)}
    assert len(drawn) == 200
    for query in drawn:
        study.tell(query.id, CLASSES[int(query.item)])
    audit = study.status().audit
    assert audit.rows == 200
    if uses is None:
        paid = [PAYOFF[action][y] for action, y in zip(decided, CLASSES, strict=True)]
        assert audit.payoff == pytest.approx(np.mean(paid))
    else:  # every vote was about a drawn row, so none of them may be used
        assert audit.answers == (0, 0)


def test_an_audit_is_refused_without_a_source_that_is_right():
    for study, source in ((of_classes(), "crowd"), (of_classes({"crowd": CROWD["crowd"]}), None)):
        with pytest.raises(ww.WorthwhileError, match="always right"):
            study.ask(5, audit=True, source=source)


def test_an_audit_never_updates_the_belief_on_an_imagined_answer():
    class Constant:
        outcomes = ("good", "bad")

        def update(self, observations):
            raise AssertionError("there is no answer to learn from")

        def predict(self, x):
            return Categorical(self.outcomes, np.full((len(x), 2), 0.5))

    assert len(of_classes({"expert": {"cost": 1}}, belief=Constant()).ask(100, audit=True)) == 100


def test_a_measurement_with_known_noise_has_its_textbook_value_and_posterior():
    @dataclass(frozen=True)
    class Fixed:
        outcomes = ()

        def update(self, observations):
            return self

        def predict(self, x):
            return ww.beliefs.Normal(np.zeros(len(x)), np.full(len(x), 2.0))

    study = of_numbers({"meter": {"cost": 0.1, "noise": 1}}, rows=ROWS[:4], belief=Fixed())
    (query,) = study.ask()
    assert query.value == pytest.approx(4 * 4 / 5, rel=1e-3)
    study.tell(query.id, 5)
    row = study.decide().loc[query.item]
    assert (row["mean"], row["sd"], row["labelled"]) == pytest.approx((4, 0.8**0.5, True), rel=1e-3)


def test_the_mixed_model_recovers_biases_and_scatters():
    rng, count = np.random.default_rng(0), 600
    truth, source = rng.normal(size=count), np.repeat([0, 1], count)
    item = np.tile(np.arange(count), 2)
    answers = (
        truth[item] + np.array([0.5, -0.2])[source] + rng.normal(0, np.array([0.3, 0.6])[source])
    )
    priors = np.tile([0.0, 1, 0, 1], (count, 1))
    priors[:100, :2] = np.c_[truth[:100], np.zeros(100)]
    errors = Errors(np.full(2, np.nan), np.full(2, np.nan), np.ones(2, bool))
    model = fit_measurements(Votes(item, source, answers, count), errors, priors)
    assert model.biases == pytest.approx([0.5, -0.2], abs=0.06)
    assert model.scatters == pytest.approx([0.3, 0.6], rel=0.15)
    mean, sd = model.posteriors(priors[:, :2])[100:].T
    assert np.mean(np.abs(mean - truth[100:]) < 1.645 * sd) == pytest.approx(0.9, abs=0.05)


def test_a_biased_meter_is_checked_against_the_laboratory_and_then_corrected():
    study, readings = of_numbers(), NUMBERS + 1 + 0.3 * np.random.default_rng(1).normal(size=200)
    study.add(votes("meter", readings, range(200)))
    unchecked, queries = study.decide(), study.ask(8)
    assert {query.source for query in queries} == {"laboratory"}
    for query in queries:
        study.tell(query.id, NUMBERS[int(query.item)])
    checked, meter = study.decide(), study.status().sources["meter"]
    assert meter.bias == pytest.approx(1, abs=0.35)
    assert (
        ((checked["mean"] - NUMBERS) ** 2).mean()
        < 0.25
        < ((unchecked["mean"] - NUMBERS) ** 2).mean()
    )
    assert checked["sd"].mean() < unchecked["sd"].mean()


@pytest.mark.parametrize(
    ("study", "keys", "message"),
    [
        (of_classes, {"noise": 1}, "noise is for numbers"),
        (of_numbers, {"noise": 1, "accuracy": 0.9}, "standard deviation of its errors"),
        (of_numbers, {"accuracy": {"a": {"a": 1}}}, "standard deviation of its errors"),
        (of_numbers, {"noise": -1}, "must be 0 or more"),
    ],
)
def test_errors_that_do_not_suit_the_outcome_are_refused(study, keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        study({"own": {"cost": 1, **keys}})


def test_numbers_with_no_scale_and_no_inputs_can_still_be_bought_from_a_fallible_source():
    study = of_numbers(rows=ROWS[["id"]][:30], belief=None)
    first = study.ask(20)
    assert [query.value for query in first] == [0] * 10
    for query in first:
        study.tell(query.id, NUMBERS[int(query.item)])
    assert study.ask()[0].value > 0


@pytest.mark.parametrize(
    ("make", "source", "answers"), [(of_classes, "crowd", CLASSES), (of_numbers, "meter", NUMBERS)]
)
def test_under_drift_a_vote_fades_and_its_source_is_asked_again(make, source, answers, monkeypatch):
    belief = {"half_life": "10 days"} | ({"range": [-5, 5]} if make is of_numbers else {})
    study, start = make(rows=ROWS[:20], belief=belief), time.time()
    before = study.status().expected_payoff
    for query in study.ask(20, source=source, force=True):
        study.tell(query.id, answers[int(query.item)])
    fresh = study.status().expected_payoff
    assert study.ask(source=source, force=True) == []
    monkeypatch.setattr(time, "time", lambda: start + 30 * 86400)
    assert fresh > max(before, study.status().expected_payoff)
    (query,) = study.ask(source=source, force=True)
    study.tell(query.id, answers[int(query.item)])
    assert study.status().sources[source].answers == 21


def test_dated_votes_are_each_added_once():
    study = of_classes(belief={"half_life": "10 days"})
    log = votes("crowd", CLASSES, [0, 0, 1], measured_at=["2024-01-01", "2024-03-01", "2024-03-01"])
    assert study.add(log) == study.add(log) == ["q1", "q2", "q3"]


@pytest.mark.parametrize("uses", [None, 1000])
def test_a_large_pool_with_fallible_sources_is_subsampled_and_keeps_its_votes(uses, monkeypatch):
    def figures():
        study = of_classes(uses=uses)
        study.add(votes("crowd", CLASSES, range(30)))
        return study.status().expected_payoff, {int(q.item) for q in study.ask(200, force=True)}

    whole, every = figures()
    monkeypatch.setattr(subsample, "WHOLE_ROWS", 100)
    for name in ("CANDIDATES", "TARGETS"):
        monkeypatch.setattr(subsample, name, 90)
    estimate, asked = figures()
    assert {*range(30)} < asked < every
    assert estimate == pytest.approx(whole, rel=0.2)


def test_a_stream_of_numbers_takes_the_cheap_source_and_shrinks_its_answer():
    study = of_numbers({"meter": {"cost": 0.05, "noise": 2}, "laboratory": {"cost": 500}}, uses=20)
    offer = study.offer({"a": 0.1, "b": 0.2})
    assert offer.query.source == "meter"
    assert offer.action < offer.action_for(4) < 4


@pytest.fixture
def parts(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for n in range(2):
        ROWS[100 + 50 * n :][:50].to_parquet(folder / f"{n}.parquet")
    return folder


@pytest.mark.parametrize("sources", [CROWD, {"expert": CROWD["expert"]}])
@pytest.mark.parametrize("policy", ["uncertainty", "lowest_utility"])
def test_a_policy_is_obeyed_among_parts_and_by_fallible_sources(policy, sources, parts):
    def first_choice(study, rows, **where):
        study.add(votes(None, CLASSES, range(25)).drop(columns="source"))
        decided = study.decide(rows.set_index("id", drop=False))
        scores = (
            (decided["p_bad"] - 0.5).abs()
            if policy == "uncertainty"
            else decided["expected_payoff"]
        )
        (query,) = study.ask(force=True, **where)
        assert int(query.item or query.x["id"]) == scores.idxmin()

    first_choice(of_classes(sources, 1000, ROWS[:100], policy=policy), ROWS[25:100])
    first_choice(of_classes(sources, 1000, ROWS[:100], policy=policy), ROWS[100:], among=parts)


def test_a_policy_that_cannot_be_obeyed_is_refused():
    with pytest.raises(ww.WorthwhileError, match="ranks many rows"):
        of_classes(uses=100, policy="margin").offer("3")
    with pytest.raises(ww.WorthwhileError, match="needs a pool that has inputs"):
        of_classes(rows=ROWS[["id"]], policy="committee")


def test_a_decision_about_the_whole_pool_is_valued_by_the_same_planner():
    class BuyAllOrNone(Decision):
        outcomes = ("good", "bad")

        def decide(self, forecasts):
            return np.full(len(forecasts), forecasts[:, 0].mean() > 0.5)

        def payoff_of(self, actions, forecasts):
            return actions * (forecasts[:, 0] - forecasts[:, 1])

        def regret(self, before, after, weights):
            gains = (after[..., 0] - after[..., 1]) @ weights
            return np.maximum(gains, 0) - self.decide(before)[0] * gains

    # The first row shows which of two lots this is. One pays 0.8 − 0.2, and the other 0.2 − 1.
    good = np.array([[1, 0.9, 0.4], [0, 0.6, 0]])
    belief = Hypotheses(BuyAllOrNone.outcomes, np.full(2, 0.5), np.stack([good, 1 - good], axis=2))
    study = ww.Study(
        data={"pool": pd.DataFrame({"at": [0]}), "targets": pd.DataFrame({"at": [1, 2]})},
        decision={"payoff": BuyAllOrNone()},
        sources={"test": {"cost": 0.01}},
        belief=belief,
    )
    assert study.ask()[0].value == pytest.approx(0.5 * 0.6)


def test_a_belief_is_told_who_gave_each_answer():
    @dataclass(frozen=True)
    class Listener:
        outcomes = ("good", "bad")
        told: tuple = ()

        def update(self, observations):
            return replace(self, told=(*self.told, *(observations.sources or ())))

        def predict(self, x):
            return Categorical(self.outcomes, np.full((len(x), 2), 0.5))

    study = of_classes(
        {"first": {"cost": 1}, "second": {"cost": 1}}, rows=ROWS[:3], belief=Listener()
    )
    for source in ("second", "first"):
        study.tell(study.ask(source=source)[0].id, "good")
    assert study.belief().told == ("second", "first")


@pytest.mark.parametrize("removed", [*METERS])
def test_a_source_that_is_removed_keeps_its_standing(removed):
    with of_numbers(ledger="study.db", rows=ROWS[:40]) as study:
        for query in study.ask(5, source="laboratory", force=True):
            study.tell(query.id, NUMBERS[int(query.item)])
        study.add(votes("laboratory", NUMBERS, [int(query.item)]))
        for query in study.ask(20, source="meter", force=True):
            study.tell(query.id, NUMBERS[int(query.item)] + 3)
        before = study.decide()
    others = {name: keys for name, keys in METERS.items() if name != removed}
    pd.testing.assert_frame_equal(
        of_numbers(others, ledger="study.db", rows=ROWS[:40]).decide(), before, atol=1e-3
    )


@pytest.mark.parametrize(
    ("sources", "name", "warning"),
    [(METERS, "meters", "mistyped"), ({"own": {"cost": 1}}, "meter", "taken as right")],
)
def test_adding_answers_from_an_undeclared_source_can_warn(sources, name, warning, caplog):
    of_numbers(sources).add(votes(name, NUMBERS, [0, 1]))
    assert warning in caplog.text


def measured(readings, unit=1.0, **meter):
    """The status after readings of 60 rows, and right answers about 25 of them."""
    sources = METERS | {"meter": {"cost": 1, **(meter or {"accuracy": "learn"})}}
    study = of_numbers(sources, belief={"range": [-5 * unit, 5 * unit]})
    study.add(votes("meter", unit * readings, range(60)))
    study.add(votes("laboratory", unit * NUMBERS, range(25)))
    return study.status()


@pytest.mark.parametrize(("bias", "unit"), [(0, 1), (100, 1), (0, 1e-12)])
def test_a_correlation_depends_on_neither_the_bias_nor_the_unit(bias, unit):
    readings = NUMBERS + 2 * np.random.default_rng(2).normal(size=200)
    status = measured(readings + bias, unit)
    meter = status.sources["meter"]
    assert meter.accuracy == pytest.approx(np.corrcoef(readings[:60], NUMBERS[:60])[0, 1], abs=0.1)
    assert meter.scatter / unit == pytest.approx(2, rel=0.2)
    assert (status.sources["laboratory"].scatter, status.warnings) == (0, ())


def test_a_source_that_is_stuck_reversed_or_worse_than_declared_is_shown_up():
    stuck = measured(np.full(200, 3.0))
    assert "is the same" in stuck.warnings[0]
    assert stuck.sources["meter"].accuracy == measured(-NUMBERS).sources["meter"].accuracy == 0
    assert "'meter' is off by 50.0 times" in measured(NUMBERS + 5, noise=0.1).warnings[0]


def test_repeats_that_never_differ_are_warned_of():
    study = of_numbers({"meter": {"cost": 1, "accuracy": "learn", "repeats": True}})
    study.add(votes("meter", NUMBERS, [*range(8)] * 2))
    assert "Remove its `repeats`" in study.status().warnings[0]


def test_the_command_line_does_not_call_an_audit_worthless(cli, study_file):
    assert "2 rows, drawn at random for $24." in cli("ask", study_file, "--audit", "-n", 2).out
