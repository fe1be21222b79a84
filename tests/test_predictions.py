"""A study that starts from a model's predictions, and the answers that it suspects."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.datasets import load_digits

import worthwhile as ww
from worthwhile.beliefs import Observations
from worthwhile.beliefs.predictions.classes import RecalibratedClasses
from worthwhile.beliefs.predictions.statements import ModelColumns, Statements
from worthwhile.beliefs.predictions.trust import Trust
from worthwhile.tasks.label import state

NAMES = np.array(["cat", "dog", "fox"])
STATED = {"prediction": "guess", "confidence": "sure"}


def guessed(count=600, right=lambda rows: rows["sure"], names=NAMES, seed=0):
    """Rows with a model's `guess`, which is right with the chance that `right` gives."""
    rng = np.random.default_rng(seed)
    guess = rng.integers(len(names), size=count)
    rows = pd.DataFrame({"guess": names[guess], "sure": 1 - 0.5 * rng.random(count) ** 2})
    rows["at"] = rng.normal(size=count)
    wrong = rng.integers(1, len(names), count) * (rng.random(count) > right(rows))
    return rows, names[(guess + wrong) % len(names)]


def study_of(rows, belief=STATED, cost=0.2, outcomes=NAMES, **keys):
    settings = {
        "decision": {"outcomes": [*outcomes], "mistake": 1},
        "sources": {"ann": {"cost": cost}},
    }
    return ww.Study(data={"pool": rows, **keys.pop("data", {})}, belief=belief, **settings | keys)


def to_the_stop(study, truth, batch=60):
    asked = []
    while queries := study.ask(batch):
        asked += [int(query.item) - 1 for query in queries]
        for query, row in zip(queries, asked[-len(queries) :], strict=True):
            study.tell(query.id, truth[row])
    return np.array(asked, int)


def told(study, truth, count):
    study.add(pd.DataFrame({"item": range(1, count + 1), "answer": truth[:count]}))
    return study


def mistakes(study, truth):
    return np.sum(study.decide()["action"].to_numpy() != truth)


def test_with_no_labels_it_decides_as_the_model_does():
    rows, _ = guessed(30)
    rows.loc[:2, "sure"], rows.loc[3, "guess"] = [0, 1, np.nan], " DOG "
    for belief in (STATED, {"prediction": "guess"}):
        decided = study_of(rows, belief).decide()
        assert decided["action"].tolist() == rows["guess"].str.strip().str.lower().tolist()
    percent = study_of(rows.assign(sure=100 * rows["sure"])).decide()["expected_payoff"]
    assert percent[4:].tolist() == pytest.approx(rows["sure"][4:] - 1, abs=0.002)


@pytest.mark.parametrize("form", ["p_*", ["P_Cat", "p_dog", "p_fox"], "scores"])
def test_with_no_labels_its_probabilities_are_the_models(form):
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 20)
    rows = pd.DataFrame(chances, columns=["P_Cat", "p_dog", "p_fox"]).iloc[:, ::-1]
    rows = pd.DataFrame({"scores": [*chances]}) if form == "scores" else rows
    decided = study_of(rows, {"probabilities": form}).decide()
    assert decided.filter(like="p_").to_numpy() == pytest.approx(chances, abs=1e-5)


def test_one_column_serves_two_outcomes_and_a_blank_row_has_no_prediction():
    rows = pd.DataFrame({"risk": [0.1, 0.7, None]})
    decided = study_of(rows, {"probabilities": {"dog": "risk"}}, outcomes=NAMES[:2]).decide()
    assert decided["p_dog"].tolist() == pytest.approx([0.1, 0.7, 0.5], abs=1e-6)


def test_the_variational_fit_is_near_the_exact_posterior():
    rng, count = np.random.default_rng(0), 25
    stated = Statements(
        rng.integers(2, size=count), rng.choice([0.7, 0.99], count), np.empty((count, 0))
    )
    is_right, prior = rng.random(count) < 0.7, Trust.prior(stated, 2)
    before = prior(stated)
    draws = rng.multivariate_normal(
        before.mean, before.covariance(slice(None)), 100_000, check_valid="ignore"
    )
    weights = np.where(is_right, expit(draws), expit(-draws)).prod(axis=1)
    exact = weights @ expit(draws) / weights.sum()
    assert prior.fitted(stated, 1.0 * is_right, 1.0 - is_right)(stated).chances()[
        0
    ] == pytest.approx(exact, abs=0.02)


def test_a_sketch_is_the_forecasts():
    rows, truth = guessed(80)
    rows.loc[:5, "guess"], rng = "", np.random.default_rng(0)
    belief = RecalibratedClasses(
        rows := rows[["guess", "sure"]], ModelColumns(tuple(NAMES), "guess", "sure")
    )
    belief = belief.update(Observations(rows, np.searchsorted(NAMES, truth)))
    sketch, chances = belief.sketch(belief.outline(rows)), belief.predict(rows).probabilities
    assert sketch.doubts() == pytest.approx(1 - chances.max(axis=1))
    assert sketch.shares() == pytest.approx(chances.mean(axis=0))
    for count in (2, 5000):
        table, groups = rng.normal(size=(count, 3)), rng.integers(count, size=80)
        assert sketch.means(table, groups) == pytest.approx((table[groups] * chances).sum(axis=1))


