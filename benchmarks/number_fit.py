"""The CMACs against a Gaussian process.

The peer is scikit-learn's, with a fitted length scale for each column. Error is the root mean
square on held-out rows, and coverage is that of the 90% intervals. The first table is one fit on
5,000 rows of Friedman's first function, with five inputs. In the second, each of six splits trains
on 80% of the rows, at most 2,000.
"""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from number_tasks import OUTCOMES, gaussian_process, table
from sklearn.datasets import make_friedman1
from tasks import arguments, in_parallel, mean_and_error

from worthwhile.estimators import BCMACRegressor

NAMES = ("BCMAC", "KCMAC", "Gaussian process")
MOST_TRAINED, TIMED_ROWS = 2000, 5000


def scores(rows: pd.DataFrame, y: np.ndarray, count: int) -> list[list[float]]:
    """Each model's error, coverage of its 90% intervals, and seconds to fit the first rows."""
    models: list[Any] = [BCMACRegressor(), BCMACRegressor("gaussian"), gaussian_process(rows)]
    found = []
    for model in models:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            model.fit(rows[:count], y[:count])
        seconds = time.perf_counter() - start
        mean, sd = model.predict(rows[count:], return_std=True)
        misses = np.abs(mean - y[count:])
        found.append([np.sqrt(np.mean(misses**2)), 100 * np.mean(misses < 1.6449 * sd), seconds])
    return found


def held_out(folder: Path, name: str, seed: int) -> list[list[float]]:
    rows, y = table(folder, name)
    order = np.random.default_rng(seed).permutation(len(y))
    return scores(rows.iloc[order], y[order], min(MOST_TRAINED, int(0.8 * len(y))))


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=6)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    x, y = make_friedman1(TIMED_ROWS + 2000, 5, noise=1, random_state=0)
    timed = scores(pd.DataFrame(x).add_prefix("x"), y, TIMED_ROWS)
    print("| Model | Error | Coverage, % | Seconds | Times faster |\n" + "| --- " * 5 + "|")
    for name, (error, covered, seconds) in zip(NAMES, timed, strict=True):
        ratio = timed[-1][2] / seconds
        print(f"| {name} | {error:.3f} | {covered:.1f} | {seconds:.2f} | {ratio:.0f} |", flush=True)
    print("\n| Table | Model | Error | Over the process's | Coverage, % |\n" + "| --- " * 5 + "|")
    for task in OUTCOMES:
        runs = np.array(in_parallel(held_out, [(options.tables, task, seed) for seed in seeds]))
        for name, own in zip(NAMES, runs.swapaxes(0, 1), strict=True):
            cells = mean_and_error(own[:, 0]), mean_and_error(own[:, 0] / runs[:, -1, 0])
            print(f"| {task} | {name} | {' | '.join(cells)} | {mean_and_error(own[:, 1], 1)} |")


if __name__ == "__main__":
    main()
