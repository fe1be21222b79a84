"""The commands that open queries and close them."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import worthwhile as ww
from worthwhile.cli.output import AsJson, Scheduler, StudyFile, answer, say
from worthwhile.errors import listed, warn

QueryId = Annotated[str, typer.Argument(metavar="QUERY_ID", help="As `ask` printed it: q1.")]
QueryIds = Annotated[
    list[str], typer.Argument(metavar="QUERY_ID...", help="As `ask` printed them.")
]
UNCHECKED = (
    "Those are marked `# checked = no`, have no tags, or end the file with none of the corrections "
    "expected. If one is right as it stands, put `# checked = yes` above it."
)
Cost = Annotated[float | None, typer.Option(help="What it really cost, if not the quoted price.")]
At = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="An input that differed from the one asked."),
]


def ask(
    study: StudyFile,
    n: Annotated[
        int,
        typer.Option("-n", "--number", help="The most queries to ask. 1 is also a whole plate."),
    ] = 1,
    source: Annotated[str | None, typer.Option(help="Ask only this source.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A CSV, xlsx or CoNLL-U to fill in.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Ignore the stop, not the budget.")
    ] = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="Draw rows at random, as a check.")
    ] = False,
    pending: Annotated[
        bool, typer.Option("--pending", help="List the open queries again.")
    ] = False,
    among: Annotated[
        Path | None, typer.Option(help="A folder of Parquet parts to choose from, not the pool.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Choose the next rows, experiments or sentences, and reserve their cost."""
    from worthwhile.report.status import pre_tagged, spelled, why_nothing_asked
    from worthwhile.study.cluster import connected
    from worthwhile.study.views import answer_form, is_drawn, is_unvalued, shown_cells
    from worthwhile.study.wording import counted, money
    from worthwhile.tasks.base import NOUNS

    if pending and (n != 1 or force or audit):
        raise ww.WorthwhileError(
            "--pending asks nothing new, so it takes no -n, --force or --audit."
        )
    with ww.Study.open(study) as opened:
        if out:
            opened.write_sheet(out, [])  # so that a sheet that cannot be written costs no query
        if pending:
            queries = opened.pending(source=source)
        else:
            with connected(scheduler) as client:
                wishes = {"force": force, "audit": audit}
                queries = opened.ask(n, source=source, among=among, client=client, **wishes)
        if out:
            opened.write_sheet(out, queries)
        if as_json:
            return answer(True, [asdict(query) for query in queries], [])
        if not queries:
            return say(
                *(["Nothing is pending."] if pending else why_nothing_asked(opened.status()))
            )
        others = len(opened.pending()) - len(queries)
        audit = audit or is_drawn(opened)
        is_opening = not (pending or audit) and is_unvalued(opened)
    unit, noun = opened.unit, NOUNS[opened.kind]
    for query in [] if out else queries:
        worth = f"{_worth(query.value, unit, audit)}, costs {money(query.cost, unit)}"
        item = "" if query.item is None else f"  item {query.item}"
        shown = pre_tagged(query.x) if noun == "sentence" else spelled(shown_cells(opened, query))
        item += "" if query.well is None else f"  well {query.well}"
        say(f"{query.id}{item}  {worth}  ask {query.source}")
        if shown:
            say(f"    {shown}")
    if out or len(queries) > 1:
        value, cost = sum(q.value for q in queries), sum(q.cost for q in queries)
        count = counted(len(queries), "row" if noun == "label" else noun)
        count += " in one batch" if queries[0].well and not pending else ""
        say(f"{count}, {_worth(value, unit, audit)} for {money(cost, unit)}.")
        if 0 < value < cost and not (pending or force or audit):
            say("They would not pay alone, but they start a longer run that is expected to.")
    if is_opening:
        say("These first labels show how far the outcome varies. Later ones will have a value.")
    elif len(queries) < n and is_drawn(opened) and not (pending or force):
        say("No more are needed for now, or more would not fit the budget or the pool.")
    elif len(queries) < n and not pending:
        limits = "the budget or the pool" if noun == "label" else "the study's limits"
        say(
            f"More would not fit {limits}."
            if force or audit
            else f"More would not pay before these are in, or would not fit {limits}."
        )
    if others > 0 and not pending:
        say(f"Still pending from before: {others}. `ask --pending` lists them.")
    if out and len(names := dict.fromkeys(query.source for query in queries)) > 1:
        say(f"They are for {listed(names)}. For one source's own file, ask with --source.")
    if out and noun == "sentence":
        say(f"Correct the tags in {out}, then: worthwhile tell {study} --file {out}")
    elif out:
        cells = "answer column of" if noun == "label" else "results in"
        say(f"Fill in the {cells} {out}, then: worthwhile tell {study} --file {out}")
    else:
        say(f"Answer with: worthwhile tell {study} {queries[0].id} {answer_form(opened)}")


