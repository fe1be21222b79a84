"""Forecasts.

Forecasts to the stop, made at 10 and at 30 labels, against the gain on held-out rows and the labels
that were then bought. The bands are meant to hold 80%. Seeds 10 to 19, since the first ten had a
part in choosing their width.
"""

from pathlib import Path

import numpy as np
from tasks import BINARY, arguments, binary_task, in_parallel

PRICE, USES, MOST, MOMENTS = 0.001, 10_000, 300, (10, 30)


def run(tables: Path, name: str, seed: int) -> list[list[float]]:
    """For each forecast before the stop: the real gain and its band, and likewise the labels."""
    task = binary_task(tables, name)
    pool, test = task.split(seed)
    price, made = PRICE * USES * task.constant_loss, []
    with pool.study(USES, price, seed=seed, budget=MOST * price) as study:
        count, goes_on = MOMENTS[0], True
        while goes_on:
            if count in MOMENTS and (forecast := study.forecast()).queries.high:
                made.append((count, test.loss(study.decide(test.rows)["action"]), forecast))
            count += (goes_on := pool.answer(study))
        loss = test.loss(study.decide(test.rows)["action"])
    return [
        [USES * (before - loss), *vars(f.gain).values(), count - at, *vars(f.queries).values()]
        for at, before, f in made
    ]


def row(name: str, cases: np.ndarray) -> str:
    cells = []
    for real, low, median, high in (cases.T[:4], cases.T[4:]):
        cells += [
            f"{np.mean((low <= real) & (real <= high)):.0%}",
            f"{real.sum() / median.sum():.2f}",
        ]
    return f"| {name} | {len(cases)} | {' | '.join(cells)} |"


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=10, first_seed=10)
    options = parser.parse_args()
    seeds, every = range(options.first_seed, options.first_seed + options.seeds), []
    print("| Task | Forecasts | Gain in its band | Real ÷ median ", end="")
    print("| Labels in their band | Real ÷ median |\n" + "| --- " * 6 + "|")
    for name in BINARY:
        runs = in_parallel(run, [(options.tables, name, seed) for seed in seeds])
        every.append(np.array([case for cases in runs for case in cases]))
        print(row(name, every[-1]), flush=True)
    print(row("all", np.vstack(every)))


if __name__ == "__main__":
    main()
