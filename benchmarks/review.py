"""Reviewing a model's answers.

The pool itself is decided, a mistake costs 1, and a simulated person, who gives the data's truth,
costs the price. The study has every column but the truth, with no encoder, and runs to its own stop
in batches of 20, or of 500 on ImageNet. The figure is spend plus mistakes, a row. The rule reviews
a row if 1 − confidence is above the price. Hindsight is the best confidence threshold, chosen
knowing all the truth. ImageNet is held out. The prior's widths were chosen with an eye on the other
two sets. Misinformation's `source` column all but gives its answers away.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from tasks import arguments, in_parallel, mean_and_error

import worthwhile as ww

BATCHES, PRICES = {"stance": 20, "misinfo": 20, "imagenet": 500}, (0.3, 0.2, 0.1, 0.05)


def study_of(rows: pd.DataFrame, price: float, seed: int = 0) -> ww.Study:
    return ww.Study(
        seed=seed,
        data={"pool": rows.drop(columns="truth")},
        belief={"prediction": "prediction", "confidence": "confidence"},
        decision={"outcomes": sorted({*rows["truth"], *rows["prediction"]}), "mistake": 1},
        sources={"person": {"cost": price}},
    )


def answer(study: ww.Study, truth: np.ndarray, count: int) -> int:
    """Ask for a batch and tell it. Returns its size."""
    for query in (queries := study.ask(count)):
        study.tell(query.id, truth[int(query.item or 0) - 1])
    return len(queries)


def reviewed(rows: pd.DataFrame, price: float, batch: int, seed: int) -> tuple[float, ...]:
    """The share of the rows that were reviewed, the total, and the expected and real mistakes."""
    study, truth = study_of(rows, price, seed), rows["truth"].astype(str).to_numpy()
    while answer(study, truth, batch):
        pass
    status, wrong = study.status(), np.sum(study.decide()["action"].to_numpy() != truth)
    shares = status.observations / len(rows), (status.spent + wrong) / len(rows)
    return *shares, -status.expected_payoff, wrong


def thresholds(rows: pd.DataFrame, price: float) -> tuple[float, float, float]:
    """The totals of trusting the model, of the rule, and of the best threshold."""
    is_wrong = rows["truth"] != rows["prediction"]
    savings = (is_wrong - price).groupby(rows["confidence"]).sum() / len(rows)
    ruled, trusted = savings[1 - savings.index > price + 1e-9].sum(), is_wrong.mean()
    return trusted, trusted - ruled, trusted - max(0, savings.cumsum().max())


def run(folder: Path, name: str, price: float, seed: int) -> tuple[float, ...]:
    return reviewed(pd.read_csv(folder / f"{name}.csv"), price, BATCHES[name], seed)


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=1)
    options = parser.parse_args()
    cells = [(name, price) for name in BATCHES for price in PRICES]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [(options.tables, *cell, seed) for cell in cells for seed in seeds]
    found, ratios = np.reshape(in_parallel(run, jobs), (len(cells), len(seeds), 4)).mean(axis=1), []
    print("| Set | Price | Reviewed | Worthwhile | Trust it | The rule | Hindsight | Ratio", end="")
    print(" | Mistakes left: expected and real |\n" + "| --- " * 9 + "|")
    for (name, price), (share, total, expected, real) in zip(cells, found, strict=True):
        peers = thresholds(pd.read_csv(options.tables / f"{name}.csv"), price)
        ratios.append(total / peers[-1])
        totals = " | ".join(f"{own:.3f}" for own in (total, *peers, ratios[-1]))
        print(f"| {name} | {price} | {share:.0%} | {totals} | {expected:,.0f} and {real:,.0f} |")
    print(
        f"\nOver the cells, the ratio is {mean_and_error(ratios)}, and at worst {max(ratios):.3f}."
    )


if __name__ == "__main__":
    main()
