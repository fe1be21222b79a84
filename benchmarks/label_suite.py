"""Thirty-two tables, half of them held out.

The constants were chosen on half `a`, and half `b` was run only after they were set. One rule was
added after that first run, in which early stops left `b` a total of 0.651: the stop's allowance for
what the first 40 labels teach the kernel. So `b` is held out for all but that rule. For each of
10 seeds the rows are shuffled into a pool of 1,000 (at most 60%) and a test set of up to 2,000. Ten
labels are given and charged, and the study runs to its own stop, or to 200 labels. Losses are
shares of what the best constant action would lose over 10,000 uses, and a label costs 0.002 of
that. Total is test loss plus spend, so above 1 it was better to buy nothing.

The peer is logistic regression that asks for the row nearest the cost threshold, with the fixed
budget that proved best for that table. Means over tables are geometric. The gain promised is the
sum of the values of labels 11 to 60, which are bought even after the stop. It is close if it is
within a factor of 1.5, or within 0.05, of the real gain.
"""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
from label_loss import geometric_ratio, peer
from tasks import GIVEN, Task, arguments, in_parallel, mean_and_error

PRICE, USES, MOST, PROMISED_TO = 0.002, 10_000, 200, 60


@functools.cache
def suite_task(folder: Path, name: str) -> Task:
    costs = pd.read_csv(folder / "tasks.csv", index_col="name").loc[name]
    rows = pd.read_csv(folder / f"{name}.csv")
    classes = (rows.pop("truth") == "pos").to_numpy(dtype=int)
    return Task(rows, classes, np.array([[0, costs["miss"]], [costs["false_alarm"], 0]], float))


def product(task: Task, seed: int) -> dict[str, float]:
    """What the study said at its stop, what was real, and the gain promised and real."""
    (pool, test), unit = task.split(seed), task.constant_loss * USES
    study = pool.study(USES, PRICE * unit, seed=seed)
    found, labels, promised = {}, GIVEN, 0.0

    def loss() -> float:
        return test.loss(study.decide(test.rows)["action"]) / task.constant_loss

    first = loss()
    while not found or labels < PROMISED_TO:
        queries = study.ask() if not found and labels < MOST else []
        if not (queries or found):
            status = study.status()
            payoffs = status.expected_payoff, status.payoff_high, status.payoff_low
            found = dict(zip(("expected", "low", "high"), -np.array(payoffs) / unit, strict=True))
            found |= {"labels": labels, "loss": loss()}
            continue
        (query,) = queries or study.ask(force=True)
        study.tell(query.id, pool.classes[int(query.item or 0) - 1])
        labels, promised = labels + 1, promised + query.value / unit
        if labels == PROMISED_TO:
            gains = {"promised": promised, "gain": first - loss()}
    return found | gains


def with_peer(folder: Path, name: str, seed: int) -> tuple[dict[str, float], np.ndarray]:
    task = suite_task(folder, name)
    return product(task, seed), peer(task, seed, MOST) + PRICE * np.arange(GIVEN, MOST + 1)


def is_close(promised: pd.Series, gain: pd.Series) -> pd.Series:
    return promised.between(gain / 1.5, 1.5 * gain) | ((promised - gain).abs() <= 0.05)


def summary(runs: pd.DataFrame) -> dict[str, str]:
    tables = runs.groupby("table").mean(numeric_only=True)
    ours, theirs = (runs.pivot(index="table", columns="seed", values=v) for v in ("total", "peer"))
    covered = runs["loss"].between(runs["low"], runs["high"])
    ratios = runs["expected"] / runs["loss"]
    close = is_close(tables["promised"], tables["gain"])
    return {
        "Total": f"{np.exp(np.log(tables['total']).mean()):.3f}",
        "Total ÷ the peer's with hindsight": geometric_ratio(ours.to_numpy(), theirs.to_numpy()),
        "The worst table's total": f"{tables['total'].max():.2f}",
        "Tables where buying nothing was better": f"{sum(tables['total'] > 1)} of {len(tables)}",
        "Runs that expect under half their loss": f"{np.mean(ratios < 0.5):.1%}",
        "Median of expected ÷ real loss": f"{ratios.median():.2f}",
        "Runs whose 90% interval holds the loss": f"{covered.mean():.1%}",
        "The interval's mean width": f"{(runs['high'] - runs['low']).mean():.2f}",
        "Tables where the gain promised is close": f"{close.sum()} of {len(tables)}",
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    halves = pd.read_csv(options.tables / "tasks.csv", index_col="name")["half"].sort_index()
    jobs = [(name, seed) for name in halves.index for seed in seeds]
    ours, curves = zip(
        *in_parallel(with_peer, [(options.tables, *job) for job in jobs]), strict=True
    )
    runs = pd.DataFrame(jobs, columns=["table", "seed"]).join(pd.DataFrame(ours))
    totals = np.reshape(curves, (len(halves), len(seeds), -1))
    runs["peer"] = np.concatenate([own[:, own.mean(axis=0).argmin()] for own in totals])
    runs["total"], runs["half"] = runs["loss"] + PRICE * runs["labels"], runs["table"].map(halves)

    parts = [summary(runs[runs["half"].isin([*own])]) for own in ("b", "a", "ab")]
    print("| Figure | Half `b`, held out | Half `a` | Both |\n" + "| --- " * 4 + "|")
    for name in parts[0]:
        print(f"| {name} | {' | '.join(part[name] for part in parts)} |")
    print(
        "\n| Table | Half | Labels | Total | Peer | Loss expected | Real | Gain promised | Real |"
    )
    print("| --- " * 9 + "|")
    for (half, name), own in runs.groupby(["half", "table"]):
        means = own[["peer", "expected", "loss", "promised", "gain"]].mean()
        cells = [f"{own['labels'].mean():.0f}", mean_and_error(own["total"], 2)]
        print(f"| {name} | {half} | {' | '.join([*cells, *map('{:.2f}'.format, means)])} |")


if __name__ == "__main__":
    main()
