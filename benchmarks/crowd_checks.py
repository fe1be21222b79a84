"""Check questions.

A study starts with votes on all of 600 rows. A mistake costs 1, and a simulated expert, who is
always right, costs 0.2. It buys up to 20 answers at a time until it stops. The votes are a crowd's,
or GPT-4o's on headlines whose one input is their topic, or on mushroom those of a logistic
regression that was trained on 60 other rows. A declared accuracy is the true one. Shares are
percentages of all the rows, and the last column is mistakes plus spend.
3 seeds. Polarity has only 500 rows. The size of the sample of checks was set after seeing these
sets, and the least error rate of a lone source after seeing mushroom. GPT-4o's own votes are 80.6%
right on these rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from tasks import in_parallel

import worthwhile as ww

ROWS, TRAINED, PRICE = 600, 60, 0.2
CASES = [
    ("mushroom", "learned"),
    ("mushroom", "declared"),
    ("misinfo", "learned"),
    ("barzan", "learned"),
    ("polarity", "learned"),
]
Case = tuple[pd.DataFrame, pd.Series, pd.DataFrame]


def read(data: Path, name: str, seed: int) -> Case:
    """The rows' inputs and true classes, by item, and the votes."""
    if (path := data / "crowd" / f"{name}.truth.csv").exists():
        truth = pd.read_csv(path, dtype=str, index_col="item")["label"]
        truth = truth.sample(frac=1, random_state=seed)[:ROWS]
        votes = pd.read_csv(path.with_name(f"{name}.labels.csv"), dtype=str)
        votes = votes[votes["item"].isin(truth.index)]
        return (
            pd.DataFrame(index=truth.index),
            truth,
            votes.set_axis(["id", "source", "answer"], axis=1),
        )
    folder = "tables" if name == "mushroom" else "predictions"
    rows = pd.read_csv(data / folder / f"{name}.csv").sample(frac=1, random_state=seed).rename(str)
    if name == "mushroom":
        truth, x = rows.pop("class"), pd.get_dummies(rows)
        said = LogisticRegression().fit(x[-TRAINED:], truth[-TRAINED:]).predict(x)
    else:
        truth, said, rows = rows["truth"], rows["prediction"].to_numpy(), rows[["topic"]]
    votes = pd.DataFrame({"id": rows.index, "source": "model", "answer": said})
    return rows[:ROWS], truth[:ROWS], votes[:ROWS]


def run(data: Path, name: str, accuracy: str, seed: int) -> list[float]:
    """The share right and the confidence before and after, the answers bought, and the total."""
    rows, truth, votes = read(data, name, seed)
    classes = sorted({*truth})
    share = float(np.mean(votes["answer"].to_numpy() == truth[votes["id"]].to_numpy()))
    model = {"cost": 1, "accuracy": share if accuracy == "declared" else "learn"}
    with ww.Study(
        data={"pool": rows.rename_axis("id").reset_index(), "id": "id"},
        decision={"payoff": {a: {y: -float(a != y) for y in classes} for a in classes}},
        sources={"model": model, "expert": {"cost": PRICE}},
        seed=seed,
    ) as study:

        def shares() -> list[float]:
            found = study.decide()
            right = np.mean(found["action"].to_numpy() == truth.to_numpy())
            return [100 * right, 100 * (1 + found["expected_payoff"].mean())]

        study.add(votes)
        before, bought = shares(), 0
        while queries := study.ask(20, source="expert"):
            for query in queries:
                study.tell(query.id, truth[query.item])
            bought += len(queries)
        after = shares()
        return [*before, bought, *after, len(truth) * (1 - after[0] / 100) + PRICE * bought]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds tables, predictions and crowd")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Votes | Accuracy | Right | Confidence | Bought | Then right | Confidence | Total |")
    print("| --- " * 8 + "|")
    for name, accuracy in CASES:
        jobs = [(options.data, name, accuracy, seed) for seed in range(options.seeds)]
        cells = " | ".join(f"{own:.1f}" for own in np.mean(in_parallel(run, jobs), axis=0))
        print(f"| {name} | {accuracy} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
