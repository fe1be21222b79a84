"""The plot of an on-line study: the settings tried, what they earned, and today's forecasts."""

from matplotlib.figure import Figure

from worthwhile.report.plots import COLOURS, in_money, literal, plain
from worthwhile.tasks.optimize.online import OnlinePicture


def draw(seen: OnlinePicture, unit: str) -> Figure:
    figure = Figure(figsize=(11, 5.6), dpi=120, layout="constrained")
    axes = figure.subplot_mosaic([["tried", "next"], ["earned", "next"]])
    name, trials, forecasts = seen.axis.name, seen.trials, seen.forecasts
    is_number = forecasts[name].dtype.kind in "fi"
    tried, along = (
        t[name] if is_number else t[name].astype(str).map(literal) for t in (trials, forecasts)
    )
    axes["tried"].plot(trials.index, tried, ".-", color=COLOURS[0], linewidth=0.6)
    axes["tried"].set(title="What was tried", ylabel=literal(name))
    axes["earned"].plot(trials.index, trials["paid"].cumsum(), color=COLOURS[0])
    axes["earned"].set(title="Earned so far", xlabel="Trial")
    band = along, forecasts["payoff_low"], forecasts["payoff_high"]
    axes["next"].fill_between(*band, color=COLOURS[0], alpha=0.2, lw=0, label="90% band")
    axes["next"].plot(along, forecasts["expected_payoff"], color=COLOURS[0], label="expected")
    axes["next"].plot(tried, trials["paid"], "k.", ms=4, alpha=0.4, label="past trials")
    axes["next"].set(title="What the next trial would pay", xlabel=literal(name))
    axes["next"].legend(frameon=False)
    for title, panel in axes.items():
        plain(panel)
        if title != "tried":
            panel.yaxis.set_major_formatter(in_money(unit))
    return figure
