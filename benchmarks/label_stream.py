"""A stream.

Loss plus spend over 1,000 spambase messages, after 10 given labels. The peer is logistic regression
that asks about the rows with most at stake, at the fixed rate that is best in hindsight. 6 seeds.
"""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from tasks import GIVEN, arguments, binary_task, in_parallel, mean_and_error

PRICES = (0.2, 0.5, 1.5)
RATES = (0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1)
LENGTH = 1000


def ours(tables: Path, price: float, seed: int) -> list[float]:
    """The labels bought, and the total loss."""
    pool, stream = binary_task(tables, "spambase").split(seed)
    loss = 0.0
    with pool.study(LENGTH, price, seed=seed) as study:
        for n, y in enumerate(stream.classes[:LENGTH]):
            offer = study.offer(stream.rows.iloc[[n]], remaining=LENGTH - n - 1)
            if offer.query:
                study.tell(offer.query.id, y)
            else:
                loss += stream.costs[int(offer.action), y]
        status = study.status()
    return [status.observations - GIVEN, loss + status.spent]


def peer(tables: Path, rate: float, seed: int) -> list[float]:
    """The labels bought, and the loss. It asks about the rows with most at stake by its own
    account: those above the quantile of the pool that gives the `rate`.
    """
    pool, stream = binary_task(tables, "spambase").split(seed)
    scaler = StandardScaler().fit(pool.rows)
    unlabelled, arriving = scaler.transform(pool.rows), scaler.transform(stream.rows[:LENGTH])
    x, y, loss, losses = [*unlabelled[:GIVEN]], [*pool.classes[:GIVEN]], 0.0, None
    for n, answer in enumerate(stream.classes[:LENGTH] if rate < 1 else ()):
        if losses is None and len(set(y)) > 1:
            model = LogisticRegression(max_iter=1000).fit(x, y)
            bar = np.quantile(
                (model.predict_proba(unlabelled) @ pool.costs.T).min(axis=1), 1 - rate
            )
            losses = model.predict_proba(arriving) @ pool.costs.T
        if losses is None or (rate and losses[n].min() >= bar):
            x, y, losses = [*x, arriving[n]], [*y, answer], None
        else:
            loss += stream.costs[losses[n].argmin(), answer]
    return [len(y) - GIVEN if rate < 1 else LENGTH, loss]


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=6)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [(options.tables, rate, seed) for rate in RATES for seed in seeds]
    counts, losses = np.reshape(in_parallel(peer, jobs), (len(RATES), -1, 2)).transpose(2, 0, 1)
    print("| Price | Worthwhile (labels) | Peer at its best rate (labels) | Ratio |")
    print("| --- " * 4 + "|")
    for price in PRICES:
        asked, total = np.transpose(in_parallel(ours, [(options.tables, price, s) for s in seeds]))
        totals = losses + price * (counts + GIVEN)
        best = totals.mean(axis=1).argmin()
        print(
            f"| {price} | {mean_and_error(total, 0)} ({asked.mean():.0f}) "
            f"| {mean_and_error(totals[best], 0)} ({counts[best].mean():.0f}) "
            f"| {total.mean() / totals[best].mean():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
