"""The `init` command."""

from pathlib import Path
from typing import Annotated

import typer

from worthwhile.cli.output import AsJson, answer
from worthwhile.errors import WorthwhileError, listed


def init(
    table: Annotated[Path, typer.Argument(help="The rows: CSV, TSV, xlsx, Parquet or JSON Lines.")],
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
    kind: Annotated[
        str, typer.Option(help="label, or optimize if the rows are candidate experiments.")
    ] = "label",
    as_json: AsJson = False,
) -> None:
    """Write a commented study file for a table."""
    from worthwhile.inputs.files import replacing
    from worthwhile.jobs.kinds import kind_of
    from worthwhile.study.scaffold import Wishes, scaffold, scaffold_experiments

    path = out or Path(f"{table.stem}.toml")
    if table.suffix == ".toml" or path.suffix != ".toml":
        raise WorthwhileError("Give the table first: worthwhile init rows.csv --out study.toml")
    for taken in (path, path.with_suffix(".db")):
        if taken.exists():
            raise WorthwhileError(f"{taken} already exists. Name another study file with --out.")
    names = [name.strip() for name in outcomes.split(",") if name.strip()]
    wishes = Wishes(id, known, truth, ignore or [], names, uses, cost, budget, decimal, day_first)
    is_label = kind_of({"kind": kind}, "--kind") == "label"
    content, pool, names = (scaffold if is_label else scaffold_experiments)(table, path, wishes)
    with replacing(path) as draft:
        draft.write_text(content, encoding="utf-8")

    lines = [f"Wrote {path} for {len(pool):,} rows, named by {pool.id or 'their number'}."]
    if pool.table.lines[0] > 2:
        lines.append(
            f"The first row is on {pool.table.unit} {pool.table.lines[0]}, under the header."
        )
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
    ask = f"worthwhile ask {path}" + " -n 10" * is_label
    lines.append(f"Put your own payoffs and price in the file, then: {ask}")
    found = {"rows": len(pool), "id": pool.id, "columns": pool.kinds, "outcomes": names}
    answer(as_json, {"study": str(path), **found}, lines)
