"""The `suspects` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, say, show_table

SHOWN_ROWS = 20


def suspects(
    study: StudyFile,
    n: Annotated[
        int | None, typer.Option("-n", "--number", min=0, help="List only the first so many.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A CSV or xlsx to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the answers that are most worth checking again. Into a pipe, this prints CSV."""
    from worthwhile.io.files import replacing
    from worthwhile.io.sheets import check_replaceable, write_table
    from worthwhile.study.wording import counted
    from worthwhile.tasks.label.suspects import COLUMNS

    if out:
        check_replaceable(out, COLUMNS.__eq__, "holds more than suspects")
    with ww.Study.open(study) as opened:
        found = opened.suspects()[:n]
    if out:
        with replacing(out) as draft:
            write_table(found, draft)
    if out and not as_json:
        return say(f"Wrote {counted(len(found), 'answer')} to {out}.")
    show_table(found, as_json, SHOWN_ROWS if n is None else n)
    if sys.stdout.isatty() and not as_json:
        say("To correct one, `undo` its id and `tell` it again. One with no id is in the pool.")