def test_a_review_learns_which_class_to_distrust_and_beats_any_threshold():
    rows, truth = guessed(
        900, lambda rows: expit(logit(rows["sure"]) + 1.5 - 4 * (rows["guess"] == "dog"))
    )
    asked = to_the_stop(study := study_of(rows[["guess", "sure"]]), truth)
    is_wrong, status = (rows["guess"] != truth).to_numpy(), study.status()
    best = is_wrong.sum() - np.cumsum(is_wrong[np.argsort(rows["sure"])] - 0.2).max()
    assert status.spent + mistakes(study, truth) < 0.85 * best
    assert is_wrong[asked].mean() > 2 * is_wrong.mean()
    assert status.payoff_low < -mistakes(study, truth) < status.payoff_high
    assert status.baseline_payoff == pytest.approx(-is_wrong.sum(), rel=0.15)


def test_it_learns_the_region_in_which_to_distrust():
    rows, truth = guessed(right=lambda rows: np.where(rows["at"] > 0.8, 0.3, 0.97))
    decided = told(study_of(rows), truth, 200).decide(rows[200:])
    doubts = (
        1
        - decided.filter(like="p_").to_numpy()[
            np.arange(400), np.searchsorted(NAMES, rows["guess"][200:])
        ]
    )
    assert doubts[rows["at"][200:] > 1].mean() > 0.5 > 0.12 > doubts[rows["at"][200:] < 0].mean()


@pytest.mark.parametrize(
    ("right", "most", "warning"), [(0.02, 80, "far worse"), (0.5, 130, "little better")]
)
def test_a_sure_model_that_is_inverted_or_useless_is_found_out(right, most, warning):
    rows, truth = guessed(500, lambda rows: right, NAMES[:2])
    study = study_of(rows[["guess"]].assign(sure=0.99), outcomes=NAMES[:2])
    to_the_stop(study, truth, 10 if right < 0.1 else 100)
    assert study.status().spent + mistakes(study, truth) < most
    assert f"{warning} than chance" in study.status().warnings[0]


def test_other_columns_take_over_from_a_useless_model():
    rows, _ = guessed()
    truth = NAMES[np.digitize(rows["at"], [-0.5, 0.5])]
    study = study_of(rows, decision={"outcomes": [*NAMES], "mistake": 1, "uses": 5000}, cost=2)
    assert len(to_the_stop(study, truth, 15)) < 200
    assert np.mean(study.decide(rows)["action"] == truth) > 0.93


def test_among_many_rows_and_classes_the_doubtful_ones_are_all_found(monkeypatch):
    monkeypatch.setattr(state, "DOUBTED_ROWS", 60)
    monkeypatch.setattr(state, "DENSE_CELLS", 3000)
    names = np.arange(150).astype(str)
    rows, truth = guessed(1500, names=names)
    rows["sure"] = np.where(np.arange(1500) % 15, 0.998, 0.3)
    truth = np.where(rows["sure"] > 0.5, rows["guess"], np.roll(truth, 1))
    study = study_of(rows[["guess", "sure"]].astype({"guess": int}), outcomes=names, cost=0.5)
    assert {*range(0, 1500, 15)} <= {*(asked := to_the_stop(study, truth))}
    assert len(asked) < 200


def test_an_llm_and_a_person_both_check_a_model():
    rows, truth = guessed(300, lambda rows: rows["sure"] - 0.2)
    sources = {"llm": {"cost": 0.002, "accuracy": 0.9}, "ann": {"cost": 0.2}}
    study, rng = (
        study_of(rows[["guess", "sure"]].assign(n=range(300)), sources=sources),
        np.random.default_rng(0),
    )
    before, votes = (
        mistakes(study, truth),
        np.where(rng.random(300) < 0.85, truth, rng.choice(NAMES, 300)),
    )
    study.run(lambda n: votes[n], source="llm")
    assert mistakes(study, truth) < 0.6 * before
    asked = [int(query.item) - 1 for query in study.ask(30, source="ann")]
    assert np.mean(votes[asked] != rows["guess"][asked]) > 0.7


def test_a_numbers_bias_and_the_size_of_its_errors_are_learned():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"guess": rng.normal(50, 10, 500), "sure": rng.random(500)})
    sds = np.exp(1.5 - 2 * rows["sure"])
    truth = (20 + 0.7 * rows["guess"] + sds * rng.normal(size=500)).to_numpy()
    study = study_of(rows, decision={"loss": "absolute"}, cost=2)
    assert study.decide()["mean"].tolist() == pytest.approx(rows["guess"])
    decided = told(study, truth, 200).decide(rows[200:])
    assert np.abs(decided["mean"] - 20 - 0.7 * rows["guess"][200:]).mean() < 0.4
    assert np.abs(np.log(decided["sd"] / sds[200:])).mean() < 0.25
    assert rows["sure"][[int(query.item) - 1 for query in study.ask(20)]].max() < 0.25
    shuffled = told(study_of(rows, decision={"loss": "absolute"}), rng.permutation(truth), 100)
    assert "correlation of" in shuffled.status().warnings[0]


