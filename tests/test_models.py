"""A model decides new rows as its study does, in memory and from its file."""

import datetime
import io
import json
import pickle
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model_cases import CASES, EVERY, POOL, ROWS, STORED, case, letters, study_of
from pandas.testing import assert_frame_equal
from support import PAYOFF, loans
from tiny_models import COLOURS, picture, picture_study, text_model

import worthwhile as ww
from worthwhile import arrays
from worthwhile.beliefs import BCMAC, Categorical, ProbitProcess
from worthwhile.decisions import PayoffTable
from worthwhile.io.columns import Conventions
from worthwhile.io.tables import as_table
from worthwhile.models.predictors import PREDICTORS
from worthwhile.models.quick import QuickReader
from worthwhile.models.schema import Schema
from worthwhile.storage import archive
from worthwhile.tasks.label import deciding

SAVED = sorted(STORED.glob("[0-9]*/*.model"))


def same(found, expected, rtol=1e-7):
    assert_frame_equal(found, expected, rtol=rtol, atol=1e-9)


def reloaded(model):
    model.save("x.model")
    return ww.Model.load("x.model")


@pytest.mark.parametrize("name", CASES)
def test_a_model_decides_as_its_study_does(name):
    study, model, expected = case(name)
    loaded, rtol = (
        reloaded(model),
        1e-4 if name.startswith(("drifting", "least", "recal")) else 1e-7,
    )
    for own in (model, loaded, pickle.loads(pickle.dumps(loaded))):
        same(own.decide(ROWS), expected, rtol=rtol)
    if name != "drifting":
        same(
            loaded.decide(ROWS.iloc[2].to_dict()),
            study.decide(ROWS[2:3].reset_index(drop=True)),
            rtol,
        )
    assert [*loaded.decide(ROWS[:0])] == [*expected]
    loaded.save("again.model")
    assert Path("again.model").read_bytes() == Path("x.model").read_bytes()


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_keeps_deciding_the_same(path):
    found = ww.Model.load(path).decide(path.with_name("rows.csv"))
    expected = pd.read_csv(path.with_suffix(".csv"), index_col="item")
    assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)


def test_every_tag_has_a_stored_model():
    manifests = "".join(zipfile.ZipFile(path).read("manifest.json").decode() for path in SAVED)
    parts = "scores cycle one_hot tf_idf blank number levels dual primal sampled crowd shared_bias"
    tags = [
        *(own.tag for own in PREDICTORS),
        *parts.split(),
        "payoff_table",
        "formulas",
        "estimate",
    ]
    assert [tag for tag in tags if f'"tag": "{tag}"' not in manifests] == []


@pytest.mark.parametrize(
    ("truth", "inputs", "answers"), [("risk", EVERY, 0), ("loss", EVERY, 0), ("risk", [], 6)]
)
def test_a_study_with_no_answers_or_no_inputs(truth, inputs, answers):
    decision = {"payoff": PAYOFF} if truth == "risk" else {"loss": "squared"}
    sources = {"sources": {"crowd": {"cost": 1, "accuracy": 0.8}}} if answers else {}
    study = study_of(truth, inputs, decision, sources, answers)
    same((model := reloaded(study.model())).decide(ROWS), study.decide(ROWS))
    assert bool(model.warnings) == (truth == "loss")


def test_later_answers_leave_a_model_as_it_was():
    study = study_of("risk", ["debt"], {"payoff": PAYOFF}, {}, answers=5)
    model, before = study.model(), study.decide(ROWS)
    study.add(POOL[["loan"]].assign(answer=POOL["risk"])[5:12])
    same(model.decide(ROWS), before)
    assert (model.observations, study.model().observations, model.unit) == (5, 12, "$")


def test_a_belief_that_was_made_for_other_columns():
    belief = ProbitProcess(POOL[["size", "debt"]].rename(columns=str.upper), ["bad", "good"])
    study = study_of("risk", ["region", "debt", "size"], {"payoff": PAYOFF}, {"belief": belief}, 6)
    same(reloaded(study.model()).decide(ROWS), study.decide(ROWS))


