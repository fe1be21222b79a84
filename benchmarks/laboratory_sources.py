"""A cheap, biased source beside the accurate one.

The total is the adopted row's shortfall from the table's best, plus the spend, at the study's own
stop, in hundredths of the outcome's range. An accurate result costs 1, and a cheap one 0.065 for
COFs and 0.1 for FreeSolv, which is read by its SMILES. The cheap source takes batches of up to 8.
Shuffled, its results are in random order. A ratio is of the means, to the accurate source alone.

COFs shaped the constants for doubting a source, with other seeds. FreeSolv shaped none.
"""

from experiment_tasks import arguments
from laboratory_tasks import CHEAP_COST, ENDING_COLUMNS, cells, ratio, two_sources
from tasks import in_parallel


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(seeds=12)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"| Table | Range | Cheap source | {ENDING_COLUMNS} | Cheap results | Ratio |")
    print("| --- " * 9 + "|")
    for name in CHEAP_COST:
        for has_range in (True, False):
            found = {}
            for cheap in ("none", "real", "shuffled"):
                jobs = [(options.tables, name, cheap, has_range, seed) for seed in seeds]
                found[cheap] = endings = in_parallel(two_sources, jobs)
                start = f"| {name} | {'declared' if has_range else 'none'} | {cheap}"
                against = "" if cheap == "none" else ratio(endings, found["none"])
                print(f"{start} | {cells(endings)} | {against} |", flush=True)
    print(f"\n{len(seeds)} seeds.")


if __name__ == "__main__":
    main()
