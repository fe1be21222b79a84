"""The `decide` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, Scheduler, answer, say, show_table

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS, TALLIED = 20, 10
POOL = "pool"  # in place of the kind, where one decision is made for the whole pool


def decide(
    study: Annotated[
        Path, typer.Argument(metavar="STUDY", help="The study's TOML file, or a saved model.")
    ],
    rows: Annotated[Path | None, typer.Argument(help="New rows. Default: the study's own.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A CSV, xlsx or CoNLL-U to write.")
    ] = None,
    optimum: Annotated[
        bool,
        typer.Option("--optimum", help="List the likely best settings or options, with chances."),
    ] = False,
    encoder: Annotated[
        str | None, typer.Option(help="Where a saved model's text encoder is, if it has moved.")
    ] = None,
    picture_encoder: Annotated[
        str | None, typer.Option(help="The same for its picture encoder.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Give each row its best action, or name the setting to adopt. Into a pipe, this prints CSV."""
    from worthwhile.io.corpora import is_corpus
    from worthwhile.io.files import replacing
    from worthwhile.io.sheets import check_replaceable, write_table
    from worthwhile.report.status import adoption_lines
    from worthwhile.storage.archive import is_model
    from worthwhile.study.wording import counted

    if optimum and rows:
        raise ww.WorthwhileError("--optimum takes no rows.")
    if (is_saved := is_model(study)) and not rows:
        raise ww.WorthwhileError(f"A model holds no rows. Name some: decide {study} ROWS")
    if (encoder or picture_encoder) and not is_saved:
        raise ww.WorthwhileError("A study's encoders are named in its file, under [data].")
    if out and is_corpus(out) and not is_saved:
        with ww.Study.open(study) as opened:
            opened.export(out, rows)
        return answer(as_json, {"file": str(out)}, [f"Wrote {out}."])
    if out:
        check_replaceable(out, _are_decisions, "holds more than decisions")
    if is_saved:
        model = ww.Model.load(study, encoder=encoder, picture_encoder=picture_encoder)
        decided, kind, unit = _by_model(model, rows, scheduler)
    else:
        decided, kind, unit = _by_study(study, rows, scheduler, optimum)
    counts = f"{len(decided):,} rows"
    if kind == "label":
        decided = decided.reset_index()
        taken = [*decided["action"].value_counts().items()]
        tally = ": " + ", ".join(f"{name} {n:,}" for name, n in taken[:TALLIED])
        if len(taken) > TALLIED:
            tally += f", and {counted(len(taken) - TALLIED, 'other action')}"
        if decided["action"].dtype.kind == "f" or not len(decided):
            tally = ""  # estimates are all different
        counts, written = counts + tally, f"{len(decided):,} decisions to {out}{tally}"
    elif kind == POOL:
        written = f"the {'options' if optimum else 'decision'} to {out}"
    elif kind == "annotate":
        decided, counts = decided.reset_index(), counted(len(decided), "word")
        written = f"{counts} to {out}"
    else:
        written = f"{counted(len(decided), 'setting')} to {out}"
    is_watched = sys.stdout.isatty() and not as_json
    if out:
        with replacing(out) as draft:
            write_table(decided, draft)
    if out and not as_json:
        say(f"Wrote {written}.")
    elif is_watched and kind == "optimize" and not (rows or optimum):
        say(*adoption_lines(decided.to_dict("records")[0], unit))
    else:
        show_table(decided, as_json, SHOWN_ROWS)
        if is_watched and kind != POOL:
            say(f"{counts}. Write them all with --out decisions.csv.")


def _by_study(
    path: Path, rows: Path | None, scheduler: str | None, optimum: bool
) -> tuple["pd.DataFrame", str, str]:
    """The decisions, with the study's kind and its unit."""
    from worthwhile.study.cluster import connected
    from worthwhile.study.study import engine_of
    from worthwhile.study.views import decision_warnings

    with ww.Study.open(path) as study, connected(scheduler) as client:
        decided = study.optimum() if optimum else study.decide(rows, client=client)
        for caution in decision_warnings(study):
            say(f"Warning: {caution}", to=sys.stderr)
    return decided, POOL if engine_of(study).is_about_the_pool else study.kind, study.unit


def _by_model(
    model: "ww.Model", rows: Path | None, scheduler: str | None
) -> tuple["pd.DataFrame", str, str]:
    """The decisions, with the kind and the unit of the study that the model came from."""
    from worthwhile.study.cluster import connected

    with connected(scheduler) as client:
        decided = model.decide(rows, client=client)
    for caution in model.warnings:
        say(f"Warning: {caution}", to=sys.stderr)
    return decided, "label", model.unit


def _are_decisions(columns: list[str]) -> bool:
    """Whether a table has the columns that `decide` writes, and no other."""
    if columns[-2:] == ["tried", "adopt"] or columns[-1:] == ["chance_best"]:
        return True
    if columns[:3] == ["estimate", "low", "high"]:
        return columns[3:] in ([], ["action", "expected_payoff"])
    added = [n for n in columns[3:] if not n.startswith(("p_", "chance_")) and n != "labelled"]
    usual: tuple[list[str], ...] = [], ["mean", "sd"], ["word", "form", "probability"]
    return columns[1:3] == ["action", "expected_payoff"] and added in usual
