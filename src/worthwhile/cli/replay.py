"""The `replay` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from worthwhile.cli.output import AsJson, StudyFile, aligned, answer, progress_bar

POLICIES = {"label": "evsi,random,margin", "optimize": "evsi,gittins,random"}


def replay(
    study: StudyFile,
    truth: Annotated[
        str | None, typer.Option(help="The column of true answers. Default: the `known` one.")
    ] = None,
    policies: Annotated[
        str | None,
        typer.Option(
            help="For labels: evsi, random, margin (the default), uncertainty, committee, "
            "lowest_utility. For experiments: evsi, gittins, random."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each policy.")] = 3,
    max_labels: Annotated[
        int, typer.Option("--max-labels", "--max-experiments", min=1, help="The most in a run.")
    ] = 300,
    plot: Annotated[Path | None, typer.Option(help="Default: STUDY-replay.png, here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try policies on known answers, and plot loss against spend. The ledger is not touched."""
    from worthwhile.jobs.kinds import kind_of
    from worthwhile.report.plots import check_plot_path, plot_replay
    from worthwhile.study import replay as replays
    from worthwhile.study.file import read_study_file
    from worthwhile.study.wording import money

    plot = plot or Path(f"{study.stem}-replay.png")
    check_plot_path(plot)
    declared = read_study_file(study)
    policies = POLICIES[kind_of(declared, str(study))] if policies is None else policies
    names = [name.strip() for name in policies.split(",") if name.strip()]
    with progress_bar(seeds * len(names)) as progress:
        result = replays.replay(declared, str(study), truth, names, seeds, max_labels, progress)
    plot_replay(result, plot)
    summary, (first, traces) = result.summary(), next(iter(result.traces.items()))
    stopped = sum(trace.stopped for trace in traces)
    meaning = "Loss is what the decisions earn less than decisions made knowing every answer."
    if result.best is not None:
        best = money(result.best, result.unit)
        meaning = f"Payoff is what the row adopted truly pays. The best of all pays {best}."
    lines = [
        *(comparison if result.best is None else payoffs)(summary, result.unit),
        "",
        f"{first} stopped by itself in {stopped} of {seeds} runs."
        + " The others went on until they had spent as much." * (len(summary) > 1),
        meaning,
        f"Plot: {plot}",
    ]
    answer(
        as_json, {"policies": summary, "runs": seeds, "stopped": stopped, "plot": str(plot)}, lines
    )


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

    table = [["", "Labels", "Spent", "Loss", "Total", "Net gain" if start is not None else "±"]]
    for row in rows:
        last = row.get("total_error") if start is None else start - row["total"]
        sums = [money(row[name], unit) for name in ("spent", "loss", "total")]
        table.append(
            [
                row["policy"],
                f"{row['labels']:,.0f}",
                *sums,
                "" if last is None else money(last, unit),
            ]
        )
    return aligned(table)
