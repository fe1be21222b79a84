"""Encoders of text and pictures, and the cache of their vectors."""

import io
import json
import os
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny_models import WORDS, picture, picture_model, text_model, word_vectors

import worthwhile as ww
from worthwhile.encoders import embedder, memory, models, progress
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.encoders.text import TextModel
from worthwhile.errors import InputError
from worthwhile.io import pictures

CACHE = Path("study.cache")
TEXTS = ["my card lost", "top up", "card"]


def tokens(text, seed=0):
    return word_vectors(seed)[[WORDS.index(word) for word in ["[CLS]", *text.split()]]]


def means(texts, seed=0):
    return np.array([tokens(text, seed).mean(axis=0) for text in texts])


def modules(*names):
    return [{"type": f"sentence_transformers.models.{n}", "path": f"1_{n}"} for n in names]


def restarted(kind="text", folder="words"):
    """An embedder as a new process would have it."""
    embedder._shared_memory.cache_clear()
    return CachedEmbedder(kind, folder, CACHE)


@pytest.fixture
def embedded(monkeypatch):
    """The cells that have been given to a pretrained model."""
    seen, call = [], models.PretrainedEncoder.__call__
    monkeypatch.setattr(
        models.PretrainedEncoder,
        "__call__",
        lambda own, cells: seen.extend(cells) or call(own, cells),
    )
    return seen


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({}, lambda own: own.mean(axis=0)),
        ({"pooling_mode_cls_token": True}, lambda own: own[0]),
        ({"pooling_mode": "lasttoken"}, lambda own: own[-1]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda own: own.sum(axis=0) / len(own) ** 0.5),
        ({"pooling_mode": "weightedmean"}, lambda own: np.average(own, 0, np.arange(len(own)) + 1)),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda own: np.r_[own.max(axis=0), own.mean(axis=0)],
        ),
    ],
)
def test_pooling_is_the_models_own_and_ignores_padding(settings, pool):
    text_model("words", files={"1_Pooling/config.json": settings})
    found = restarted()([*TEXTS, " ", None, TEXTS[0]])
    assert found.dtype == np.float32
    assert found[:3] == pytest.approx(np.array([pool(tokens(own)) for own in TEXTS]), abs=1e-6)
    assert not found[3:5].any()
    assert (found[5] == found[0]).all()


def test_the_prompt_the_length_the_case_and_the_normalisation_are_the_models_own():
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    files = {
        "modules.json": modules("Transformer", "Normalize"),
        "sentence_bert_config.json": {"max_seq_length": 4, "do_lower_case": True},
        "config_sentence_transformers.json": prompts,
    }
    text_model("words", files=files)
    (expected,) = means(["query: my card"])
    (found,) = restarted()(["My CARD lost \ud800" + " up" * 10**6])
    assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("modules.json", json.dumps(modules("Transformer", "Dense")), "'Dense' is not supported"),
        ("modules.json", json.dumps(modules("Pooling")), "1_Pooling/config.json is missing"),
        ("modules.json", "[", "modules.json is damaged"),
        ("onnx/model.onnx", "damaged", "could not be loaded"),
        ("onnx/model.onnx", None, "Pickles are never loaded"),
        ("tokenizer.json", None, "no tokenizer.json"),
    ],
)
def test_a_model_that_cannot_be_honoured_is_refused_by_name(name, content, message):
    path = text_model("words") / name
    path.write_text(content) if content else path.rename("words/pytorch_model.bin")
    with pytest.raises(InputError, match=f"words.*{message}"):
        restarted()(TEXTS)


def test_a_missing_folder_network_or_extra_is_named(monkeypatch):
    with pytest.raises(InputError, match=r"absent.*no such folder"):
        restarted(folder="./absent")(TEXTS)
    if not os.environ.get("WORTHWHILE_TEST_HUB"):
        with pytest.raises(ww.WorthwhileError, match="'some/model' is not on this machine"):
            restarted(folder="some/model")(TEXTS)
    for module in ("onnxruntime", "torch"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ww.WorthwhileError, match=r"\.\[embed\]"):
        restarted(folder=text_model("words"))(TEXTS)
    Path("words/onnx/model.onnx").rename("words/model.safetensors")
    with pytest.raises(ww.WorthwhileError, match=r"no ONNX file.*\.\[pictures\]"):
        restarted()(TEXTS)


