"""Estimates.

Five quantities, each to ±0.03 at 95%, or ±0.015 on ImageNet. The study has the model's prediction
and confidence, asks in batches of 50, or of 200 on ImageNet, and stops by itself. Its labels are
given as a share of those that a random sample needs for the classical interval, with the
finite-population correction and the true variance. Coverage is of the pool's true value, at the
stop. Shuffled, the predictions and confidences that the belief reads are those of other rows. The
last column is the median that `forecast` gives before any label, over the labels that were needed.

PPI++ is `ppi-python`'s, on random rows, with the model's confidence as its forecast of the term. It
is looked at every ten labels, and stops at the same width. It has no finite-population correction,
and takes the pool's unlabelled rows for a sample. So that this does not count against it, it is
also run with the correction, on the whole pool's forecasts. No constant was fitted to these sets,
but a few runs on other seeds were watched while the method was built.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from review import answer
from tasks import arguments, in_parallel

import worthwhile as ww

# Each quantity's set, and the class whose share it is, or None for the model's accuracy.
QUANTITIES = [
    ("stance", None),
    ("misinfo", None),
    ("imagenet", None),
    ("stance", "disagrees"),
    ("misinfo", "misinfo"),
]
Z = 1.96


class Quantity:
    def __init__(self, folder: Path, name: str, share: str | None) -> None:
        self.rows = rows = pd.read_csv(folder / f"{name}.csv")[
            ["truth", "prediction", "confidence"]
        ]
        self.within, self.batch = (0.015, 200) if name == "imagenet" else (0.03, 50)
        self.formula = f"y == '{share}'" if share else "y == prediction"
        self.terms = (rows["truth"] == (share or rows["prediction"])).to_numpy(dtype=float)
        is_other, others = (
            rows["prediction"] != (share or rows["prediction"]),
            rows["truth"].nunique() - 1,
        )
        self.forecasts = np.where(is_other, (1 - rows["confidence"]) / others, rows["confidence"])

    @property
    def classical(self) -> float:
        needed = Z**2 * self.terms.var() / self.within**2
        return needed / (1 + (needed - 1) / len(self.terms))

    def study(self, seed: int, is_shuffled: bool) -> ww.Study:
        pool, rng = self.rows.drop(columns="truth"), np.random.default_rng(seed)
        stated = pool.take(rng.permutation(len(pool))) if is_shuffled else pool
        pool = pool[["prediction"]].assign(**stated.add_prefix("stated_").to_dict("list"))
        outcomes = sorted({*self.rows["truth"], *self.rows["prediction"]})
        return ww.Study(
            seed=seed,
            data={"pool": pool, "ignore": ["prediction"]},
            belief={"prediction": "stated_prediction", "confidence": "stated_confidence"},
            decision={"outcomes": outcomes, "estimate": self.formula, "within": self.within},
            sources={"person": {"cost": 1}},
        )

    def ours(self, seed: int, is_shuffled: bool) -> tuple[float, bool]:
        study, truth, labels = self.study(seed, is_shuffled), self.rows["truth"].to_numpy(), 0
        while told := answer(study, truth, self.batch):
            labels += told
        found = study.decide().iloc[0]
        return labels, bool(found["low"] <= self.terms.mean() <= found["high"])

    def peer(self, seed: int, is_corrected: bool) -> tuple[float, bool]:
        from ppi_py import ppi_mean_ci

        order = np.random.default_rng(seed).permutation(size := len(self.terms))
        terms, forecasts = self.terms[order], self.forecasts[order]
        for count in range(self.batch, size, 10):
            # Tiled, the pool's forecasts add next to nothing to the variance.
            rest = np.tile(forecasts, 1 + 10**5 // size) if is_corrected else forecasts[count:]
            low, high = np.ravel(ppi_mean_ci(terms[:count], forecasts[:count], rest, alpha=0.05))
            reach = (high - low) / 2 * (np.sqrt(1 - count / size) if is_corrected else 1)
            if reach <= self.within:
                return count, bool(abs((low + high) / 2 - terms.mean()) <= reach)
        return size, True


def run(folder: Path, name: str, share: str | None, seeds: range, peers: bool) -> list:
    own = Quantity(folder, name, share)
    calls = [(own.ours, False), (own.ours, True)] + [(own.peer, False), (own.peer, True)] * peers
    return [[call(seed, flag) for call, flag in calls] for seed in seeds]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--no-peer", action="store_true")
    parser.set_defaults(seeds=200)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [
        (
            options.tables,
            *own,
            (seeds[: len(seeds) // 3] if own[0] == "imagenet" else seeds)[part::4],
            not options.no_peer,
        )
        for own in QUANTITIES
        for part in range(4)
    ]
    found, ratios = in_parallel(run, jobs), []
    names = ["Worthwhile", "Shuffled", "PPI++", "PPI++, corrected"][: len(found[0][0])]
    print(f"| Labels (coverage) | Runs | Random sample | {' | '.join(names)} | Forecast |")
    print("| --- " * (4 + len(names)) + "|")
    for n, (name, share) in enumerate(QUANTITIES):
        own, runs = Quantity(options.tables, name, share), np.concatenate(found[4 * n : 4 * n + 4])
        labels, covered = runs.mean(axis=0).T
        ratios.append(labels / own.classical)
        cells = " | ".join(f"{a:.2f} ({b:.1%})" for a, b in zip(ratios[-1], covered, strict=True))
        forecast = own.study(0, False).forecast().queries.median / labels[0]
        title = f"{name}, share of {share}" if share else f"{name}, accuracy"
        print(f"| {title} | {len(runs)} | {own.classical:.0f} | {cells} | {forecast:.2f} |")
    means = " | ".join(f"{own:.3f}" for own in np.exp(np.log(ratios).mean(axis=0)))
    print(f"| Geometric mean | | | {means} | |")


if __name__ == "__main__":
    main()
