"""An LLM's stated confidence.

GPT-4o's recorded answers are bought at 0.002 by `run`, and then a simulated person, who is always
right, is run at 0.2. The pool itself is decided, and a mistake costs 1. The study sees no text, so
only the votes and their confidences tell rows apart. The total is spend plus mistakes, a row. One
seed. Both sets were seen when the confidence's prior was set.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import worthwhile as ww
from worthwhile.study.running import run


def reviewed(rows: pd.DataFrame, stated: list[float | None]) -> str:
    """The table's cells for one study. The pool has no inputs, so its sources are given queries."""
    study = ww.Study(
        data={"pool": pd.DataFrame({"row": range(len(rows))}), "id": "row"},
        decision={"outcomes": sorted(set(rows["truth"])), "mistake": 1},
        sources={"llm": {"cost": 0.002, "accuracy": "learn"}, "person": {"cost": 0.2}},
    )
    said, truth = rows["prediction"].to_numpy(), rows["truth"].to_numpy()

    def llm(query: ww.Query) -> dict[str, object]:
        return {"answer": said[int(query.item)], "confidence": stated[int(query.item)]}

    list(run(study, llm, "llm"))
    checked = [int(query.item) for query, _ in run(study, lambda q: truth[int(q.item)], "person")]
    decided, is_wrong = study.decide(), said != truth
    mistakes = np.sum(decided["action"].to_numpy() != truth)
    total = (study.answers()["cost"].sum() + mistakes) / len(rows)
    return (
        f"{is_wrong.mean():.1%} | {len(checked)} | {is_wrong[checked].mean():.1%} | "
        f"{mistakes} | {-decided['expected_payoff'].sum():.0f} | {total:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    folder = parser.parse_args().predictions
    print("| Set | Confidence | Wrong | Reviewed | Wrong of those | Mistakes | Expected | Total |")
    print("| --- " * 8 + "|")
    for name in ("stance", "misinfo"):
        rows = pd.read_csv(folder / f"{name}.csv")
        stated = rows["confidence"]
        variants = {
            "none": [None] * len(rows),
            "as stated": stated.tolist(),
            "shuffled": stated.sample(frac=1, random_state=0).tolist(),
            "inverted": (1 - stated).tolist(),
        }
        for variant, own in variants.items():
            print(f"| {name} | {variant} | {reviewed(rows, own)} |", flush=True)


if __name__ == "__main__":
    main()
