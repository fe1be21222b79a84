"""The `replay` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from worthwhile.cli.output import AsJson, StudyFile, aligned, answer, progress_bar


def replay(
    study: StudyFile,
    truth: Annotated[
        str | None, typer.Option(help="The column of true answers. Default: the `known` one.")
    ] = None,
    policies: Annotated[
        str,
        typer.Option(help="evsi, random, margin, uncertainty, committee, lowest_utility."),
    ] = "evsi,random,margin",
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each policy.")] = 3,
    max_labels: Annotated[int, typer.Option(min=1, help="The most labels in a run.")] = 300,
    plot: Annotated[Path | None, typer.Option(help="Default: STUDY-replay.png, here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try policies on known answers, and plot loss against spend. The ledger is not touched."""
    from worthwhile.report.plots import check_plot_path, plot_replay
    from worthwhile.study import replay as replays
    from worthwhile.study.file import read_study_file

    plot = plot or Path(f"{study.stem}-replay.png")
    check_plot_path(plot)
    names = [name.strip() for name in policies.split(",") if name.strip()]
    with progress_bar(seeds * len(names)) as progress:
        declared = read_study_file(study)
        result = replays.replay(declared, str(study), truth, names, seeds, max_labels, progress)
    plot_replay(result, plot)
    summary, (first, traces) = result.summary(), next(iter(result.traces.items()))
    stopped = sum(trace.stopped for trace in traces)
    lines = [
        *comparison(summary, result.unit),
        "",
        f"{first} stopped by itself in {stopped} of {seeds} runs."
        + " The others went on until they had spent as much." * (len(summary) > 1),
        "Loss is what the decisions earn less than decisions made knowing every answer.",
        f"Plot: {plot}",
    ]
    answer(
        as_json, {"policies": summary, "runs": seeds, "stopped": stopped, "plot": str(plot)}, lines
    )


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
