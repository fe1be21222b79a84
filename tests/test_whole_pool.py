"""One decision for the whole pool: an estimate of its mean, or a choice among options."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_predictions import NAMES, STATED, guessed, to_the_stop

import worthwhile as ww
from worthwhile.acquisition import active_inference as inference
from worthwhile.acquisition.audit import fixed_size_interval, mean_interval
from worthwhile.acquisition.selection import Cases, LogitTotals
from worthwhile.tasks.label import choosing, moments

ROWS, TRUTH = guessed(1000, lambda rows: rows["sure"] ** 2)
ROWS = ROWS[["guess", "sure"]]
ACCURACY = {"outcomes": [*NAMES], "estimate": "y == guess", "within": 0.05}
RIGHT = np.mean(ROWS["guess"] == TRUTH)


def study_of(decision=(), rows=ROWS, **keys):
    settings = {"belief": STATED, "sources": {"ann": {"cost": 1}}, "data": {"pool": rows}}
    return ww.Study(decision={**ACCURACY, **dict(decision)}, **settings | keys)


def answer(study, queries, truth=TRUTH):
    for query in queries:
        study.tell(query.id, truth[int(query.item) - 1])


def drawn(terms, forecasts, sizes, count, rng):
    order, chances = inference.drawn_in_turn(sizes, rng)
    own = np.column_stack([terms, np.ones(len(terms))])[order]
    expected = np.column_stack([forecasts, np.ones(len(terms))])[order]
    totals = own.cumsum(axis=0) - own + own / chances[:, None]
    controls = inference.left_to_draw(expected) - expected / chances[:, None]
    weights = inference.draw_weights(chances, len(terms) - np.arange(len(terms)))
    return inference.Draws(totals[:count], controls[:count], weights[:count]), order[:count]


def test_equal_chances_give_the_samples_mean_and_its_classical_error():
    terms, rng = np.random.default_rng(0).normal(size=(2, 1000))[0], np.random.default_rng(1)
    draws, rows = drawn(terms, 0 * terms, np.ones(1000), 600, rng)
    assert draws.estimate == pytest.approx(terms[rows].mean())
    assert draws.sd == pytest.approx(terms.std() * np.sqrt(0.4 / 600), rel=0.08)


@pytest.mark.parametrize("belief", ["good", "inverted", "sure and wrong"])
def test_the_interval_covers_whatever_the_belief(belief):
    rng = np.random.default_rng(0)
    chances = rng.beta(3, 0.6, 1500)
    terms = 1.0 * (rng.random(1500) < chances)
    forecasts = {
        "good": chances,
        "inverted": 1 - chances,
        "sure and wrong": np.where(rng.random(1500) < 0.7, 1, 0.5),
    }[belief]
    sizes = inference.draw_sizes(np.sqrt(forecasts * (1 - forecasts)), np.ones(1500))
    runs = [drawn(terms, forecasts, sizes, 400, rng)[0] for _ in range(400)]
    lows, highs = np.transpose([own.interval(0.95) for own in runs])
    assert 0.925 < np.mean((lows < terms.mean()) & (terms.mean() < highs)) < 0.98
    assert np.mean([own.estimate for own in runs]) == pytest.approx(terms.mean(), abs=0.004)


def test_an_accuracy_takes_fewer_labels_than_a_random_sample_and_about_as_many_as_forecast():
    study = study_of()
    assert study.decide().to_dict("records") == [
        {"estimate": pytest.approx(ROWS["sure"].mean(), 1e-3), "low": 0, "high": 1}
    ]
    forecast, count = study.forecast().queries, len(to_the_stop(study, TRUTH))
    classical = 1 / (0.05**2 / 1.96**2 / RIGHT / (1 - RIGHT) + 1 / 1000)
    assert forecast.low < count < min(forecast.high, classical)
    status = study.status()
    assert (status.verdict, status.reason[-25:]) == ("stop", " and ±0.05 was asked for.")
    assert (
        status.conclusion["low"]
        < RIGHT
        < status.conclusion["high"]
        <= status.conclusion["low"] + 0.1
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {"estimate": "y == 'dog'", "among": "guess == 'dog'"},
            np.mean(TRUTH[ROWS["guess"] == "dog"] == "dog"),
        ),
        (
            {"estimate": "guess == 'dog'", "among": "y == 'dog'"},
            np.mean(ROWS["guess"][TRUTH == "dog"] == "dog"),
        ),
        ({"importance": "sure^4"}, np.average(ROWS["guess"] == TRUTH, weights=ROWS["sure"] ** 4)),
    ],
)
def test_a_precision_a_recall_and_a_weighted_accuracy(keys, expected, monkeypatch):
    study = study_of(keys | {"within": 0.07})
    asked, (found,) = to_the_stop(study, TRUTH, 100), study.decide().to_dict("records")
    assert found["estimate"] == pytest.approx(expected, abs=0.09)
    assert 0.1 < found["high"] - found["low"] <= 0.14
    assert ({*ROWS["guess"][asked]} == {"dog"}) == (keys.get("among") == "guess == 'dog'")
    monkeypatch.setattr(moments, "SKETCHED_CELLS", 0)
    assert to_the_stop(study_of(keys | {"within": 0.07}), TRUTH, 100).tolist() == asked.tolist()


def test_a_mean_of_numbers_with_a_prediction_and_without():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"guess": rng.normal(size=800)})
    truth, counts = (3 + 2 * rows["guess"] + rng.normal(size=800)).to_numpy(), []
    for keys in (
        {"belief": {"prediction": "guess"}},
        {"belief": None, "data": {"pool": rows, "ignore": ["guess"]}},
    ):
        study = study_of({"outcomes": None, "estimate": "y", "within": 0.3}, rows, **keys)
        assert study.status().conclusion["low"] is None
        counts.append(len(to_the_stop(study, truth, 30)))
        assert study.decide()["low"][0] < truth.mean() < study.decide()["high"][0]
    assert counts[0] < counts[1] / 2


def test_under_a_loss_it_stops_where_a_label_no_longer_pays():
    counts = []
    for cost in (1, 8):
        study = study_of(
            {"within": None, "loss": {"squared": 4e5}}, sources={"ann": {"cost": cost}}
        )
        counts.append(len(to_the_stop(study, TRUTH, 100)))
        best = np.sqrt(4e5 * RIGHT * (1 - RIGHT) / cost)  # for a random sample
        assert 0.5 * best < counts[-1] < 1.1 * best
        status = study.status()
        assert (
            status.payoff_low < status.expected_payoff == study.decide()["expected_payoff"][0] < 0
        )


def test_a_drawn_row_cannot_be_passed_over():
    study, whole = study_of(), study_of()
    answer(whole, whole.ask(40))
    first = study.ask(40)
    answer(study, first[5:])
    study.cancel(*(query.id for query in first[:5]))
    again = study.ask(5)
    assert [query.item for query in again] == [query.item for query in first[:5]]
    answer(study, again)
    assert study.decide().to_numpy() == pytest.approx(whole.decide().to_numpy())


def test_pending_draws_and_the_budget_hold_it_back():
    study = study_of()
    assert 100 < len(study.ask(1000)) < 400
    assert (study.status().verdict, study.ask()) == ("wait", [])
    study = study_of(budget=30, sources={"ann": {"cost": "1 + 20 * (sure < 0.6)"}})
    while study.ask(100):
        assert study.status().reserved <= 30
    assert "budget does not cover" in study.status().reason


def test_known_added_and_failed_rows_count_for_themselves():
    rows = ROWS[:40].assign(known=[*TRUTH[:10], *[None] * 30])
    study = study_of({"within": 1e-6}, data={"pool": rows, "known": "known"})
    answer(study, study.ask(10))
    failed, *_ = study.ask()
    study.fail(failed.id)
    to_the_stop(study, TRUTH)
    expected = (ROWS["guess"] == TRUTH)[:40].drop(int(failed.item) - 1).mean()
    assert study.decide().iloc[0].tolist() == pytest.approx([expected] * 3)
    assert "No source could answer for 1 of the rows" in study.status().warnings[0]


def test_draws_outlast_an_export_and_a_new_formula_but_not_a_new_pool():
    with study_of(ledger="a.db") as study:
        answer(study, study.ask(200, force=True))
        study.export("a.jsonl")
        (copy := study_of()).import_ledger("a.jsonl")
        assert copy.decide().equals(study.decide())
    with study_of({"estimate": "y == 'dog'", "among": "guess == 'dog'"}, ledger="a.db") as study:
        _, low, high = study.decide().iloc[0]
        assert low < np.mean(TRUTH[ROWS["guess"] == "dog"] == "dog") < high < low + 0.35
    with study_of(rows=pd.concat([ROWS, ROWS[:100].assign(sure=0.4)]), ledger="a.db") as study:
        assert study.decide().iloc[0].tolist()[1:] == [0, 1]
        assert "since 200 of the rows were drawn" in study.status().warnings[0]


def test_earlier_votes_on_a_row_do_not_undo_its_draw():
    study = study_of(
        rows=ROWS[:150], sources={"ann": {"cost": 1}, "llm": {"cost": 0, "accuracy": 0.8}}
    )
    study.add(pd.DataFrame({"item": range(1, 151), "source": "llm", "answer": ROWS["guess"][:150]}))
    answer(study, study.ask(60, force=True))
    _, low, high = study.decide().iloc[0]
    assert low < np.mean((ROWS["guess"] == TRUTH)[:150]) < high < low + 0.3


def test_a_stored_estimate_keeps_its_interval():
    shutil.copytree(Path(__file__).parent / "formats" / "2", ".", dirs_exist_ok=True)
    with ww.Study.open("estimate.toml") as study:
        study.import_ledger("estimate.jsonl")
        assert study.decide().iloc[0].tolist() == pytest.approx([0.3109, 0.0, 0.7083], abs=1e-3)


def test_an_audit_of_fixed_size_is_about_as_narrow_as_a_binomial_interval():
    samples = -1.0 * (np.random.default_rng(0).random((500, 200)) < 0.15)
    lows, highs = np.transpose([fixed_size_interval(own, 0 * own, -1, 0, 0.95) for own in samples])
    assert np.mean((lows < -0.15) & (highs > -0.15)) > 0.94
    assert np.mean(highs - lows) < 1.07 * 3.92 * np.sqrt(0.15 * 0.85 / 200)
    assert np.mean(highs - lows) < 0.7 * np.ptp(mean_interval(samples[0], -1, 0, 0.95))

    study = study_of({"estimate": None, "within": None, "mistake": 1, "uses": 100})
    answer(study, study.ask(150, audit=True))
    audit = study.status().audit
    assert audit.low < audit.fixed_low < RIGHT - 1 < audit.fixed_high < audit.high


def models(accuracies, count=1500, seed=0):
    rng = np.random.default_rng(seed)
    truth, is_easy = rng.integers(3, size=count), rng.random(count) < 0.5
    wrong = (
        rng.random((len(accuracies), count)) < 2 * (1 - np.array(accuracies)[:, None])
    ) & ~is_easy
    guesses = NAMES[(truth + wrong * rng.integers(1, 3, wrong.shape)) % 3]
    return pd.DataFrame(guesses.T).add_prefix("m"), NAMES[truth]


def choice_of(rows, cost=1, **keys):
    options = {name: f"y == {name}" for name in rows}
    decision = {"outcomes": [*NAMES], "uses": 20_000, "choose": options, **keys}
    return ww.Study(data={"pool": rows}, decision=decision, sources={"ann": {"cost": cost}})


def test_the_totals_are_near_those_of_the_exact_posterior():
    rng = np.random.default_rng(0)
    payoffs = 1.0 * (rng.integers(2, size=(60, 1, 2)) == np.arange(2)[:, None])
    cases, seen = Cases(np.zeros((60, 2)), payoffs), (payoffs[:30, 1, 0] > 0).astype(int)
    seen[::6] = 1 - seen[::6]
    totals = LogitTotals(cases, np.arange(30), payoffs[np.arange(30), seen], seen)
    says = rng.normal(0, 0.8, (100_000, 2))
    shared = rng.normal(2.5, 2, (100_000, 1)) / 2
    logs = np.einsum("rco,do->drc", payoffs, says - says.mean(axis=1, keepdims=True) + shared)
    odds = np.diff(logs + rng.normal(0, 0.7, (100_000, 1, 2)))[..., 0]
    chances = 1 / (1 + np.exp(-odds))
    weights = np.where(seen, chances[:, :30], 1 - chances[:, :30]).prod(axis=1)
    outcomes = np.hstack([np.tile(seen, (100_000, 1)), rng.random((100_000, 30)) < chances[:, 30:]])
    drawn = outcomes @ np.diff(payoffs, axis=1)[:, 0] + payoffs[:, 0].sum(axis=0)
    assert totals.mean == pytest.approx(np.average(drawn, 0, weights), abs=0.8)
    assert totals.covariance == pytest.approx(np.cov(drawn.T, aweights=weights), abs=2)


def test_a_choice_asks_where_the_contenders_differ_and_finds_the_best():
    rows, truth = models([0.8, 0.82, 0.88, 0.7, 0.81])
    study = choice_of(rows.assign(twin=rows["m2"]))
    asked, options = to_the_stop(study, truth, 25), study.optimum()
    assert len(asked) < 200
    assert np.mean(rows.iloc[asked].nunique(axis=1) > 1) > 0.65  # of all rows, 0.45
    assert study.decide().to_dict("records") == options[:1].to_dict("records")
    assert options["action"][:2].tolist() == ["m2", "twin"]
    assert options["chance_best"][0] == options["chance_best"][1] > 0.4
    assert options["chance_best"].sum() == pytest.approx(1)
    status = study.status()
    assert status.payoff_low < 20_000 * np.mean(rows["m2"] == truth) < status.payoff_high


def test_the_answers_can_favour_the_model_that_disagrees_with_all_the_rest():
    rows, truth = models([0.8, 0.9])
    study = choice_of(
        pd.DataFrame({f"copy{n}": rows["m0"] for n in range(8)}).assign(lone=rows["m1"])
    )
    assert study.decide()["action"][0] != "lone"
    to_the_stop(study, truth, 10)
    assert study.decide()["action"][0] == "lone"


def test_a_choice_is_exact_once_all_is_known_and_buys_nothing_if_labels_are_dear(monkeypatch):
    rows, truth = models([0.8, 0.85], 50)
    assert choice_of(rows, cost=5000).ask(10) == []
    study = choice_of(rows, choose={"keep": "5 * (y == m0)", "switch": "5 * (y == m1) - 0.02"})
    answer(study, study.ask(50, force=True), truth)
    paid = 20_000 * (5 * np.mean(rows.eq(truth, axis=0), axis=0) - [0, 0.02])
    assert study.optimum()["expected_payoff"].tolist() == pytest.approx(sorted(paid)[::-1])
    assert study.optimum()["chance_best"].tolist() == [1, 0]
    monkeypatch.setattr(choosing, "MOST_CELLS", 6)
    assert "rests on 500 rows" in choice_of(models([0.8, 0.85])[0]).status().warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_choice_between_models_of_a_number(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=600)
    rows = pd.DataFrame({"flat": 0 * truth, "good": truth + 0.75 * rng.normal(size=600)})
    study = choice_of(rows, 3, outcomes=None, choose={n: f"-abs(y - {n})" for n in rows})
    assert 20 <= len(to_the_stop(study, truth, 20)) < 300
    status, paid = study.status(), -20_000 * np.abs(rows["good"] - truth).mean()
    assert status.conclusion["action"] == "good"
    assert status.expected_payoff == pytest.approx(paid, abs=status.payoff_high - status.payoff_low)


def test_skipped_draws_hold_up_the_stop_and_are_warned_of():
    study = study_of({"within": 0.1})
    asked = study.ask(200, force=True)
    skipped = [own for own in asked[:150] if TRUTH[int(own.item) - 1] != own.x["guess"]]
    answer(study, [own for own in asked[:150] if own not in skipped])
    study.cancel(*(own.id for own in study.pending()))
    status = study.status()
    assert (status.verdict, "drawn rows have no answer" in status.warnings[0]) == ("continue", True)
    assert {own.item for own in skipped[:-3]} <= {
        *(str(row + 1) for row in to_the_stop(study, TRUTH))
    }
    assert study.status().observations <= 150
    assert study.status().warnings == ()


def test_a_column_that_is_compared_with_the_answer_must_hold_outcomes():
    rows = models([0.8, 0.9], 30)[0]
    with pytest.raises(ww.WorthwhileError, match="no cell of the column 'm1' is an outcome"):
        choice_of(rows.assign(m1=True))
    rows.loc[0, "m1"] = "dogs"
    assert "'dogs', which is no outcome" in choice_of(rows).status().warnings[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"within": None}, "either the half-width"),
        ({"loss": "squared"}, "not both"),
        ({"within": 5}, "five points is 0.05"),
        ({"importance": 0}, "is 0 for every row"),
        ({"within": 0}, "decision.within"),
        ({"level": 95}, "decision.level"),
        ({"mistake": 1}, "does not go with 'mistake'"),
        ({"estimate": "y == 'wolf'"}, "'wolf' is not an outcome"),
        ({"estimate": "sure"}, "does not depend on the answer"),
        ({"estimate": "1 / (y == guess)"}, "not a finite number for .*row 1"),
        ({"among": "guess == 'dogs'"}, "true for some row.*Did you mean 'dog'"),
        ({"outcomes": None}, "with no `outcomes` the answer is a number"),
        ({"estimate": None, "mistake": 1}, "within goes with"),
        ({"estimate": None, "within": None, "choose": {"a": "y == guess"}}, "two options or more"),
        (
            {"estimate": None, "within": None, "choose": dict.fromkeys(range(201), "y == guess")},
            "limit of 200",
        ),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        study_of(keys, belief=None)


def test_what_needs_a_decision_for_each_row_is_refused():
    study = study_of(sources={"ann": {"cost": 1}, "llm": {"cost": 0, "accuracy": "learn"}})
    for call in (study.model, study.suspects, lambda: study.offer("1"), lambda: study.decide(ROWS)):
        with pytest.raises(ww.WorthwhileError, match="for its whole pool"):
            call()
    with pytest.raises(ww.WorthwhileError, match="asks only 'ann'"):
        study.ask(source="llm")
    assert {query.source for query in study.ask(5)} == {"ann"}


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ("--prediction m0 --mistake 1 --cost 0.01", "Expected payoff"),
        ("--prediction m0 --estimate accuracy", "The estimate is 0."),
        ("--choose m* --choose none=0 --uses 9000", "whose chance of being best is"),
    ],
)
def test_init_sets_up_each_job(flags, printed, cli):
    models([0.8, 0.85], 60)[0].to_csv("rows.csv", index=False)
    assert cli("init", "rows.csv", *flags.split(), "--json").json["outcomes"] == [*NAMES]
    for query, name in zip(cli("ask", "rows.toml", "-n", 4, "--json").json, itertools.cycle(NAMES)):
        assert cli("tell", "rows.toml", query["id"], name).status == 0
    assert printed in cli("status", "rows.toml").out
    for _ in range(2):
        assert cli("decide", "rows.toml", "--out", "out.csv").status == 0
    if "--mistake" not in flags:
        assert cli("report", "rows.toml").status == 0
        assert printed in Path("rows-report.html").read_text()
