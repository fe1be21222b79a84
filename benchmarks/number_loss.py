"""Label studies of a number: loss plus spend at the study's own stop, against fixed budgets."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from number_tasks import gaussian_process, table
from scipy.stats import norm
from tasks import arguments, in_parallel, mean_and_error

import worthwhile as ww

# The table, and the outcome below which accepting a row loses. With none, it is to be estimated.
TASKS = [("concrete", 30.0), ("concrete", None), ("abalone", 8.5), ("abalone", None)]
PRICES = (0.004, 0.001)
GAIN, LOSS, USES, MOST = 1, 4, 10_000, 300
BUDGETS = (10, 15, 20, 30, 45, 65, 100, 150, 220, 300)


def loss_of(bar: float | None, actions: np.ndarray, y: np.ndarray) -> float:
    if bar is None:
        return float(np.abs(actions - y).mean())
    return float(np.where(y >= bar, GAIN * ~actions, LOSS * actions).mean())


def split(folder: Path, name: str, seed: int) -> tuple[pd.DataFrame, ...]:
    rows, y = table(folder, name)
    order = np.random.default_rng(seed).permutation(len(y))
    pool, test = np.split(order, [min(1000, int(0.6 * len(y)))])
    return rows.iloc[pool], y[pool], rows.iloc[test[:2000]], y[test[:2000]]


def constant_loss(folder: Path, name: str, bar: float | None) -> float:
    y = table(folder, name)[1]
    actions = [np.median(y)] if bar is None else [np.True_, np.False_]
    return min(loss_of(bar, action, y) for action in actions)


def ours(folder: Path, name: str, bar: float | None, price: float, seed: int) -> list[float]:
    """The labels bought, the loss, that of as many random labels, and the loss expected."""
    pool, answers, test, y = split(folder, name, seed)
    decision: dict = {"loss": "absolute"}
    if bar is not None:
        accept, reject = f"where(y >= {bar}, 0, {-LOSS})", f"where(y >= {bar}, {-GAIN}, 0)"
        decision = {"payoff": {"accept": accept, "reject": reject}}
    cost = price * USES * constant_loss(folder, name, bar)
    keys = {"data": {"pool": pool}, "decision": {"uses": USES, **decision}, "seed": seed}

    def tested(study: ww.Study) -> float:
        actions = study.decide(test)["action"].to_numpy()
        return loss_of(bar, actions if bar is None else actions == "accept", y)

    with ww.Study(**keys, sources={"lab": {"cost": cost}}, budget=MOST * cost) as study:
        while queries := study.ask():
            study.tell(queries[0].id, answers[int(queries[0].item) - 1])
        status, loss = study.status(), tested(study)
    count = status.observations
    with ww.Study(**keys, sources={"lab": {"cost": cost}}) as study:
        study.add(pd.DataFrame({"item": range(1, count + 1), "answer": answers[:count]}))
        return [count, loss, tested(study), -status.expected_payoff / USES]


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
    print("| Table | Decision | Price | Labels | Worthwhile | Random | Peer (labels) | Hope |")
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
                f"| {name} | {'estimate' if bar is None else f'accept from {bar:g}'} | {price} "
                f"| {count.mean():.0f} | {' | '.join(totals)} "
                f"| {mean_and_error(fixed[:, best])} ({BUDGETS[best]}) "
                f"| {expected.mean() / loss.mean():.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
