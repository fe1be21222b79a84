"""Choosing a plate, against BayBE.

Seconds to choose so many arylation wells after 24 random results, with the fit included: the median
of five, or of three for BayBE. Each runs on one thread. Plates share a temperature, and the other
batches nothing. Memory is the process's peak.
"""

import resource
import statistics
import time
from pathlib import Path

import pandas as pd
from experiment_tasks import arguments
from laboratory_peers import INPUTS, WELLS, arylation, baybe_seconds
from laboratory_tasks import PLATE_COST, WELL_COST, YIELD
from tasks import in_parallel

import worthwhile as ww


def results(folder: Path, seed: int) -> pd.DataFrame:
    return arylation(folder).sample(WELLS, random_state=seed).reset_index()


def ours(folder: Path, wells: int, is_plate: bool) -> tuple[float, float]:
    """The seconds, and the peak megabytes."""
    source, seconds = {"cost": WELL_COST}, []
    if is_plate:
        source |= {"batch_cost": PLATE_COST, "batch_size": wells, "shared": ["temperature"]}
    for seed in range(5):
        data = {"pool": arylation(folder).reset_index()[INPUTS]}
        study = ww.Study(kind="optimize", data=data, belief=YIELD, sources={"lab": source})
        study.add(results(folder, seed))
        start = time.perf_counter()
        assert len(study.ask(wells, force=True)) == wells
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def theirs(folder: Path) -> float:
    return statistics.median(baybe_seconds(folder, results(folder, n), WELLS) for n in range(3))


def main() -> None:
    folder = arguments(__doc__).parse_args().tables
    (peer,) = in_parallel(theirs, [(folder,)])
    print(f"BayBE takes {peer:.1f} s for a batch of {WELLS}.\n")
    print("| | Wells | Seconds | Peak MB | Ratio |\n" + "| --- " * 5 + "|")
    for name, is_plate in (("Batch", False), ("Plate", True)):
        found = {n: in_parallel(ours, [(folder, n, is_plate)])[0] for n in (WELLS, 96, 384)}
        ratios = {
            WELLS: f"{peer / found[WELLS][0]:.0f} times as fast as BayBE's batch",
            384: f"{found[384][0] / found[96][0]:.1f} times as long as 96",
        }
        for wells, (seconds, peak) in found.items():
            print(f"| {name} | {wells} | {seconds:.2f} | {peak:.0f} | {ratios.get(wells, '')} |")


if __name__ == "__main__":
    main()
