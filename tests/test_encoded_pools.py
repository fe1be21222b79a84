"""Pools with encoders, pictures and vectors: their keys, `init`, and what labellers are shown."""

import io
import pickle
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from pins import kept
from support import edit
from tiny_models import COLOURS, picture, picture_study, text_model

import worthwhile as ww
from worthwhile.encoders import PICTURE_ENCODER, TEXT_ENCODER
from worthwhile.errors import InputError
from worthwhile.io.tables import as_table
from worthwhile.simulation.holdout import HoldOut
from worthwhile.study import parts
from worthwhile.study.file import read_study_file
from worthwhile.study.study import engine_of
from worthwhile.study.templates.columns import vector_patterns
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import Data
from worthwhile.web.api import application
from worthwhile.web.guards import Guards
from worthwhile.web.service import Service

VECTORS = np.random.default_rng(0).normal(size=(12, 32)).astype(np.float32)


def pool_of(path):
    with ww.Study.open(path) as study:
        return engine_of(study).task.pool


def numbered(prefix, values=VECTORS):
    return pd.DataFrame(values).add_prefix(prefix)


def written(cli, frame, *options):
    frame.to_csv("t.csv", index=False)
    Path("t.toml").unlink(missing_ok=True)
    result = cli("init", "t.csv", *options)
    assert result.status == 0, result.err
    return tomllib.loads(Path("t.toml").read_text()), result.out


def test_a_studys_paths_start_from_its_files(monkeypatch):
    path = picture_study()
    monkeypatch.chdir("data/photos")
    pool = pool_of(path)
    assert not path.with_suffix(".cache").exists()
    assert {n: own.kind for n, own in pool.encoders.items()} == {
        "subject": "text",
        "photo": "picture",
    }
    assert pool.kinds == {"subject": "text", "photo": "text", "score": "number"}
    assert pool.encoders["subject"](pool.inputs["subject"]).shape == (12, 4)
    colours = 255 * pickle.loads(pickle.dumps(pool)).encoders["photo"](pool.inputs["photo"][:2])
    assert colours == pytest.approx(np.array([*COLOURS.values()]), abs=0.01)
    assert len([*path.with_suffix(".cache").glob("vectors-*.db")]) == 2


def test_another_tables_pictures_are_found_beside_it_or_beside_the_pool():
    pool = pool_of(picture_study())
    picture("new/photos/0.png", "green")
    rows = pd.DataFrame({"photo": ["photos/0.png", "photos/1.png", "../data/photos/2.png", None]})
    rows.to_csv("new/rows.csv", index_label="n")
    found = ["../new/photos/0.png", "photos/1.png", "photos/2.png", ""]
    assert pool.inputs_of(as_table("new/rows.csv"), ["photo"])["photo"].tolist() == found
    Path("new/parts").mkdir()
    rows.to_parquet("new/parts/0.parquet")
    (typed,) = parts._on_parts(
        lambda t: pool.inputs_of(t, ["photo"]), pool, Path("new/parts"), None
    )
    assert typed["photo"].tolist() == found
    frame = as_table(pd.DataFrame({"photo": ["photos/0.png", "new/photos/0.png"]}))
    assert pool.inputs_of(frame, ["photo"])["photo"].tolist() == ["photos/0.png", found[0]]


def test_an_answer_about_a_missing_picture_is_not_added():
    row = {"subject": "up", "photo": "absent.png", "score": 1, "answer": "red"}
    with ww.Study.open(picture_study()) as study:
        with pytest.raises(InputError, match=r"row 1, column 'photo'.*absent.png"):
            study.add(pd.DataFrame([row]))
        assert study.answers().empty


def test_a_replays_pool_has_the_studys_encoders_and_vectors():
    path = picture_study()
    frame = pd.read_csv("data/pool.csv").assign(note=[*COLOURS] * 6, emb=[*VECTORS])
    frame.join(numbered("v")).to_parquet("data/pool.parquet")
    edit(path, 'pool.csv"', 'pool.parquet"\nvectors = ["v*"]')
    keys = HoldOut(read_study_file(path), str(path), "note").split(0)[0]
    pool = engine_of(ww.Study(**keys)).task.pool
    assert sorted(pool.vectors.values()) == sorted(pool_of(path).vectors.values())
    assert [own(pool.inputs[n]).shape for n, own in pool.encoders.items()] == [(8, 4), (8, 3)]
    assert len([*path.with_suffix(".cache").glob("vectors-*.db")]) == 2


