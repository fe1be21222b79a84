"""The `reproduce` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worthwhile.cli.output import AsJson, aligned, answer, progress_bar
from worthwhile.errors import WorthwhileError, quoted, suggestion

if TYPE_CHECKING:
    from worthwhile.reproduce.cmac import Errors

NAMES = ("cmac",)
SHOWN_RUNS = 9


def reproduce(
    name: Annotated[str, typer.Argument(help="cmac: Tables 8.1 to 8.3 and Figures 8.3 to 8.5.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The figures' folder.")] = Path(),
    runs: Annotated[
        int, typer.Option(min=1, max=1000, help="Training sets. The dissertation has 100.")
    ] = 10,
    abalone: Annotated[
        Path | None, typer.Option(help="The UCI abalone table, with a header.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make the dissertation's tables and figures again, beside its printed numbers."""
    if name.lower() not in NAMES:
        raise WorthwhileError(f"There is no {quoted(name)} to reproduce. {suggestion(name, NAMES)}")
    from worthwhile.report.plots import check_plot_path, save
    from worthwhile.reproduce import cmac, cmac_figures

    paths = [out / f"figure-8.{number}.png" for number in (3, 4, 5)]
    check_plot_path(paths[0])
    with progress_bar(runs) as progress:
        errors = cmac.measure(runs, abalone, progress)
        figures = cmac_figures.overshoot(), cmac_figures.priors(runs), cmac_figures.confidence()
    for figure, path in zip(figures, paths, strict=True):
        save(figure, path)
    data = {
        "runs": runs,
        "errors": errors.means.to_dict(),
        "printed": {
            name: dict(zip(("CMAC", "BCMAC", "KCMAC"), cmac.PRINTED[name], strict=True))
            for name in errors.tables
        },
        "figures": [*map(str, paths)],
    }
    lines = [*cmac.SETTINGS, "", *_by_run(errors), "", *_by_problem(errors, runs), ""]
    answer(as_json, data, [*lines, f"Figures: {', '.join(map(str, paths))}"])


def _by_run(errors: "Errors") -> list[str]:
    from worthwhile.reproduce.cmac import COMPARED, PRINTED, PRINTED_RATIOS

    runs = errors.tables["step2d"][list(COMPARED)].to_numpy()
    ratios = runs[:, :2] / runs[:, 1:]
    rows = [(str(n + 1), runs[n], ratios[n]) for n in range(min(len(runs), SHOWN_RUNS))]
    rows += [("mean", runs.mean(0), ratios.mean(0)), ("printed", PRINTED["step2d"], PRINTED_RATIOS)]
    cells = [[n, *(f"{e:,.0f}" for e in own), *(f"{r:.2f}" for r in each)] for n, own, each in rows]
    return [
        "Tables 8.1 and 8.2: sums of squared errors on step2d, on the same tiles",
        *aligned([["Run", *COMPARED, "CMAC/BCMAC", "BCMAC/KCMAC"], *cells]),
    ]


def _by_problem(errors: "Errors", runs: int) -> list[str]:
    from worthwhile.reproduce.cmac import PRINTED
    from worthwhile.study.wording import counted

    means, table = errors.means, [["", *errors.tables]]
    for n, family in enumerate(("CMAC", "BCMAC", "KCMAC")):
        own = means[means.index.str.startswith(family)]
        rows = [(f"{family}, printed", [PRINTED[name][n] for name in means]), *own.iterrows()]
        table += [[label, *(f"{e:,.{0 if e >= 10 else 3}f}" for e in row)] for label, row in rows]
    lines = [f"Table 8.3: means over {counted(runs, 'training set')}", *aligned(table)]
    for rival in ("BCMAC, wide prior", "BCMAC, evidence"):
        if beaten := means.columns[means.loc["CMAC, 20 passes"] < means.loc[rival]].tolist():
            lines.append(f'The CMAC with 20 passes beats "{rival}" on {", ".join(beaten)}.')
    for n, label in ((1, "BCMAC, evidence"), (2, "KCMAC, evidence")):
        if worse := [name for name in means if means.at[label, name] > PRINTED[name][n]]:
            lines.append(
                f'On the same tiles, "{label}" misses the printed figure on {", ".join(worse)}.'
            )
    if "abalone" in means:
        lines += [
            "Abalone is one split, with the first 1,500 rows as the test. Here its error is the",
            "mean square over the variance. The printed ones have no scale: compare their order.",
        ]
    return lines
