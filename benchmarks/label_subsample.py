"""Large pools, and the shell.

A round on 100,000 such rows is timed against scikit-activeml's margin sampling. `worthwhile ask`,
from the shell, is timed against importing pandas and scikit-learn's linear models. A later one
finds [the cache](architecture.md#the-cache) that the first left.

Past 30,000 rows a study sees [a subsample](method.md#large-pools) of its pool. The value kept is
that of the row chosen from 100,000 over that of the best row that a slow search of the whole pool
finds, both judged by their marginal values on all the rows. 6 seeds.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from label_size import simulated
from label_speed import peer_time, round_time
from skactiveml.pool import UncertaintySampling
from tasks import in_parallel, mean_and_error

from worthwhile.acquisition.pool.screening import Screening
from worthwhile.acquisition.pool.state import Queries
from worthwhile.study.study import engine_of

ROWS, SEEDS, FIRST_TARGETS, BEST = 100_000, 6, 1000, 200
ANSWERS = (50, 500)


def kept(answers: int, seed: int) -> float:
    """This reads the study's internals."""
    pool = simulated(ROWS, seed)
    row = int(pool.study(ROWS, 1, answers, seed=seed).ask(force=True)[0].item) - 1
    whole = pool.study(ROWS, 1, answers, seed=seed)
    task, history = engine_of(whole).task, engine_of(whole).history()
    focus = task.subsample.focus(answers)
    del task.subsample
    task.fitter.is_lazy = False
    label_state = task.state(history, 0, np.inf)
    rows = np.setdiff1d(np.arange(ROWS), [*label_state.labels.of_row])
    state = label_state.pool_state(Queries.cheapest(rows, task.prices[:, rows]))
    screening = Screening(replace(state, focus=focus), np.random.default_rng(seed))
    pairs = int(ROWS * FIRST_TARGETS / focus**2)
    effort = {"queries": ROWS, "pairs": pairs, "shortlist": 1000, "narrows": False}
    screening.effort = replace(screening.effort, **effort)
    rivals = np.append(np.searchsorted(rows, row), np.argsort(-screening.values)[:BEST])
    values = screening.estimator.screen(state.among(rivals))
    return float(values[0] / values.max())


def rounds(answers: int) -> tuple[float, float]:
    pool, margin = simulated(ROWS), UncertaintySampling(method="margin_sampling")
    peer = min(peer_time(pool, margin, answers) for _ in range(3))
    return round_time(pool, 0.01, given=answers), peer


def timed(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def shell(rows: int, answers: int) -> dict[str, tuple[float, float]]:
    pool = simulated(rows)
    with tempfile.TemporaryDirectory() as folder:
        known = np.where(np.arange(rows) < answers, pool.classes, np.nan)
        pool.rows.add_prefix("x").assign(y=known).to_csv(table := f"{folder}/rows.csv", index=False)
        study = str(Path(folder, "rows.toml"))
        timed("-m", "worthwhile", "init", table, "--known", "y", "--out", study)
        first, *later = (timed("-m", "worthwhile", "ask", study, "--force") for _ in range(6))
    imports = median(timed("-c", "import pandas, sklearn.linear_model") for _ in range(5))
    asks = {"The first": first, "A later": median(later)}
    return {f"{n} ask, {rows:,} rows, {answers:,} answers": (asks[n], imports) for n in asks}


def main() -> None:
    times = {f"A round at {answers} answers": rounds(answers) for answers in ANSWERS}
    print("| Time | Worthwhile, s | Peer, s | Ratio |\n" + "| --- " * 4 + "|")
    for name, (ours, peer) in (times | shell(2000, 50) | shell(20_000, 10_000)).items():
        print(f"| {name} | {ours:.2f} | {peer:.2f} | {ours / peer:.1f} |", flush=True)
    print("\n| Answers | Value kept |\n| --- | --- |")
    for answers in ANSWERS:
        shares = in_parallel(kept, [(answers, seed) for seed in range(SEEDS)])
        print(f"| {answers} | {mean_and_error(shares)} |", flush=True)


if __name__ == "__main__":
    main()
