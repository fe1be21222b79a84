"""Published experiments as look-up tables, and the arguments that their benchmarks share."""

import argparse
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import worthwhile as ww

STARTS = 5
# The outcome's column, and its range if that is known before any experiment.
TABLES: dict[str, tuple[str, list[float] | None]] = {
    "direct_arylation": ("yield", [0, 100]),
    "crossed_barrel": ("toughness", None),
    "p3ht": ("Conductivity (measured) (S/cm)", None),
}


@dataclass(frozen=True)
class Lookup:
    """Each distinct setting in `rows`, the mean `y` of its measurements, and its cost if known."""

    rows: pd.DataFrame
    y: np.ndarray
    costs: np.ndarray | None
    range: list[float] | None

    def starts(self, seed: int) -> list[int]:
        return np.random.default_rng(seed).choice(len(self.y), STARTS, replace=False).tolist()

    def study(self, seed: int, prices: Any, model: str | None = None, **settings: Any) -> ww.Study:
        """A study whose payoff is the outcome, with its random starts given and charged."""
        pool, starts = self.rows.assign(cost=prices), self.starts(seed)
        study = ww.Study(
            kind="optimize",
            seed=seed,
            data={"pool": pool},
            belief={"range": self.range, "model": model},
            sources={"bench": {}},
            **settings,
        )
        for row in starts:
            given = pd.DataFrame({"item": [row + 1], "answer": [self.y[row]]})
            study.add(given, cost=pool["cost"].iat[row])
        return study

    def answer(self, study: ww.Study, force: bool = False) -> int | None:
        """Ask for one experiment and tell it. Returns its row, or None if the study stopped."""
        for query in study.ask(force=force):
            row = int(query.item or 0) - 1
            study.tell(query.id, self.y[row])
            return row
        return None

    def adopted(self, study: ww.Study) -> float:
        """The true outcome of the setting that the study would adopt now."""
        return float(self.y[int(study.decide()["item"].iat[0]) - 1])


@functools.cache
def lookup(folder: Path, name: str) -> Lookup:
    outcome, known_range = TABLES[name]
    table = pd.read_csv(folder / f"{name}.csv").drop(columns="new_index", errors="ignore")
    inputs = [column for column in table if column not in (outcome, "cost")]
    table = table.groupby(inputs, sort=False).mean().reset_index()
    costs = table["cost"].to_numpy() if "cost" in table else None
    return Lookup(table[inputs], table[outcome].to_numpy(), costs, known_range)


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("tables", type=Path, help="the folder that holds the experiments as CSV")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    return parser