def test_vectors_are_groups_of_numbers_that_keep_their_cells():
    lists = [None, *VECTORS[1:]]
    frame = numbered("Emb_").assign(long=lists, short=[[1, 2]] * 12, ragged=[[1]] * 11 + [[1, 2]])
    pool = Pool(Data(pool=frame, vectors=["emb_*"]))
    assert pool.vectors == {"emb_*": [*frame][:32], "long": [f"long.{n}" for n in range(32)]}
    assert pool.show == ["short.0", "short.1", "ragged"]
    assert pool.x(3)["long.5"] == pool.x(3)["Emb_5"] == float(VECTORS[3, 5])
    assert pool.x(0)["long.5"] is None
    assert Pool(Data(pool=frame, vectors="short")).vectors["short"] == ["short.0", "short.1"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vectors": ["emb*"]}, "no input column matches 'emb\\*'"),
        ({"vectors": ["v*", "v1*"]}, "one vector only"),
        ({"vectors": ["name"]}, "'a' is not a number"),
        ({"vectors": ["v*"], "text": ["v1"]}, "cannot also be under"),
        ({"pictures": ["nane"]}, "Did you mean 'name'"),
        ({"picture_encoder": "a/b"}, "no column is named under `pictures`"),
        ({"known": "name", "show": ["Name"]}, "must not see"),
    ],
)
def test_mistaken_keys_are_explained(keys, message):
    with pytest.raises(InputError, match=message):
        Pool(Data(pool=numbered("v").assign(name="a"), **keys))


def test_an_encoder_with_no_text_is_noted():
    assert "is not used" in Pool(Data(pool=numbered("v"), encoder="a/b")).notes[0]


def test_init_turns_encoders_on_or_says_how(cli, monkeypatch):
    frame = pd.DataFrame({"photo": [picture(f"p{n}.png", "red") for n in range(12)]})
    frame["subject"] = [f"my card is lost {n}" for n in range(12)]
    keys, _ = written(cli, frame, "--outcomes", "number")
    expected = {"encoder": TEXT_ENCODER, "pictures": ["photo"], "picture_encoder": PICTURE_ENCODER}
    assert (keys["data"], keys["belief"]) == ({"pool": "t.csv", **expected}, {})
    assert written(cli, frame, "--encoder", text_model("words"))[0]["data"]["encoder"] == "./words"
    keys, _ = written(cli, frame[["subject"]], "--no-encoder", "--outcomes", "number")
    assert (keys["data"], keys["belief"]) == ({"pool": "t.csv"}, {"model": "bcmac"})
    keys, said = written(cli, "https://example.org/pictures/" + frame[["photo"]])
    assert keys["data"] == {"pool": "t.csv"}
    assert "seems to name pictures" in said
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    keys, said = written(cli, frame[["subject"]])
    assert "encoder" not in keys["data"]
    assert "pip install '.[embed]'" in said


@pytest.mark.parametrize(
    ("frame", "patterns"),
    [
        (numbered("emb_"), ["emb_*"]),
        (numbered("emb_").assign(emb_model="a"), ["emb_[0-9]*"]),
        (numbered("", np.tile(VECTORS, 4)), ["[0-9]*"]),
        (numbered("sensor"), None),
        (numbered("emb_").drop(columns="emb_7"), None),
        (numbered("pixel", np.tile(VECTORS, 4).round()), None),
    ],
)
def test_init_takes_only_clear_cases_for_vectors(frame, patterns):
    assert vector_patterns(as_table(frame.assign(id=range(12))), ()) == (patterns or [])


