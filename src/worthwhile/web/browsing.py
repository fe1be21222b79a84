"""A study's answers a page at a time, with what each was about, for the owner to look through."""

from typing import Any

from worthwhile.io.cells import key, text
from worthwhile.storage.history import Record
from worthwhile.study.sheets.answers import as_typed
from worthwhile.study.showing import shown
from worthwhile.study.study import Study, engine_of
from worthwhile.study.wording import exact_money

PAGE = 20


def page(study: Study, search: str, start: int) -> dict[str, Any]:
    """Queries with an answer or a note. A search for a query's id finds only that query."""
    engine, words = engine_of(study), key(search).split()
    history = engine.ledger.read()
    records = [r for r in reversed(history.records.values()) if r.state == "answered" or r.notes]
    if words:
        by_id = [record for record in records if [record.id] == words]
        records = by_id or [own for own in records if all(map(_text(own).__contains__, words))]
    some, rows = records[start : start + PAGE], []
    for record, (item, x) in zip(some, engine.task.subjects(history, some), strict=True):
        row = {
            "id": record.id,
            "item": item,
            "source": record.opening.source,
            "answer": text(as_typed(record, engine.task)),
            "paid": exact_money(record.charged, study.unit),
            "notes": [own.forecast for own in record.notes],
        }
        rows.append(row | {"x": _cells(study, item, x | (record.moved or {}))})
    return {"total": len(records), "size": PAGE, "rows": rows}


def with_cells(study: Study, suspects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The suspects, each with the cells of its row if that is in the pool."""
    pool = engine_of(study).label_task("suspects").pool
    rows = [pool.row_of(own["item"]) for own in suspects]
    return [
        own | {"x": {} if row is None else _cells(study, own["item"], pool.x(row))}
        for own, row in zip(suspects, rows, strict=True)
    ]


def _cells(study: Study, item: str | None, x: dict[str, Any]) -> dict[str, Any]:
    if study.kind == "annotate":
        return {"sentence": " ".join(x["words"])}
    return shown(engine_of(study).task, item, x)


def _text(record: Record) -> str:
    opening = record.opening
    notes = [own.forecast for own in record.notes]
    return f"{opening.item} {opening.source} {record.answer} {opening.inputs} {notes}".casefold()
