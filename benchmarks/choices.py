"""Choosing a model.

Each model's predictions are an option. There are 100,000 uses, a mistake costs 1, and a simulated
person's label the price. The study asks in batches of 25, and stops by itself. The figure is regret
plus spend, where regret is against the model that is best on the whole pool. The peers label random
rows, of all or of those where the models disagree, and take the model that is right on most. Each
is granted its best budget in hindsight, and is averaged over 400 orders. The last column is how
often the study's choice was the best, and the chance that it gave that. These sets are held out:
the constants were chosen on models trained on other tables.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from review import answer
from tasks import arguments, in_parallel, mean_and_error

import worthwhile as ww

SETS, PRICES, USES, BATCH, ORDERS = ("emotion", "cola", "qnli"), (10, 3, 1), 100_000, 25, 400


def regrets(rows: pd.DataFrame) -> pd.Series:
    right = rows.drop(columns="truth").eq(rows["truth"], axis=0).mean()
    return USES * (right.max() - right)


def chosen(rows: pd.DataFrame, price: float, seed: int) -> tuple[float, float, float, bool]:
    """The labels, the total, the chance that the study gives its choice, and whether it is best."""
    pool = rows.drop(columns="truth")
    options = {name: f"y == {name}" for name in pool}
    study = ww.Study(
        seed=seed,
        data={"pool": pool},
        decision={"outcomes": sorted({*rows["truth"]}), "uses": USES, "choose": options},
        sources={"person": {"cost": price}},
    )
    labels = 0
    while told := answer(study, rows["truth"].to_numpy(), BATCH):
        labels += told
    found = study.decide().iloc[0]
    regret = regrets(rows)[found["action"]]
    return labels, regret + price * labels, found["chance_best"], regret == 0


def random_regrets(rows: pd.DataFrame, only_disagreements: bool) -> np.ndarray:
    """The mean regret after each number of labels, from 0. Ties are broken at random."""
    models, rng, lost = (
        rows.drop(columns="truth"),
        np.random.default_rng(0),
        regrets(rows).to_numpy(),
    )
    right = models.eq(rows["truth"], axis=0).to_numpy()
    right = right[models.nunique(axis=1) > 1] if only_disagreements else right
    counts = (rng.permutation(right).cumsum(axis=0) for _ in range(ORDERS))
    found = [lost[(own + rng.random(len(lost)) / 2).argmax(axis=1)] for own in counts]
    return np.append(lost.mean(), np.mean(found, axis=0))


def run(folder: Path, name: str, price: float, seed: int) -> tuple[float, ...]:
    return chosen(pd.read_csv(folder / f"models_{name}.csv"), price, seed)


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=12)
    options = parser.parse_args()
    seeds, ratios = range(options.first_seed, options.first_seed + options.seeds), []
    jobs = [
        (options.tables, name, price, seed) for name in SETS for price in PRICES for seed in seeds
    ]
    found = np.reshape(in_parallel(run, jobs), (len(SETS), len(PRICES), len(seeds), -1))
    print(
        "| Set | Price | Labels | Worthwhile | Random | Disagreements | Ratios | Best (claimed) |"
    )
    print("| --- " * 8 + "|")
    for name, by_price in zip(SETS, found, strict=True):
        rows = pd.read_csv(options.tables / f"models_{name}.csv")
        curves = [random_regrets(rows, own) for own in (False, True)]
        for price, (labels, totals, chances, hits) in zip(
            PRICES, by_price.swapaxes(1, 2), strict=True
        ):
            peers = [np.min(own + price * np.arange(len(own))) for own in curves]
            ratios.append(totals.mean() / peers)
            print(
                f"| {name} | {price} | {labels.mean():.0f} | {mean_and_error(totals, 0)} "
                f"| {peers[0]:.0f} | {peers[1]:.0f} | {ratios[-1][0]:.2f}, {ratios[-1][1]:.2f} "
                f"| {hits.mean():.0%} ({chances.mean():.0%}) |"
            )
    first, second = np.exp(np.log(ratios).mean(axis=0))
    print(f"\nIn geometric mean, the ratios are {first:.3f} and {second:.3f}.")


if __name__ == "__main__":
    main()
