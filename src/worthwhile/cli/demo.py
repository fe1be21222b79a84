"""The `demo` command."""

from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated, Any

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, aligned, answer, progress_bar
from worthwhile.cli.replay import comparison, payoffs
from worthwhile.errors import quoted, suggestion


def demo(
    name: Annotated[
        str,
        typer.Argument(
            help="cancer: which patients to label. review: which of a model's answers to check. "
            "chemistry: what to mix. pricing: what to charge."
        ),
    ] = "cancer",
    runs: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Runs to average. Default: 3 to 8, by the demo."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a study until it stops by itself, in a new folder here."""
    demos = {
        "cancer": (_cancer, 8),
        "review": (_review, 3),
        "chemistry": (_chemistry, 5),
        "pricing": (_pricing, 4),
    }
    if name.lower() not in demos:
        raise ww.WorthwhileError(f"There is no demo {quoted(name)}. {suggestion(name, demos)}")
    show, usual = demos[name.lower()]
    show(runs or usual, as_json)


def _standard_error(amounts: list[float]) -> float | None:
    return stdev(amounts) / len(amounts) ** 0.5 if len(amounts) > 1 else None


def _means_over(runs: int, one: str, many: str) -> str:
    return f"Means over {runs} {many}" if runs > 1 else f"One {one}"


def _chemistry(runs: int, as_json: bool) -> None:
    from worthwhile.demos.chemistry import BLIND_LIMIT, TRUE_SHARE, run_chemistry
    from worthwhile.report.status import spelled
    from worthwhile.study.wording import money

    with progress_bar(runs) as progress:
        result = run_chemistry(Path(), runs, progress)
    plot, first = result.study.with_suffix(".png"), result.aware[0]
    with ww.Study.open(result.study) as study:
        ww.plot(study, plot)
    rows = [
        {
            "policy": policy,
            "experiments": fmean(len(trial.steps) for trial in trials),
            "spent": fmean(trial.spent for trial in trials),
            "payoff": fmean(trial.payoff for trial in trials),
            "net": fmean(trial.payoff - trial.spent for trial in trials),
            "total_error": _standard_error([trial.payoff - trial.spent for trial in trials]),
        }
        for policy, trials in (("Worthwhile", result.aware), ("Cost-blind", result.blind))
    ]
    steps = [
        [
            q.id,
            *(f"{v:.2f}" for v in q.x.values()),
            money(q.value, "$"),
            money(q.cost, "$"),
            f"{y:.2f}",
        ]
        for q, y in first.steps
    ]
    share = first.setting["x1"] / sum(first.setting.values())
    lines = [
        "Two ingredients give a yield only near one proportion. The full yield pays $100, a unit",
        "of either costs $10, and topping up the last mixture costs only what is added. The",
        "laboratory is simulated, and its measurements are noisy.",
        "",
        *aligned([["", "x1", "x2", "Worth", "Cost", "Yield"], *steps]),
        "",
        f"Stop. {first.reason}",
        f"Adopt {spelled(first.setting)}: a share of {share:.3f}, where the truth is {TRUE_SHARE}.",
        "",
        f"{_means_over(runs, 'such study', 'such studies')}. A cost-blind one takes {BLIND_LIMIT} "
        "experiments as if they were free:",
        "",
        *payoffs(rows, "$"),
        "",
        f"Plot:  {plot}",
        f"Study: {result.study}  (try: worthwhile decide {result.study})",
    ]
    files = {"study": str(result.study), "plot": str(plot)}
    answer(as_json, {"policies": rows, "reason": first.reason, **files}, lines)


def _pricing(runs: int, as_json: bool) -> None:
    from worthwhile.demos.pricing import run_pricing
    from worthwhile.study.wording import money

    with progress_bar(runs) as progress:
        path, results = run_pricing(Path(), runs, progress)
    with ww.Study.open(path) as study:
        ww.plot(study, plot := path.with_suffix(".png"))
    rows, table = [], [["", "Profit", "Regret", "±"]]
    for policy, seasons in results.items():
        regrets = [season.regret for season in seasons]
        sums = fmean(s.profit for s in seasons), fmean(regrets), _standard_error(regrets)
        rows.append(
            dict(zip(("policy", "profit", "regret", "regret_error"), (policy, *sums), strict=True))
        )
        table.append([policy, *("" if own is None else money(own, "$") for own in sums)])
    lines = [
        "A stall sets one price a day for 100 days. An item costs it $4, and demand drifts. Every",
        "price tried is really charged, so learning costs profit. The customers are simulated.",
        "",
        f"{_means_over(runs, 'season', 'seasons')}. "
        "Regret is the profit lost for not knowing each day's demand:",
        "",
        *aligned(table),
        "",
        f"Plot:  {plot}",
        f"Study: {path}  (try: worthwhile experiments {path})",
    ]
    answer(as_json, {"policies": rows, "study": str(path), "plot": str(plot)}, lines)


def _review(runs: int, as_json: bool) -> None:
    import numpy as np

    from worthwhile.demos.review import MISTAKE, PRICE, run_review
    from worthwhile.report.review import plot_review
    from worthwhile.study.wording import money

    with progress_bar(runs) as progress:
        path, reviews = run_review(Path(), runs, progress)
    first, count = reviews[0], len(reviews[0].by_confidence) - 1
    curves = [MISTAKE * own.by_confidence + PRICE * np.arange(count + 1) for own in reviews]
    totals = MISTAKE * np.array(first.mistakes) + PRICE * np.array(first.checks)
    plot_review(first.checks, totals, curves[0], plot := path.with_suffix(".png"))
    ends: dict[str, list[Any]] = {
        "Worthwhile": [(own.checks[-1], own.mistakes[-1]) for own in reviews],
        "Best threshold, in hindsight": [
            (best := curve.argmin(), own.by_confidence[best])
            for own, curve in zip(reviews, curves, strict=True)
        ],
        "Trust the model": [(0, own.by_confidence[0]) for own in reviews],
        "Check everything": [(count, 0)],
    }
    rows, table = [], [["", "Checked", "Mistakes left", "Total"]]
    for policy, own in ends.items():
        checks, mistakes = np.mean(own, axis=0).tolist()
        total = PRICE * checks + MISTAKE * mistakes
        rows.append({"policy": policy, "labels": checks, "mistakes": mistakes, "total": total})
        table.append([policy, f"{checks:,.0f}", f"{mistakes:,.0f}", money(round(total), "$")])
    lines = [
        f"A weak model has read {count:,} handwritten digits. A mistake costs ${MISTAKE}, and a",
        f"check of one digit ${PRICE}. The data are real; the prices are invented.",
        "",
        f"Worthwhile stopped by itself after {first.checks[-1]} checks:",
        f"  {first.reason}",
        f"It expects {first.expected:.0f} mistakes to remain, and {first.mistakes[-1]} do.",
        "What it learned from the checks also corrected digits that nobody looked at.",
        "",
        f"{_means_over(runs, 'such model', 'such models')}:",
        "",
        *aligned(table),
        "",
        f"Plot:  {plot}",
        f"Study: {path}  (try: worthwhile status {path})",
    ]
    files = {"study": str(path), "plot": str(plot)}
    answer(as_json, {"policies": rows, "reason": first.reason, **files}, lines)


def _cancer(runs: int, as_json: bool) -> None:
    from worthwhile.demos.labels import run_demo
    from worthwhile.report.plots import plot_replay

    with progress_bar(runs) as progress:
        result = run_demo(Path(), runs, progress)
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
        f"{_means_over(runs, 'such study', 'such studies')}, "
        "with the loss measured on held-out patients:",
        "",
        *comparison(named, "$", start=result.nothing.loss),
        "",
        f"Plot:  {plot}",
        f"Study: {result.study}  (try: worthwhile status {result.study})",
    ]
    files = {"study": str(result.study), "plot": str(plot)}
    answer(as_json, {"policies": rows, "reason": result.reason, **files}, lines)
