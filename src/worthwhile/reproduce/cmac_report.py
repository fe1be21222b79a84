"""Chapter 8's tables and figures, beside the printed numbers."""

from typing import Any

from worthwhile.reproduce import cmac_figures
from worthwhile.reproduce.base import Reproduction, Wishes
from worthwhile.reproduce.cmac import COMPARED, PRINTED, PRINTED_RATIOS, SETTINGS, Errors, measure
from worthwhile.study.wording import counted

SHOWN_RUNS = 9


def cmac(wishes: Wishes) -> Reproduction:
    errors = measure(wishes.runs, wishes.abalone, wishes.progress)
    printed = {
        name: dict(zip(("CMAC", "BCMAC", "KCMAC"), PRINTED[name], strict=True))
        for name in errors.tables
    }
    figures = {
        "8.3": cmac_figures.overshoot(),
        "8.4": cmac_figures.priors(wishes.runs),
        "8.5": cmac_figures.confidence(),
    }
    text = [*SETTINGS, "", *_by_run(errors), "", *_by_problem(errors, wishes.runs)]
    data = {"runs": wishes.runs, "errors": errors.means.to_dict(), "printed": printed}
    return Reproduction(text, data, figures)


def _by_run(errors: Errors) -> list[Any]:
    runs = errors.tables["step2d"][list(COMPARED)].to_numpy()
    ratios = runs[:, :2] / runs[:, 1:]
    rows = [(str(n + 1), runs[n], ratios[n]) for n in range(min(len(runs), SHOWN_RUNS))]
    rows += [("mean", runs.mean(0), ratios.mean(0)), ("printed", PRINTED["step2d"], PRINTED_RATIOS)]
    cells = [[n, *(f"{e:,.0f}" for e in own), *(f"{r:.2f}" for r in each)] for n, own, each in rows]
    return [
        "Tables 8.1 and 8.2: sums of squared errors on step2d, on the same tiles",
        [["Run", *COMPARED, "CMAC/BCMAC", "BCMAC/KCMAC"], *cells],
    ]


def table_of_means(errors: Errors) -> list[list[str]]:
    """Table 8.3, with its header."""
    means, table = errors.means, [["", *errors.tables]]
    for n, family in enumerate(("CMAC", "BCMAC", "KCMAC")):
        own = means[means.index.str.startswith(family)]
        rows = [(f"{family}, printed", [PRINTED[name][n] for name in means]), *own.iterrows()]
        table += [[label, *(f"{e:,.{0 if e >= 10 else 3}f}" for e in row)] for label, row in rows]
    return table


def _by_problem(errors: Errors, runs: int) -> list[Any]:
    means, title = errors.means, f"Table 8.3: means over {counted(runs, 'training set')}"
    lines: list[Any] = [title, table_of_means(errors)]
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
