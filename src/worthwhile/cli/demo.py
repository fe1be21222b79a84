"""The `demo` command."""

from pathlib import Path

from worthwhile.cli.output import AsJson, answer, progress_bar
from worthwhile.cli.replay import comparison


def demo(as_json: AsJson = False) -> None:
    """Run a study on scikit-learn's breast cancer data, in a new folder here."""
    from worthwhile.report.plots import plot_replay
    from worthwhile.study.demo import SPLITS, run_demo

    with progress_bar(SPLITS) as progress:
        result = run_demo(Path(), progress)
    plot = result.study.with_name("loss.png")
    plot_replay(result.replay, plot, result.everything)
    ends = {"everything": result.everything, "nothing": result.nothing}
    rows = result.replay.summary()
    rows += [{"policy": name, **vars(point), "total": point.total} for name, point in ends.items()]
    names = ["Worthwhile", "Random rows", "Label everything", "Label nothing"]
    named = [{**row, "policy": name} for row, name in zip(rows, names, strict=True)]
    lines = [
        "A clinic will screen 1,000 patients. A missed cancer costs $5,000, a needless referral",
        "$500, and a pathologist's label $600. The data are real; the prices are invented.",
        "",
        f"Worthwhile stopped by itself after {result.replay.traces['evsi'][0].mark.labels} labels:",
        f"  {result.reason}",
        "",
        f"Means over {SPLITS} such studies, with the loss measured on patients held out of each:",
        "",
        *comparison(named, "$", start=result.nothing.loss),
        "",
        f"Plot:  {plot}",
        f"Study: {result.study}  (try: worthwhile status {result.study})",
    ]
    files = {"study": str(result.study), "plot": str(plot)}
    answer(as_json, {"policies": rows, "reason": result.reason, **files}, lines)
