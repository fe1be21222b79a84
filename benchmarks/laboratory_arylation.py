"""Plates, molecules and an earlier campaign, against BayBE.

On the direct arylation screen, the total is the adopted setting's shortfall from the best yield,
plus the spend, at the study's own stop. A single run costs 1. Plates have up to 24 wells at one
temperature: a plate costs 3 and a well 0.05. The earlier campaign is 60 random results at 90 °C,
for a study at 120 °C. The study declares `limits = [0, 100]`.

BayBE 0.15 runs with its defaults: with a batch constraint for plates, substance parameters for
SMILES, and a task parameter for the campaign. It and the random plates adopt their best result, and
are granted the number of plates or runs that proved best. BayBE is slow, so it has fewer seeds. A
ratio is of the means, on the seeds that both have.

This table is not held out: other seeds of it shaped the warp and the doubt of earlier campaigns.
"""

from pathlib import Path

import numpy as np
from experiment_tasks import arguments
from laboratory_peers import ROUNDS, TODAYS_HEAT, WELLS, arylation, baybe_yields
from laboratory_tasks import (
    ENDING_COLUMNS,
    PLATE_COST,
    WELL_COST,
    Ending,
    arylation_ending,
    cells,
    ratio,
)
from tasks import in_parallel

PEER_SEEDS = {"plates": 10, "smiles": 30, "related": 4}
RANDOM_PLATES, FIRST = 8, 30
WORK = {  # each kind's name, and what it is compared with
    "plates": ("Plates", ["Plates, at random", "Plates, BayBE"]),
    "categories": ("Plain categories", []),
    "smiles": ("SMILES", ["Plain categories", "SMILES, BayBE"]),
    "cold": ("Cold start", []),
    "related": ("Earlier campaign", ["Cold start", "Earlier campaign, BayBE"]),
    "shuffled": ("Earlier campaign, shuffled", ["Cold start"]),
}


def random_plates(folder: Path, seed: int) -> list[float]:
    rng, yields, found = np.random.default_rng(seed), arylation(folder), []
    for _ in range(RANDOM_PLATES):
        heat = rng.choice(yields.index.unique("temperature"))
        wells = yields.xs(heat, level="temperature", drop_level=False).sample(
            WELLS, random_state=rng
        )
        yields, found = yields.drop(wells.index), found + wells.tolist()
    return found


def in_hindsight(folder: Path, work: str, runs: list[list[float]]) -> list[Ending]:
    """The runs, all cut at the one length that gives the least mean total."""
    yields = arylation(folder)
    best = (yields.xs(TODAYS_HEAT, level="temperature") if work == "related" else yields).max()
    size, price = (WELLS, PLATE_COST + WELLS * WELL_COST) if work == "plates" else (1, 1.0)
    shortfalls = best - np.maximum.accumulate(runs, axis=1)[:, size - 1 :: size]
    rounds = 1 + int((shortfalls.mean(axis=0) + price * np.arange(shortfalls.shape[1])).argmin())
    return [Ending(own, rounds * price, rounds * size, rounds) for own in shortfalls[:, rounds - 1]]


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=100)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep BayBE's results")
    options = parser.parse_args()
    folder, seeds = options.tables, range(options.first_seed, options.first_seed + options.seeds)
    found = {
        "Plates, at random": in_hindsight(
            folder, "plates", [random_plates(folder, s) for s in seeds]
        )
    }
    for work in ROUNDS:
        jobs = [(folder, work, seed, options.keep) for seed in seeds[: PEER_SEEDS[work]]]
        found[f"{WORK[work][0]}, BayBE"] = in_hindsight(
            folder, work, in_parallel(baybe_yields, jobs)
        )
    for work, (name, _) in WORK.items():
        found[name] = in_parallel(arylation_ending, [(folder, work, seed) for seed in seeds])
    print(f"| | Seeds | {ENDING_COLUMNS} | Rounds |\n" + "| --- " * 7 + "|")
    for name, endings in sorted(found.items()):
        print(f"| {name} | {len(endings)} | {cells(endings)} |")
    print(f"\n| Worthwhile | Against | Ratio | On the first {FIRST} seeds |\n" + "| --- " * 4 + "|")
    for name, others in WORK.values():
        for other in others:
            ratios = (ratio(own, found[other]) for own in (found[name], found[name][:FIRST]))
            print(f"| {name} | {other} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    main()