@pytest.mark.parametrize(
    ("change", "belief", "message"),
    [
        (
            {"guess": "wolf"},
            STATED,
            r"row 1, column 'guess': the prediction 'wolf' is not an outcome",
        ),
        ({"sure": 7}, STATED, "7 is not a probability from 0 to 1"),
        ({"sure": [0.9, 85, 90, 70, 60]}, STATED, "row 1.*0.9 looks like a share"),
        ({"guess": ""}, STATED, "hold no prediction"),
        ({"sure": "high"}, STATED, "'high' is not a number"),
        ({}, {"prediction": "gues"}, "Did you mean 'guess'"),
        ({}, {"confidence": "sure"}, "goes with `prediction`"),
        ({}, {"prediction": "guess", "half_life": "1 day"}, "do not go with 'half_life'"),
        ({"p_cat": 1}, {"probabilities": "p_*"}, "no column for the outcome 'dog'"),
        ({}, {"probabilities": "sure"}, "say which outcome"),
    ],
)
def test_bad_columns_are_refused(change, belief, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        study_of(guessed(5)[0].assign(**change), belief)


def test_one_percentage_among_shares_is_refused():
    with pytest.raises(ww.WorthwhileError, match=r"row 20.*85 is not a probability"):
        study_of(guessed(20)[0].assign(sure=[0.9] * 19 + [85]))


def test_init_takes_no_stray_prediction_for_an_outcome_unseen(cli):
    rows, truth = guessed(300)
    rows.loc[0, "guess"] = "dogs"
    rows.assign(truth=truth).to_csv("rows.csv", index=False)
    assert (
        "'dogs' is not an outcome"
        in cli("init", "rows.csv", "--prediction", "guess", "--truth", "truth").err
    )
    assert "seldom predicted: 'dogs'" in cli("init", "rows.csv", "--prediction", "guess").out


def test_labellers_do_not_see_the_models_answer():
    study = study_of(guessed(20)[0])
    study.write_sheet("todo.csv", study.ask(2, force=True))
    assert [*pd.read_csv("todo.csv")] == ["id", "item", "source", "answer", "at"]


@pytest.mark.parametrize("is_numeric", [False, True])
def test_slips_head_the_suspects(is_numeric):
    at, slips = np.linspace(-3, 3, 90), [4, 25, 80]
    given = 2 * at + np.cos(50 * at) / 9 if is_numeric else np.where(at > 0, "cat", "dog")
    given[slips] = given[::-1][slips]
    keys = {"decision": {"loss": "absolute"}} if is_numeric else {"outcomes": NAMES[:2]}
    known = pd.Series(given, dtype=object).where(np.arange(90) != 80)
    study = study_of(
        pd.DataFrame({"at": at, "known": known}), None, data={"known": "known"}, **keys
    )
    study.add(pd.DataFrame({"item": [81], "answer": given[[80]]}))
    found = study.suspects().set_index("item")
    assert (len(found), {*found.index[:3]}) == (90, {"5", "26", "81"})
    assert found["chance_wrong"][:3].min() > 0.5 > 0.05 > found["chance_wrong"].median()
    assert (found["id"]["81"], pd.isna(found["id"]["5"])) == ("q1", True)
    assert found["suggested"]["81"] == (pytest.approx(2 * at[80], abs=1) if is_numeric else "cat")


def test_votes_are_suspected_by_what_a_check_is_worth():
    sources = {name: {"cost": 1, "accuracy": 0.8} for name in "ab"}
    study = study_of(pd.DataFrame({"id": ["x", "y"]}), None, data={"id": "id"}, sources=sources)
    assert study.suspects().empty
    study.add(
        pd.DataFrame({"id": [*"xxyy"], "source": [*"abab"], "answer": ["cat", "cat", "cat", "dog"]})
    )
    found = study.suspects()
    assert found["item"].tolist() == [*"yyxx"]
    assert found["value"].tolist() == pytest.approx(
        -study.decide()["expected_payoff"][found["item"]]
    )


def test_the_demo_and_its_suspects(cli, monkeypatch):
    digits = load_digits(as_frame=True)
    digits.data, digits.target = digits.data[:400], digits.target[:400]
    monkeypatch.setattr("worthwhile.demos.review.load_digits", lambda as_frame: digits)
    monkeypatch.setattr("worthwhile.demos.review.BATCH", 40)
    ours, threshold, *_ = cli("demo", "review", "--runs", 1, "--json").json["policies"]
    assert ours["total"] < threshold["total"]
    for _ in range(2):
        assert (
            "Wrote 3 answers"
            in cli("suspects", "worthwhile-demo/review.toml", "-n", 3, "-o", "s.csv").out
        )
