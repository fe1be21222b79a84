"""The `export` and `import` commands."""

from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer


def export(
    study: StudyFile,
    out: Annotated[Path, typer.Option("--out", "-o", help="A .conllu or .conllu.gz, or a .jsonl.")],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also each word's likely tags, in MISC.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write an annotate study's corpus with its best tags, or any study's ledger as JSON Lines."""
    with ww.Study.open(study) as opened:
        opened.export(out, probabilities=probabilities)
    answer(as_json, {"file": str(out)}, [f"Wrote {out}."])


def import_ledger(
    study: StudyFile,
    file: Annotated[Path, typer.Argument(help="A ledger that `export` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Fill a study's ledger from an export, as when it moves to another database."""
    with ww.Study.open(study) as opened:
        count = opened.import_ledger(file)
    answer(as_json, {"events": count}, [f"Events imported: {count:,}."])
