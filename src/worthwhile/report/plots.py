"""Plots of replays, and what all plots share."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from worthwhile.errors import InputError
from worthwhile.io.files import replacing
from worthwhile.study.wording import money

if TYPE_CHECKING:
    from worthwhile.simulation.replay import Point, Replay, Trace

LONGEST_LABEL = 28
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]  # Okabe and Ito's


def check_plot_path(path: Path) -> None:
    """Refuse, before the work is done, a plot that could not be saved after it."""
    if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    with replacing(path, keep=False):
        pass


def in_money(unit: str) -> FuncFormatter:
    return FuncFormatter(lambda amount, _: literal(money(amount, unit)))


def literal(text: str) -> str:
    """Matplotlib would read text between two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def short(name: object) -> str:
    """A user's text as a label of one line."""
    spelled = " ".join(str(name).split())
    return literal(spelled if len(spelled) <= LONGEST_LABEL else spelled[: LONGEST_LABEL - 1] + "…")


def plain(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft)


def plot_replay(replay: "Replay", path: Path, everything: "Point | None" = None) -> None:
    """Loss against spend, and beside it their sum, which is lowest at the best place to stop."""
    figure = Figure(figsize=(10, 4.2), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    for (policy, traces), colour in zip(replay.traces.items(), COLOURS * 2, strict=False):
        spend, loss = _mean_curve(traces)
        label = policy if len(traces) == 1 else f"{policy}, mean of {len(traces)}"
        left.plot(spend, loss, color=colour, label=label)
        right.plot(spend, spend + loss, color=colour)
    leader = next(iter(replay.traces.values()))
    if all(trace.stopped for trace in leader):
        stop = np.mean([trace.mark.spent for trace in leader])
        for axes in (left, right):
            axes.axvline(
                stop, color="0.3", linestyle=":", label="mean stop" if leader[1:] else "stop"
            )
    if everything is not None:
        left.axhline(everything.loss, color="0.5", linestyle="--", label="labelling everything")
        right.axhline(everything.total, color="0.5", linestyle="--")
    lost = "Loss from wrong decisions" if replay.best is None else "Loss against the best row"
    for axes, title in ((left, lost), (right, "Loss plus spend")):
        axes.set(title=title, xlabel=f"Spent on {replay.noun}s")
        axes.xaxis.set(major_formatter=in_money(replay.unit), major_locator=MaxNLocator(5))
        axes.yaxis.set_major_formatter(in_money(replay.unit))
        plain(axes)
    # The first few answers can make things far worse, which would flatten the rest.
    start = float(np.mean([trace.points[0].loss for trace in leader]))
    ends = max(t.points[-1].total for traces in replay.traces.values() for t in traces)
    left.set_ylim(0, min(left.get_ylim()[1], 2 * max(start, ends)) or None)
    left.set_xlim(left=0)
    figure.legend(
        *left.get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=4
    )
    save(figure, path)


def _mean_curve(traces: list["Trace"]) -> tuple[np.ndarray, np.ndarray]:
    """A run that has ended keeps its last loss."""
    spend = np.linspace(0, 1.03 * max(trace.points[-1].spent for trace in traces), 200)
    losses = [
        np.interp(spend, [point.spent for point in trace.points], [p.loss for p in trace.points])
        for trace in traces
    ]
    return spend, np.mean(losses, axis=0)
