"""Memory and time with 100,000 rows and up to 1,000 classes.

Simulated vectors of 384 numbers, one cluster for each class, read from Parquet. After 1,000 known
answers, a round asks for 20 and is told them: the median of five, after a first that is timed
apart. Each size has a process of its own, whose peak memory is read after the rounds and a
`status`, and again after deciding the whole pool.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import worthwhile as ww

ROWS, WIDTH, KNOWN = 100_000, 384, 1000


def write_pool(path: Path, classes: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=ROWS)
    vectors = rng.standard_normal((classes, WIDTH), np.float32)[truth]
    vectors += 1.5 * rng.standard_normal((ROWS, WIDTH), np.float32)
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH)
    known = [f"c{own}" if n < KNOWN else None for n, own in enumerate(truth)]
    pq.write_table(pa.table({"vector": lists, "known": known}), path)
    return truth


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(path: Path, truth: np.ndarray, classes: int) -> dict[str, float]:
    start, rounds = time.perf_counter(), []
    study = ww.Study(
        data={"pool": path, "known": "known"},
        decision={"outcomes": [f"c{n}" for n in range(classes)], "mistake": 5, "uses": 10**6},
        sources={"oracle": {"cost": 0.5}},
    )
    for _ in range(6):
        for query in study.ask(20, force=True):
            study.tell(query.id, f"c{truth[int(query.item) - 1]}")
        rounds.append(time.perf_counter() - start)
        start = time.perf_counter()
    study.status()
    found = {"Open and first round, s": rounds[0], "Round, s": np.median(rounds[1:])}
    found |= {"`status`, s": time.perf_counter() - start, "Peak, GB": peak()}
    start = time.perf_counter()
    study.decide()
    return found | {"`decide`, s": time.perf_counter() - start, "Peak after it, GB": peak()}


def apart(function, *given):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, given)


def main() -> None:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for classes in (10, 100, 1000):
            truth = apart(write_pool, path := Path(folder, "pool.parquet"), classes)
            found[classes] = apart(measure, path, truth, classes)
    table = pd.DataFrame(found).T
    print(f"| Classes | {' | '.join(table)} |\n|{' --- |' * (table.shape[1] + 1)}")
    for classes, row in table.iterrows():
        print(f"| {classes:,} | {' | '.join(f'{own:.2f}' for own in row)} |")


if __name__ == "__main__":
    main()
