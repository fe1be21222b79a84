"""The `reproduce` command."""

import importlib
import re
from pathlib import Path
from typing import Annotated

import typer

from worthwhile.cli.output import AsJson, aligned, answer, progress_bar
from worthwhile.errors import WorthwhileError, quoted, suggestion

# Each name is a function in that module, and makes those figures.
PARTS = {
    "oil": ("decisions", ()),
    "priors": ("decisions", ("5.1", "5.2")),
    "lookahead": ("sampling", ("6.12", "6.13")),
    "utility": ("utility", ("6.15", "6.16")),
    "cmac": ("cmac_report", ("8.3", "8.4", "8.5")),
    "annotation": ("annotation", ("9.5",)),
}
HELP = "; ".join(f"{name} ({', '.join(own) or '§6.2'})" for name, (_, own) in PARTS.items())


def reproduce(
    name: Annotated[str, typer.Argument(help=f"A name, or a figure's number: {HELP}.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The figures' folder.")] = Path(),
    runs: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Runs to average. Default: 10, or 2 for 9.5."),
    ] = None,
    abalone: Annotated[
        Path | None, typer.Option(help="For cmac: the UCI abalone table, with a header.")
    ] = None,
    corpus: Annotated[
        Path | None, typer.Option(help="For annotation: a CoNLL-U file with every UPOS tag.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make the dissertation's tables and figures again, beside its printed numbers."""
    typed = re.sub(r"^fig(ure)?s?|[ _-]", "", name.lower())
    part = next((known for known, (_, own) in PARTS.items() if typed in (known, *own)), None)
    if part is None:
        raise WorthwhileError(f"There is no {quoted(name)} to reproduce. {suggestion(name, PARTS)}")
    from worthwhile.report.plots import check_plot_path, save
    from worthwhile.reproduce.base import Wishes

    (module, numbers), runs = PARTS[part], runs or (2 if part == "annotation" else 10)
    paths = {number: out / f"figure-{number}.png" for number in numbers}
    for path in paths.values():
        check_plot_path(path)
    with progress_bar(runs) as progress:
        make = getattr(importlib.import_module(f"worthwhile.reproduce.{module}"), part)
        made = make(Wishes(runs, abalone, progress, corpus))
    for number, path in paths.items():
        save(made.figures[number], path)
    files = [*map(str, paths.values())]
    lines = [
        line for own in made.text for line in ([own] if isinstance(own, str) else aligned(own))
    ]
    if files:
        lines += ["", f"Figures: {', '.join(files)}"]
    answer(as_json, made.data | {"figures": files}, lines)
