"""Tiny models of text and of pictures, written as ONNX files, and pools for them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

WORDS = ["[PAD]", "[UNK]", "[CLS]", "card", "lost", "top", "up", "my", "query:"]
COLOURS = {"red": (250, 10, 10), "blue": (10, 10, 250)}
STUDY_FILE = """\
[data]
pool = "data/pool.csv"
id = "id"
known = "known"
ignore = ["note"]
encoder = "words"
pictures = ["photo"]
picture_encoder = "colours"

[decision]
outcomes = ["red", "blue"]
mistake = 50
uses = 1000

[sources.ann]
cost = 0.01

[sources.bob]
cost = 0.02
"""


def word_vectors(seed=0):
    return np.random.default_rng(seed).normal(size=(len(WORDS), 4)).astype("<f4")


def text_model(folder, seed=0, files=()):
    """A token's vector is its row of `word_vectors`. `files` are further settings, by name."""
    table = _message(
        (1, len(WORDS)), (1, 4), (2, 1), (8, "table"), (9, word_vectors(seed).tobytes())
    )
    node = _message((1, "table"), (1, "input_ids"), (2, "last_hidden_state"), (4, "Gather"))
    graph = (
        (1, node),
        (5, table),
        (11, _value("input_ids", 7)),
        (12, _value("last_hidden_state", 1)),
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [
                {"SpecialToken": {"id": "[CLS]", "type_id": 0}},
                {"Sequence": {"id": "A", "type_id": 0}},
            ],
            "pair": [
                {"Sequence": {"id": "A", "type_id": 0}},
                {"Sequence": {"id": "B", "type_id": 1}},
            ],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [2], "tokens": ["[CLS]"]}},
        },
        "model": {
            "type": "WordLevel",
            "vocab": {word: n for n, word in enumerate(WORDS)},
            "unk_token": "[UNK]",
        },
    }
    return _model(folder, graph, {"tokenizer.json": tokenizer, **dict(files)})


def picture_model(folder):
    """A picture's vector is the mean red, green and blue of its central square, from 0 to 1."""
    node = _message((1, "pixel_values"), (2, "pooler_output"), (4, "GlobalAveragePool"))
    graph = (1, node), (11, _value("pixel_values", 1)), (12, _value("pooler_output", 1))
    settings = {"size": {"shortest_edge": 8}, "crop_size": 8, "do_normalize": False}
    return _model(folder, graph, {"preprocessor_config.json": settings})


def picture(path, colour):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (12, 8), colour).save(path)
    return str(path)


def picture_study(show=None):
    """study.toml, on twelve rows that each have a text, a picture, a number and a note."""
    names = [*COLOURS] * 6
    for n, name in enumerate(names):
        picture(f"data/photos/{n}.png", COLOURS[name])
    columns = {
        "id": [f"r{n}" for n in range(12)],
        "subject": [f"my card lost {n}" for n in range(12)],
        "photo": [f"photos/{n}.png" for n in range(12)],
        "score": np.arange(12) + 0.625,
        "note": [f"note {n}" for n in range(12)],
        "known": "",
    }
    pd.DataFrame(columns).to_csv("data/pool.csv", index=False)
    text_model("words"), picture_model("colours")
    line = "" if show is None else f"show = {json.dumps(show)}\n"
    Path("study.toml").write_text(STUDY_FILE.replace("[data]\n", f"[data]\n{line}"))
    return Path("study.toml").absolute()


def _model(folder, graph, files):
    content = _message((1, 8), (7, _message(*graph, (2, "tiny"))), (8, _message((2, 13))))
    encoded = {name: json.dumps(own).encode() for name, own in {"config.json": {}, **files}.items()}
    for name, own in {"onnx/model.onnx": content, **encoded}.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(own)
    return Path(folder)


def _value(name, element_type):
    return _message((1, name), (2, _message((1, _message((1, element_type))))))


def _message(*fields):
    """A protocol buffer of numbered fields, as onnx.proto numbers them."""
    content = b""
    for number, value in fields:
        if isinstance(value, int):
            content += _varint(number << 3) + _varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            content += _varint(number << 3 | 2) + _varint(len(value)) + value
    return content


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
