"""The plot of an optimize study: the path taken, value against cost, and the belief."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, NullFormatter

from worthwhile.io.axes import Axis, Choice
from worthwhile.report.plots import COLOURS, in_money, plain, short
from worthwhile.tasks.optimize.picture import Picture

MOST_NUMBERED = 25
MOST_OUTCOMES = 3
CLOSE_UP_BELOW = 0.25  # of the panel: a path smaller than this is drawn again, enlarged
BLUE, ORANGE = COLOURS[:2]
MARKS = {"answered": ("o", "k"), "pending": ("o", "w"), "failed": ("X", "r")}


def draw(seen: Picture, unit: str) -> Figure:
    standing = seen.accounts["state"].isin(["answered", "failed", "pending"])
    numbers = range(1, standing.sum() + 1)
    accounts, runs = (frame[standing].set_axis(numbers) for frame in (seen.accounts, seen.measured))
    outcomes = seen.outcomes[:MOST_OUTCOMES]
    figure = Figure(figsize=(12, 5.2 + 2.8 * len(outcomes)), dpi=110, layout="constrained")
    rows = figure.add_gridspec(2, 1, height_ratios=[5, 0.4 + 2.6 * len(outcomes)])
    top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    panels = top.subplot_mosaic([["path", "results"], ["path", "value"]])
    _path(panels["path"], seen, accounts, runs, unit)
    _results(panels["results"], seen, accounts, runs)
    _value(panels["value"], accounts, unit)
    panels["results"].sharex(panels["value"])
    _belief(bottom, seen, outcomes, runs[~accounts["source"].isin(seen.related)])
    for axes in panels.values():
        plain(axes)
    return figure


def _path(axes: Axes, seen: Picture, accounts: pd.DataFrame, runs: pd.DataFrame, unit: str) -> None:
    across = seen.axes[0]
    _scale(axes, "x", across)
    x = _places(across, runs)
    if len(seen.axes) == 1:
        y = runs.index.to_numpy(dtype=float)
        axes.set_ylabel("Experiment")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.axvline(_places(across, seen.best)[0], color=ORANGE, label="best to adopt")
    else:
        up = seen.axes[1]
        _scale(axes, "y", up)
        y = _places(up, runs)
        _map(axes, seen, unit)
        star = _places(across, seen.best), _places(up, seen.best)
        axes.scatter(*star, 240, ORANGE, marker="*", ec="white", zorder=4, label="best to adopt")
    _trail(axes, x, y, accounts)
    axes.figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower left", ncols=4, frameon=False
    )
    spots = _encoded(axes, x, y)
    if len(spots) > 3 and np.ptp(spots, axis=0).max() < CLOSE_UP_BELOW:
        left, low = np.where(spots.mean(axis=0) < 0.5, [0.55, 0.06], [0.08, 0.35])
        close_up = axes.inset_axes((left, low, 0.42, 0.42))
        close_up.set(xscale=axes.get_xscale(), yscale=axes.get_yscale())
        close_up.tick_params(labelsize=7)
        close_up.margins(0.1)
        _trail(close_up, x, y, accounts)
        _number(close_up, x, y)
        axes.indicate_inset_zoom(close_up)
    else:
        _number(axes, x, y)
    axes.set_title("The path taken")


def _trail(axes: Axes, x: np.ndarray, y: np.ndarray, accounts: pd.DataFrame) -> None:
    asked = accounts["source"].notna().to_numpy()
    if "well" in accounts:  # a plate's experiments are run at once
        asked = asked & accounts["well"].isna().to_numpy()
    axes.plot(x[asked], y[asked], color="0.15", linewidth=0.7, alpha=0.5)
    for state, (marker, fill) in MARKS.items():
        if (these := (accounts["state"] == state).to_numpy()).any():
            axes.scatter(x[these], y[these], 20, fill, marker=marker, ec="k", zorder=3, label=state)


def _encoded(axes: Axes, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Where the points are, as shares of the panel's sides."""
    axes.autoscale_view()
    return (axes.transScale + axes.transLimits).transform(np.column_stack([x, y]))


