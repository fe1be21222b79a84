"""The charts of the owner's page. They are narrow, so that their text can be read on a phone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worthwhile.core.forecast import Forecast
from worthwhile.report.plots import COLOURS, in_money, plain
from worthwhile.study.calibration import TrackRecord
from worthwhile.study.progress import Moment
from worthwhile.study.results import Status

SIZE = (4.6, 3.9)
BLUE, ORANGE = COLOURS[:2]


def is_cost(status: Status) -> bool:
    """Whether the payoffs are all losses, which are easier to read as costs."""
    return status.baseline_payoff < 0 and status.payoff_high <= 0


def payoff_chart(status: Status, moments: Sequence[Moment], forecast: Forecast | None) -> Figure:
    """Before, now and net against spend. Earlier gains stand on today's figure for "before"."""
    figure, axes = _against_spend(status)
    sign, before = -1 if is_cost(status) else 1, status.baseline_payoff
    past = [own for own in moments if own.spent < status.spent] + [Moment.of(status.spent, status)]
    spend, gain = np.transpose([(own.spent, own.gain) for own in past])
    axes.vlines(
        status.spent, sign * status.payoff_low, sign * status.payoff_high, BLUE, lw=3, alpha=0.5
    )
    spend, payoff = np.r_[0, spend], before + np.r_[0, gain]
    names = ("Cost of mistakes", "With the spend") if sign < 0 else ("Payoff", "Less the spend")
    for line, name, colour in zip((payoff, payoff - spend), names, COLOURS, strict=False):
        axes.plot(spend, sign * line, "-o", color=colour, markevery=[-1], label=name)
    axes.axhline(sign * before, color="0.4", linestyle=":", label="Before")
    if forecast is not None:
        curve = forecast.curve[: int(max(forecast.queries.high, 1)) + 1]
        ahead = status.spent + np.array([cost for cost, _ in curve])
        bands = np.transpose([(own.low, own.median, own.high) for _, own in curve])
        low, middle, high = status.expected_payoff + bands
        axes.fill_between(ahead, sign * low, sign * high, **_band(0.14))
        axes.plot(ahead, sign * middle, "--", color=BLUE)
        axes.plot(ahead, sign * (middle - ahead), "--", color=ORANGE)
        axes.plot([], "--", color="0.4", label="If you go on")
    axes.yaxis.set(major_formatter=in_money(status.unit), major_locator=MaxNLocator(5))
    return _finished(figure, axes)


def estimate_chart(
    status: Status, moments: Sequence[Moment], within: float | None
) -> Figure | None:
    """The interval as it has closed, or None if there has been none yet."""
    rows = [
        (own.spent, found["estimate"], found["low"], found["high"])
        for own in (*moments, Moment.of(status.spent, status))
        if (found := own.conclusion) and None not in (found["low"], found["high"])
    ]
    if not rows:
        return None
    (figure, axes), (spend, estimate, low, high) = _against_spend(status), np.transpose(rows)
    axes.fill_between(spend, low, high, **_band(0.2), label="Its interval")
    axes.vlines(spend[-1], low[-1], high[-1], BLUE, lw=3, alpha=0.5)
    axes.plot(spend, estimate, "-o", color=BLUE, markevery=[-1], label="The estimate")
    if within:
        axes.axhline(estimate[-1] - within, color=ORANGE, linestyle=":", label="The width wanted")
        axes.axhline(estimate[-1] + within, color=ORANGE, linestyle=":")
    return _finished(figure, axes)


def record_chart(record: TrackRecord) -> Figure:
    figure = Figure(figsize=(SIZE[0], 3.1), layout="constrained")
    axes, steps = figure.subplots(), np.arange(1, len(record.found) + 1)
    expected, spread = record.expected.cumsum(), 2 * np.sqrt(record.variance.cumsum())
    axes.fill_between(steps, (expected - spread).clip(0), expected + spread, **_band(0.2))
    axes.plot(steps, expected, color=BLUE, label="Expected")
    axes.plot(steps, record.found.cumsum(), color=ORANGE, label="Found")
    axes.set(xlabel="Answers, in order", ylabel="Forecasts that missed")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _finished(figure, axes)


def _against_spend(status: Status) -> tuple[Figure, Axes]:
    figure = Figure(figsize=SIZE, layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel("Spent")
    axes.xaxis.set(major_formatter=in_money(status.unit), major_locator=MaxNLocator(4))
    return figure, axes


def _band(alpha: float) -> dict[str, Any]:
    return {"color": BLUE, "alpha": alpha, "lw": 0}


def _finished(figure: Figure, axes: Axes) -> Figure:
    plain(axes)
    axes.tick_params(labelsize=12)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set_fontsize(12)
    figure.legend(frameon=False, loc="outside lower center", ncols=2, fontsize=12)
    return figure
