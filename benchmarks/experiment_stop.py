"""Net value at the stop.

Net value is the true outcome of the setting adopted, less the spend. The price is a share of the
outcome's range. The best fixed budget is the same 30 runs, cut short or forced on to the one length
that proved best, which no user could know. Pandora is the `gittins` policy with its own stop.
"""

from pathlib import Path

import numpy as np
from experiment_tasks import STARTS, arguments, lookup
from tasks import in_parallel, mean_and_error

NAMES = ("direct_arylation", "crossed_barrel")
# The price as a share of the outcome's range, and the longest fixed budget tried at that price.
LONGEST = {0.002: 80, 0.005: 60, 0.01: 40, 0.02: 30}


def run(folder: Path, name: str, share: float, seed: int) -> list[float]:
    """Own stop and its net value, Pandora's, and the net value of each fixed budget.

    The fixed budgets are the same run, cut short or forced on past its stop.
    """
    table = lookup(folder, name)
    price = share * np.ptp(table.y)
    with table.study(seed, price) as study:
        adopted = [table.adopted(study)]
        while table.answer(study) is not None:
            adopted.append(table.adopted(study))
        stop = len(adopted) - 1
        while STARTS + len(adopted) <= LONGEST[share]:
            table.answer(study, force=True)
            adopted.append(table.adopted(study))
    net = adopted - price * (STARTS + np.arange(len(adopted)))
    with table.study(seed, price, policy="gittins") as study:
        count = STARTS + len(list(iter(lambda: table.answer(study), None)))
        pandora = table.adopted(study) - price * count
    return [STARTS + stop, net[stop], count, pandora, *net[: LONGEST[share] - STARTS + 1]]


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Table | Price | Own stop (experiments) | Best fixed (experiments) | Ratio ", end="")
    print("| Pandora (experiments) | Ratio |\n" + "| --- " * 7 + "|")
    own_ratios, pandora_ratios = [], []
    for name in NAMES:
        for share in LONGEST:
            runs = np.array(in_parallel(run, [(options.tables, name, share, s) for s in seeds]))
            stops, own, pandora_stops, pandora = runs[:, :4].T
            budget = int(runs[:, 4:].mean(axis=0).argmax())
            fixed = runs[:, 4 + budget]
            own_ratios.append(own / fixed.mean())
            pandora_ratios.append(pandora / fixed.mean())
            print(
                f"| {name} | {share:.1%} | {mean_and_error(own, 1)} ({stops.mean():.0f}) "
                f"| {mean_and_error(fixed, 1)} ({STARTS + budget}) | {own_ratios[-1].mean():.3f} "
                f"| {mean_and_error(pandora, 1)} ({pandora_stops.mean():.0f}) "
                f"| {pandora_ratios[-1].mean():.3f} |",
                flush=True,
            )
    own, pandora = np.mean(own_ratios, axis=0), np.mean(pandora_ratios, axis=0)
    print(f"\nMean ratio: own stop {mean_and_error(own)}, Pandora {mean_and_error(pandora)}.")
    print(f"Difference, paired by seed: {mean_and_error(own - pandora)}.")


if __name__ == "__main__":
    main()
