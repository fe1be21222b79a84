"""The owner's page and the report, in HTML. Users' text is escaped."""

import base64
import datetime
import io
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worthwhile.errors import WorthwhileError
from worthwhile.report import forecast
from worthwhile.report.plots import COLOURS, in_money, plain
from worthwhile.report.status import audit_lines, conclusion_lines, has_payoff, spelled
from worthwhile.study.calibration import LEAST, TrackRecord, track_record
from worthwhile.study.results import Status
from worthwhile.study.study import Study, engine_of
from worthwhile.study.wording import counted, money

_FOLDER = Path(__file__).with_name("templates")
STYLE = _FOLDER / "style.css"
SIZE, MOST_SOURCES = (5.4, 3.4), 200


def report(study: Study, name: str) -> str:
    return _render("report.html", **_facts(study, name, True))


def overview(study: Study, name: str, with_forecast: bool) -> str:
    return _render("overview.html", **_facts(study, name, with_forecast))


def _facts(study: Study, name: str, with_forecast: bool) -> dict[str, Any]:
    status, history, noun = (
        study.status(),
        engine_of(study).ledger.read(),
        engine_of(study).task.noun,
    )
    record = track_record(history, {n: own.accuracy for n, own in status.sources.items()})
    paid = pd.DataFrame(
        [(r.opening.source, r.charged) for r in history.records.values()],
        columns=["source", "paid"],
    )
    facts = {
        "name": name,
        "status": status,
        "noun": noun,
        "money": partial(money, unit=status.unit),
        "counted": counted,
        "date": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC",
        "setting": status.setting and spelled(status.setting),
        "conclusion": conclusion_lines(status),
        "has_payoff": has_payoff(status),
        "audit": audit_lines(status.audit, status)[1:] if status.audit else [],
        "record": record if len(record.found) >= LEAST else None,
        "record_plot": _image(_record_plot(record)) if len(record.found) >= LEAST else None,
        "payoff_plot": _image(_payoff_plot(status))
        if status.observations and has_payoff(status)
        else None,
        "sources": sorted(status.sources.items(), key=lambda own: -own[1].answers)[:MOST_SOURCES],
        "paid": paid.groupby("source")["paid"].sum().to_dict(),
        "is_forecasting": not with_forecast,
    }
    try:
        if with_forecast and (found := study.forecast()).queries.high:
            figure = forecast.draw(found)
            figure.set_size_inches(SIZE)
            facts |= {"forecast": found, "forecast_plot": _image(figure)}
    except WorthwhileError as error:
        facts["no_forecast"] = str(error)
    return facts


def _payoff_plot(status: Status) -> Figure:
    figure = Figure(figsize=SIZE, layout="constrained")
    axes, now, before = figure.subplots(), status.expected_payoff, status.baseline_payoff
    spread = np.maximum([[now - status.payoff_low], [status.payoff_high - now]], 0)
    axes.axhline(before, color="0.5", ls=":", lw=1)
    axes.plot(0, before, "o", color="0.3")
    for place, payoff in enumerate((now, now - status.spent), start=1):
        axes.errorbar(place, payoff, spread, fmt="o", capsize=5, color=COLOURS[place - 1])
    for place, payoff in enumerate((before, now, now - status.spent)):
        amount = money(payoff, status.unit)
        axes.annotate(amount, (place, payoff), (8, 4), textcoords="offset points", parse_math=False)
    axes.set_xticks(range(3), ["Nothing bought", "Now", "Now, less spend"])
    axes.yaxis.set_major_formatter(in_money(status.unit))
    axes.set(title="The payoff, with its 90% interval", xlim=(-0.4, 2.7))
    plain(axes)
    return figure


def _record_plot(record: TrackRecord) -> Figure:
    figure = Figure(figsize=SIZE, layout="constrained")
    axes, steps = figure.subplots(), np.arange(1, len(record.found) + 1)
    expected, spread = record.expected.cumsum(), 2 * np.sqrt(record.variance.cumsum())
    axes.fill_between(
        steps, (expected - spread).clip(0), expected + spread, color=COLOURS[0], alpha=0.2, lw=0
    )
    axes.plot(steps, expected, color=COLOURS[0], label="expected, with its range")
    axes.plot(steps, record.found.cumsum(), color=COLOURS[1], label="found")
    axes.set(title=f"How many {record.what}", xlabel="Forecasts, in order")
    axes.title.set_fontsize(10)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.legend(frameon=False)
    plain(axes)
    return figure


def _image(figure: Figure) -> str:
    figure.savefig(drawn := io.BytesIO(), format="png", dpi=160)
    return f"data:image/png;base64,{base64.b64encode(drawn.getvalue()).decode()}"


def _render(name: str, /, **facts: Any) -> str:
    return _templates().get_template(name).render(**facts)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_FOLDER)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
