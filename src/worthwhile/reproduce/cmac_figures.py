"""Figures 8.3 to 8.5, all on step2d."""

import numpy as np
from matplotlib.figure import Figure

from worthwhile.arrays import Floats
from worthwhile.estimators import BCMACRegressor
from worthwhile.report.plots import COLOURS, plain
from worthwhile.reproduce.cmac import (
    COMPARED,
    SIDE,
    TEST,
    TILES,
    TRAIN,
    WIDE,
    models,
    sample,
    step2d,
)

COUNTS = (10, 20, 50, 100, 200, 500)
MOST_RUNS = 20
_MESH = np.meshgrid(*[np.linspace(0, SIDE, 80)] * 2)
_GRID = np.reshape(_MESH, (2, -1)).T


def overshoot() -> Figure:
    """Figure 8.3."""
    figure, train = Figure(figsize=(13, 4.2), dpi=110, layout="constrained"), sample(TRAIN, 2, 1, 0)
    for axes, name in zip(
        figure.subplots(1, 3, subplot_kw={"projection": "3d"}), COMPARED, strict=True
    ):
        found = models()[name].fit(train, step2d(train)).predict(_GRID).reshape(_MESH[0].shape)
        axes.plot_surface(*_MESH, found, cmap="coolwarm", vmin=-1.6, vmax=1.6, rstride=1, cstride=1)
        axes.view_init(elev=12, azim=-25)
        title = f"{name}\nfrom {found.min():.2f} to {found.max():.2f}"
        axes.set(title=title, xlabel="x1", ylabel="x2", zlim=(-1.6, 1.6))
    figure.suptitle("Figure 8.3: overshoot at a step from 1 to −1")
    return figure


def priors(runs: int) -> Figure:
    """Figure 8.4."""
    figure, test = Figure(figsize=(7, 4.6), dpi=110, layout="constrained"), sample(TEST, 2, 0)
    axes, runs = figure.subplots(), min(runs, MOST_RUNS)
    choices = {"wide": WIDE, "empirical": {"prior": "empirical"}, "chosen by evidence": {}}

    def error(model: BCMACRegressor, train: Floats) -> float:
        return float(((model.fit(train, step2d(train)).predict(test) - step2d(test)) ** 2).sum())

    for (name, options), colour in zip(choices.items(), COLOURS, strict=False):
        model = BCMACRegressor(**TILES, bounds=(0, SIDE), **options)
        errors = [[error(model, sample(n, 2, 1, run)) for run in range(runs)] for n in COUNTS]
        axes.loglog(COUNTS, np.mean(errors, axis=1), "o-", color=colour, label=name)
    axes.set(xlabel="Training points", ylabel=f"Mean sum of squared errors ({runs} of each)")
    axes.set(title="Figure 8.4: the BCMAC's prior")
    axes.set_xticks(COUNTS, [*map(str, COUNTS)])
    axes.legend(frameon=False)
    plain(axes)
    return figure


def confidence() -> Figure:
    """Figure 8.5. Each input is a Laplace draw about the centre, with a scale of 0.6."""
    train = np.random.default_rng(0).laplace(SIDE / 2, 0.6, (2 * TRAIN, 2))
    train = train[(np.abs(train - SIDE / 2) < SIDE / 2).all(axis=1)][:TRAIN]
    model = BCMACRegressor(**TILES, bounds=(0, SIDE), **WIDE).fit(train, step2d(train))
    variance = model.predict(_GRID, return_std=True)[1] ** 2 - WIDE["noise"] ** 2
    figure = Figure(figsize=(10, 4.6), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    left.plot(*train.T, "k.", ms=3)
    shades = right.pcolormesh(*_MESH, variance.reshape(_MESH[0].shape), cmap="gray", norm="log")
    figure.colorbar(shades)
    left.set(title="Training points", xlabel="x1", ylabel="x2")
    right.set(title="Variance of the function, under the wide prior", xlabel="x1")
    figure.suptitle("Figure 8.5: confidence follows the data")
    return figure
