"""Getting answers out, and renaming outcomes after they were given."""

import time
from pathlib import Path

import pandas as pd
import pytest
from support import TRUTH, edit, label, loans, make_bench, make_study

import worthwhile as ww

THREE = {action: {own: -(own != action) for own in "abc"} for action in "abc"}


def test_answers_has_a_row_for_each_answer_that_stands():
    study = make_study()
    assert [*study.answers()] == ["id", "item", "answer", "source", "cost", "time", "seconds"]
    told, undone, failed, _ = study.ask(4, force=True)
    study.tell(told.id, "GOOD", cost=7, seconds=3)
    study.tell(undone.id, "bad")
    study.undo(undone.id)
    study.fail(failed.id)
    study.add(loans(121)[120:].rename(columns={"risk": "answer"}).assign(answer="bad"))
    answers = study.answers()
    assert answers.drop(columns="time").fillna({"seconds": -1}).to_numpy().tolist() == [
        ["q1", told.item, "good", "analyst", 7, 3],
        ["q5", "121", "bad", None, 0, -1],
    ]
    assert answers["time"].map(pd.Timestamp.timestamp).tolist() == pytest.approx(
        [time.time()] * 2, abs=60
    )
    assert study.decide().query("labelled").index.tolist() == [told.item]
    assert not study.decide(loans())["labelled"].any()


@pytest.mark.parametrize("name", ["answers.csv", "answers.xlsx"])
def test_exported_answers_can_be_added_to_another_study(cli, study_file, name):
    with ww.Study.open(study_file) as study:
        items = [query.item for query in label(study, 3)]
    assert [cli("export", study_file, "--out", name).status for _ in range(2)] == [0, 0]
    rows = (pd.read_csv if name.endswith("csv") else pd.read_excel)(name, dtype=str)
    assert dict(zip(rows["item"], rows["answer"], strict=True)) == {
        own: TRUTH[own] for own in items
    }
    other = make_study(data={"pool": loans().rename(columns={"loan": "id"}), "id": "id"})
    other.add(name)
    assert other.answers()[["item", "cost"]].to_numpy().tolist() == [[own, 12] for own in items]
    assert "not an export of answers" in cli("export", study_file, "--out", "loans.csv").err
    assert ".csv, .tsv or .xlsx" in cli("export", study_file, "--out", "answers.doc").err


def test_answers_come_out_while_the_pool_is_refused(study_file, caplog):
    with ww.Study.open(study_file) as study:
        (query,) = label(study, 1)
    loans().query("loan != @query.item").to_csv("loans.csv", index=False)
    with ww.Study.open(study_file) as study:
        assert study.answers()["item"].tolist() == [query.item]
    assert "no longer in the pool" in caplog.text


def test_outcomes_can_be_renamed_and_merged():
    def opened(payoff, **renamed):
        return make_study(decision={"payoff": payoff, "renamed": renamed}, ledger="a.db")

    with opened(THREE) as study:
        for query, answer in zip(study.ask(4, audit=True), "abc", strict=False):
            study.tell(query.id, answer)
    merged = {action: {own: -(own != action) for own in ("a", "z")} for action in "az"}
    with opened(merged) as study, pytest.raises(ww.WorthwhileError, match="renamed = "):
        study.status()
    with opened(merged, B="c", c="z") as study:
        study.tell("q2", "z")  # the same answer again
        study.tell("q4", "b")  # from a sheet that went out before
        assert study.answers()["answer"].tolist() == [*"azzz"]
        assert study.decide().query("labelled")["p_z"].sum() == 3
        audit = study.status().audit
        assert (audit.rows, audit.forecast) == (4, pytest.approx(-1 / 3))
    with opened(THREE) as study:  # the ledger has kept what was said
        assert study.answers()["answer"].tolist()[:3] == [*"abc"]


