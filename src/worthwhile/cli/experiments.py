"""The commands that show a study: its experiments as a table, and a plot."""

from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer, show_table


def experiments(study: StudyFile, as_json: AsJson = False) -> None:
    """List every experiment with its result, value and cost. Into a pipe, this prints CSV."""
    with ww.Study.open(study) as opened:
        show_table(opened.experiments(), as_json)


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
