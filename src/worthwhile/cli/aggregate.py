"""The `aggregate` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import (
    AsJson,
    Encoding,
    HeaderLine,
    Separator,
    aligned,
    answer,
    say,
    show_table,
)
from worthwhile.errors import listed

SHOWN = 10


def aggregate(
    votes: Annotated[Path, typer.Argument(help="A table of item, annotator and label.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="A CSV or xlsx to write.")] = None,
    known: Annotated[
        Path | None, typer.Option(help="A table of item and label, where the truth is known.")
    ] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    header: HeaderLine = None,
    as_json: AsJson = False,
) -> None:
    """Give each item its consensus label, and each annotator an accuracy, from votes alone."""
    from worthwhile.io.files import replacing
    from worthwhile.io.sheets import check_replaceable, write_table
    from worthwhile.io.tables import read_table
    from worthwhile.study.wording import counted
    from worthwhile.tasks.settings import TableFile, checked

    if out:
        check_replaceable(out, _is_consensus, "is not a consensus")
    keys = {"encoding": encoding, "separator": separator, "header": header}
    table = read_table(votes, checked(TableFile, keys, str(votes)).layout)
    found = ww.aggregate(table, known=known)
    labels, sources = found.labels.reset_index(), found.sources.sort_values("accuracy")
    if out:
        with replacing(out) as draft:
            write_table(labels, draft)
    if as_json:
        tables = {"labels": labels, "sources": sources.reset_index()}
        records = {name: own.to_dict("records") for name, own in tables.items()}
        return answer(True, records | {"warnings": [*found.warnings]}, [])
    if not out:
        show_table(labels, False, 2 * SHOWN)
    rows = [
        [str(name), f"{own:,}", f"{accuracy:.0%}", f"{low:.0%} to {high:.0%}"]
        for name, own, accuracy, low, high in sources[:SHOWN].itertuples()
    ]
    count, sure = int(sources["answers"].sum()), labels.iloc[:, 2:].max(axis=1).mean()
    unused = [name[2:] for name in labels.columns[2:] if name[2:] not in {*labels["label"]}]
    lines = [
        f"{counted(len(labels), 'item')}, from {counted(count, 'vote')} by "
        f"{counted(len(sources), 'annotator')}. About {sure:.0%} of the labels are right."
    ]
    if count < 1.2 * len(labels):
        lines.append("Warning: few items have two votes, so these figures are guesses.")
    lines += [f"Warning: {warning} Give them with --known." for warning in found.warnings]
    if unused:
        lines.append(f"No item came out as {listed(unused)}. Is that a slip in the votes?")
    if len(sources) > SHOWN:
        lines.append("The least accurate annotators:")
    lines += aligned([["Annotator", "Votes", "Accuracy", "90% interval"], *rows])
    if out:
        lines.append(f"Wrote {out}.")
    say(*lines, to=sys.stdout if out or sys.stdout.isatty() else sys.stderr)


def _is_consensus(columns: list[str]) -> bool:
    return columns[:2] == ["item", "label"] and {name[:2] for name in columns[2:]} == {"p_"}