def test_a_mixture_of_more_numbers_than_it_keeps():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 13))).add_prefix("x")
    study = ww.Study(
        data={"pool": rows},
        decision={"payoff": PAYOFF},
        sources={"analyst": {"cost": 1}},
        belief={"model": "mixture"},
    )
    same(reloaded(study.model()).decide(rows), study.decide(rows))


def test_a_file_is_read_by_the_studys_conventions():
    study = ww.Study(
        data={"pool": POOL[["debt", "opened", "loss"]], "known": "loss"}
        | {"decimal": ",", "day_first": True, "encoding": "cp1250"},
        decision={"loss": "squared"},
        sources={"analyst": {"cost": 1}},
    )
    Path("new.csv").write_bytes("DEBT;Opened;kdo\n21,125;01/02/2025;Jiří\n".encode("cp1250"))
    found = (model := reloaded(study.model())).decide("new.csv")
    same(found, study.decide("new.csv"))
    assert model.predict({"debt": 21.125, "opened": "2025-02-01"}) == found["mean"].to_numpy()


def test_predictions_follow_scikit_learn():
    _, model, decided = case("mixed")
    assert model.classes_.tolist() == ["fair", "poor", "sound"]
    chances = model.predict_proba(ROWS)
    assert chances == pytest.approx(decided[["p_fair", "p_poor", "p_sound"]].to_numpy())
    assert model.predict(ROWS).tolist() == model.classes_[chances.argmax(axis=1)].tolist()
    assert model.predict_proba(ROWS[model.feature_names_in_].to_numpy()) == pytest.approx(chances)
    assert model.predict_proba(ROWS.to_dict("records")) == pytest.approx(chances)
    assert model.predict_proba(ROWS.iloc[0]) == pytest.approx(chances[:1])
    assert model.predict_proba([]).shape == (0, 3)

    _, model, decided = case("sampled")
    assert model.predict(ROWS["debt"].tolist()) == pytest.approx(decided["mean"])
    assert model.predict(ROWS["debt"]) == pytest.approx(decided["mean"])
    assert not hasattr(model, "classes_")
    with pytest.raises(ValueError, match="about a number"):
        model.predict_proba(ROWS)
    with pytest.raises(ValueError, match=r"shape \(rows, 1\), not \(2, 2\)"):
        model.predict(np.ones((2, 2)))
    with pytest.raises(ValueError, match="no column 'debt'"):
        model.predict({"dept": 1})


def test_vectors_as_lists_as_columns_and_as_an_array():
    vectors = np.random.default_rng(0).normal(size=(30, 5))
    study = ww.Study(
        data={"pool": pd.DataFrame({"v": [*vectors], "y": vectors[:, 0]}), "known": "y"},
        decision={"loss": "squared"},
        sources={"analyst": {"cost": 1}},
        belief={"tiles": 2},
    )
    model, new = study.model(), vectors[:1] + 0.1
    expected = study.decide(pd.DataFrame({"v": [*new]}))
    for rows in (new, new[0], {"v": new[0].tolist()}, pd.DataFrame(new).add_prefix("v.")):
        same(model.decide(rows), expected)
    for length in (4, 6):
        with pytest.raises(ww.WorthwhileError, match=f"have {length} numbers, and the model's"):
            model.decide({"v": [0.5] * length})


