"""Plots of an optimize study's importances, its Pareto front and its scenarios."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from worthwhile.report.plots import COLOURS, in_money, plain, short

MOST_INPUTS, MOST_OUTCOMES, MOST_OBJECTIVES = 15, 3, 3
WIDTH = 4.6  # inches, so that the text can be read on a phone
BLUE, ORANGE = COLOURS[:2]


def importances(table: pd.DataFrame) -> Figure:
    shown = table[:MOST_INPUTS]
    names = [name for name in shown if name != "input"][: 1 + MOST_OUTCOMES]
    if len(names) == 2 and np.allclose(shown[names[0]], shown[names[1]], atol=0.005):
        names = names[:1]  # the payoff is the outcome
    figure = _figure(1.5 + len(shown) * (0.2 + 0.12 * len(names)))
    axes, height = figure.subplots(), 0.8 / len(names)
    for n, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
        label = short(name.removesuffix("_importance")) if n else "payoff"
        places = np.arange(len(shown)) + (n + 0.5) * height - 0.4
        bars = axes.barh(places, shown[name], height, color=colour, label=label)
        axes.bar_label(bars, fmt="{:.0%}", padding=3, fontsize=8)
    unvaried = table.attrs.get("unvaried", ())
    labels = [short(own) + "\n(never varied)" * (own in unvaried) for own in shown["input"]]
    axes.set_yticks(range(len(shown)), labels)
    axes.set(title="Which inputs matter", xlabel="Share of the variation")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.invert_yaxis()
    axes.margins(x=0.12)
    plain(axes)
    axes.grid(False, axis="y")
    if len(names) > 1:
        figure.legend(frameon=False, loc="outside lower center", ncols=len(names))
    return figure


def front(table: pd.DataFrame) -> Figure:
    """A panel for each pair of the first few objectives."""
    pairs = [*combinations([*table.attrs["objectives"].items()][:MOST_OBJECTIVES], 2)]
    figure = _figure(1 + 3.2 * len(pairs))
    panels = figure.subplots(len(pairs), squeeze=False)[:, 0]
    for axes, pair in zip(panels, pairs, strict=True):
        _pair(axes, table, *pair)
    panels[0].set_title("The Pareto front, ± 1 standard deviation")
    labelled = panels[0].get_legend_handles_labels()
    figure.legend(*labelled, frameon=False, loc="outside lower center", ncols=3)
    return figure


def scenarios(table: pd.DataFrame) -> Figure:
    figure = _figure(1.9 + 0.55 * len(table))
    axes, places, best = figure.subplots(), np.arange(len(table)), table["expected_payoff"]
    axes.hlines(places, table["payoff_low"], table["payoff_high"], BLUE, alpha=0.5)
    axes.plot(best, places, "o", color=BLUE, label="its best setting, and 90% interval")
    todays = np.maximum(best, fallback := table.attrs["fallback"]) - table["regret"]
    axes.plot(todays, places + 0.2, "D", color=ORANGE, ms=5, label="the best choice for them all")
    if np.isfinite(fallback):
        axes.axvline(fallback, color="0.5", linestyle=":", label="the fallback")
    names = zip(table["scenario"], table["scenario_weight"], strict=True)
    axes.set_yticks(places, [f"{short(name)}\n({weight:.0%})" for name, weight in names])
    axes.set(title="What one use pays", ylim=(len(table) - 0.4, -0.5))
    axes.xaxis.set(major_formatter=in_money(table.attrs["unit"]), major_locator=MaxNLocator(3))
    plain(axes)
    figure.legend(frameon=False, loc="outside lower center")
    return figure


DRAWN: dict[str, Callable[[pd.DataFrame], Figure]] = {
    "importances": importances,
    "front": front,
    "scenarios": scenarios,
}


def _figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), dpi=170, layout="constrained")


def _pair(axes: Axes, table: pd.DataFrame, *objectives: tuple[str, int]) -> None:
    (x, x_sd), (y, y_sd) = (
        (table[f"{name}_mean"], table[f"{name}_sd"])
        if f"{name}_mean" in table
        else (table[name], 0)
        for name, _ in objectives
    )
    axes.errorbar(x, y, y_sd, x_sd, fmt="none", color=BLUE, alpha=0.2)
    for is_tried, label, fill in ((True, "tried", BLUE), (False, "not tried", "none")):
        if (these := table["tried"] == is_tried).any():
            axes.scatter(x[these], y[these], 28, fc=fill, ec=BLUE, label=label, zorder=3)
    best = table["expected_payoff"].idxmax()
    axes.scatter(x[best], y[best], 200, ORANGE, marker="*", label="pays most", zorder=4)
    for ruler, (name, sign) in zip((axes.xaxis, axes.yaxis), objectives, strict=True):
        ruler.set_label_text(f"{short(name)} ({'higher' if sign > 0 else 'lower'} is better)")
    plain(axes)
