"""Total loss at the stop, for a number.

A row is accepted or rejected at a threshold, where a wrong acceptance loses 4 and a wrong rejection
1, or its outcome is estimated under absolute loss. A label's price, and loss plus spend, are shares
of the best constant action's loss over 10,000 uses. Random has as many random labels on the same
belief. The peer is scikit-learn's Gaussian process on random labels, with its best fixed budget in
hindsight. 10 seeds.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from number_tasks import (
    GAIN,
    LOSS,
    TASKS,
    constant_loss,
    decision_of,
    gaussian_process,
    loss_of,
    named,
    split,
    tested,
)
from scipy.stats import norm
from tasks import arguments, in_parallel, mean_and_error

import worthwhile as ww

PRICES = (0.004, 0.001)
USES, MOST = 10_000, 300
BUDGETS = (10, 15, 20, 30, 45, 65, 100, 150, 220, 300)


def ours(folder: Path, name: str, bar: float | None, price: float, seed: int) -> list[float]:
    """The labels bought, the loss, that of as many random labels, and the loss expected."""
    pool, answers, test, y = split(folder, name, seed)
    cost = price * USES * constant_loss(folder, name, bar)
    keys = {"data": {"pool": pool}, "decision": {"uses": USES, **decision_of(bar)}, "seed": seed}
    with ww.Study(**keys, sources={"lab": {"cost": cost}}, budget=MOST * cost) as study:
        while queries := study.ask():
            study.tell(queries[0].id, answers[int(queries[0].item) - 1])
        status, loss = study.status(), tested(study, bar, test, y)
    count = status.observations
    with ww.Study(**keys, sources={"lab": {"cost": cost}}) as study:
        study.add(pd.DataFrame({"item": range(1, count + 1), "answer": answers[:count]}))
        return [count, loss, tested(study, bar, test, y), -status.expected_payoff / USES]


def peer(folder: Path, name: str, seed: int) -> list[list[float]]:
    """The loss at each budget of random labels: when accepting, and when estimating."""
    pool, answers, test, y = split(folder, name, seed)
    bar, losses = next(bar for task, bar in TASKS if task == name), []
    for count in BUDGETS:
        with warnings.catch_warnings(action="ignore"):
            model = gaussian_process(pool).fit(pool[:count], answers[:count])
        mean, sd = model.predict(test, return_std=True)
        accepts = GAIN * norm.sf(bar, mean, sd) > LOSS * norm.cdf(bar, mean, sd)
        losses.append([loss_of(bar, accepts, y), loss_of(None, mean, y)])
    return losses


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=10)
    options = parser.parse_args()
    folder, seeds = options.tables, range(options.first_seed, options.first_seed + options.seeds)
    peers = {
        name: np.array(in_parallel(peer, [(folder, name, seed) for seed in seeds]))
        for name in dict(TASKS)
    }
    print("| Table | Decision | Price | Labels | Worthwhile | Random | Peer (labels)", end="")
    print(" | Expected ÷ actual loss |")
    print("| --- " * 8 + "|")
    for name, bar in TASKS:
        unit = constant_loss(folder, name, bar)
        for price in PRICES:
            runs = in_parallel(ours, [(folder, name, bar, price, seed) for seed in seeds])
            count, loss, random, expected = np.transpose(runs)
            fixed = peers[name][..., int(bar is None)] / unit + price * np.array(BUDGETS)
            best = int(fixed.mean(axis=0).argmin())
            totals = (mean_and_error(own / unit + price * count) for own in (loss, random))
            print(
                f"| {name} | {named(bar)} | {price} "
                f"| {count.mean():.0f} | {' | '.join(totals)} "
                f"| {mean_and_error(fixed[:, best])} ({BUDGETS[best]}) "
                f"| {expected.mean() / loss.mean():.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