SCHEMA = Schema(
    {"n": "number", "v.0": "number", "v.1": "number", "c": "category", "d": "date"},
    Conventions(decimal=","),
    None,
)
CLEAN = {"other": [1], "d": "2024-03-01", "v": [1, 2.5], "c": "a", "n": 1.125}
QUICK = [
    *({"n": cell} for cell in (None, np.nan, 3, 2**60 + 1, np.float32(0.1))),
    *({"c": cell} for cell in (None, np.nan, " B ", 7, 7.0, 0.25, True, 2**60 + 1)),
    *({"d": cell} for cell in (None, "", pd.NaT, "2024-03-01T10:30", "2024-03-01 10:30:05")),
    *({"d": cell} for cell in (pd.Timestamp("2024-03-01 10:30"), datetime.datetime(2024, 3, 1))),
    *({"v": cell} for cell in ((1, None), np.array([0.1, 2], np.float32))),
]
GENERAL = [
    *({"n": cell} for cell in ("1,5", "1.125", True, np.inf, 10**400, [1.0], pd.NA)),
    *({"d": cell} for cell in ("01/03/2024", "2024-13-01", "2024-03-01T10:30Z", 5)),
    *({"v": cell} for cell in (None, [1], [1, 2, 3], [1, np.inf], "12", ["a", "b"])),
    *({name: 1} for name in ("v.0", " n", 5)),
    {"c": [1, 2]},
]


@pytest.mark.parametrize("change", QUICK, ids=str)
def test_the_fast_route_reads_what_the_general_one_does(change):
    row = CLEAN | change
    for rows in (row, pd.DataFrame([row]), pd.DataFrame([row, CLEAN])):
        general = SCHEMA.typed(as_table(SCHEMA.framed(rows)))
        assert_frame_equal(QuickReader(SCHEMA)(rows).frame(), general.frame(), check_exact=True)


def test_the_fast_route_leaves_what_needs_interpreting():
    read = QuickReader(SCHEMA)
    assert [change for change in GENERAL if read(CLEAN | change) is not None] == []
    assert read({name.upper(): cell for name, cell in CLEAN.items()}) is None


@pytest.mark.parametrize("name", ["classifier", "sampled"])
def test_blocks_threads_and_older_pandas_change_nothing(name, monkeypatch):
    _, model, expected = case(name)
    loaded = reloaded(model)
    with ThreadPoolExecutor(4) as threads:
        same(pd.concat(threads.map(loaded.decide, [ROWS[n : n + 1] for n in range(8)])), expected)
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 6)
    monkeypatch.setattr(deciding, "create_dataframe_from_blocks", None)
    same(model.decide(ROWS), expected)


def test_a_decision_can_be_edited_without_changing_the_next():
    _, model, expected = case("tiles")
    first = model.decide(ROWS)
    first.columns.name, first.index.name = "edited", "edited"
    first.loc[0, ["action", "p_poor", "labelled"]] = ["wait", 2.0, True]
    same(model.decide(ROWS), expected)
    assert ROWS.index.name is None


@dataclass(frozen=True)
class ByDebt:
    outcomes: tuple = ("good", "bad")

    def update(self, observations):
        return self

    def predict(self, x):
        bad = (x["debt"] / 50).to_numpy()
        return Categorical(self.outcomes, np.column_stack([1 - bad, bad]))


class Wary(PayoffTable):
    def expected(self, probabilities):
        return super().expected(probabilities) - [50, 0]


class Shifted(BCMAC):
    def predict(self, x):
        found = super().predict(x)
        return type(found)(found.mean + 1, found.sd)


SQUARED = {"loss": "squared"}


@pytest.mark.parametrize(
    ("decision", "belief", "named"),
    [
        ({"payoff": PAYOFF}, ByDebt(), "the belief ByDebt"),
        (SQUARED, Shifted(POOL[["debt"]]), "the belief Shifted"),
        ({"payoff": Wary.of(PAYOFF)}, {"tiles": 2}, "the decision Wary"),
        ({"payoff": {"go": lambda y, size: size - y, "stay": 0}}, None, "decision.payoff.go"),
        (SQUARED | {"importance": lambda rows: rows["size"]}, None, "decision.importance"),
        (SQUARED, {"expert": lambda rows: rows["debt"]}, "belief.expert"),
        (SQUARED, BCMAC(POOL[["debt"]], kernel=lambda gap: 1 / (1 + gap)), "the CMAC's kernel"),
    ],
)
def test_your_own_code_is_used_but_not_saved(decision, belief, named):
    study = study_of("risk", ["debt"], decision, {"belief": belief}, answers=0)
    same(study.model().decide(ROWS), study.decide(ROWS))
    with pytest.raises(ww.WorthwhileError, match=f"cannot be saved: {named} is a Python"):
        study.model().save("x.model")
    assert not any(Path().iterdir())


