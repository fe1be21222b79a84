"""Tables 8.1 to 8.3: the CMAC, the BCMAC and the KCMAC on the same training sets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.estimators import BCMACRegressor, CMACRegressor
from worthwhile.io.columns import type_columns
from worthwhile.io.tables import read_table

TRAIN, TEST, SIDE, ABALONE_TEST = 500, 20_000, 5.0, 1500
TILES: dict[str, Any] = {"layers": 8, "tiles": 6}
WIDE: dict[str, Any] = {"prior": (1, 20), "noise": 1}
SETTINGS = [
    f"Each run has {TRAIN} noiseless training points, and all share {TEST:,} test points, uniform",
    "on [0, 5]. The dissertation gives no tiles, rate, passes, noise or kernel width. Here:",
    "  same tiles   8 layers of 6 tiles along each input, over all the inputs together",
    "  CMAC         rate 0.5 for one pass; rate 0.1 for 20 passes",
    "  wide prior   each weight has mean 1 and variance 20, as printed; noise 1",
    "  evidence     the weights' variance and the noise are chosen by evidence",
    "  KCMAC        a Gaussian kernel whose standard deviation is 0.75 of a tile",
    "  own tiles    the defaults, which find out that an egg carton is a sum over its inputs",
]
PRINTED = {
    "step2d": (1581.205, 1305.917, 944.614),
    "2dEgg": (510.409, 499.885, 408.001),
    "3dEgg": (483.814, 481.560, 162.050),
    "abalone": (0.9063, 0.7543, 0.7349),
}
PRINTED_RATIOS = (1.21, 1.38)
COMPARED = ("CMAC, one pass", "BCMAC, evidence", "KCMAC, evidence")


def step2d(x: Floats) -> Floats:
    return np.where((x**2).sum(axis=1) < 10, 1.0, -1.0)


def egg(x: Floats) -> Floats:
    return np.sin(2.5 * x).sum(axis=1)


FUNCTIONS = {"step2d": (step2d, 2), "2dEgg": (egg, 2), "3dEgg": (egg, 3)}


def models(bounds: tuple[float, float] | None = (0, SIDE)) -> dict[str, Any]:
    same = {**TILES, "bounds": bounds}
    return {
        "CMAC, one pass": CMACRegressor(**same, rate=0.5, passes=1),
        "CMAC, 20 passes": CMACRegressor(**same, rate=0.1, passes=20),
        "BCMAC, wide prior": BCMACRegressor(**same, **WIDE),
        "BCMAC, evidence": BCMACRegressor(**same),
        "KCMAC, evidence": BCMACRegressor("gaussian", **same),
        "BCMAC, own tiles": BCMACRegressor(),
        "KCMAC, own tiles": BCMACRegressor("gaussian"),
    }


@dataclass(frozen=True)
class Errors:
    """For each problem, a table of errors: a row for each run, and a column for each model."""

    tables: Mapping[str, pd.DataFrame]

    @property
    def means(self) -> pd.DataFrame:
        return pd.DataFrame({name: table.mean() for name, table in self.tables.items()})


def sample(count: int, inputs: int, *seed: int) -> Floats:
    return np.random.default_rng([inputs, *seed]).uniform(0, SIDE, (count, inputs))


def squared_errors(name: str, run: int) -> dict[str, float]:
    """Summed over the test points."""
    function, inputs = FUNCTIONS[name]
    train, test = sample(TRAIN, inputs, 1, run), sample(TEST, inputs, 0)
    return {
        label: float(
            ((model.fit(train, function(train)).predict(test) - function(test)) ** 2).sum()
        )
        for label, model in models().items()
    }


def abalone_errors(path: Path) -> dict[str, float]:
    """Mean squared error of rings, over their variance, from shell weight and diameter."""
    table = read_table(path)
    names = [
        table.find(name.replace("_", " ")) or table.column(name, "a column of the abalone data")
        for name in ("shell_weight", "diameter", "rings")
    ]
    numbers = type_columns(table, dict.fromkeys(names, "number")).values.dropna().to_numpy()
    if len(numbers) < ABALONE_TEST + 10 or not np.ptp(numbers[:ABALONE_TEST, 2]):
        raise InputError(f"{path}: give the whole abalone table, which has 4,177 rows.")
    test, train = numbers[:ABALONE_TEST], numbers[ABALONE_TEST:]
    return {
        label: float(
            np.mean((model.fit(train[:, :2], train[:, 2]).predict(test[:, :2]) - test[:, 2]) ** 2)
            / test[:, 2].var()
        )
        for label, model in models(bounds=None).items()
    }


def measure(runs: int, abalone: Path | None, progress: Callable[[str, int], None]) -> Errors:
    real = {"abalone": pd.DataFrame([abalone_errors(abalone)])} if abalone else {}
    found: dict[str, list[dict[str, float]]] = {name: [] for name in FUNCTIONS}
    for run in range(runs):
        for name in FUNCTIONS:
            progress(name, run)
            found[name].append(squared_errors(name, run))
    return Errors({**{name: pd.DataFrame(rows) for name, rows in found.items()}, **real})
