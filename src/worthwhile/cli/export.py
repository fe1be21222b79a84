"""The `export` and `import` commands."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, StudyFile, answer, say


def export(
    study: StudyFile,
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", help="A .csv or .xlsx, a .jsonl, a .model, or a .conllu or .conllu.gz."
        ),
    ],
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also each word's likely tags, in MISC.")
    ] = False,
    inputs: Annotated[
        bool, typer.Option("--inputs", help="Beside each answer, its row's inputs.")
    ] = False,
    keep_tags: Annotated[
        bool, typer.Option("--keep-tags", help="Never overrule the annotators' tags.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the answers as a sheet, the ledger as JSON Lines, a model, or a tagged corpus."""
    from worthwhile.io.corpora import is_corpus
    from worthwhile.storage.archive import ENDING
    from worthwhile.study.views import decision_warnings, overruled

    with ww.Study.open(study) as opened:
        opened.export(out, probabilities=probabilities, keep_tags=keep_tags, inputs=inputs)
        for caution in decision_warnings(opened) if out.suffix.lower() == ENDING else ():
            say(f"Warning: {caution}", to=sys.stderr)
        counts = {"overruled": 0 if keep_tags else overruled(opened)} if is_corpus(out) else {}
    answer(as_json, {"file": str(out), **counts}, [f"Wrote {out}."])


def import_ledger(
    study: StudyFile,
    file: Annotated[Path, typer.Argument(help="A ledger that `export` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Fill a study's ledger from an export, as when it moves to another database."""
    with ww.Study.open(study) as opened:
        count = opened.import_ledger(file)
    answer(as_json, {"events": count}, [f"Events imported: {count:,}."])