def members_of(name):
    with zipfile.ZipFile(STORED / "1" / f"{name}.model") as stored:
        return {own: stored.read(own) for own in stored.namelist()}


def refusal(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile("x.model", "w", method) as written:
        for name, content in members.items():
            written.writestr(name, content)
    with pytest.raises(ww.WorthwhileError, match=r"^x\.model") as error:
        ww.Model.load("x.model")
    return str(error.value)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer Worthwhile (its format is 2"),
        ({"predictor": {"tag": "os.system"}}, "newer Worthwhile (predictor.tag is 'os.system'"),
        ({"format": "1"}, "damaged"),
        ({"kind": "ledger"}, "not a Worthwhile model"),
        ({"outcomes": ["sound", "poor"]}, "damaged"),
        ({"columns": None}, "columns should be a list"),
        ({"importance": {"formula": "__import__('os')", "columns": []}}, "importance cannot be"),
    ],
)
def test_a_wrong_manifest_is_refused(change, message):
    members = members_of("tiles")
    manifest = json.loads(members["manifest.json"]) | change
    assert message in refusal(members | {"manifest.json": json.dumps(manifest)})


@pytest.mark.parametrize("name", ["mixed", "drifting", "mixture", "sampled"])
def test_any_array_of_the_wrong_shape_is_refused(name):
    members = members_of(name)
    for member in [own for own in members if own.endswith(".npy") and "tilings" not in own]:
        array = np.load(io.BytesIO(members[member]))
        longer = np.concatenate([array, array[-1:]])
        assert "damaged" in refusal(members | {member: npy(longer)}), member


