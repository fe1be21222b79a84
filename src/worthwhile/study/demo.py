"""The demo: a real study of scikit-learn's breast cancer data, with invented prices."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from worthwhile.decisions import PayoffTable
from worthwhile.errors import WorthwhileError
from worthwhile.study.file import read_study_file
from worthwhile.study.replay import Exam, Point, Progress, Replay, follow, lead
from worthwhile.study.study import Study

RANDOM_RUNS = 10
STUDY_FILE = """\
# The Wisconsin diagnostic breast cancer data (Wolberg, Mangasarian, Street and Street; CC BY 4.0).
# The money is invented for the demo.
kind = "label"

[data]
pool = "samples.csv"
id = "sample"
ignore = ["diagnosis"]   # hidden from the model, and looked up when a label is bought

[decision]
uses = 1000              # patients whom the model will screen

[decision.payoff]
discharge = { benign = 0, malignant = -5000 }
refer = { benign = -500, malignant = 0 }

[sources.pathologist]
cost = 600
"""


@dataclass(frozen=True)
class Demo:
    study: Path
    reason: str
    held_out: int
    replay: Replay
    nothing: Point
    everything: Point


def run_demo(parent: Path, seed: int, progress: Progress) -> Demo:
    """Run the study in a new folder under `parent`, and the alternatives in memory."""
    data = load_breast_cancer(as_frame=True)
    rows = data.data.assign(diagnosis=data.target_names[data.target])
    rows.insert(0, "sample", [f"s{n:03}" for n in range(1, len(rows) + 1)])
    rows = rows.iloc[np.random.default_rng(seed).permutation(len(rows))]
    pool, test = rows[: len(rows) * 3 // 5], rows[len(rows) * 3 // 5 :]
    path = _write_study(parent, pool)

    declared: dict[str, Any] = {**read_study_file(path), "ledger": None}
    decision = PayoffTable.of(declared["decision"]["payoff"])
    answers = pd.Index(decision.outcomes).get_indexer(test["diagnosis"])
    weights = np.full(len(test), declared["decision"]["uses"] / len(test))
    exam = Exam(decision, test, answers, weights)
    truth = dict(zip(pool["sample"], pool["diagnosis"], strict=True))

    # A ledger named by the environment is some other study's.
    with Study(**{**declared, "ledger": path.with_suffix(".db")}) as study:
        ours = lead(study, truth, exam, len(pool), lambda: progress("evsi", 0))
        reason = study.status().reason
    randoms = []
    for run in range(1, RANDOM_RUNS + 1):
        with Study(**declared, policy="random", seed=run) as study:
            progress("random", run)
            randoms.append(follow(study, truth, exam, ours, lambda: None))
    with Study(**declared) as study:
        price = declared["sources"]["pathologist"]["cost"]
        study.add(pool.rename(columns={"diagnosis": "answer"}), cost=price)
        everything = Point(len(pool), study.status().spent, exam.loss(study))
    replay = Replay({"evsi": [ours], "random": randoms}, "$")
    return Demo(path, reason, len(test), replay, ours.points[0], everything)


def _write_study(parent: Path, pool: pd.DataFrame) -> Path:
    names = ("worthwhile-demo" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    folder = next(parent / name for name in names if not (parent / name).exists())
    try:
        folder.mkdir()
        pool.to_csv(folder / "samples.csv", index=False)
        (folder / "cancer.toml").write_text(STUDY_FILE, encoding="utf-8")
    except OSError as error:
        raise WorthwhileError(f"{folder}: cannot write here ({error.strerror}).") from None
    return folder / "cancer.toml"
