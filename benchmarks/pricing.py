"""Pricing.

Regret over 100 days against each day's best price, on the demo's simulated customers. All three
policies have the same belief. 40 seeds.
"""

import argparse
import tomllib

import numpy as np
from tasks import in_parallel, mean_and_error

from worthwhile.demos.pricing import STUDY_FILE, season

POLICIES = ("evsi", "myopic", "thompson")


def regret(drifts: bool, policy: str, seed: int) -> float:
    keys = tomllib.loads(STUDY_FILE) | {"seed": seed, "policy": policy}
    if not drifts:
        del keys["belief"]["half_life"]
    return season(keys).regret


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Demand | Look-ahead | Myopic | More, paired | Thompson | More, paired |")
    print("| --- " * 6 + "|")
    for drifts in (False, True):
        jobs = [(drifts, policy, seed) for policy in POLICIES for seed in seeds]
        ours, myopic, thompson = np.reshape(in_parallel(regret, jobs), (len(POLICIES), -1))
        columns = ours, myopic, myopic - ours, thompson, thompson - ours
        cells = " | ".join(mean_and_error(column, 0) for column in columns)
        print(f"| {'drifting' if drifts else 'static'} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
