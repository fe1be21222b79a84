"""Figures 6.15 and 6.16: sampling by uncertainty, and by lowest expected utility."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from worthwhile.arrays import Floats, Ints
from worthwhile.report.plots import COLOURS
from worthwhile.reproduce.base import Reproduction, Wishes, panel
from worthwhile.study.study import Study

POOL, TEST, COUNTS = 1000, 2000, (10, 15, 20, 30, 40, 60, 80)
POLICIES = {"uncertainty": "QBU", "lowest_utility": "QBLowEU", "evsi": "EVSI"}
PAYOFFS = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 1]])


def ut3v1(x: Floats) -> Ints:
    return np.where(
        np.hypot(x[:, 0], x[:, 1] - 0.5) < 0.35, 0, 1 + (x[:, 1] > 0.5 + 0.2 * np.sin(9 * x[:, 0]))
    )


def sampled(policy: str, run: int) -> tuple[list[float], Floats]:
    """The utility at each of the `COUNTS`, and the points that the policy chose."""
    pool, test = np.split(np.random.default_rng(run).random((POOL + TEST, 2)), [POOL])
    payoff, y = {a: dict(enumerate(row)) for a, row in enumerate(PAYOFFS.tolist())}, ut3v1(pool)
    first = np.argsort(pd.Series(y).groupby(y).cumcount().to_numpy(), kind="stable")[
        : COUNTS[0] - 1
    ]
    utilities, chosen = [], []
    with Study(
        data={"pool": pd.DataFrame(pool)},
        decision={"uses": 1, "payoff": payoff},
        sources={"oracle": {"cost": 0}},
        policy=policy,
        seed=run,
    ) as study:
        study.add(pd.DataFrame({"item": first + 1, "answer": y[first]}))
        for count in range(COUNTS[0], COUNTS[-1] + 1):
            (query,) = study.ask(force=True)
            chosen.append(row := int(query.item or 0) - 1)
            study.tell(query.id, y[row])
            if count in COUNTS:
                actions = study.decide(pd.DataFrame(test))["action"].astype(int)
                utilities.append(PAYOFFS[actions, ut3v1(test)].mean())
    return utilities, pool[chosen]


def utility(wishes: Wishes) -> Reproduction:
    runs: dict[str, list[tuple[list[float], Floats]]] = {name: [] for name in POLICIES.values()}
    for run in range(wishes.runs):
        for policy, name in POLICIES.items():
            wishes.progress(name, run)
            runs[name].append(sampled(policy, run))
    means = {
        name: np.mean([utilities for utilities, _ in own], axis=0) for name, own in runs.items()
    }
    curves, axes = panel(
        "Figure 6.15: QBU and QBLowEU on ut3v1", "Samples", "Utility of a decision"
    )
    scatter = Figure(figsize=(12, 4.4), dpi=110, layout="constrained")
    mesh = np.meshgrid(*[np.linspace(0, 1, 200)] * 2)
    classes = ut3v1(np.reshape(mesh, (2, -1)).T).reshape(mesh[0].shape)
    for name, colour, own in zip(runs, COLOURS, scatter.subplots(1, 3, sharey=True), strict=False):
        axes.plot(COUNTS, means[name], "o-", color=colour, label=name)
        own.pcolormesh(*mesh, classes, cmap="Pastel2", vmax=7)
        own.plot(*runs[name][0][1].T, "k.")
        own.set(title=name, aspect="equal")
    axes.legend(frameon=False)
    scatter.suptitle("Figure 6.16: one run's samples. Only the green class's boundary matters.")
    rows = [[str(n), *(f"{own[at]:.4f}" for own in means.values())] for at, n in enumerate(COUNTS)]
    text: list[str | list[list[str]]] = [
        "The dissertation does not define ut3v1. Here, on the unit square, class 0 is within 0.35",
        "of (0, 0.5). Elsewhere class 2 is above x2 = 0.5 + 0.2 sin(9 x1), and class 1 below.",
        "A right guess pays 1, and so does confusing classes 1 and 2. Each run starts from three",
        "labels of each class. EVSI is added for comparison.",
        "",
        f"Utility of a decision, in means over the runs ({wishes.runs}):",
        [["Samples", *means], *rows],
        "The dissertation has QBLowEU ahead of QBU.",
    ]
    data = {"samples": COUNTS, "utilities": {name: own.tolist() for name, own in means.items()}}
    return Reproduction(text, data, {"6.15": curves, "6.16": scatter})
