"""The `forecast` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer


def forecast(
    study: StudyFile,
    payoff: Annotated[
        float | None, typer.Option(help="An expected payoff to reach, in place of the stop.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Default: STUDY-forecast.png, here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say how many more queries and how much money the study will take. Nothing is asked."""
    from worthwhile.report.forecast import lines
    from worthwhile.report.plots import check_plot_path

    plot = plot or Path(f"{study.stem}-forecast.png")
    check_plot_path(plot)
    with ww.Study.open(study) as opened:
        found, warnings = opened.forecast(payoff), [*opened.status().warnings]
    ww.plot(found, plot)
    text = [*lines(found), *(f"Warning: {warning}" for warning in warnings), f"Plot: {plot}"]
    answer(as_json, asdict(found) | {"warnings": warnings, "plot": str(plot)}, text)
