"""The chemistry of §10.3.

The demo's study file and a simulated laboratory, 20 seeds, at most 20 experiments. The cost-blind
study is told that experiments are free, and pays for them all the same. The dissertation prints $8
against $222, from one run.
"""

import argparse
import math
import tomllib

import numpy as np
from tasks import in_parallel, mean_and_error

import worthwhile as ww
from worthwhile.demos.chemistry import STUDY_FILE

MOST, SHARE = 20, 0.3


def true_yield(x1: float, x2: float) -> float:
    return max(0, 1 - 10 * math.sqrt(2) * abs(x1 / (x1 + x2) - SHARE))


def run(blind: bool, seed: int) -> list[float]:
    """The laboratory and the bill are written out here, apart from the study's formulas."""
    keys = tomllib.loads(STUDY_FILE) | {"seed": seed, "max_experiments": MOST}
    if blind:
        keys["sources"] = {"bench": {"cost": 0}}
    rng, spent, last = np.random.default_rng(seed), 0.0, (0.0, 0.0)
    with ww.Study(**keys) as study:
        while queries := study.ask():
            x1, x2 = queries[0].x["x1"], queries[0].x["x2"]
            adds = x1 >= last[0] and x2 >= last[1] and (x1, x2) != last
            spent, last = spent + 10 * (x1 + x2 - adds * sum(last)), (x1, x2)
            noise = 0.1 * (1 + math.lgamma(0.75 * (x1 + x2)))
            study.tell(queries[0].id, rng.normal(true_yield(x1, x2), noise))
        status = study.status()
    payoff = 100 * true_yield(**status.setting)
    return [status.observations, spent, status.expected_payoff, payoff, payoff - spent]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    print("| | Experiments | Spent | Payoff expected | True payoff | Net |\n" + "| --- " * 6 + "|")
    for name, blind in (("With costs", False), ("Cost-blind", True)):
        runs = np.transpose(in_parallel(run, [(blind, seed) for seed in seeds]))
        print(f"| {name} | {' | '.join(mean_and_error(c, 1) for c in runs)} |", flush=True)


if __name__ == "__main__":
    main()
