"""The plot of a Bayesian CMAC: its mean, its confidence and its weights."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from worthwhile.beliefs.cmac.picture import TilePicture
from worthwhile.report.plots import COLOURS, literal, plain

MOST_PARTS = 12
MOST_DOTS = 2000


def draw(seen: TilePicture) -> Figure:
    figure = Figure(figsize=(11, 8.4), dpi=110, layout="constrained")
    (mean, confidence), (weights, parts) = figure.subplots(2, 2)
    (_curves if len(seen.names) == 1 else _maps)(mean, confidence, seen)
    mean.set_title("Mean, with any other inputs typical")
    confidence.set_title(f"The function's standard deviation (the noise's is {seen.noise:.2g})")
    _weights(weights, seen)
    for axes in (mean, confidence, weights):
        axes.set_xlabel(literal(seen.names[0]))
    largest = sorted(seen.parts, key=lambda name: seen.parts[name])[-MOST_PARTS:]
    parts.barh([*map(literal, largest)], [seen.parts[name] for name in largest], color=COLOURS[0])
    parts.set_ylim(len(largest) - MOST_PARTS - 0.6, len(largest) - 0.4)
    parts.set(title="What moves the outcome", xlabel="Standard deviation over the answers")
    plain(parts)
    return figure


def _curves(mean: Axes, confidence: Axes, seen: TilePicture) -> None:
    (grid,), reach = seen.grid, 1.645 * seen.sd
    mean.plot(seen.x[0, -MOST_DOTS:], seen.y[-MOST_DOTS:], "k.", ms=3, alpha=0.5, label="answers")
    mean.plot(grid, seen.mean, color=COLOURS[0])
    mean.fill_between(grid, seen.mean - reach, seen.mean + reach, alpha=0.25, label="90% band")
    mean.legend(frameon=False)
    confidence.plot(grid, seen.sd, color=COLOURS[0])
    confidence.set_ylim(bottom=0)
    for axes in (mean, confidence):
        plain(axes)


def _maps(mean: Axes, confidence: Axes, seen: TilePicture) -> None:
    for axes, values, colours in ((mean, seen.mean, "viridis"), (confidence, seen.sd, "magma")):
        axes.figure.colorbar(axes.pcolormesh(*seen.grid, values, cmap=colours))
        axes.set_ylabel(literal(seen.names[1]))
    confidence.plot(*seen.x[:, -MOST_DOTS:], "w.", ms=2.5, alpha=0.7, label="answers")
    confidence.legend(facecolor="0.6", loc="upper right")
    confidence.set(xlim=mean.get_xlim(), ylim=mean.get_ylim())


def _weights(axes: Axes, seen: TilePicture) -> None:
    axes.set_title("Weights, at their tiles' centres")
    if not len(seen.weights):
        axes.text(0.5, 0.5, "No tiles lie over just these inputs.", ha="center")
    elif len(seen.centres) == 1:
        axes.plot(seen.centres[0], seen.weights, ".", color=COLOURS[0])
        plain(axes)
    else:
        size = float(np.clip(2e4 / len(seen.weights), 1, 150))
        x, y = seen.centres
        dots = axes.scatter(x, y, size, seen.weights, cmap="RdBu_r", norm=CenteredNorm())
        axes.figure.colorbar(dots)
        axes.set_ylabel(literal(seen.names[1]))
