"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer


def export(
    study: StudyFile,
    out: Annotated[Path, typer.Option("--out", "-o", help="A .conllu or .conllu.gz to write.")],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also each word's likely tags, in MISC.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write an annotate study's corpus with its best tags. All else stays byte for byte."""
    with ww.Study.open(study) as opened:
        opened.export(out, probabilities=probabilities)
    answer(as_json, {"file": str(out)}, [f"Wrote {out}."])
