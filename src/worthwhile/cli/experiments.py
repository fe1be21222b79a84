"""The commands that show a study: its experiments and what they have shown, and plots."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer, show_table

Plot = Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf to draw it in.")]


def experiments(study: StudyFile, as_json: AsJson = False) -> None:
    """List every experiment with its result, value and cost. Into a pipe, this prints CSV."""
    with ww.Study.open(study) as opened:
        show_table(opened.experiments(), as_json)


def importances(study: StudyFile, plot: Plot = None, as_json: AsJson = False) -> None:
    """Rank the inputs by their share of what moves the payoff, and each outcome."""
    _show(study, ww.Study.importances, plot, as_json)


def front(
    study: StudyFile,
    maximize: Annotated[
        list[str] | None, typer.Option(help="An outcome or input that should be high. Repeatable.")
    ] = None,
    minimize: Annotated[list[str] | None, typer.Option(help="One that should be low.")] = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """List the Pareto front: the settings that no other beats on every objective."""
    named = {"maximize": maximize or (), "minimize": minimize or ()}
    _show(study, lambda opened: opened.front(**named), plot, as_json)


def scenarios(study: StudyFile, plot: Plot = None, as_json: AsJson = False) -> None:
    """List the best setting in each scenario, and what one setting for them all gives up."""
    _show(study, ww.Study.scenarios, plot, as_json)


def _show(study: Path, table: Callable[[Any], Any], plot: Path | None, as_json: bool) -> None:
    with ww.Study.open(study) as opened:
        found = table(opened)
    if plot:
        ww.plot(found, plot)
    show_table(found, as_json)


def plot(
    study: StudyFile,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: STUDY.png.")] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", help="An input to show first. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Plot an optimize study's path, belief and values, or the belief about a numeric label."""
    from worthwhile.report.plots import check_plot_path

    out = out or Path(f"{study.stem}.png")
    check_plot_path(out)
    with ww.Study.open(study) as opened:
        ww.plot(opened, out, inputs=inputs or ())
    answer(as_json, {"plot": str(out)}, [f"Plot: {out}"])
