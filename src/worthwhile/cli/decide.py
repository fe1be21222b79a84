"""The `decide` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, aligned, answer, say

SHOWN_ROWS = 20


def decide(
    study: StudyFile,
    rows: Annotated[Path | None, typer.Argument(help="New rows. Default: the study's own.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A CSV or xlsx to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give each row its best action. Into a pipe, this prints CSV."""
    from worthwhile.inputs.files import replacing
    from worthwhile.inputs.sheets import check_ending, write_delimited, write_table

    if out:
        check_ending(out)
        _check_replaceable(out)
    with ww.Study.open(study) as opened:
        decided = opened.decide(rows).reset_index()
    if out:
        with replacing(out) as draft:
            write_table(decided, draft)
    tally = ", ".join(f"{name} {n:,}" for name, n in decided["action"].value_counts().items())
    if as_json or out:
        records = decided.to_dict("records") if as_json else None
        answer(as_json, records, [f"Wrote {len(decided):,} decisions to {out}: {tally}."])
    elif sys.stdout.isatty():
        head = decided.head(SHOWN_ROWS).map(lambda c: f"{c:,.3f}" if isinstance(c, float) else c)
        say(*aligned([list(head.columns), *head.to_numpy().tolist()], left=2))
        say(f"{len(decided):,} rows: {tally}. Write them all with --out decisions.csv.")
    else:
        write_delimited(decided, sys.stdout, line_end="\n")


def _check_replaceable(path: Path) -> None:
    """Earlier decisions may be written over. The pool, or a filled sheet, may not."""
    from worthwhile.inputs.tables import read_table

    if not path.is_file() or not path.stat().st_size:
        return
    columns = list(read_table(path).cells.columns)
    added = [name for name in columns[3:] if not name.startswith(("p_", "chance_"))]
    if columns[1:3] != ["action", "expected_payoff"] or added:
        raise ww.WorthwhileError(f"{path} exists and holds more than decisions. Name another file.")
