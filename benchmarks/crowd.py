"""Crowds.

The share of items right, %. Dawid–Skene is crowd-kit's, and the majority's ties count in
proportion. The last two columns are studies that may buy a quarter of the recorded votes, over 4
seeds. A quarter of music's votes is about one an item.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from tasks import in_parallel, mean_and_error

import worthwhile as ww
from worthwhile.simulation.replay import replay

NAMES = ("bluebirds", "music", "polarity", "weather")


def read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    votes, truth = (
        pd.read_csv(folder / f"{name}.{own}.csv", dtype=str) for own in ("labels", "truth")
    )
    return votes, truth.set_index("item")["label"]


def routed(folder: Path, name: str, policy: str, seed: int) -> float:
    """Votes are so cheap that the study does not stop before it has a quarter of them."""
    votes, truth = read(folder, name)
    payoff = {a: {y: float(a == y) for y in sorted({*truth})} for a in sorted({*truth})}
    keys = {
        "seed": seed,
        "data": {"pool": truth.reset_index(), "id": "item"},
        "decision": {"payoff": payoff},
        "sources": {"crowd": {"cost": 1e-9, "accuracy": "learn"}},
    }
    arguments = "label", [policy], 1, len(votes) // 4, lambda *_: None
    (trace,) = replay(keys, name, *arguments, votes=folder / f"{name}.labels.csv").traces[policy]
    return 100 * (1 - trace.mark.loss / len(truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowd", type=Path, help="the folder of NAME.labels.csv and NAME.truth.csv")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(
        "| Set | Majority | Dawid–Skene | Worthwhile | Its confidence | A quarter, routed ", end=""
    )
    print("| A quarter, at random |\n" + "| --- " * 7 + "|")
    for name in NAMES:
        votes, truth = read(options.crowd, name)
        counts = pd.crosstab(votes["item"], votes["label"]).loc[truth.index]
        tied = counts.eq(counts.max(axis=1), axis=0)
        majority = ((tied * pd.get_dummies(truth)).sum(axis=1) / tied.sum(axis=1)).mean()
        peer = DawidSkene().fit_predict(votes.set_axis(["task", "worker", "label"], axis=1))
        ours = ww.aggregate(votes).labels.loc[truth.index]
        shares = [majority, (peer[truth.index] == truth).mean(), (ours["label"] == truth).mean()]
        cells = [f"{100 * own:.1f}" for own in (*shares, ours.iloc[:, 1:].max(axis=1).mean())]
        jobs = [(options.crowd, name, policy, s) for policy in ("evsi", "random") for s in seeds]
        cells += [mean_and_error(own, 1) for own in np.reshape(in_parallel(routed, jobs), (2, -1))]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
