"""Sources that can be wrong."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import TRUTH, edit, loans, make_study

import worthwhile as ww
from worthwhile.beliefs import BCMAC, Dirichlets, FunctionSet, Mixture, Observations, ProbitProcess

RIGHT = {"a": {"a": 100, "b": 0}, "b": {"a": 0, "b": 100}}
ABILITIES = {"good": 0.92, "fair": 0.8, "so-so": 0.7, "poor": 0.6, "guessing": 1 / 3}


def bare(sources, rows=1, known=None, **keys):
    """A pool with nothing to learn from."""
    pool = pd.DataFrame({"id": range(rows), "known": known})
    data = {"pool": pool, "id": "id", "known": "known"}
    return ww.Study(data=data, decision={"payoff": RIGHT}, sources=sources, **keys)


def votes(items=400, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=items)
    rows = [
        (item, name, "xyz"[y if rng.random() < accuracy else (y + rng.integers(1, 3)) % 3])
        for item, y in enumerate(truth)
        for name, accuracy in ABILITIES.items()
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "label"]), np.take([*"xyz"], truth)


def test_one_vote_is_worth_and_shows_what_its_accuracy_says():
    study = bare({"crowd": {"cost": 1, "accuracy": 0.8}})
    (query,) = study.ask()
    assert query.value == pytest.approx(30)
    study.tell(query.id, "a")
    assert study.decide()["p_a"].item() == pytest.approx(0.8, abs=0.005)
    assert study.ask(force=True) == []


def test_a_confusion_is_read_by_true_outcome():
    table = {"a": {"a": 1}, "b": {"a": 0.5, "b": 0.5}}
    study = bare({"filter": {"cost": 1, "accuracy": table}}, rows=2)
    first, second = study.ask(2)
    study.tell(first.id, "a")
    study.tell(second.id, "b")
    chances = study.decide()["p_a"]
    assert (chances[first.item], chances[second.item]) == pytest.approx((2 / 3, 0), abs=0.02)


def test_the_cheap_source_goes_first_and_the_expert_where_doubt_is_left():
    sources = {"cheap": {"cost": 1, "accuracy": 0.8}, "expert": {"cost": 12}}
    study = bare(sources)
    (first,) = study.ask()
    study.tell(first.id, "a")
    (second,) = study.ask()
    assert (first.source, second.source, second.value) == (
        "cheap",
        "expert",
        pytest.approx(20, abs=1),
    )
    study.tell(second.id, "b")
    assert (study.decide()["p_b"].item(), study.status().verdict) == (1, "stop")
    assert bare(sources | {"expert": {"cost": 1.2}}).ask()[0].source == "expert"


def test_a_second_opinion_that_is_worth_nothing_alone_is_bought_until_votes_agree():
    study = bare({"crowd": {"cost": 0.5, "accuracy": 0.8, "repeats": True}})
    asked = []
    while queries := study.ask():
        asked += queries
        study.tell(queries[0].id, "a")
    assert 2 <= len(asked) <= 5
    assert asked[1].value < asked[1].cost


def test_past_votes_of_a_crowd_all_count_and_need_their_column():
    study = bare({"crowd": {"cost": 1, "accuracy": 0.8, "repeats": True}})
    past = pd.DataFrame({"id": 0, "source": "crowd", "answer": [*"aab"]})
    assert study.add(past) == study.add(past) == ["q1", "q2", "q3"]
    with pytest.raises(ww.WorthwhileError, match="name it 'source'"):
        study.add(past.rename(columns={"source": "who"}))


def test_a_check_question_is_asked_when_much_rests_on_the_source():
    known = ["a", "b"] * 5 + [None] * 200
    sources = {name: {"cost": 1, "accuracy": "learn"} for name in ("one", "other")}
    study = bare(sources, 210, known)
    for name, answers in (("one", "ab"), ("other", "ba")):
        study.add(pd.DataFrame({"id": range(10, 210), "source": name, "answer": [*answers] * 100}))
    for _ in range(12):
        (query,) = study.ask(force=True)
        truth = known[int(query.item)]
        study.tell(query.id, truth if query.source == "one" else "ab"[truth == "a"])
        if query.id == "q401":
            assert query.value > query.cost
    assert study.decide()["action"][10:].tolist() == [*"ab"] * 100
    found = study.status().sources
    assert found["one"].accuracy > found["other"].high


def test_a_new_source_is_checked_only_while_many_votes_are_still_to_be_bought():
    known = ["a", "b"] * 100 + [None] * 400
    sources = {name: {"cost": 1, "accuracy": "learn"} for name in ("one", "other")}

    def checks(count, **limits):
        asked = bare(sources, 600, known, **limits).ask(count)
        return sum(int(query.item) < 200 for query in asked)

    assert (checks(1), checks(1, max_labels=3), checks(1, budget=3)) == (1, 0, 0)
    assert 1 < checks(200) < 50


def test_consensus_finds_the_abilities_and_knows_how_often_it_is_right():
    table, truth = votes()
    found = ww.aggregate(table)
    right = np.mean(found.labels["label"] == truth)
    majority = table.groupby("item")["label"].agg(lambda own: own.mode()[0])
    assert right > np.mean(majority == truth) + 0.02
    assert found.labels.iloc[:, 1:].max(axis=1).mean() == pytest.approx(right, abs=0.05)
    assert found.sources["accuracy"].to_dict() == pytest.approx(ABILITIES, abs=0.07)


def test_the_aggregate_command(cli, tmp_path):
    table, _ = votes(30)
    table.to_csv("votes.csv", index=False)
    assert "guessing" in cli("aggregate", "votes.csv", "--out", "consensus.csv").out
    clean = (tmp_path / "consensus.csv").read_text(encoding="utf-8-sig")
    assert clean.startswith("item,label,p_x,p_y,p_z")
    messy = table.set_axis(["Task", "Worker", "Answer"], axis=1)
    messy.loc[100:, "Answer"] = messy["Answer"].str.upper()
    pd.concat([messy, messy[-1:]]).to_csv("messy.csv", index=False, sep=";")
    assert cli("aggregate", "messy.csv", "--out", "consensus.csv").status == 0
    assert (tmp_path / "consensus.csv").read_text(encoding="utf-8-sig") == clean
    assert "not a consensus" in cli("aggregate", "messy.csv", "--out", "votes.csv").err
    (tmp_path / "known.csv").write_text("item,label\n0,y\n")
    assert (
        cli("aggregate", "votes.csv", "--known", "known.csv", "--json").json["labels"][0]["p_y"]
        == 1
    )


@pytest.mark.parametrize("belief", [ProbitProcess, BCMAC, Mixture])
def test_doubtful_labels_teach_less_than_sure_ones(belief):
    rows, y = loans()[["income", "debt"]], (loans()["risk"] == "bad").to_numpy(int)
    prior = belief(rows, ["good", "bad"])

    def confidence(accuracy):
        likelihoods = np.where(np.eye(2)[y[:12]], accuracy, 1 - accuracy)
        told = prior.update(Observations(rows[:12], y[:12], likelihoods=likelihoods))
        return told.predict(rows).probabilities[np.arange(len(y)), y].mean()

    assert confidence(0.55) + 0.02 < confidence(0.8) < confidence(1.0)


def test_finite_beliefs_weigh_a_doubtful_label_exactly():
    told = Observations([0], [0], likelihoods=[[0.8, 0.2]])
    assert FunctionSet([[0], [1]], [0.25, 0.75]).update(told).weights == pytest.approx(
        [4 / 7, 3 / 7]
    )
    assert Dirichlets(1, 2).update(told).counts == pytest.approx(np.array([[1.8, 1.2]]))


def test_with_columns_the_belief_helps_to_tell_a_good_source_from_a_bad_one():
    sources = {name: {"cost": 2, "accuracy": "learn"} for name in ("careful", "careless")}
    study, rng, asked = make_study(sources=sources), np.random.default_rng(0), Counter()
    for round_ in range(10):
        for query in study.ask(10, force=True):
            is_right = rng.random() < (0.95 if query.source == "careful" else 0.5)
            truth = TRUTH[query.item]
            study.tell(query.id, truth if is_right else {"good": "bad", "bad": "good"}[truth])
            asked[query.source] += round_ >= 5
    status, unseen = study.status(), loans(400, seed=1)
    assert status.sources["careful"].accuracy > status.sources["careless"].accuracy + 0.1
    assert np.mean((study.decide(unseen)["p_bad"] > 0.5) == (unseen["risk"] == "bad")) > 0.8
    assert study.forecast().expected_payoff == status.expected_payoff


def test_a_stream_acts_on_what_a_fallible_answer_really_shows():
    study = make_study(sources={"crowd": {"cost": 0.1, "accuracy": 0.6}})
    offer = study.offer(loans(1, seed=5).assign(loan="new").drop(columns="risk"))
    assert offer.query
    assert offer.action_for("good") == "decline"


def test_replays_with_simulated_and_recorded_votes(cli, study_file):
    edit(study_file, "cost = 12", 'cost = 12\naccuracy = "learn"')
    short = "replay", study_file, "--truth", "risk", "--seeds", 1, "--max-labels", 25, "--json"
    good, bad = (
        cli(*short, "--policies", "evsi", "--accuracy", f"analyst={share}").json["policies"][0]
        for share in (1, 0.51)
    )
    assert good["loss"] < bad["loss"]
    recorded = pd.DataFrame({"item": [*TRUTH], "annotator": "a", "label": [*TRUTH.values()]})
    recorded[:12].to_csv("votes.csv", index=False)
    assert 0 < cli(*short, "--votes", "votes.csv").json["policies"][0]["labels"] <= 12


@pytest.mark.parametrize(
    ("accuracy", "message"),
    [(0.5, "a guess"), ("high", "such as 0.9"), ({"a": {"a": 0.5}, "b": {"b": 1}}, "add up")],
)
def test_a_bad_accuracy_is_named(accuracy, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        bare({"crowd": {"cost": 1, "accuracy": accuracy}})
