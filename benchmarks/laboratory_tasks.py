"""The laboratory's studies, each run to its own stop on a published table.

Money is in hundredths of the outcome's range, so an accurate result costs 1.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from laboratory_peers import INPUTS, SUBSTANCES, TODAYS_HEAT, WELLS, arylation, earlier_campaign
from tasks import mean_and_error

import worthwhile as ww

WELL_COST, PLATE_COST = 0.05, 3.0
CHEAP_COST = {"cofs": 0.065, "freesolv": 0.1}
CHEAP_AT_ONCE = 8
ENDING_COLUMNS = "Total | Shortfall | Spend | Accurate results"
YIELD = {"outcomes": ["yield"], "limits": [0, 100]}


class Ending(NamedTuple):
    """What the adopted setting falls short of the table's best, and what was bought."""

    shortfall: float
    spent: float
    accurate: int
    others: int

    @property
    def total(self) -> float:
        return self.shortfall + self.spent


def two_sources(folder: Path, name: str, cheap: str, has_range: bool, seed: int) -> Ending:
    """`cheap` is "none", "real" or "shuffled". A declared range is the table's own."""
    table = pd.read_csv(folder / f"{name}.csv")
    truth, said = table.pop("accurate").to_numpy(), table.pop("cheap").to_numpy()
    if cheap == "shuffled":
        said = np.random.default_rng(seed).permutation(said)
    sources: dict[str, Any] = {"accurate": {"cost": 1}}
    if cheap != "none":
        sources["cheap"] = {
            "cost": CHEAP_COST[name],
            "accuracy": "learn",
            "batch_size": CHEAP_AT_ONCE,
        }
    study = ww.Study(
        kind="optimize",
        seed=seed,
        data={"pool": table, "smiles": [own for own in table if own == "smiles"]},
        belief={"range": [truth.min(), truth.max()] if has_range else None},
        decision={"payoff": f"{100 / np.ptp(truth)} * y"},
        sources=sources,
    )
    while queries := study.ask():
        for query in queries:
            study.tell(query.id, (said if query.source == "cheap" else truth)[int(query.item) - 1])
    adopted = truth[int(study.decide()["item"].iat[0]) - 1]
    answers = study.answers()
    accurate = int((answers["source"] == "accurate").sum())
    shortfall = 100 * (truth.max() - adopted) / np.ptp(truth)
    return Ending(shortfall, answers["cost"].sum(), accurate, len(answers) - accurate)


def arylation_study(folder: Path, work: str, seed: int) -> ww.Study:
    """`work` is "categories", "smiles", "plates" or "batches" on the whole table, or "cold",
    "related" or "shuffled" at one temperature.
    """
    rows, belief, keys = arylation(folder).reset_index()[INPUTS], dict(YIELD), {}
    source: dict[str, Any] = {"cost": 1}
    if work in ("cold", "related", "shuffled"):
        rows = rows[rows["temperature"] == TODAYS_HEAT]
    if work in ("related", "shuffled"):
        belief["start_from"] = earlier_campaign(folder, seed, work == "shuffled")
    if work == "smiles":
        keys["space"] = {n: {"table": folder / f"direct_arylation_{n}.csv"} for n in SUBSTANCES}
    if work == "plates":
        source = {"cost": WELL_COST, "batch_cost": PLATE_COST, "batch_size": WELLS}
        source["shared"] = ["temperature"]
    if work == "batches":
        source = {"cost": WELL_COST}
    data = {"pool": rows}
    return ww.Study(
        kind="optimize", seed=seed, data=data, belief=belief, sources={"lab": source}, **keys
    )


def arylation_ending(folder: Path, work: str, seed: int) -> Ending:
    """Its `others` are the number of times that it asked."""
    study, yields, rounds = arylation_study(folder, work, seed), arylation(folder), 0
    while queries := study.ask():
        rounds += 1
        for query in queries:
            study.tell(query.id, yields[tuple(query.x[name] for name in INPUTS)])
    adopted, answers = study.decide().iloc[0], study.answers()
    if work in ("cold", "related", "shuffled"):
        best = yields.xs(TODAYS_HEAT, level="temperature").max()
    else:
        best = yields.max()
    shortfall = best - yields[tuple(adopted[name] for name in INPUTS)]
    return Ending(shortfall, answers["cost"].sum(), len(answers), rounds)


def cells(endings: list[Ending]) -> str:
    """The `ENDING_COLUMNS`, and then the mean of the `others`."""
    shortfall, spent, accurate, others = np.mean(endings, axis=0)
    total = mean_and_error([own.total for own in endings], 1)
    return f"{total} | {shortfall:.1f} | {spent:.1f} | {accurate:.1f} | {others:.1f}"


def ratio(ours: list[Ending], theirs: list[Ending]) -> str:
    """Of the mean totals, with its standard error by the delta method, paired by seed."""
    a, b = np.transpose([(x.total, y.total) for x, y in zip(ours, theirs, strict=False)])
    found = a.mean() / b.mean()
    return mean_and_error(found + (a - found * b) / b.mean(), 2)
