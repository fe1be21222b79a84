"""What the commands read of a study beyond its public calls."""

from collections.abc import Sequence
from typing import Any, cast

from worthwhile.core.source import Query
from worthwhile.study.study import Study, _optimizing
from worthwhile.tasks.base import Entry


def input_names(study: Study) -> list[str]:
    return _optimizing(study, "run").space.names


def undone(study: Study, source: str | None) -> list[Query]:
    """The queries that are paid for and have lost their answer."""
    source = study._source(source)
    with study._books() as ledger:
        asked = [r for r in ledger.read().having("undone") if r.opening.kind == "asked"]
        return study._queries([r for r in asked if source in (None, r.opening.source)])


def query_count(study: Study) -> int:
    with study._books() as ledger:
        return len(ledger.read().records)


def cautions(study: Study) -> list[str]:
    """The warnings that bear on decisions, without the rest of the status."""
    with study._books() as ledger:
        return study._task.warnings(ledger.read())


def is_unvalued(study: Study) -> bool:
    """Whether it is a label study whose number has no scale yet."""
    is_number = study.kind == "label" and not study._task.answer_columns["answer"]
    return is_number and not getattr(study.belief(), "has_scale", True)


def answer_form(study: Study) -> str:
    """How an answer is typed."""
    if study.kind == "annotate":
        return "TAG TAG …"
    names = list(study._task.answer_columns)
    return "ANSWER" if len(names) == 1 else " ".join(f"{name}=…" for name in names)


def picture(study: Study, first: Sequence[str]) -> Any:
    with study._books():
        return _optimizing(study, "plot").picture(study._now(), first)


def doubts(study: Study, query_id: str, entry: Entry) -> list[str]:
    """Reasons to think that an entry for a query that has no answer yet is a slip."""
    with study._books() as ledger:
        record = (history := ledger.read()).find(query_id)
        return [] if record.state == "answered" else study._task.doubts(history, record, entry)


def overruled(study: Study) -> int:
    """How many words' best tags are none that their annotators gave."""
    with study._books() as ledger:
        return len(cast(Any, study._task).overruled(ledger.read())[0])