@pytest.mark.parametrize(
    ("renamed", "message"),
    [
        ({"good": "bad", "bad": "good"}, "'good' is still an outcome"),
        ({"fine": "goood"}, "Did you mean 'good'"),
        ({"x": "y", "y": "x"}, "in a circle"),
    ],
)
def test_a_rename_that_is_in_doubt_is_refused(renamed, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        make_study(decision={"renamed": renamed})


def test_an_experiments_outcomes_can_be_renamed():
    def opened(first, **renamed):
        belief = {"outcomes": [first, "purity"], "range": {first: [0, 100], "purity": [0, 1]}}
        return make_bench(
            belief=belief, decision={"payoff": first, "renamed": renamed}, ledger="b.db"
        )

    with opened("amount") as study:
        study.tell(study.ask(force=True)[0].id, "amount=71 purity=0.9")
    with opened("grams", amount="grams") as study:
        assert study.answers()["answer"].item() == "grams=71.0 purity=0.9"
        assert study.experiments()["grams"].item() == 71


def test_tags_and_features_can_be_renamed(cli):
    Path("t.txt").write_text("Ann ran\n")
    cli("init", "t.txt", "--kind", "annotate", "--layer", "upos+feats")
    cli("ask", "t.toml", "--force")
    slip = cli("tell", "t.toml", "q1", "PROPN|Gendr=Fem", "VERB")
    assert "'Gendr=Fem' is new. Did you mean 'Gender=…'?" in slip.err
    edit(
        Path("t.toml"),
        "[decision]",
        '[decision]\nrenamed = { propn = "NOUN", "Gendr=Fem" = "Gender=Fem" }',
    )
    assert [row["action"] for row in cli("decide", "t.toml", "--json").json] == [
        "NOUN|Gender=Fem",
        "VERB",
    ]


def test_an_export_counts_the_tags_that_it_overrules_and_can_keep_them(cli):
    Path("t.txt").write_text("the fox\n" * 41)
    cli("init", "t.txt", "--kind", "annotate", "--source", "a")
    tags = ["DET NOUN"] * 40 + ["DET VERB"]
    pd.DataFrame({"item": range(1, 42), "answer": tags, "source": "a"}).to_csv(
        "tags.csv", index=False
    )
    assert cli("add", "t.toml", "tags.csv").status == 0
    best = cli("export", "t.toml", "--out", "best.conllu", "--json")
    assert (best.json["overruled"], "On 1 of the annotated words" in best.err) == (1, True)
    kept = cli("export", "t.toml", "--out", "kept.conllu", "--keep-tags", "--json")
    assert (kept.json["overruled"], kept.err) == (0, "")
    assert [Path(name).read_text().count("VERB") for name in ("best.conllu", "kept.conllu")] == [
        0,
        1,
    ]


def test_an_export_of_a_pool_with_no_ids_is_not_matched_by_stale_numbers():
    def opened(rows, ledger):
        return make_study(data={"pool": rows.drop(columns="loan"), "id": None}, ledger=ledger)

    with opened(loans(), "a.db") as study:
        for query in study.ask(3):
            study.tell(query.id, "good")
        study.export("plain.csv")
        study.export("whole.csv", inputs=True)
        assert [*study.answers(inputs=True)][7:] == ["income", "debt", "region"]
    with opened(loans()[::-1], "a.db") as study:
        assert study.add("plain.csv") == study.add("whole.csv") == ["q1", "q2", "q3"]
    for name, message in (("plain.csv", "only by number"), ("whole.csv", "has another 'income'")):
        with pytest.raises(ww.WorthwhileError, match=message):
            opened(loans()[::-1], None).add(name)
    assert len(opened(loans(), None).add("whole.csv")) == 3


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ({"kind": "optimize", "data": {"pool": pd.DataFrame({"heat": [1, 2]})}}, 5),
        (
            {"kind": "annotate", "data": {"pool": [["a"], ["b"]]}, "decision": {"error_cost": 9}},
            "X",
        ),
    ],
)
def test_exported_experiments_and_sentences_are_not_matched_by_numbers_alone(keys, answer):
    study, other = (ww.Study(**keys, sources={"me": {"cost": 1}}) for _ in range(2))
    study.tell(study.ask(force=True)[0].id, answer)
    with pytest.raises(ww.WorthwhileError, match="only by number"):
        other.add(study.answers())
    other.add(study.answers(inputs=True))
    assert other.answers()[["item", "answer"]].equals(study.answers()[["item", "answer"]])
