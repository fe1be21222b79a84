"""What every reproduction takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from worthwhile.report.plots import plain


@dataclass(frozen=True)
class Wishes:
    """`progress` hears a name and the position of the run that it belongs to."""

    runs: int
    abalone: Path | None
    progress: Callable[[str, int], None]
    corpus: Path | None = None


@dataclass(frozen=True)
class Reproduction:
    """`text` is lines and tables, `data` the numbers in them, and `figures` go by their number."""

    text: list[str | list[list[str]]]
    data: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)


def panel(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=across, ylabel=up)
    plain(axes)
    return figure, axes