def _number(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Number the first points in order, but for those that would print over an earlier number."""
    taken = np.empty((0, 2))
    for n, spot in enumerate(_encoded(axes, x, y)[:MOST_NUMBERED]):
        if np.isfinite(spot).all() and not (np.abs(taken - spot).max(axis=1) < 0.04).any():
            taken = np.vstack([taken, spot])
            text = axes.annotate(str(n + 1), (x[n], y[n]), (4, 4), textcoords="offset points")
            text.set(size=8, path_effects=[withStroke(linewidth=2, foreground="white")])


def _map(axes: Axes, seen: Picture, unit: str) -> None:
    x, y = (_places(axis, seen.map) for axis in seen.axes[:2])
    best = seen.map["expected_payoff"].groupby([y, x]).max().sort_values()
    style: dict[str, Any] = {"cmap": "Blues", "alpha": 0.75}
    if seen.is_grid:
        grid = best.sort_index().unstack()
        drawn: Any = axes.pcolormesh(grid.columns, grid.index, grid, shading="nearest", **style)
    else:
        up, across = (best.index.get_level_values(n) for n in (0, 1))
        size = np.clip(20_000 / len(best), 25, 400)
        drawn = axes.scatter(across, up, size, best, marker="s", lw=0, **style)
        axes.margins(0.08)
    others = "at the best setting" if seen.is_grid else "at their best"
    title = f"Expected payoff, other inputs {others}" if len(seen.axes) > 2 else "Expected payoff"
    axes.figure.colorbar(drawn, ax=axes, label=title, format=in_money(unit))


def _results(axes: Axes, seen: Picture, accounts: pd.DataFrame, runs: pd.DataFrame) -> None:
    results, sources = runs[seen.outcomes[0]], accounts["source"]
    for name, colour in zip(seen.related, itertools.cycle(COLOURS[2:])):
        own = results[sources == name]
        axes.plot(own.index, own, "+", color=colour, markersize=5, label=short(name))
    own = results[~sources.isin(seen.related)]
    axes.plot(own.index, own, "o", color="k", markersize=4, label="measured")
    axes.set(title="Results", ylabel=short(seen.outcomes[0]))
    if seen.related:
        axes.legend(frameon=False, fontsize=8)


def _value(axes: Axes, accounts: pd.DataFrame, unit: str) -> None:
    asked = accounts[accounts["source"].notna()]
    for name, colour in (("value", BLUE), ("cost", ORANGE)):
        axes.plot(asked.index, asked[name], "o-", color=colour, markersize=3, label=name)
    sums = asked[["value", "cost"]].to_numpy(dtype=float)
    if (sums > 0).all() and sums.size and sums.max() > 20 * sums.min():
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(title="What each was worth when asked, and what it cost", xlabel="Experiment")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(in_money(unit))
    axes.legend(frameon=False, fontsize=8)


def _belief(figure: SubFigure, seen: Picture, outcomes: list[str], runs: pd.DataFrame) -> None:
    """Results are drawn in full only with one input: otherwise most lie off the cut."""
    rows = figure.subplots(len(outcomes), len(seen.axes), sharey="row", sharex="col", squeeze=False)
    held = ", with the other inputs at the best setting" if len(seen.axes) > 1 else ""
    figure.suptitle(
        f"The belief: mean ± 2 standard deviations{held}. Dots are the measured results."
    )
    for row, outcome in zip(rows, outcomes, strict=True):
        row[0].set_ylabel(short(outcome))
        for axes, axis, cut in zip(row, seen.axes, seen.cuts, strict=True):
            x, mean, reach = _places(axis, cut), cut[f"{outcome}_mean"], 2 * cut[f"{outcome}_sd"]
            if isinstance(axis, Choice):
                axes.errorbar(x, mean, reach, fmt="s", color=BLUE, markersize=4)
            else:
                axes.fill_between(x, mean - reach, mean + reach, color=BLUE, alpha=0.2, lw=0)
                axes.plot(x, mean, color=BLUE)
            shade = 1 if len(seen.axes) == 1 else 0.3
            axes.plot(_places(axis, runs), runs[outcome], "k.", alpha=shade)
            axes.axvline(_places(axis, seen.best)[0], color=ORANGE, linewidth=1)
            _scale(axes, "x", axis)
            axes.label_outer()
            plain(axes)


def _places(axis: Axis, frame: pd.DataFrame) -> np.ndarray:
    cells = frame[axis.name]
    if isinstance(axis, Choice):
        return np.array([axis.recall(cell, "") for cell in cells], dtype=float)
    return cells.to_numpy(dtype=float)


def _scale(axes: Axes, side: str, axis: Axis) -> None:
    ruler = axes.xaxis if side == "x" else axes.yaxis
    ruler.set_label_text(short(axis.name))
    if isinstance(axis, Choice):
        ticks = range(0, len(axis.levels), -(-len(axis.levels) // 20))
        names = [short(axis.levels[n]) for n in ticks]
        turn = 90 * (side == "x" and sum(map(len, names)) > 16)
        ruler.set_ticks(ticks, names, rotation=turn, fontsize=8)
    elif axis.log:
        axes.set(**{f"{side}scale": "log"})
        ruler.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
