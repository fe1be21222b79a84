"""The pricing demo (Eq. 6.14): a stall with simulated customers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.demos.folder import new_folder
from worthwhile.study.file import read_study_file
from worthwhile.study.study import Study

UNIT_COST, HALF_LIFE = 4, 50
PRICES = np.arange(5, 20.25, 0.5)
STUDY_FILE = f"""\
kind = "optimize"

[space]
price = {{ low = 5, high = 20, step = 0.5 }}

[belief]
outcomes = ["sold"]
counts = true
range = [0, 150]         # plausible sales in a day
half_life = {HALF_LIFE}           # days in which a change in demand half fades

[decision]
payoff = "(price - {UNIT_COST}) * sold"
horizon = 100            # days, each of which really earns its payoff

[sources.stall]
cost = 0
"""


@dataclass(frozen=True)
class Season:
    """The `profit` made, and how much more each day's best price would have paid on average."""

    profit: float
    regret: float


def demand(days: int, drifts: bool, rng: np.random.Generator) -> Floats:
    """Mean sales, (days, prices): visitors, each of whom buys if the price is below their own."""
    logs = np.log([[rng.uniform(30, 150), rng.uniform(7, 17)]]).repeat(days, axis=0)
    keeps, shocks = 0.5 ** (1 / HALF_LIFE), rng.normal(0, [0.25, 0.2], (days, 2)) * drifts
    for day in range(1, days):
        shocks[day] = keeps * shocks[day - 1] + np.sqrt(1 - keeps**2) * shocks[day]
    visitors, usual = np.exp(logs + shocks).T[..., None]
    return visitors / (1 + np.exp((PRICES - usual) / rng.uniform(1.5, 4)))


def season(keys: Mapping[str, Any], step: Callable[[], None] = lambda: None) -> Season:
    """Demand depends on the study's seed alone, and drifts if the study expects it to."""
    rng = np.random.default_rng([keys["seed"], 1])
    sales = demand(keys["decision"]["horizon"], "half_life" in keys["belief"], rng)
    profit = regret = 0.0
    with Study(**keys) as study:
        for means in sales:
            (query,) = study.ask()
            at, paying = np.searchsorted(PRICES, query.x["price"]), (PRICES - UNIT_COST) * means
            study.tell(query.id, sold := rng.poisson(means[at]))
            profit += (PRICES[at] - UNIT_COST) * sold
            regret += paying.max() - paying[at]
            step()
    return Season(float(profit), float(regret))


def run_pricing(
    parent: Path, runs: int, progress: Callable[[str, int], None]
) -> tuple[Path, dict[str, list[Season]]]:
    """The first season of the look-ahead is kept as the study."""
    with new_folder(parent) as folder:
        path = folder / "pricing.toml"
        path.write_text(STUDY_FILE, encoding="utf-8")
    names = {"evsi": "Worthwhile", "myopic": "Myopic", "thompson": "Thompson"}
    declared, results = read_study_file(path), {name: list[Season]() for name in names.values()}
    for seed in range(runs):
        for policy, name in names.items():
            # The ledger is named here, since one named by the environment is some other study's.
            ledger = path.with_suffix(".db") if (seed, policy) == (0, "evsi") else None
            keys = declared | {"seed": seed, "policy": policy, "ledger": ledger}
            results[name].append(season(keys, partial(progress, name, seed)))
    return path, results
