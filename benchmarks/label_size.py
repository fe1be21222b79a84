"""A million rows.

Simulated rows of 20 numbers and two classes, one run each, with the kernels already compiled.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from tasks import Task

SIZES = [(rows, 100) for rows in (2000, 20_000, 100_000, 1_000_000)]
SIZES += [(1_000_000, 1000), (1_000_000, 10_000)]


def simulated(rows: int, seed: int = 0) -> Task:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 20))
    classes = (x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=rows) > 0).astype(int)
    return Task(pd.DataFrame(x), classes, 1 - np.eye(2))


def measure(rows: int, answers: int) -> str:
    pool = simulated(rows)
    times = [time.perf_counter()]
    study = pool.study(100_000, 1, given=answers)
    for step in [lambda: pool.answer(study, force=True)] * 2 + [lambda: study.ask(50, force=True)]:
        step()
        times.append(time.perf_counter())
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    seconds = " | ".join(f"{seconds:.2f}" for seconds in np.diff(times))
    return f"| {rows:,} | {answers:,} | {seconds} | {megabytes:,.0f} |"


def main() -> None:
    print("| Rows | Answers | Open and first ask, s | Next round, s | Batch of 50, s | Peak MB |")
    print("| --- " * 6 + "|")
    for size in SIZES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print(fresh.submit(measure, *size).result(), flush=True)


if __name__ == "__main__":
    main()
