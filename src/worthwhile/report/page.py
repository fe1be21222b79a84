"""The owner's page and the report, in HTML. Users' text is escaped."""

import base64
import datetime
import io
import math
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import jinja2
from matplotlib.figure import Figure

from worthwhile.errors import WorthwhileError
from worthwhile.report import charts, insights
from worthwhile.report.accounts import accounts
from worthwhile.report.advice import PLACEHOLDERS, advice, end_use
from worthwhile.report.status import audit_lines, conclusion_lines, has_payoff
from worthwhile.storage.history import History
from worthwhile.study.calibration import LEAST, track_record
from worthwhile.study.progress import earlier_moments
from worthwhile.study.results import Status
from worthwhile.study.showing import shown
from worthwhile.study.study import Study, engine_of
from worthwhile.study.templates.placeholders import has_placeholders
from worthwhile.study.views import unit_of
from worthwhile.study.wording import counted, exact_money, money
from worthwhile.tasks.optimize.task import OptimizeTask

_FOLDER = Path(__file__).with_name("templates")
STYLE = _FOLDER / "style.css"
MOST_NOTES, MOST_ACTIONS = 200, 6
MOST_COUNTED = 50_000  # rows whose actions are counted, which takes about a second


def report(study: Study, name: str, content: str = "") -> str:
    """One file that loads nothing. `content` is the text of the study's file."""
    return _render("report.html", **_facts(study, name, content, True), is_served=False)


def overview(study: Study, name: str, content: str, with_forecast: bool) -> str:
    """The top of the owner's page. Without its forecast, it leaves out all else that is slow."""
    return _render("overview.html", **_facts(study, name, content, with_forecast), is_served=True)


def _facts(study: Study, name: str, content: str, is_whole: bool) -> dict[str, Any]:
    engine, status = engine_of(study), study.status()
    history, noun, is_made_up = engine.history(), engine.task.noun, has_placeholders(content)
    record = track_record(history, {n: own.accuracy for n, own in status.sources.items()})
    rows, total = accounts(status, history, [*engine.settings.sources])
    told = advice(status, noun, is_made_up)
    facts = {
        "name": name,
        "status": status,
        "noun": noun,
        "advice": told,
        "warnings": [*status.warnings],
        "placeholders": PLACEHOLDERS if is_made_up and told.step != "prices" else None,
        "end_use": end_use(engine.settings),
        "has_uses": status.kind == "label" and bool(engine.label_task("").settings.decision.uses),
        "money": partial(money, unit=status.unit),
        "exact": partial(exact_money, unit=status.unit),
        "counted": counted,
        "date": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC",
        "conclusion": conclusion_lines(status),
        "has_payoff": has_payoff(status),
        "is_cost": charts.is_cost(status),
        "audit": audit_lines(status.audit, status)[1:] if status.audit else [],
        "record": record if len(record.found) >= LEAST else None,
        "accounts": rows,
        "total": total,
        "notes": _notes(history),
        "is_whole": is_whole,
    }
    if status.kind == "optimize" and status.earned is None:
        facts["best"] = _best_setting(study)
    if facts["record"] and is_whole:
        facts["record_chart"] = _image(charts.record_chart(record))
    return facts | (_slow_facts(study, status) if is_whole else {})


def _slow_facts(study: Study, status: Status) -> dict[str, Any]:
    """The forecast, the chart against spend, and what an optimize study has shown."""
    facts: dict[str, Any] = {"forecast": None}
    try:
        if status.verdict == "continue" and (found := study.forecast()).queries.high:
            facts["forecast"] = found
    except WorthwhileError as error:
        facts["no_forecast"] = str(error)
    moments = earlier_moments(engine := engine_of(study))
    if status.conclusion and "estimate" in status.conclusion:
        within = engine.label_task("").settings.decision.within
        facts["chart"] = (chart := charts.estimate_chart(status, moments, within)) and _image(chart)
    elif status.spent or facts["forecast"]:
        facts["chart"] = _image(charts.payoff_chart(status, moments, facts["forecast"]))
    if status.kind == "label" and status.observations and not status.conclusion:
        facts["actions"] = _action_counts(study)
    facts["insights"] = {}
    for what, draw in insights.DRAWN.items() if status.kind == "optimize" else ():
        with suppress(WorthwhileError):  # it has no results, one objective or one payoff
            if len(table := getattr(study, what)()) > 1:
                facts["insights"][what] = _image(draw(table))
    return facts


def _action_counts(study: Study) -> dict[str, int]:
    """How many rows get each action, if the actions are a few names and the rows not too many."""
    if len(engine_of(study).label_task("").targets) > MOST_COUNTED:
        return {}
    counts = study.decide()["action"].value_counts()
    is_named = all(isinstance(own, str) for own in counts.index)
    return counts.to_dict() if is_named and len(counts) <= MOST_ACTIONS else {}


def _best_setting(study: Study) -> dict[str, Any]:
    """The row from `decide`, with its inputs and its outcomes as lists of names and texts."""
    (row,), task = study.decide().to_dict("records"), cast(OptimizeTask, engine_of(study).task)
    if not row["adopt"]:
        return row
    cells = shown(task, row.get("item"), {name: row[name] for name in task.space.names})
    inputs = [(name, f"{cell} {unit_of(study, name)}".strip()) for name, cell in cells.items()]
    outcomes = []
    for name, is_binary in zip(task.outcomes, task.measured.is_binary, strict=True):
        mean, sd, unit = row[f"{name}_mean"], row[f"{name}_sd"], unit_of(study, name)
        digits = max(0, 1 - math.floor(math.log10(sd))) if sd > 1e-9 * abs(mean) else 3
        said = f"{f'{mean:,.{digits}f} {unit}'.strip()}, give or take {sd:,.{digits}f}"
        if is_binary:
            said = f"passes {mean:.0%} of the time, give or take {sd:.0%}"
        outcomes.append((name if task.measured.is_named else "result", said))
    return row | {"inputs": inputs, "outcomes": outcomes, "only_run": _only_run(study, task, row)}


def _only_run(study: Study, task: OptimizeTask, setting: dict[str, Any]) -> str:
    """What the setting gave, if a right source has run it just once."""
    results = task.trials.results(engine_of(study).history())
    runs = results[(results[task.space.names] == [*map(setting.get, task.space.names)]).all(axis=1)]
    if len(runs) != 1:
        return ""
    found = runs[task.outcomes].iloc[0].dropna()
    found = found.map(lambda own: own if isinstance(own, str) else f"{own:.6g}")
    return ", ".join(f"{n} {own}" if task.measured.is_named else own for n, own in found.items())


def _notes(history: History) -> list[dict[str, Any]]:
    """The latest first."""
    notes = [(note, record) for record in history.records.values() for note in record.notes]
    return [
        {"id": record.id, "item": record.opening.item, "source": record.opening.source}
        | (note.forecast or {})
        for note, record in sorted(notes, key=lambda pair: -pair[0].time)[:MOST_NOTES]
    ]


def _image(figure: Figure) -> str:
    figure.savefig(drawn := io.BytesIO(), format="png", dpi=200, transparent=True)
    return f"data:image/png;base64,{base64.b64encode(drawn.getvalue()).decode()}"


def _render(name: str, /, **facts: Any) -> str:
    return _templates().get_template(name).render(**facts)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
