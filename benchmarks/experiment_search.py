"""The best result found.

30 seeds, with the stop ignored and a price of 0.1% of the outcome's range. The second table is
direct arylation with its real reagent costs, to the study's own stop. There a point of yield pays
0.5.
"""

from pathlib import Path

import numpy as np
from experiment_tasks import STARTS, TABLES, arguments, lookup
from tasks import in_parallel, mean_and_error

POLICIES = ("evsi", "gittins", "random")
COUNTS = (20, 40)
PRICE = 0.001  # of the outcome's range
POINT = 0.5  # what a point of yield pays, in the money of the reagent costs


def best_found(folder: Path, name: str, policy: str, seed: int) -> list[float]:
    table = lookup(folder, name)
    rows = table.starts(seed)
    with table.study(seed, PRICE * np.ptp(table.y), policy=policy) as study:
        rows += [table.answer(study, force=True) for _ in range(COUNTS[-1] - STARTS)]
    return [table.y[rows[:count]].max() for count in COUNTS]


def with_real_costs(folder: Path, policy: str, blind: bool, seed: int) -> list[float]:
    """A `blind` study is told the mean cost for every experiment, and pays the real one."""
    table = lookup(folder, "direct_arylation")
    told = table.costs.mean() if blind else table.costs
    rows = table.starts(seed)
    with table.study(seed, told, policy=policy, decision={"payoff": f"{POINT} * y"}) as study:
        rows += iter(lambda: table.answer(study), None)
        adopted, spent = table.adopted(study), table.costs[rows].sum()
    return [len(rows), spent, adopted, POINT * adopted - spent]


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Table | Its best | Policy | Best of 20 | Best of 40 |\n" + "| --- " * 5 + "|")
    for name in TABLES:
        for policy in POLICIES:
            runs = in_parallel(best_found, [(options.tables, name, policy, s) for s in seeds])
            cells = " | ".join(mean_and_error(column, 1) for column in np.transpose(runs))
            best = lookup(options.tables, name).y.max()
            print(f"| {name} | {best:.1f} | {policy} | {cells} |", flush=True)
    print("\n| Policy | Experiments | Spent | Yield adopted | Net |\n" + "| --- " * 5 + "|")
    for policy, blind in (("evsi", False), ("evsi", True), ("gittins", False)):
        runs = in_parallel(with_real_costs, [(options.tables, policy, blind, s) for s in seeds])
        cells = " | ".join(mean_and_error(column, 1) for column in np.transpose(runs))
        print(f"| {policy}{', told only the mean cost' * blind} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