def test_damaged_and_oversized_files_are_refused(monkeypatch):
    members, payoffs = members_of("finite"), "decision/payoffs.npy"
    for content in (npy(np.array([print])), npy(np.full((2, 2), np.nan)), members[payoffs][:-3]):
        assert "damaged" in refusal(members | {payoffs: content})
    assert "damaged" in refusal({"manifest.json": members["manifest.json"]})
    assert "damaged" in refusal(members, zipfile.ZIP_BZIP2)
    assert "not a Worthwhile model" in refusal({"xl/workbook.xml": ""})
    whole = (STORED / "1" / "finite.model").read_bytes()
    for content in (whole[: len(whole) // 2], whole[:99] + bytes(9) + whole[108:], b"", b"a,b\n"):
        Path("x.model").write_bytes(content)
        with pytest.raises(ww.WorthwhileError, match=r"damaged|not a Worthwhile model"):
            ww.Model.load("x.model")
    with pytest.raises(ww.WorthwhileError, match="cannot read the file"):
        ww.Model.load("missing.model")

    monkeypatch.setattr(archive, "ANY_RATIO_BYTES", 2**20)
    zeros = np.zeros(2**19)
    assert "unpacks to 4 MB" in refusal(members | {payoffs: npy(zeros)}, zipfile.ZIP_DEFLATED)
    archive.write(Path("zeros.model"), {"zeros": zeros})
    assert archive.read(Path("zeros.model"))["zeros"].shape == zeros.shape


def test_saving_replaces_only_a_model_and_only_whole(monkeypatch):
    model = case("finite")[1]
    Path("notes.model").write_text("mine")
    with pytest.raises(ww.WorthwhileError, match="exists and is not a model"):
        model.save("notes.model")
    assert Path("notes.model").read_text() == "mine"
    case("tiles")[1].save("x.model")
    assert len(reloaded(model).classes_) == 2

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(archive.os, "fsync", full)
    with pytest.raises(ww.WorthwhileError, match="No space left"):
        case("tiles")[1].save("x.model")
    assert len(ww.Model.load("x.model").classes_) == 2
    assert sorted(own.name for own in Path().iterdir()) == ["notes.model", "x.model"]


def test_export_and_decide_from_the_shell(cli, study_file):
    with ww.Study.open(study_file) as study:
        study.add(loans()[["loan"]].assign(answer=loans()["risk"])[:6])
    new = loans(6, seed=1)
    new.to_csv("new.csv", index=False)
    Path("parts").mkdir()
    for n in (0, 3):
        new[n : n + 3].drop(columns="loan").to_parquet(f"parts/{n}.parquet", index=False)
    assert cli("export", study_file, "--out", "x.model", "--json").json == {"file": "x.model"}
    expected = {rows: cli("decide", study_file, rows).out for rows in ("new.csv", "parts")}
    assert "no other options" in cli("export", study_file, "-o", "x.model", "--inputs").err
    study_file.unlink()
    Path("loans.csv").unlink()
    for rows, printed in expected.items():
        found = cli("decide", "x.model", rows).out
        same(pd.read_csv(io.StringIO(found)), pd.read_csv(io.StringIO(printed)))
    Path("x.model").rename("latest")
    assert cli("decide", "latest", "new.csv", "--json").json[0]["item"] == "001"
    assert "Wrote 6 decisions" in cli("decide", "latest", "new.csv", "--out", "out.csv").out
    assert "A model holds no rows" in cli("decide", "latest").err


def test_a_model_embeds_with_its_studys_encoders_wherever_they_are(cli):
    with ww.Study.open(picture_study()) as study:
        study.add(pd.DataFrame({"id": ["r0", "r1", "r2", "r3"], "answer": ["red", "blue"] * 2}))
        photos = [picture(f"new/{name}.png", colour)[4:] for name, colour in COLOURS.items()]
        rows = pd.DataFrame({"subject": ["my card", "top up"], "photo": photos, "score": 1})
        rows.to_csv("new/rows.csv", index=False)
        rows.to_parquet(Path("new/parts").mkdir() or "new/parts/0.parquet")
        expected, pooled = study.decide("new/rows.csv"), pd.read_csv("data/pool.csv")
        same(study.model().decide(pooled), study.decide(pooled), 1e-4)
        study.export("x.model")
    assert expected["action"].tolist() == ["red", "blue"]
    shutil.rmtree("data"), shutil.rmtree("study.cache")
    model = ww.Model.load("x.model")
    for given in ("new/rows.csv", "new/parts"):
        same(model.decide(given).set_axis(expected.index), expected, 1e-4)
    assert model.predict({"subject": "", "photo": "new/blue.png", "score": 1}) == ["blue"]

    Path("words").rename("moved")
    assert "there is no such folder" in cli("decide", "x.model", "new/rows.csv").err
    found = cli("decide", "x.model", "new/rows.csv", "--encoder", "moved", "--json").json
    assert [row["action"] for row in found] == ["red", "blue"]
    with pytest.raises(ww.WorthwhileError, match="Supply the model that was used"):
        ww.Model.load("x.model", encoder=text_model("other", seed=1))


def test_a_stored_model_with_a_function_for_an_encoder_needs_it_again():
    path = STORED / "embedded" / "function.model"
    with pytest.raises(ww.WorthwhileError, match=r"function 'letters'.*`encoder`"):
        ww.Model.load(path)
    expected = pd.read_csv(path.with_suffix(".csv"), index_col="item")
    found = ww.Model.load(path, encoder=letters).decide(STORED / "1" / "rows.csv")
    assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6)


def test_only_a_label_study_has_a_model():
    study = ww.Study(
        kind="optimize", space={"x": [0, 1]}, decision={"payoff": "y"}, sources={"a": {"cost": 1}}
    )
    with pytest.raises(ww.WorthwhileError, match="`model` is for label studies"):
        study.export("x.model")
