"""The `decide` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, Scheduler, StudyFile, answer, say, show_table

SHOWN_ROWS = 20


def decide(
    study: StudyFile,
    rows: Annotated[Path | None, typer.Argument(help="New rows. Default: the study's own.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A CSV, xlsx or CoNLL-U to write.")
    ] = None,
    optimum: Annotated[
        bool, typer.Option("--optimum", help="List where the best setting may be, with chances.")
    ] = False,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Give each row its best action, or name the setting to adopt. Into a pipe, this prints CSV."""
    from worthwhile.io.corpora import is_corpus
    from worthwhile.io.files import replacing
    from worthwhile.io.sheets import check_replaceable, write_table
    from worthwhile.report.status import adoption_lines
    from worthwhile.study.cluster import connected
    from worthwhile.study.views import decision_warnings
    from worthwhile.study.wording import counted

    if optimum and rows:
        raise ww.WorthwhileError("--optimum takes no rows.")
    if out and is_corpus(out):
        with ww.Study.open(study) as opened:
            opened.export(out, rows)
        return answer(as_json, {"file": str(out)}, [f"Wrote {out}."])
    if out:
        check_replaceable(out, _are_decisions, "holds more than decisions")
    with ww.Study.open(study) as opened, connected(scheduler) as client:
        decided = opened.optimum() if optimum else opened.decide(rows, client=client)
        for caution in decision_warnings(opened):
            say(f"Warning: {caution}", to=sys.stderr)
    counts = f"{len(decided):,} rows"
    if opened.kind == "label":
        decided = decided.reset_index()
        taken = decided["action"].value_counts().items()
        tally = ": " + ", ".join(f"{name} {n:,}" for name, n in taken)
        if decided["action"].dtype.kind == "f" or not len(decided):
            tally = ""  # estimates are all different
        counts, written = counts + tally, f"{len(decided):,} decisions to {out}{tally}"
    elif opened.kind == "annotate":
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
    elif is_watched and opened.kind == "optimize" and not (rows or optimum):
        say(*adoption_lines(decided.to_dict("records")[0], opened.unit))
    else:
        show_table(decided, as_json, SHOWN_ROWS)
        if is_watched:
            say(f"{counts}. Write them all with --out decisions.csv.")


def _are_decisions(columns: list[str]) -> bool:
    """Whether a table has the columns that `decide` writes, and no other."""
    if columns[-2:] == ["tried", "adopt"] or columns[-1:] == ["chance_best"]:
        return True
    added = [n for n in columns[3:] if not n.startswith(("p_", "chance_")) and n != "labelled"]
    usual: tuple[list[str], ...] = [], ["mean", "sd"], ["word", "form", "probability"]
    return columns[1:3] == ["action", "expected_payoff"] and added in usual
