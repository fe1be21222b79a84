"""Crowds that share their errors.

The consensus of all the votes, with no known answers, with 40 drawn at random (the mean of 20
draws), and with the 40 items that looked most doubtful. Figures are percentages of the other items.
"Off" is the mean distance of one draw's confidence from its share right. "Covered" is how often a
90% interval holds the number of mistakes, and "Behind" how often a majority vote is better by over
half a point. The calibration's prior was chosen on barzan, bluebirds and music. Polarity and
weather were held out, except that the treatment of doubtful items was set after seeing all five.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import worthwhile as ww

NAMES, KNOWN = ("barzan", "bluebirds", "music", "polarity", "weather"), 40


def scores(votes: pd.DataFrame, truth: pd.Series, known: pd.Index, seed: int) -> list[float]:
    """The shares right by majority and by consensus, the confidence, and the two checks."""
    found = ww.aggregate(votes, known=truth[known].reset_index() if len(known) else None)
    truth, rng = truth.drop(known), np.random.default_rng(seed)
    counts = pd.crosstab(votes["item"], votes["label"]).loc[truth.index]
    tied = counts.eq(counts.max(axis=1), axis=0)
    majority = ((tied * pd.get_dummies(truth)).sum(axis=1) / tied.sum(axis=1)).mean()
    labels = found.labels.loc[truth.index]
    right, sure = np.mean(labels["label"] == truth), labels.iloc[:, 1:].max(axis=1).to_numpy()
    chances = expit(logit(sure) + found.log_odds_sd * rng.normal(size=(2000, 1)))
    low, high = np.quantile((rng.random(chances.shape) < chances).mean(axis=1), [0.05, 0.95])
    return [majority, right, sure.mean(), low <= right <= high, majority - right > 0.005]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowd", type=Path, help="the folder of NAME.labels.csv and NAME.truth.csv")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    print("| Set | Known | Majority | Right | Confidence | Off | Covered | Behind |")
    print("| --- " * 8 + "|")
    for name in NAMES:
        votes, truth = (
            pd.read_csv(options.crowd / f"{name}.{own}.csv", dtype=str)
            for own in ("labels", "truth")
        )
        truth = truth.set_index("item")["label"]
        sure = ww.aggregate(votes).labels.iloc[:, 1:].max(axis=1)
        cases = {
            "none": [truth.index[:0]],
            "at random": [truth.sample(KNOWN, random_state=s).index for s in range(options.seeds)],
            "doubtful": [sure.nsmallest(KNOWN).index],
        }
        for case, draws in cases.items():
            found = 100 * np.array([scores(votes, truth, own, n) for n, own in enumerate(draws)])
            *shares, covered, behind = found.mean(axis=0)
            cells = [f"{own:.1f}" for own in (*shares, np.abs(found[:, 2] - found[:, 1]).mean())]
            print(
                f"| {name} | {case} | {' | '.join(cells)} | {covered:.0f} | {behind:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
