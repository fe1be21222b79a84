"""What the commands read of a study beyond its public calls."""

from collections.abc import Sequence
from typing import Any

from worthwhile.core.source import Query
from worthwhile.io.cells import key
from worthwhile.study.showing import shown
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.base import Entry


def input_names(study: Study) -> list[str]:
    if (engine := engine_of(study)).task.space:
        return engine.task.space.names
    return [*engine.label_task("run").pool.kinds]


def label_outcomes(study: Study) -> list[str] | None:
    """A label study's outcomes, which are none for a number, or None for another kind of study."""
    return engine_of(study).task.answer_columns["answer"] if study.kind == "label" else None


def is_failure_a_result(study: Study) -> bool:
    """Whether it is an optimize study whose one outcome is a pass or a failure."""
    return study.kind == "optimize" and [
        *map(bool, engine_of(study).task.answer_columns.values())
    ] == [True]


def undone(study: Study, source: str | None) -> list[Query]:
    """The queries that are paid for and have lost their answer, unless their row has another."""
    source, history = (engine := engine_of(study)).source(source), engine.history()
    asked = [r for r in history.having("undone") if r.opening.kind == "asked"]
    found = engine.queries([r for r in asked if source in (None, r.opening.source)])
    if study.kind != "label" or not found:
        return found
    live = [r for r in history.having("answered", "pending") if r.opening.source == source]
    taken = {*engine.task.items(history, live), None}
    return [*{query.item: query for query in found if query.item not in taken}.values()]


def shown_cells(study: Study, query: Query) -> dict[str, Any]:
    """What a labeller sees of a query."""
    return shown(engine_of(study).task, query.item, query.x)


def unit_of(study: Study, name: str) -> str:
    """What the study's [units] say that an input or an outcome is measured in, or nothing."""
    units = engine_of(study).settings.units
    return next((unit for own, unit in units.items() if key(own) == key(name)), "")


def query_count(study: Study) -> int:
    with engine_of(study).locked() as ledger:
        return len(ledger.read().records)


def decision_warnings(study: Study) -> list[str]:
    """The warnings that bear on decisions, without the rest of the status."""
    with engine_of(study).state() as state:
        return state.warnings()


def is_unvalued(study: Study) -> bool:
    """Whether it is a label study whose number has no scale yet."""
    if study.kind != "label" or engine_of(study).task.answer_columns["answer"]:
        return False
    with engine_of(study).state_of("label", "ask") as state:
        return not state.diagnostics.has_scale


def is_drawn(study: Study) -> bool:
    """Whether its rows are drawn at random and given no value: for an estimate `within` a width."""
    engine = engine_of(study)
    return engine.is_about_the_pool and bool(engine.label_task("ask").settings.decision.within)


def answer_form(study: Study) -> str:
    """How an answer is typed."""
    if study.kind == "annotate":
        return "TAG TAG …"
    names = list(engine_of(study).task.answer_columns)
    return "ANSWER" if len(names) == 1 else " ".join(f"{name}=…" for name in names)


def picture(study: Study, first: Sequence[str]) -> Any:
    with engine_of(study).state_of("optimize", "plot") as state:
        return state.picture(first)


def slips(study: Study, query_id: str, entry: Entry) -> list[str]:
    """Reasons to think that an entry for a query that has no answer yet was mistyped."""
    with (engine := engine_of(study)).locked() as ledger:
        record = (history := ledger.read()).find(query_id)
        return [] if record.state == "answered" else engine.task.slips(history, record, entry)


def overruled(study: Study) -> int:
    """How many words' best tags are none that their annotators gave."""
    with engine_of(study).state_of("annotate", "export") as state:
        return len(state.overruled()[0])