def test_init_writes_the_patterns_of_vectors(cli):
    numbered("emb_").to_parquet("t.parquet")
    assert cli("init", "t.parquet", "--json").json["vectors"] == ["emb_*"]
    assert pool_of("t.toml").show == []


def test_init_lists_many_outcomes(cli):
    names = [f'class "{n:03}"' for n in range(150)]
    frame = pd.DataFrame({"size": np.arange(150) / 7, "truth": names})
    assert written(cli, frame, "--truth", "truth")[0]["decision"] == {
        "outcomes": names,
        "mistake": 100,
    }
    Path("names.txt").write_text("a\nb\n")
    Path("studies").mkdir()
    found = cli(
        "init", "t.csv", "--outcomes", "names.txt", "--mistake", 5, "-o", "studies/s.toml", "--json"
    )
    assert found.json["outcomes"] == ["a", "b"]
    assert 'outcomes = "../names.txt"\nmistake = 5\n' in Path("studies/s.toml").read_text()
    for options in (["--outcomes", "number"], ["--kind", "optimize"]):
        assert "--mistake" in cli("init", "t.csv", "-o", "u.toml", "--mistake", 5, *options).err


def test_a_row_outside_the_pool_shows_its_id():
    pool = pool_of(picture_study(show=["note", "subject"]))
    x = {"id": "far", "subject": "up", "score": 1}
    assert pool.shown(None, x) == {"id": "far", "subject": "up"}


def test_sheets_and_the_terminal_show_what_is_named(cli):
    path = picture_study()
    cli("ask", path, "-n", 3, "--source", "ann", "--audit", "--out", "old.csv")
    edit(path, "[data]", '[data]\nshow = ["note", "subject"]')
    printed = cli("ask", path, "--pending").out
    assert "note=note " in printed
    assert "score" not in printed
    for _ in range(2):  # an untouched sheet may be written over
        assert cli("ask", path, "--pending", "--out", "new.csv").status == 0
    old, new = (pd.read_csv(name) for name in ("old.csv", "new.csv"))
    assert [*new] == ["id", "item", "source", "answer", "note", "subject"]
    mixed = new.assign(answer="red", **new[["note", "subject"]].iloc[[1, 2, 0]].to_dict("list"))
    mixed.to_csv("mixed.csv", index=False)
    assert "not the inputs" in cli("tell", path, "--file", "mixed.csv").err
    old.assign(answer=["red", None, None]).to_csv("old.csv", index=False)
    new.assign(answer="red").to_csv("new.csv", index=False)
    assert cli("tell", path, "--file", "old.csv", "--json").json["new"] == 1
    assert cli("tell", path, "--file", "new.csv", "--json").json["new"] == 2


def test_the_server_gives_a_source_only_what_it_is_shown(request):
    service = Service(picture_study(show=["photo", "note"]))
    request.addfinalizer(service.study.close)
    service.study.ask(source="ann", audit=True)
    app = Guards(application(service), ["testserver"], is_public=False)
    owner, ann, bob = (
        TestClient(app, "http://testserver/api/", headers={"Authorization": f"Bearer {token}"})
        for token in service.grant([None, *service.sources]).values()
    )
    assert kept("/api/form", ann.get("form").json())["pictures"] == ["photo"]
    (query,) = ann.get("pending").json()
    row = int(query["item"][1:])
    assert query["x"] == {"photo": f"photos/{row}.png", "note": f"note {row}"}
    assert "score" in owner.get("pending").json()[0]["x"]

    def get(client, column="photo", **options):
        return client.get("picture", params={"id": query["id"], "column": column}, **options)

    found = get(ann)
    assert found.headers["content-type"] == "image/png"
    assert found.headers["x-content-type-options"] == "nosniff"
    assert Image.open(io.BytesIO(found.content)).getpixel((0, 0)) == [*COLOURS.values()][row % 2]
    replies = get(owner), get(bob), get(ann, headers={"Authorization": ""}), get(ann, "note")
    assert [own.status_code for own in replies] == [200, 403, 401, 404]
    shutil.copy("data/pool.csv", f"data/photos/{row}.png")
    assert get(ann).status_code == 404
    assert "data" not in get(ann).text
