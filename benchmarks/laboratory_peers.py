"""The arylation screen as a laboratory, and BayBE's campaigns on it with its default settings.

BayBE takes minutes for a campaign, so its results can be kept in a folder between runs.
"""

import functools
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SUBSTANCES = ("base", "ligand", "solvent")
INPUTS = [*SUBSTANCES, "concentration", "temperature"]
WELLS = 24
ROUNDS = {"plates": 4, "smiles": 30, "related": 15}  # the longest campaign of each kind of work
EARLIER_RESULTS, EARLIER_HEAT, TODAYS_HEAT = 60, 90, 120


@functools.cache
def arylation(folder: Path) -> pd.Series:
    """Each setting's yield, indexed by its inputs."""
    return pd.read_csv(folder / "direct_arylation.csv").set_index(INPUTS)["yield"]


def smiles(folder: Path, name: str) -> dict[str, str]:
    return dict(pd.read_csv(folder / f"direct_arylation_{name}.csv").to_numpy())


def earlier_campaign(folder: Path, seed: int, shuffled: bool) -> pd.DataFrame:
    """Results at random settings at the lower temperature, which is not among their columns."""
    rows = arylation(folder).xs(EARLIER_HEAT, level="temperature").reset_index()
    rows = rows.sample(EARLIER_RESULTS, random_state=seed).reset_index(drop=True)
    order = np.random.default_rng(seed).permutation(len(rows))
    return rows.assign(**{"yield": rows["yield"].to_numpy()[order]}) if shuffled else rows


def baybe_yields(folder: Path, work: str, seed: int, kept: Path | None) -> list[float]:
    """The yields that a campaign of this kind of `work` saw, in order."""
    file = kept and kept / f"baybe-{work}-{seed}.json"
    if file and file.exists():
        return json.loads(file.read_text())
    campaign, found = _campaign(folder, work, seed), []
    for _ in range(ROUNDS[work]):
        asked = campaign.recommend(WELLS if work == "plates" else 1)
        settings = asked if "temperature" in asked else asked.assign(temperature=TODAYS_HEAT)
        y = arylation(folder).loc[pd.MultiIndex.from_frame(settings[INPUTS])].tolist()
        campaign.add_measurements(asked.assign(**{"yield": y}))
        found += y
    if file:
        file.write_text(json.dumps(found))
    return found


def baybe_seconds(folder: Path, results: pd.DataFrame, wells: int) -> float:
    """How long BayBE takes to choose so many wells, which share nothing, after these results."""
    campaign = _campaign(folder, "batches", 0)
    campaign.add_measurements(results)
    start = time.perf_counter()
    campaign.recommend(wells)
    return time.perf_counter() - start


def _campaign(folder: Path, work: str, seed: int) -> Any:
    from baybe import Campaign, active_settings, parameters
    from baybe.constraints import DiscreteBatchConstraint
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    warnings.simplefilter("ignore")
    active_settings.random_seed = seed
    levels = dict(zip(INPUTS, map(list, arylation(folder).index.levels), strict=True))
    axes = [
        parameters.SubstanceParameter(name, smiles(folder, name))
        if work == "smiles"
        else parameters.CategoricalParameter(name, levels[name])
        for name in SUBSTANCES
    ]
    axes.append(parameters.NumericalDiscreteParameter("concentration", levels["concentration"]))
    if work == "related":
        axes.append(parameters.TaskParameter("task", ["earlier", "today"], active_values=["today"]))
    else:
        axes.append(parameters.NumericalDiscreteParameter("temperature", levels["temperature"]))
    shared = [DiscreteBatchConstraint(["temperature"])] if work == "plates" else []
    campaign = Campaign(
        SearchSpace.from_product(axes, shared),
        NumericalTarget("yield").to_objective(),
        allow_recommending_already_measured=False,
    )
    if work == "related":
        earlier = earlier_campaign(folder, seed, shuffled=False)
        campaign.add_measurements(earlier.assign(task="earlier"))
    return campaign
