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
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worthwhile.errors import WorthwhileError
from worthwhile.report import forecast
from worthwhile.report.plots import COLOURS, in_money, plain
from worthwhile.report.status import audit_lines, spelled
from worthwhile.storage.history import History
from worthwhile.study.calibration import LEAST, TrackRecord, track_record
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
    bought = [r for r in history.having("answered") if r.opening.kind == "asked"]
    facts = {
        "name": name,
        "status": status,
        "noun": noun,
        "money": partial(money, unit=status.unit),
        "counted": counted,
        "date": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M} UTC",
        "promised": sum((r.opening.forecast or {})["value"] for r in bought),
        "setting": status.setting and spelled(status.setting),
        "audit": audit_lines(status.audit, status)[1:] if status.audit else [],
        "record": record if len(record.found) >= LEAST else None,
        "record_plot": _image(_record_plot(record)) if len(record.found) >= LEAST else None,
        "value_plot": _image(_value_plot(history, status.unit)) if bought else None,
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


def _value_plot(history: History, unit: str) -> Figure:
    """A query's value is as it was expected when it was asked."""
    paid = sorted((r for r in history.records.values() if r.is_paid), key=lambda r: r.answered_at)
    times = pd.to_datetime([record.answered_at for record in paid], unit="s")
    values = [(r.opening.forecast or {}).get("value", 0) * (r.state == "answered") for r in paid]
    figure = Figure(figsize=SIZE, layout="constrained")
    axes, style = figure.subplots(), ".-" if len(paid) < 30 else "-"
    for amounts, colour, label in (
        (values, COLOURS[0], "value expected"),
        ([r.charged for r in paid], COLOURS[1], "cost"),
    ):
        axes.step(times, np.cumsum(amounts), style, where="post", color=colour, label=label)
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.yaxis.set_major_formatter(in_money(unit))
    axes.set(title="Value and cost so far", xlabel="Time, UTC")
    axes.legend(frameon=False)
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
