"""The `init` command."""

import os
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worthwhile.cli.output import AsJson, Encoding, HeaderLine, Separator, answer
from worthwhile.errors import WorthwhileError, install_hint, listed

if TYPE_CHECKING:
    from worthwhile.tasks.pool import Pool

FEW_OUTCOMES = 20


def _for_models(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="From a model that you have")


def init(
    table: Annotated[Path, typer.Argument(help="CSV, TSV, xlsx, Parquet, JSON Lines or CoNLL-U.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The study file. Default: TABLE.toml, here.")
    ] = None,
    outcomes: Annotated[
        str,
        typer.Option(
            help="The possible labels (good,bad) or a file of them, `number`, or what is measured."
        ),
    ] = "",
    mistake: Annotated[float | None, typer.Option(help="What a wrong decision costs.")] = None,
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
    encoder: Annotated[
        str | None, typer.Option(help="The model for text columns: a hub's name, or a folder.")
    ] = None,
    no_encoder: Annotated[
        bool, typer.Option("--no-encoder", help="Read text by its words, with no model.")
    ] = False,
    picture_encoder: Annotated[str | None, typer.Option(help="The model for pictures.")] = None,
    prediction: Annotated[str | None, _for_models("A column of a model's answers.")] = None,
    confidence: Annotated[str | None, _for_models("A column of its confidences.")] = None,
    probabilities: Annotated[
        str | None, _for_models("Or its probabilities: 'p_*', or spam=score.")
    ] = None,
    estimate: Annotated[
        str | None, _for_models("`accuracy`, or a formula whose mean is wanted: \"y == 'spam'\".")
    ] = None,
    among: Annotated[str | None, _for_models("A formula for the rows to estimate over.")] = None,
    within: Annotated[
        float | None, _for_models("The half-width to stop at. Default: 0.02.")
    ] = None,
    level: Annotated[float | None, _for_models("The interval's level. Default: 0.95.")] = None,
    choose: Annotated[
        list[str] | None,
        _for_models("Models' columns to choose among: a,b or 'm_*'. Or NAME=FORMULA. Repeatable."),
    ] = None,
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
    from worthwhile.io.cells import key
    from worthwhile.io.corpora import is_corpus
    from worthwhile.io.files import replacing
    from worthwhile.study.templates.experiments import scaffold_experiments
    from worthwhile.study.templates.labels import NUMERIC, scaffold
    from worthwhile.study.templates.predictions import ModelWishes
    from worthwhile.study.templates.wishes import Wishes
    from worthwhile.tasks.kinds import kind_of

    path = out or Path(f"{Path(table.name.removesuffix('.gz')).stem}.toml")
    if table.suffix == ".toml" or path.suffix != ".toml":
        raise WorthwhileError("Give the table first: worthwhile init rows.csv --out study.toml")
    for taken in (path, path.with_suffix(".db")):
        if taken.exists():
            raise WorthwhileError(f"{taken} already exists. Name another study file with --out.")
    is_label = not is_corpus(table) and kind_of({"kind": kind}, "--kind") == "label"
    if not is_label and (encoder or no_encoder or picture_encoder or mistake is not None):
        raise WorthwhileError("--mistake and the encoders' options are for a label study.")
    columns = prediction, confidence, probabilities
    (model := ModelWishes(*columns, estimate, among, within, level, choose or [])).check()
    if not is_label and model != ModelWishes():
        raise WorthwhileError("The options about a model are for a label study.")
    if encoder and no_encoder:
        raise WorthwhileError("Give --encoder or --no-encoder, not both.")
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
    if is_label:
        chosen = False if no_encoder else encoder
        wishes = replace(wishes, mistake=mistake, encoder=chosen, picture_encoder=picture_encoder)
        wishes = replace(wishes, model=model)
        if len(names) == 1 and key(outcomes) not in NUMERIC and _is_file_name(names[0]):
            wishes = replace(wishes, outcomes=[], outcomes_file=Path(names[0]))
    content, pool, names = (scaffold if is_label else scaffold_experiments)(table, path, wishes)
    with replacing(path) as draft:
        draft.write_text(content, encoding="utf-8")

    lines = [f"Wrote {path} for {len(pool):,} rows, named by {pool.id or 'their number'}."]
    lines += [*_columns(pool), f"  outcomes: {listed(names) or 'numbers'}"]
    keys = tomllib.loads(content)["data"]
    if is_label:
        lines += _about_encoders(pool, keys, no_encoder)
    if (
        is_label
        and len(names) > 5
        and not (prediction or choose)
        and all(name.isdecimal() for name in names)
    ):
        lines.append(
            "If those are amounts rather than classes, start again with --outcomes number."
        )
    if prediction and not outcomes and 0 < len(names) <= FEW_OUTCOMES:
        lines += _seldom_predicted(pool, prediction)
    if is_label and (prediction or choose) and not (pool.show or pool.id):
        lines.append("Labellers will see only a row's number. Give them columns under `show`.")
    if not (known or truth):
        lines.append(
            "If one of those columns holds the answers, name it under `known` or `ignore`."
        )
    ask = f"worthwhile ask {path} -n 10" if is_label else f"worthwhile ask {path}"
    if estimate:
        lines.append(
            f"Put your own price in the file. For what it will take: worthwhile forecast {path}"
        )
    elif mistake is not None and cost is not None:
        lines.append(f"Next: {ask}")
    else:
        lines.append(f"Put your own payoffs and price in the file, then: {ask}")
    found = {"rows": len(pool), "id": pool.id, "columns": pool.kinds, "outcomes": names}
    found |= {"encoder": keys.get("encoder"), "pictures": pool.pictures, "vectors": [*pool.vectors]}
    answer(as_json, {"study": str(path), **found}, lines)


def _seldom_predicted(pool: "Pool", column: str) -> list[str]:
    from worthwhile.io.cells import key

    counts = pool.table.cells[pool.table.column(column, "--prediction")].map(key).value_counts()
    if not (rare := [name for name, count in counts.items() if name and 200 * count < len(pool)]):
        return []
    return [
        f"These are seldom predicted: {listed(rare)}. If any is a slip, take it out of the "
        "outcomes, and give its outcome under `renamed` in [decision]."
    ]


def _is_file_name(name: str) -> bool:
    return os.path.isfile(name) or name.lower().endswith((".txt", ".csv", ".tsv"))


def _columns(pool: "Pool") -> list[str]:
    """A line for each sort of input that the pool has."""
    apart = {*pool.pictures, *(name for own in pool.vectors.values() for name in own)}
    sorts = {
        sort: [name for name, kind in pool.kinds.items() if kind == sort and name not in apart]
        for sort in ("number", "category", "date", "text")
    }
    sorts |= {"picture": pool.pictures, "vector": [*pool.vectors]}
    return [f"  {sort + ':':<10}{listed(own, most=30)}" for sort, own in sorts.items() if own]


def _about_encoders(pool: "Pool", keys: dict[str, Any], is_declined: bool) -> list[str]:
    """Which models the [data] `keys` turn on, and what is still to be installed."""
    from worthwhile.encoders import TEXT_ENCODER, is_installed
    from worthwhile.study.templates.columns import lost_pictures, prose_columns

    lines = []
    if keys.get("encoder") == TEXT_ENCODER:
        lines.append(
            f"Text is embedded by {TEXT_ENCODER}, a model of English that is downloaded (90 MB) "
            "when first needed. For other languages, name another `encoder`."
        )
    elif "encoder" in keys:
        lines.append(f"Text is embedded by {keys['encoder']}.")
    elif not is_declined and prose_columns(pool):
        lines.append(
            "A pretrained encoder learns text from far fewer labels. To use one, run "
            f"{install_hint('embed')} and remove the # before `encoder` in the file."
        )
    if "encoder" in keys and not is_installed("embed"):
        lines.append(f"That needs: {install_hint('embed')}")
    if "pictures" in keys:
        lines.append(f"Pictures are embedded by {keys['picture_encoder']}.")
        if not is_installed("pictures"):
            lines.append(f"A model with no ONNX file needs: {install_hint('pictures')}")
    if lost := lost_pictures(pool):
        lines.append(
            f"{listed(lost)} seems to name pictures, but they are not there. Their paths start "
            "from the table's folder. Once they do, list the column under `pictures`."
        )
    return lines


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
