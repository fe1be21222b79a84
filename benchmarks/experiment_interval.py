"""The stop and the interval, on five tables.

Net value and the best fixed budget are as above. Random search goes on from the same five starts,
adopts its best result, and is granted its best budget in hindsight. The lead over it is a share of
the outcome's range. Coverage is how often the adopted setting's 90% interval holds its true outcome
at the stop, and its width is a share of the range too.

With replicates, an experiment returns one of that design's three real measurements at random, a
design may be run again, and the truth is their mean. Freesolv's inputs are the counts of each kind
of atom, bond, branch and ring in a molecule's SMILES, and molecules with equal counts are averaged.

The constants for roughness, untried regions, the warm-up and the discount were chosen on
crossed_barrel and cofs, with seeds from 100. The older priors also saw direct_arylation and p3ht,
and no constant was chosen on freesolv.
`cofs.csv` and `freesolv.csv` were collected by Sabanza-Gil and others (2024).
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from experiment_tasks import STARTS, TABLES, arguments
from tasks import in_parallel, mean_and_error

import worthwhile as ww

REPLICATED = "crossed_barrel, replicates"
NAMES = (*TABLES, REPLICATED, "cofs", "freesolv")
# The price as a share of the outcome's range, and the longest fixed budget tried at that price.
LONGEST = {0.002: 80, 0.005: 60, 0.01: 40, 0.02: 30}
SYMBOLS = ("C(?!l)", "c", "N", "n", "[Oo]", "[Ss]", "P", "F", "Cl|Br|I", "=", "#", r"\(", r"\d")
RANDOM_SEARCHES = 200  # for each seed


@dataclass(frozen=True)
class Measured:
    """Each distinct setting in `rows`, and the `results` that it can give: (rows, replicates)."""

    rows: pd.DataFrame
    results: np.ndarray
    range: list[float] | None

    @property
    def truth(self) -> np.ndarray:
        return self.results.mean(axis=1)

    def measure(self, rows: np.ndarray | int, rng: np.random.Generator) -> np.ndarray:
        return self.results[rows, rng.integers(self.results.shape[1], size=np.shape(rows))]

    def starts(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that every method is given and charged for, and their results."""
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(self.rows), STARTS, replace=False)
        return rows, self.measure(rows, rng)


@functools.cache
def measured(folder: Path, name: str) -> Measured:
    file = name.split(",")[0]
    outcome, known_range = TABLES.get(file, ("accurate", None))
    table = pd.read_csv(folder / f"{file}.csv")
    inputs = table.drop(columns=[outcome, "new_index", "cost", "cheap"], errors="ignore")
    if file == "freesolv":
        counts = {f"count{n}": table["smiles"].str.count(own) for n, own in enumerate(SYMBOLS)}
        inputs = pd.DataFrame(counts)
    groups = table[outcome].groupby([inputs[column] for column in inputs], sort=False)
    means = groups.mean()
    results = (
        np.array(groups.agg(list).tolist()) if name == REPLICATED else means.to_numpy()[:, None]
    )
    return Measured(means.index.to_frame(index=False), results, known_range)


def run(table: Measured, share: float, seed: int) -> list[float]:
    """The stop, its net value, the interval's coverage and width, and each budget's net value."""
    truth, rng = table.truth, np.random.default_rng([seed, 1])
    price, (rows, results) = share * np.ptp(truth), table.starts(seed)
    with ww.Study(
        kind="optimize",
        seed=seed,
        data={"pool": table.rows, "repeats": table.results.shape[1] > 1},
        belief={"range": table.range},
        sources={"bench": {"cost": price}},
    ) as study:
        study.add(pd.DataFrame({"item": rows + 1, "answer": results}), cost=price)
        choices = [study.decide().iloc[0]]

        def goes_on(force: bool) -> bool:
            for query in study.ask(force=force):
                study.tell(query.id, float(table.measure(int(query.item or 0) - 1, rng)))
                choices.append(study.decide().iloc[0])
                return True
            return False

        while goes_on(force=False):
            pass
        stop = len(choices) - 1
        while STARTS + len(choices) <= LONGEST[share] and goes_on(force=True):
            pass
    adopted = truth[[int(choice["item"]) - 1 for choice in choices]]
    net = adopted - price * (STARTS + np.arange(len(adopted)))
    low, high = choices[stop][["payoff_low", "payoff_high"]]
    interval = [low <= adopted[stop] <= high, (high - low) / np.ptp(truth)]
    return [STARTS + stop, net[stop], *interval, *net[: LONGEST[share] - STARTS + 1]]


def random_search(table: Measured, share: float, seed: int) -> np.ndarray:
    """The mean net value of each fixed budget."""
    rng, (starts, first) = np.random.default_rng([seed, 2]), table.starts(seed)
    others, counts = np.setdiff1d(range(len(table.rows)), starts), np.arange(LONGEST[share]) + 1
    adopted = []
    for _ in range(RANDOM_SEARCHES):
        later = rng.permutation(others)[: len(counts) - STARTS]
        rows, results = np.r_[starts, later], np.r_[first, table.measure(later, rng)]
        adopted.append(table.truth[rows[[results[:count].argmax() for count in counts]]])
    return (np.mean(adopted, axis=0) - share * np.ptp(table.truth) * counts)[STARTS - 1 :]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--prices", type=float, nargs="+", choices=LONGEST, default=[0.005, 0.02])
    parser.set_defaults(seeds=10)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Table | Price | Own stop (experiments) | Best fixed (experiments) | Ratio ", end="")
    print("| Random search (experiments) | Lead | Coverage | Width |\n" + "| --- " * 9 + "|")
    ratios, leads, covered = [], [], []
    for name in NAMES:
        table = measured(options.tables, name)
        for share in options.prices:
            runs = np.array(in_parallel(run, [(table, share, seed) for seed in seeds]))
            stops, own, covers, widths = runs[:, :4].T
            budget = int(runs[:, 4:].mean(axis=0).argmax())
            fixed = runs[:, 4 + budget]
            random = np.mean([random_search(table, share, seed) for seed in seeds], axis=0)
            ratios.append(own / fixed.mean())
            leads.append((own - random.max()) / np.ptp(table.truth))
            covered.append(covers)
            print(
                f"| {name} | {share:.1%} | {mean_and_error(own, 1)} ({stops.mean():.0f}) "
                f"| {mean_and_error(fixed, 1)} ({STARTS + budget}) | {ratios[-1].mean():.3f} "
                f"| {random.max():.1f} ({STARTS + random.argmax()}) | {leads[-1].mean():+.1%} "
                f"| {covers.mean():.0%} | {widths.mean():.0%} |",
                flush=True,
            )
    print(
        f"\nOver {len(seeds)} seeds: mean ratio {mean_and_error(np.mean(ratios, axis=0))}, "
        f"mean lead {np.mean(leads):+.1%}, coverage {np.mean(covered):.0%}."
    )


if __name__ == "__main__":
    main()
