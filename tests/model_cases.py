"""Small label studies that between them use every part of a model's file.

Run this file to add the saved models that tests/formats/models lacks. It changes none that exist.
"""

import functools
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from support import PAYOFF

import worthwhile as ww
from worthwhile.beliefs import Dirichlets
from worthwhile.beliefs.linear import statistics
from worthwhile.storage.archive import FORMAT

STORED = Path(__file__).parent / "formats" / "models"
NOTES = ["pays every bill on time", "missed two payments last year", "has just moved house"]


def applications(count, seed):
    """Rows with every kind of column. `size`, `risk`, `grade` and `loss` are never inputs."""
    rng = np.random.default_rng(seed)
    income, debt, luck = rng.normal(size=(3, count))
    region, note = rng.choice(["north", "south", "east"], count), rng.integers(3, size=count)
    score = 2 * debt - income + (region == "east") + (note == 1) - 1 + 0.3 * luck
    return pd.DataFrame(
        {
            "loan": [f"{seed}-{n}" for n in range(count)],
            "income": np.where(np.arange(count) % 7 == 3, np.nan, np.exp(3 + income).round(2)),
            "debt": (20 + 4 * debt).round(2),
            "region": region,
            "opened": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(900, size=count), "D"),
            "note": [f"{NOTES[own]}, file {n}" for n, own in enumerate(note)],
            "size": rng.integers(1, 9, count),
            "risk": np.where(score > 0, "bad", "good"),
            "grade": np.select([score > 0.5, score > -1.5], ["poor", "fair"], "sound"),
            "loss": (30 + 5 * score).round(1),
        }
    )


POOL = applications(40, 1)
ROWS = applications(8, 2).drop(columns=["risk", "grade", "loss"])
ROWS.loc[1, ["region", "opened", "note"]] = ["west", pd.NaT, ""]
ROWS.loc[2, ["region", "income", "note"]] = [None, 1e6, "Üñíçødé 😀"]
ROWS.loc[4, "region"] = " North"
GRADES = {
    "lend": {"sound": 9, "fair": 2, "poor": -20},
    "ask": {"sound": 4, "fair": 1, "poor": -3},
    "refuse": {"sound": 0, "fair": 0, "poor": 0},
}
EVERY = ["income", "debt", "region", "opened", "note"]
LEAST_SQUARES = {"belief": {"model": "least_squares"}}
CASES = {
    "classifier": ("risk", EVERY, {"payoff": PAYOFF, "importance": "debt / 3"}, {}),
    "mixed": ("grade", EVERY[:4], {"payoff": GRADES, "strategy": "mixed"}, {}),
    "crowd": (
        "risk",
        EVERY[:3],
        {
            "scenarios": [
                {"weight": 2, "payoff": PAYOFF},
                {"weight": 1, "payoff": {**PAYOFF, "decline": {"good": -400, "bad": 0}}},
            ],
            "importance": "size",
        },
        {"sources": {"crowd": {"cost": 1, "accuracy": 0.8}}},
    ),
    "formulas": (
        "loss",
        EVERY,
        {"payoff": {"lend": "where(y < 28, 10 * size, -2.123456789 * debt)", "refuse": 1 / 3}},
        {"belief": {"model": "kcmac", "expert": "1.5 * debt + 2 * (region == 'east')"}},
    ),
    "gauges": (
        "loss",
        EVERY[:3],
        {"loss": {"over": 1, "under": 4}, "importance": 1 / 7},
        {"sources": {"gauge": {"cost": 1, "accuracy": "learn"}}},
    ),
    "drifting": ("loss", ["debt"], {"loss": "squared"}, {"belief": {"half_life": "30 days"}}),
    "tiles": ("grade", ["debt"], {"payoff": GRADES}, {"belief": {"tiles": 3, "layers": 2}}),
    "sampled": ("loss", ["debt"], {"loss": "absolute"}, {"belief": {"tiles": 3, "layers": 2}}),
    "mixture": ("risk", EVERY[:3], {"payoff": PAYOFF}, {"belief": {"model": "mixture"}}),
    "least_squares": (
        "grade",
        EVERY,
        {"outcomes": ["sound", "fair", "poor"], "mistake": 5},
        LEAST_SQUARES,
    ),
    "least_squares_number": ("loss", EVERY, {"loss": "squared"}, LEAST_SQUARES),
    "recalibrated": (
        "risk",
        EVERY[:3],
        {"payoff": PAYOFF},
        {"belief": {"probabilities": {"bad": "debt"}}},
    ),
    "recalibrated_number": (
        "loss",
        EVERY[:3],
        {"loss": "squared"},
        {"belief": {"prediction": "debt", "confidence": "income"}},
    ),
    "finite": (
        "risk",
        ["size"],
        {"payoff": PAYOFF},
        {"belief": Dirichlets(range(1, 9), ["bad", "good"])},
    ),
}


def letters(texts):
    return [[text.count(letter) for letter in "aeimost"] for text in texts]


def study_of(truth, inputs, decision, settings, answers=24, **data):
    settings = {"sources": {"analyst": {"cost": 1}}, **settings}
    ignored = [name for name in POOL if name not in ["loan", *inputs]]
    study = ww.Study(
        data={"pool": POOL, "id": "loan", "ignore": ignored, **data}, decision=decision, **settings
    )
    told = POOL[["loan"]].assign(answer=POOL[truth], source=next(iter(settings["sources"])))
    if answers:
        study.add(told[:answers])
    return study


@functools.cache
def case(name):
    """The study, its model, and its own decisions about `ROWS`."""
    dense = 0 if name == "sampled" else statistics.DENSE_WEIGHTS
    with mock.patch.object(statistics, "DENSE_WEIGHTS", dense):
        study = study_of(*CASES[name])
        return study, study.model(), study.decide(ROWS)


if __name__ == "__main__":
    (folder := STORED / str(FORMAT)).mkdir(parents=True, exist_ok=True)
    if not (rows := folder / "rows.csv").exists():
        ROWS.to_csv(rows, index=False)
    for name in CASES:
        if not (path := folder / f"{name}.model").exists():
            case(name)[1].save(path)
            case(name)[0].decide(rows).to_csv(path.with_suffix(".csv"))
    if not (path := STORED / "embedded" / "function.model").exists():
        path.parent.mkdir(exist_ok=True)
        (study := study_of(*CASES["least_squares"], encoder=letters)).export(path)
        study.decide(rows).to_csv(path.with_suffix(".csv"))
