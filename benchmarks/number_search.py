"""The CMACs in an optimize study.

The best result of 40 experiments. 10 seeds.
"""

from pathlib import Path

import numpy as np
from experiment_tasks import STARTS, TABLES, arguments, lookup
from tasks import in_parallel, mean_and_error

MODELS = ("gaussian_process", "bcmac", "kcmac")
COUNT, PRICE = 40, 0.001


def best_found(folder: Path, name: str, model: str, seed: int) -> float:
    table = lookup(folder, name)
    rows = table.starts(seed)
    with table.study(seed, PRICE * np.ptp(table.y), model) as study:
        rows += [table.answer(study, force=True) for _ in range(COUNT - STARTS)]
    return table.y[rows].max()


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"| Table | {' | '.join(MODELS)} |\n" + "| --- " * 4 + "|")
    for name in TABLES:
        jobs = [(options.tables, name, model, seed) for model in MODELS for seed in seeds]
        runs = np.reshape(in_parallel(best_found, jobs), (len(MODELS), -1))
        print(f"| {name} | {' | '.join(mean_and_error(own, 1) for own in runs)} |", flush=True)


if __name__ == "__main__":
    main()