def test_new_texts_cost_only_themselves_and_known_ones_need_no_model(embedded, monkeypatch):
    text_model("words")
    restarted()(TEXTS[:2])
    assert restarted()(TEXTS) == pytest.approx(means(TEXTS), abs=1e-6)
    assert sorted(embedded) == sorted(TEXTS)
    monkeypatch.delattr(models, "_loaded")
    assert restarted()(TEXTS[::-1]) == pytest.approx(means(TEXTS[::-1]), abs=1e-6)
    assert restarted()([]).shape == (0, 4)


def test_an_interrupted_embedding_keeps_its_progress(embedded, monkeypatch):
    text_model("words")
    (first := restarted()).load()
    with monkeypatch.context() as patch:
        patch.setitem(embedder.BATCH, "text", 1)
        call = TextModel.__call__
        patch.setattr(
            TextModel, "__call__", lambda *given: call(*given) if len(embedded) < 3 else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            first(TEXTS)
    embedded.clear()
    restarted()(TEXTS)
    assert embedded == [TEXTS[0]]


@pytest.mark.parametrize("damage", ["vector", "database", "record", "folder"])
def test_a_damaged_cache_only_costs_time(damage, embedded):
    text_model("words")
    expected = restarted()(TEXTS)
    (database,) = CACHE.glob("*.db")
    if damage == "vector":
        database.write_bytes(database.read_bytes().replace(expected[0].tobytes(), bytes(16)))
    elif damage == "folder":
        shutil.rmtree(CACHE)
        CACHE.write_text("not a folder")
    else:
        (database if damage == "database" else CACHE / "text-encoder.json").write_text("x" * 999)
    for _ in range(2):
        assert restarted()(TEXTS) == pytest.approx(expected)
    assert len(embedded) == 3 + {"vector": 1, "database": 3, "record": 0, "folder": 6}[damage]


def test_writers_share_a_cache_and_memory_is_bounded(embedded, monkeypatch):
    text_model("words")
    monkeypatch.setattr(memory, "MAX_BYTES", 2000)
    monkeypatch.setitem(embedder.BATCH, "text", 5)
    texts = [f"{a} {b}" for a in WORDS[3:] for b in WORDS[3:]]
    with ThreadPoolExecutor(4) as threads:
        found = [*threads.map(lambda n: restarted()(texts[n::4]), range(4))]
    assert found[1] == pytest.approx(means(texts[1::4]), abs=1e-6)
    last = restarted()
    assert last(texts) == pytest.approx(means(texts), abs=1e-6)
    assert sorted(embedded) == sorted(texts)
    assert len(last._memory._rows) < 12
    embedder._shared_memory.cache_clear()


def test_two_models_vectors_are_never_mixed(caplog):
    text_model("words")
    restarted()(TEXTS[:1])
    (running := restarted())(TEXTS[:1])
    text_model("words", seed=1, files={"tokenizer_config.json": {}})
    assert restarted()(TEXTS) == pytest.approx(means(TEXTS, seed=1), abs=1e-6)
    assert "is not the model that was used before" in caplog.text
    with pytest.raises(ww.WorthwhileError, match="Start again"):
        running(TEXTS)


def test_a_description_or_a_pickle_gives_the_same_model_or_none():
    text_model("words")
    expected = (first := restarted())(TEXTS * 100)[:3]
    about = json.loads(json.dumps(first.description()))
    assert (about["pooling"], about["dimensions"], about["revision"]) == ("mean", 4, None)
    sent = pickle.dumps(first)
    assert len(sent) < 1000
    assert pickle.loads(sent)([*TEXTS, "up"])[:3] == pytest.approx(expected)
    Path("words").rename("moved")
    assert CachedEmbedder.from_description(about, "moved")(TEXTS) == pytest.approx(expected)
    text_model("words", seed=1)
    for other in (CachedEmbedder.from_description(about), pickle.loads(sent)):
        with pytest.raises(ww.WorthwhileError, match="Supply the model that was used"):
            other(["lost"])
    with pytest.raises(InputError, match="damaged"):
        CachedEmbedder.from_description({**about, "digest": "../x"})


def test_a_function_is_called_once_for_each_cell():
    seen = []
    embed = CachedEmbedder("text", lambda texts: seen.extend(texts) or means(texts), CACHE)
    assert embed(["", *TEXTS, *TEXTS])[4:] == pytest.approx(means(TEXTS))
    embed(["up", *TEXTS])
    assert seen == [*TEXTS, "up"]
    assert not CACHE.exists()
    with pytest.raises(InputError, match="Give that function again"):
        CachedEmbedder.from_description(embed.description())
    with pytest.raises(InputError, match=r"shape \(1, 4\).*shape \(1, 2\)"):
        CachedEmbedder.from_description(embed.description(), lambda _: [[1, 2]])(["up"])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, 2], r"shape \(2,\)"),
        ([[1]], r"shape \(1, 1\)"),
        ("no", "a str"),
        ([[1], [np.nan]], "'b'"),
    ],
)
def test_a_functions_result_is_checked(result, message):
    with pytest.raises(InputError, match=message):
        CachedEmbedder("text", lambda _: result)(["a", "b"])


