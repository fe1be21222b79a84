"""The `replay` command."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from worthwhile.cli.output import AsJson, Scheduler, StudyFile, aligned, answer, progress_bar
from worthwhile.errors import WorthwhileError

POLICIES = {
    "label": "evsi,random,margin",
    "optimize": "evsi,gittins,random",
    "annotate": "roi,random,entropy",
}


def replay(
    study: StudyFile,
    truth: Annotated[
        str | None, typer.Option(help="The column of true answers. Default: the `known` one.")
    ] = None,
    policies: Annotated[
        str | None,
        typer.Option(
            help="For labels: evsi, random, margin (the default), uncertainty, committee, "
            "lowest_utility. For experiments: evsi, gittins, random. For sentences: roi, random, "
            "longest, entropy, viterbi, committee, normalised, weighted."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each policy.")] = 3,
    max_labels: Annotated[
        int, typer.Option("--max-labels", "--max-experiments", min=1, help="The most in a run.")
    ] = 300,
    plot: Annotated[Path | None, typer.Option(help="Default: STUDY-replay.png, here.")] = None,
    accuracy: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE=SHARE", help="How often a simulated source is really right."),
    ] = None,
    votes: Annotated[
        Path | None, typer.Option(help="Recorded votes (item, annotator, label) to answer from.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Try policies on known answers, and plot loss against spend. The ledger is not touched."""
    from worthwhile.report.plots import check_plot_path, plot_replay
    from worthwhile.simulation import replay as replays
    from worthwhile.study.cluster import connected
    from worthwhile.study.file import read_study_file
    from worthwhile.study.wording import money
    from worthwhile.tasks.kinds import kind_of

    plot = plot or Path(f"{study.stem}-replay.png")
    check_plot_path(plot)
    declared = read_study_file(study)
    policies = POLICIES[kind_of(declared, str(study))] if policies is None else policies
    names = [name.strip() for name in policies.split(",") if name.strip()]
    with connected(scheduler) as client, progress_bar(seeds * len(names)) as progress:
        result = replays.replay(
            declared,
            str(study),
            truth,
            names,
            seeds,
            max_labels,
            progress,
            _shares(accuracy or []),
            votes,
            client,
        )
    plot_replay(result, plot)
    summary, (first, traces) = result.summary(), next(iter(result.traces.items()))
    stopped = sum(trace.stopped for trace in traces)
    meaning = "Loss is what the decisions earn less than decisions made knowing every answer."
    if result.best is not None:
        best = money(result.best, result.unit)
        meaning = f"Payoff is what the row adopted truly pays. The best of all pays {best}."
    others = " The others went on until they had spent as much." if len(summary) > 1 else ""
    lines = [
        *(comparison if result.best is None else payoffs)(summary, result.unit),
        "",
        f"{first} stopped by itself in {stopped} of {seeds} runs.{others}",
        meaning,
        f"Plot: {plot}",
    ]
    answer(
        as_json, {"policies": summary, "runs": seeds, "stopped": stopped, "plot": str(plot)}, lines
    )


def _shares(typed: list[str]) -> dict[str, float]:
    found = [re.fullmatch(r"(.+)=\s*(0?\.\d+|1(?:\.0*)?)", pair) for pair in typed]
    if not all(found):
        raise WorthwhileError("Give --accuracy as a source and a share from 0 to 1: crowd=0.8")
    return {own[1]: float(own[2]) for own in found if own}


def payoffs(rows: list[dict[str, Any]], unit: str) -> list[str]:
    """A table of policies in an optimize study."""
    from worthwhile.study.wording import money

    table = [["", "Experiments", "Spent", "Payoff", "Net", "±"]]
    for row in rows:
        sums = [row[name] for name in ("spent", "payoff", "net", "total_error")]
        shown = ["" if amount is None else money(amount, unit) for amount in sums]
        table.append([row["policy"], f"{row['experiments']:,.0f}", *shown])
    return aligned(table)


def comparison(rows: list[dict[str, Any]], unit: str, start: float | None = None) -> list[str]:
    """A table of policies. With the loss at the `start`, it also shows what each gained."""
    from worthwhile.study.wording import money

    noun = "sentences" if "sentences" in rows[0] else "labels"
    table = [
        ["", noun.capitalize(), "Spent", "Loss", "Total", "Net gain" if start is not None else "±"]
    ]
    for row in rows:
        last = row.get("total_error") if start is None else start - row["total"]
        sums = [money(row[name], unit) for name in ("spent", "loss", "total")]
        table.append(
            [
                row["policy"],
                f"{row[noun]:,.0f}",
                *sums,
                "" if last is None else money(last, unit),
            ]
        )
    return aligned(table)
