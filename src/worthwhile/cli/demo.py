"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from worthwhile.cli.output import AsJson, answer, progress_bar
from worthwhile.cli.replay import comparison


def demo(
    seed: Annotated[int, typer.Option(min=0, help="Which rows are held out.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run a study on scikit-learn's breast cancer data, in a new folder here."""
    from worthwhile.report.plots import plot_replay
    from worthwhile.study.demo import RANDOM_RUNS, run_demo

    with progress_bar(1 + RANDOM_RUNS) as progress:
        result = run_demo(Path(), seed, progress)
    plot = result.study.with_name("loss.png")
    plot_replay(result.replay, plot, result.everything)
    ends = {"everything": result.everything, "nothing": result.nothing}
    rows = result.replay.summary()
    rows += [{"policy": name, **vars(point), "total": point.total} for name, point in ends.items()]
    names = ["Worthwhile", f"Random (mean of {RANDOM_RUNS})", "Label everything", "Label nothing"]
    named = [{**row, "policy": name} for row, name in zip(rows, names, strict=True)]
    lines = [
        "A clinic will screen 1,000 patients. A missed cancer costs $5,000, a needless referral",
        "$500, and a pathologist's label $600. The data are real; the prices are invented.",
        "",
        f"Worthwhile stopped by itself after {rows[0]['labels']:.0f} labels. {result.reason}",
        "",
        *comparison(named, "$", start=result.nothing.loss),
        "",
        f"Loss is measured on {result.held_out} held-out patients, so one case moves it a lot.",
        f"Plot:  {plot}",
        f"Study: {result.study}  (try: worthwhile status {result.study})",
    ]
    files = {"study": str(result.study), "plot": str(plot)}
    answer(as_json, {"policies": rows, "reason": result.reason, **files}, lines)
