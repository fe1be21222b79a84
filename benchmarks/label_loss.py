"""Total loss at the stop.

For each of 20 seeds the rows are shuffled into a pool of 1,000 (at most 60%) and a test set of up
to 2,000. Ten labels are given and charged, and at most 300 are bought. Total loss is test loss plus
spend. It and the price are shares of what the best constant action would lose over the whole end
use, so above 1 it was better to buy nothing.

The peer is logistic regression that asks for the row nearest the cost threshold, with the fixed
budget that proved best for that task and price. Random and margin run on Worthwhile's own belief,
with as many labels as it bought on that seed. The last column is the loss that `status` expected
over the test loss: below 1 it expected too little.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from tasks import BINARY, GIVEN, Task, arguments, binary_task, in_parallel, mean_and_error

PRICES = np.array([0.004, 0.002, 0.001])
MOST, USES = 300, 10_000
BASELINES = ("random", "margin")


def product(tables: Path, name: str, seed: int) -> np.ndarray:
    """For each price: the labels bought, the loss that `status` expected, the test loss, and the
    test loss of each baseline given as many labels.

    With one price for all rows the order of queries does not depend on it. So one ledger serves
    all three: when the study stops, its price is lowered and it goes on.
    """
    task = binary_task(tables, name)
    (pool, test), c = task.split(seed), task.constant_loss
    result, labels = np.zeros((len(PRICES), 3 + len(BASELINES))), GIVEN
    with tempfile.TemporaryDirectory() as folder:
        for row, price in zip(result, PRICES, strict=True):
            with pool.study(
                USES, price * c * USES, seed=seed, ledger=Path(folder, "a.db")
            ) as study:
                while labels < MOST and pool.answer(study):
                    labels += 1
                expected = -study.status().expected_payoff / USES / c
                row[:3] = labels, expected, test.loss(study.decide(test.rows)["action"]) / c
    for column, policy in enumerate(BASELINES, start=3):
        study, labels = pool.study(USES, 1, seed=seed, policy=policy), GIVEN
        for row in result:
            while labels < row[0] and pool.answer(study, force=True):
                labels += 1
            row[column] = test.loss(study.decide(test.rows)["action"]) / c
    return result


def peer(task: Task, seed: int, most: int = MOST) -> np.ndarray:
    """Test loss after each number of labels from 10 on, asking nearest the cost threshold."""
    pool, test = task.split(seed)
    rows, size = pd.concat([pool.rows, test.rows], ignore_index=True), len(pool.rows)
    numeric = rows.select_dtypes("number").columns
    known = rows[numeric][:size]
    rows[numeric] = (rows[numeric] - known.mean()) / known.std().replace(0, 1)
    x = pd.get_dummies(rows).fillna(0).to_numpy(dtype=float)
    threshold = task.costs[1, 0] / (task.costs[1, 0] + task.costs[0, 1])
    model, chosen, losses = LogisticRegression(max_iter=1000), list(range(GIVEN)), []
    while len(chosen) <= most:
        y = pool.classes[chosen]
        if len(set(y)) > 1:
            positive = model.fit(x[chosen], y).predict_proba(x)[:, 1]
        else:  # it cannot be fitted yet: use Laplace's rule, and take the rows as they come
            positive = np.full(len(x), (y.sum() + 1) / (len(y) + 2))
        losses.append(test.loss(positive[size:] > threshold) / task.constant_loss)
        distance = np.abs(positive[:size] - threshold)
        distance[chosen] = np.inf
        chosen.append(int(distance.argmin()))
    return np.array(losses)


def geometric_ratio(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Over cells, of mean totals (cells, seeds), with a jackknife standard error over seeds."""
    seeds = ours.shape[1]

    def ratio(kept: np.ndarray) -> float:
        return float(np.exp(np.log(ours[:, kept].mean(1) / theirs[:, kept].mean(1)).mean()))

    partial = [ratio(np.arange(seeds) != seed) for seed in range(seeds)]
    return f"{ratio(np.ones(seeds, bool)):.3f} ± {np.std(partial) * np.sqrt(seeds - 1):.3f}"


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [(options.tables, name, seed) for name in BINARY for seed in seeds]
    ours = np.reshape(in_parallel(product, jobs), (len(BINARY), len(seeds), len(PRICES), -1))
    tasks = [(binary_task(tables, name), seed) for tables, name, seed in jobs]
    curves = np.reshape(in_parallel(peer, tasks), (len(BINARY), len(seeds), -1))
    print("| Task | Price | Labels | Worthwhile | Peer (labels) | Ratio | Random | Margin", end="")
    print(" | Expected ÷ actual loss |")
    print("| --- " * 9 + "|")
    cells = []
    for task, name in enumerate(BINARY):
        for position, price in enumerate(PRICES):
            labels, expected, *losses = ours[task, :, position].T
            evsi, random, margin = (loss + price * labels for loss in losses)
            totals = curves[task] + price * np.arange(GIVEN, MOST + 1)
            budget = totals.mean(axis=0).argmin()
            best = totals[:, budget]
            cells.append([evsi, best, random, margin])
            print(
                f"| {name} | {price} | {labels.mean():.0f} | {mean_and_error(evsi)} "
                f"| {mean_and_error(best)} ({budget + GIVEN}) | {evsi.mean() / best.mean():.2f} "
                f"| {mean_and_error(random)} | {mean_and_error(margin)} "
                f"| {expected.mean() / losses[0].mean():.2f} |"
            )
    evsi, *others = np.transpose(cells, (1, 0, 2))
    print("\n| Worthwhile ÷ | Geometric mean | Worst cell |\n| --- | --- | --- |")
    for name, other in zip(("peer with hindsight", *BASELINES), others, strict=True):
        worst = (evsi.mean(axis=1) / other.mean(axis=1)).max()
        print(f"| {name} | {geometric_ratio(evsi, other)} | {worst:.2f} |")


if __name__ == "__main__":
    main()
