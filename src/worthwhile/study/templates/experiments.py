"""Write a first optimize study's file, with comments, for a table of candidates."""

from pathlib import Path

from worthwhile.errors import InputError
from worthwhile.study.templates.toml import toml_line, toml_value
from worthwhile.study.templates.wishes import Wishes, declared, shared_lines
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.task import OptimizeTask
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import checked

EXPERIMENTS = """\
# A Worthwhile study. Edit the payoff and prices at any time: no result is lost.
kind = "optimize"
seed = 0
# question = "…"         # what the work page asks; it can have `instructions` and [units] too
unit = "$"               # what payoffs and costs are counted in
{budget}

[data]                   # each row is an experiment that could be run
pool = {pool}
{data}

[belief]
{outcomes}
# range = [0, 100]       # the plausible outcomes: without it, five experiments go to find a scale

[decision]
# What it pays to adopt a row with this outcome. Negate it to minimise.
# THIS IS A PLACEHOLDER, by which a unit of the outcome is worth 1. Put in your own money.
payoff = {payoff}
# fallback = 0           # what it pays to adopt none

[sources.bench]
{cost}
"""


def scaffold_experiments(pool: Path, study: Path, wishes: Wishes) -> tuple[str, Pool, list[str]]:
    """The text of an optimize study's file to be kept at `study`, with its pool and outcomes."""
    if wishes.day_first is not None:
        raise InputError("An optimize study has no dates, so it takes no date order.")
    table = wishes.read(pool)
    shared, answers = shared_lines(table, pool, study, wishes)
    outcomes = wishes.outcomes or [answers or "result"]
    price = (table.find("cost") or 1) if wishes.cost is None else wishes.cost
    content = EXPERIMENTS.format(
        **shared,
        outcomes=toml_line("outcomes", outcomes, "", "what an experiment measures"),
        payoff=toml_value(" + ".join(f"1 * `{name}`" for name in outcomes))
        + ("" if wishes.uses is None else f"\nuses = {toml_value(wishes.uses)}"),
        cost=toml_line("cost", price, "", "an experiment's price: a number, a column or a formula"),
    )
    settings = checked(OptimizeSettings, declared(content, study, table), str(study))
    candidates = OptimizeTask(settings, str(study)).table
    assert candidates is not None
    return content, candidates.pool, outcomes
