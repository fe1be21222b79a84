"""The plot of a review: what checks and mistakes cost together, as the checks are bought."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from worthwhile.arrays import Floats
from worthwhile.report.plots import COLOURS, in_money, plain, save


def plot_review(checks: Sequence[int], totals: Floats, by_confidence: Floats, path: Path) -> None:
    """`totals` are the study's after so many `checks`, and `by_confidence` after each count."""
    figure = Figure(figsize=(8, 4.8), dpi=120, layout="constrained")
    axes, best = figure.subplots(), int(by_confidence.argmin())
    shown = by_confidence[: 2 * max(best, checks[-1], 50)]
    axes.plot(np.arange(len(shown)), shown, color=COLOURS[1], label="least confident first")
    axes.plot(best, by_confidence[best], "s", color=COLOURS[1], label="its best stop, in hindsight")
    axes.plot(checks, totals, color=COLOURS[0], label="Worthwhile")
    axes.plot(checks[-1], totals[-1], "o", color=COLOURS[0], label="its own stop")
    axes.set(title="What checks and mistakes cost together", xlabel="Rows checked", ylim=(0, None))
    axes.yaxis.set_major_formatter(in_money("$"))
    figure.legend(frameon=False, loc="outside lower center", ncols=4)
    plain(axes)
    save(figure, path)
