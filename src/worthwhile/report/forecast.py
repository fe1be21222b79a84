"""A forecast in words, and as a plot."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worthwhile.core.forecast import Forecast
from worthwhile.report.plots import COLOURS, in_money, plain
from worthwhile.study.wording import counted, money


def lines(found: Forecast) -> list[str]:
    unit, nouns = found.unit, f"{found.noun}s"
    goal = "the stop" if found.target is None else f"a payoff of {money(found.target, unit)}"
    payoff = money(found.expected_payoff, unit)
    today = [f"Today's expected payoff is {payoff}."] if _has_gain(found) else []
    if not found.queries.high and found.chance == 1:
        return [*today, f"No more {nouns} are needed to reach {goal}."]
    if found.target is not None and found.chance < 0.5:
        verdict = "looks out of reach" if found.chance < 0.1 else "may not be reached"
        return [
            *today,
            f"A{goal[1:]} {verdict}: {found.chance:.0%} of the "
            f"simulated runs got there within {counted(found.horizon, found.noun)}.",
        ]
    shown = [
        (nouns.capitalize(), [f"{n:,.0f}" for n in vars(found.queries).values()]),
        ("Cost", [money(amount, unit) for amount in vars(found.cost).values()]),
    ]
    if _has_gain(found):
        shown.append(("Gain", [money(amount, unit) for amount in vars(found.gain).values()]))
    short = (
        f"Only {found.chance:.0%} of the simulated runs got there within "
        f"{counted(found.horizon, found.noun)}. The others are counted as ending there."
    )
    return [
        *today,
        f"From here to {goal}, with 80% bands:",
        *(f"  {name:<12}{median}  ({low} to {high})" for name, (low, median, high) in shown),
        *([short] if found.chance < 0.95 else []),
    ]


def draw(found: Forecast) -> Figure:
    figure = Figure(figsize=(8, 4.8), dpi=120, layout="constrained")
    axes, steps = figure.subplots(), np.arange(len(found.curve))
    low, median, high = np.transpose([[*vars(band).values()] for _, band in found.curve])
    if _has_gain(found):
        axes.fill_between(steps, low, high, color=COLOURS[0], alpha=0.2, lw=0, label="80% band")
        axes.plot(steps, median, color=COLOURS[0], label="gain")
    axes.plot(steps, [cost for cost, _ in found.curve], color=COLOURS[1], label="cost")
    goal = "stop" if found.target is None else "target reached"
    if found.target is None or found.chance >= 0.5:
        axes.axvspan(found.queries.low, found.queries.high, color="0.5", alpha=0.12, lw=0)
        axes.axvline(found.queries.median, color="0.3", ls=":", label=f"{goal}, with its band")
    if found.target is not None:
        axes.axhline(
            found.target - found.expected_payoff, color="0.3", ls="--", label="gain needed"
        )
    axes.set(title=f"What more {found.noun}s would bring", xlabel=f"More {found.noun}s")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(in_money(found.unit))
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    plain(axes)
    return figure


def _has_gain(found: Forecast) -> bool:
    """An estimate that is wanted within a half-width has no payoff."""
    return bool(found.expected_payoff or found.gain.high or found.target is not None)