def test_progress_is_shown_only_on_a_terminal(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    monkeypatch.setitem(embedder.BATCH, "text", 1)
    monkeypatch.setenv("TERM", "xterm")
    for is_terminal in (False, True):
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda found=is_terminal: found
        CachedEmbedder("text", means)(TEXTS)
        assert ("Embedding texts" in stream.getvalue()) == is_terminal


def test_pictures_are_read_upright_and_in_colour():
    Image.new("L", (9, 9), 51).save("grey.png")
    Image.new("RGBA", (9, 9), (0, 0, 0, 0)).save("clear.png")
    Image.fromarray(np.tile(np.uint16([[0], [40_000]]), (4, 8))).save("deep.tif")
    strip = Image.new("RGB", (3000, 1), "blue")
    strip.paste("red", (1400, 0, 1600, 1))
    strip.save("strip.png")
    found = restarted("picture", picture_model("colours"))(
        ["grey.png", "clear.png", "deep.tif", "strip.png", ""]
    )
    expected = [[0.2] * 3, [1] * 3, [0.5] * 3, [1, 0, 0], [0] * 3]
    assert found == pytest.approx(np.array(expected), abs=0.01)
    (exif := Image.Exif()).update({0x0112: 6, 0x010E: "a secret"})
    Image.new("RGB", (3200, 16)).save("turned.jpg", exif=exif)
    content, media_type = pictures.for_browser(Path("turned.jpg"))
    assert (Image.open(io.BytesIO(content)).size, media_type) == ((8, 1600), "image/jpeg")
    assert b"a secret" not in content


def test_pictures_are_cached_by_content_and_read_once(embedded, monkeypatch):
    picture_model("colours")
    restarted("picture", "colours")([picture("a.png", "red")])
    shutil.copy("a.png", "b.png")
    assert restarted("picture", "colours")(["b.png"]).round(2).tolist() == [[1, 0, 0]]
    assert len(embedded) == 1
    os.utime(picture("a.png", "blue"), (1, 1))
    assert restarted("picture", "colours")(["a.png"]).round(2).tolist() == [[0, 0, 1]]
    monkeypatch.delattr(embedder, "check_picture")
    assert restarted("picture", "colours")(["a.png", "b.png"]).argmax(axis=1).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.png", "No such file"),
        ("colours", "not a picture's file"),
        ("drawing.svg", "not a JPEG"),
        ("cut.png", "cannot read the picture"),
        ("large.png", "past the limit of 10,000 pixels"),
    ],
)
def test_a_bad_picture_is_named(name, message, monkeypatch):
    Path("drawing.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
    Image.effect_noise((90, 90), 50).save("cut.png")
    os.truncate("cut.png", 500)
    Image.new("1", (101, 100)).save("large.png")
    monkeypatch.setattr(pictures, "MAX_PIXELS", 10_000)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        restarted("picture", picture_model("colours"))([picture("good.png", "red"), name])