def _worth(value: float, unit: str, is_audit: bool) -> str:
    """An audit's rows are not valued, and a value of 0 would read as worthless."""
    from worthwhile.study.wording import money

    return "drawn at random" if is_audit else f"worth {money(value, unit)}"


def tell(
    study: StudyFile,
    query_id: Annotated[str | None, typer.Argument(help="As `ask` printed it: q1.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ANSWER]", help="An outcome, a number, tags, or yield=71 purity=0.9."
        ),
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", help="A filled sheet.")] = None,
    cost: Cost = None,
    at: At = None,
    seconds: Annotated[float | None, typer.Option(help="How long the answer took.")] = None,
    confidence: Annotated[
        float | None, typer.Option(help="The source's own confidence, from 0 to 1.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Record one answer, or all of a filled sheet's. A sheet with a mistake records nothing."""
    from worthwhile.study.views import slips
    from worthwhile.study.wording import counted
    from worthwhile.tasks.base import Entry

    if file and query_id is None and (cost, seconds, confidence) == (None,) * 3 and not at:
        with ww.Study.open(study) as opened:
            told = opened.tell_sheet(file)
        sentences = {
            f"Recorded {counted(told.new, 'answer')}.": True,
            f"Already told: {told.repeated}.": told.repeated,
            f"Left blank: {told.blank}.": told.blank,
            f"Run at other inputs than asked: {', '.join(told.moved)}.": told.moved,
        }
        lines = [" ".join(sentence for sentence, applies in sentences.items() if applies)]
        if told.blank and opened.kind == "annotate":
            lines.append(UNCHECKED)
        return answer(as_json, asdict(told), lines)
    if file or query_id is None or not label:
        raise ww.WorthwhileError(
            "Give a query id and its answer, or --file alone (a sheet can have a `cost` column)."
        )
    with ww.Study.open(study) as opened:
        if len(label) > 1 and opened.kind != "annotate":
            _pairs(label)
        typed, moved = " ".join(label), _pairs(at or []) or None
        found = slips(opened, query_id, Entry(typed, moved))
        opened.tell(query_id, typed, cost=cost, at=moved, seconds=seconds, confidence=confidence)
    warn(*(f"{slip} If that is a slip, `undo` {query_id}." for slip in found))
    answer(as_json, {"id": query_id, "answer": typed}, [f"Recorded {query_id}: {typed}"])


def add(
    study: StudyFile,
    file: Annotated[Path, typer.Argument(help="A table of ids or inputs, with their answers.")],
    cost: Annotated[float | None, typer.Option(help="What each answer cost.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record answers that were never asked for."""
    from worthwhile.study.views import query_count

    with ww.Study.open(study) as opened:
        before = query_count(opened)
        ids = opened.add(file, cost=cost)
    new = [id_ for id_ in ids if int(id_[1:]) > before]
    shown = ", ".join(new) if len(new) < 6 else f"{new[0]} … {new[-1]}"
    lines = [f"Recorded {len(new)}: {shown}"] if new else []
    if new != ids:
        lines.append(f"Already recorded, and left as they are: {len(ids) - len(new)}")
    answer(as_json, ids, lines or ["The table has no answers."])


def cancel(study: StudyFile, query_ids: QueryIds, as_json: AsJson = False) -> None:
    """Withdraw pending queries and release their money."""
    with ww.Study.open(study) as opened:
        opened.cancel(*query_ids)
    answer(as_json, query_ids, [f"Cancelled {', '.join(query_ids)}."])


def fail(
    study: StudyFile, query_id: QueryId, cost: Cost = None, at: At = None, as_json: AsJson = False
) -> None:
    """Record that the source could not answer. It is charged, and not asked that again."""
    with ww.Study.open(study) as opened:
        opened.fail(query_id, cost=cost, at=_pairs(at or []) or None)
    answer(as_json, {"id": query_id}, [f"Recorded {query_id} as failed."])


def undo(
    study: StudyFile,
    query_id: QueryId,
    more: Annotated[list[str] | None, typer.Argument(metavar="[QUERY_ID]...")] = None,
    as_json: AsJson = False,
) -> None:
    """Forget answers. They stay charged, and can be told again for free."""
    ids = [query_id, *(more or [])]
    with ww.Study.open(study) as opened:
        opened.undo(*ids)
    line = f"Forgot {', '.join(ids)}. Telling {'them' if more else 'it'} again is free."
    answer(as_json, {"id": query_id, "ids": ids}, [line])


def _pairs(words: list[str]) -> dict[str, str]:
    """The names and values in words of the form NAME=VALUE."""
    if loose := [word for word in words if "=" not in word]:
        raise ww.WorthwhileError(
            f"Cannot place {listed(loose)}. Give one answer, in quotation marks if it has "
            "spaces, or NAME=VALUE for each outcome and after --at."
        )
    return dict(word.split("=", 1) for word in words)
