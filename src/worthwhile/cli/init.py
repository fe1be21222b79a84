"""The `init` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from worthwhile.cli.output import AsJson, Encoding, HeaderLine, Separator, answer
from worthwhile.errors import WorthwhileError, listed


def init(
    table: Annotated[Path, typer.Argument(help="CSV, TSV, xlsx, Parquet, JSON Lines or CoNLL-U.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The study file. Default: TABLE.toml, here.")
    ] = None,
    outcomes: Annotated[
        str, typer.Option(help="The possible labels (good,bad), `number`, or what is measured.")
    ] = "",
    id: Annotated[str | None, typer.Option(help="The column that names each row.")] = None,
    known: Annotated[str | None, typer.Option(help="A column of answers already in hand.")] = None,
    truth: Annotated[
        str | None, typer.Option(help="A column of answers to hide, for a trial or `replay`.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column that the model must not see. Repeatable.")
    ] = None,
    uses: Annotated[float | None, typer.Option(help="Future decisions the labels serve.")] = None,
    cost: Annotated[float | None, typer.Option(help="The price of an answer. Default: 1.")] = None,
    budget: Annotated[float | None, typer.Option(help="A cap on spend.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, if in doubt.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="Date order, if in doubt.")
    ] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    header: HeaderLine = None,
    kind: Annotated[
        str, typer.Option(help="label; optimize for candidate experiments; annotate for a corpus.")
    ] = "label",
    layer: Annotated[str, typer.Option(help="For a corpus: upos, xpos or upos+feats.")] = "upos",
    printed: Annotated[
        list[str] | None,
        typer.Option(
            "--print", help="For a corpus: a document where errors cost more. Repeatable."
        ),
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="For a corpus: an annotator's name. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a commented study file for a table or a corpus."""
    from worthwhile.io.corpora import is_corpus
    from worthwhile.io.files import replacing
    from worthwhile.study.templates.table import Wishes, scaffold, scaffold_experiments
    from worthwhile.tasks.kinds import kind_of

    path = out or Path(f"{Path(table.name.removesuffix('.gz')).stem}.toml")
    if table.suffix == ".toml" or path.suffix != ".toml":
        raise WorthwhileError("Give the table first: worthwhile init rows.csv --out study.toml")
    for taken in (path, path.with_suffix(".db")):
        if taken.exists():
            raise WorthwhileError(f"{taken} already exists. Name another study file with --out.")
    if is_corpus(table) or kind_of({"kind": kind}, "--kind") == "annotate":
        if any([outcomes, id, known, truth, ignore, uses, separator, header]):
            raise WorthwhileError(
                "A corpus takes --layer, --print, --source, --cost, --budget and --encoding."
            )
        given = layer, printed or [], source or [], cost, budget, encoding
        return _for_corpus(table, path, given, as_json)
    if printed or source or layer != "upos":
        raise WorthwhileError("--layer, --print and --source are for a corpus.")
    names = [name.strip() for name in outcomes.split(",") if name.strip()]
    layout = {"encoding": encoding, "separator": separator, "header": header}
    wishes = Wishes(
        id, known, truth, ignore or [], names, uses, cost, budget, decimal, day_first, layout
    )
    is_label = kind_of({"kind": kind}, "--kind") == "label"
    content, pool, names = (scaffold if is_label else scaffold_experiments)(table, path, wishes)
    with replacing(path) as draft:
        draft.write_text(content, encoding="utf-8")

    lines = [f"Wrote {path} for {len(pool):,} rows, named by {pool.id or 'their number'}."]
    for sort in ("number", "category", "date", "text"):
        if columns := [name for name in pool.kinds if pool.kinds[name] == sort]:
            lines.append(f"  {sort + ':':<10}{listed(columns, most=30)}")
    lines.append(f"  outcomes: {listed(names) or 'numbers'}")
    if is_label and len(names) > 5 and all(name.isdecimal() for name in names):
        lines.append(
            "If those are amounts rather than classes, start again with --outcomes number."
        )
    if not (known or truth):
        lines.append(
            "If one of those columns holds the answers, name it under `known` or `ignore`."
        )
    ask = f"worthwhile ask {path} -n 10" if is_label else f"worthwhile ask {path}"
    lines.append(f"Put your own payoffs and price in the file, then: {ask}")
    found = {"rows": len(pool), "id": pool.id, "columns": pool.kinds, "outcomes": names}
    answer(as_json, {"study": str(path), **found}, lines)


def _for_corpus(corpus: Path, path: Path, wishes: tuple[Any, ...], as_json: bool) -> None:
    from worthwhile.io.files import replacing
    from worthwhile.study.templates.corpus import scaffold_corpus

    content, task, tagged = scaffold_corpus(corpus, path, *wishes)
    with replacing(path) as draft:
        draft.write_text(content, encoding="utf-8")
    columns, count = task.pool.columns, len(task.pool.sentences)
    found = {"sentences": count, "words": int(columns.words.sum()), "tagged": tagged}
    lines = [
        f"Wrote {path} for {count:,} sentences and {found['words']:,} words.",
        f"  documents: {listed(dict.fromkeys(columns.doc), width=200)}",
    ]
    if tagged == count:
        lines.append("Every sentence has tags. The study ignores them, and `replay` uses them.")
    elif tagged:
        lines.append(f"The tags of {tagged:,} sentences are taken as right: see `known`.")
        lines.append("A sentence that lacks any tag is tagged afresh, all through.")
    ask = f"worthwhile ask {path} -n 10 --out todo.conllu"
    lines.append(f"Put your own error costs and pay in the file, then: {ask}")
    answer(as_json, {"study": str(path), **found}, lines)
