"""The demo: a real study of scikit-learn's breast cancer data, with invented prices."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from worthwhile.decisions import PayoffTable
from worthwhile.demos.folder import new_folder
from worthwhile.simulation.holdout import Evaluator
from worthwhile.simulation.replay import Point, Progress, Replay, follow, lead
from worthwhile.study.file import read_study_file
from worthwhile.study.study import Study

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
    """`study` and `reason` are the first split's. `nothing` and `everything` are means."""

    study: Path
    reason: str
    replay: Replay
    nothing: Point
    everything: Point


def run_demo(parent: Path, runs: int, progress: Progress) -> Demo:
    """Run the study on `runs` splits of the patients, because one missed case moves a single
    result a lot. The first is kept in a new folder under `parent`, and the rest run in memory.
    """
    data = load_breast_cancer(as_frame=True)
    rows = data.data.assign(diagnosis=data.target_names[data.target])
    rows.insert(0, "sample", [f"s{n:03}" for n in range(1, len(rows) + 1)])
    truth = dict(zip(rows["sample"], rows["diagnosis"], strict=True))
    orders = (np.random.default_rng(split).permutation(len(rows)) for split in range(runs))
    splits = [[rows.take(part) for part in np.split(o, [len(o) * 3 // 5])] for o in orders]
    path = _write_study(parent, splits[0][0])

    declared = read_study_file(path)
    decision = PayoffTable.of(declared["decision"]["payoff"])
    price = declared["sources"]["pathologist"]["cost"]
    ours, randoms, reasons, full_losses = [], [], [], []
    for split, (pool, test) in enumerate(splits):
        answers = np.equal.outer(test["diagnosis"].to_numpy(), decision.outcomes).astype(float)
        weights = np.full(len(test), declared["decision"]["uses"] / len(test))
        evaluator, step = (
            Evaluator(decision, test, answers, weights),
            partial(progress, "evsi", split),
        )
        keys = declared | {"data": declared["data"] | {"pool": pool}, "seed": split, "ledger": None}
        # The ledger is named here, since one named by the environment is some other study's.
        kept = declared | {"ledger": path.with_suffix(".db")}
        with Study(**(keys if split else kept)) as study:
            ours.append(lead(study, truth, evaluator, len(pool), step))
            reasons.append(study.status().reason)
        with Study(**keys, policy="random") as study:
            randoms.append(follow(study, truth, evaluator, ours[-1], lambda: None))
        with Study(**keys) as study:
            study.add(pool.rename(columns={"diagnosis": "answer"}))
            full_losses.append(evaluator.loss(study))
    nothing = Point(0, 0, fmean(trace.points[0].loss for trace in ours))
    everything = Point(len(pool), len(pool) * price, fmean(full_losses))
    replay = Replay({"evsi": ours, "random": randoms}, "$")
    return Demo(path, reasons[0], replay, nothing, everything)


def _write_study(parent: Path, pool: pd.DataFrame) -> Path:
    with new_folder(parent) as folder:
        pool.to_csv(folder / "samples.csv", index=False)
        (folder / "cancer.toml").write_text(STUDY_FILE, encoding="utf-8")
    return folder / "cancer.toml"
