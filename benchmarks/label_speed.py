"""A round against scikit-activeml.

One `tell` and one `ask` with the ledger on disk: spambase, 50 labels, a pool of 2,000, the median
of 20 rounds in a warm process. The look-ahead runs only when the best query does not pay alone, and
the second row forces it in every round. The last two rows are scikit-activeml's.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import MonteCarloEER, UncertaintySampling
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from tasks import Task, arguments, binary_task

POOL, LABELLED, ROUNDS, USES = 2000, 50, 20, 10_000


def round_time(pool: Task, price: float, force: bool = False, given: int = LABELLED) -> float:
    """The median round, with the ledger on disk. `force` keeps a study that has stopped going,
    outside the clock, so that every timed `ask` runs the whole look-ahead.
    """
    times = []
    with (
        tempfile.TemporaryDirectory() as folder,
        pool.study(USES, price, given, ledger=Path(folder, "speed.db")) as study,
    ):
        (query,) = study.ask(force=True)
        for _ in range(ROUNDS):
            start = time.perf_counter()
            study.tell(query.id, pool.classes[int(query.item or 0) - 1])
            queries = study.ask()
            times.append(time.perf_counter() - start)
            if force and queries:
                raise RuntimeError("the price is too low to make the study stop")
            (query,) = queries or study.ask(force=True)
    return statistics.median(times)


def peer_time(
    pool: Task, strategy: MonteCarloEER | UncertaintySampling, given: int = LABELLED
) -> float:
    x = StandardScaler().fit_transform(pool.rows)
    y = np.where(np.arange(len(x)) < given, pool.classes, np.nan)
    classifier = SklearnClassifier(LogisticRegression(max_iter=1000), classes=[0, 1])
    start = time.perf_counter()
    strategy.query(x, y, classifier)
    return time.perf_counter() - start


def main() -> None:
    options = arguments(__doc__).parse_args()
    task = binary_task(options.tables, "spambase")
    pool, _ = task.split(options.first_seed, POOL)
    unit = task.constant_loss * USES
    ours = {
        "Worthwhile, at a price of 0.001": round_time(pool, 0.001 * unit),
        "Worthwhile, at a price that makes it stop": round_time(pool, unit, force=True),
    }
    margin = min(peer_time(pool, UncertaintySampling(method="margin_sampling")) for _ in range(3))
    peer = peer_time(pool, MonteCarloEER(cost_matrix=task.costs.T, subtract_current=True))
    print("| One round | Seconds | Times faster than MonteCarloEER |\n| --- | --- | --- |")
    for name, seconds in {**ours, "Margin sampling": margin, "MonteCarloEER": peer}.items():
        print(f"| {name} | {seconds:.3f} | {peer / seconds:,.0f} |")


if __name__ == "__main__":
    main()
