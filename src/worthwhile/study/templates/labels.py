"""Write a first label study's file, with comments, from what a table shows."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from worthwhile.encoders import PICTURE_ENCODER, TEXT_ENCODER, is_installed
from worthwhile.encoders.files import model_place
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import key
from worthwhile.io.tables import Table
from worthwhile.study.templates.columns import (
    outcomes_in,
    picture_columns,
    prose_columns,
    vector_patterns,
)
from worthwhile.study.templates.toml import toml_line, toml_name, toml_value
from worthwhile.study.templates.wishes import Wishes, declared, relative, shared_lines
from worthwhile.tasks.label.task import LabelTask
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import LabelSettings, checked

NUMERIC = ("number", "numbers", "numeric")
MOST_IN_GRID = 5  # outcomes whose every payoff is written out
_COMMENTS = {
    "cost": "a label's price: a number, or a formula of the columns",
    "encoder": "embeds the text columns: a hub's name, or a folder",
    "pictures": "columns of paths, relative to the pool",
    "picture_encoder": "embeds the pictures",
    "vectors": "each pattern's columns are one vector",
}

TEMPLATE = """\
# A Worthwhile study. Edit payoffs and prices at any time: no answer is lost.
kind = "label"
seed = 0
# question = "…"         # what the work page asks; it can have `instructions` and [units] too
unit = "$"               # what payoffs and costs are counted in
{budget}

[data]
pool = {pool}
{data}{encoders}

[decision]
{uses}{payoff}

[sources.labeller]
{cost}
"""

USES = """\
# How many future decisions, on rows like these, will the labels serve?
# Without `uses` the pool itself is what gets decided, and a label also settles its own row.
{}

"""

CLASSES = """\
[decision.payoff]
# action = { outcome = payoff }, for any number of actions. The outcomes are the possible labels.
# THESE ARE PLACEHOLDERS, by which every mistake costs 100. Put in your own actions and money.
"""

LISTED = """\
# The possible labels. There is one action for each, and any wrong one costs `mistake`.
{outcomes}
{mistake}

# To change some cells, or to add an action:
# [decision.payoff]
# escalate = -20"""

NUMBERS = """\
# The label is a number, y. THIS IS A PLACEHOLDER, by which the decision is an estimate of y, and
# each unit that it is off costs 1. Put in your own money: { squared = 5 }, { over = 1, under = 4 }.
loss = { absolute = 1 }

# Or, in place of `loss`, say what each action pays:
# [decision.payoff]
# accept = "where(y >= 30, 20, -200)"
# reject = 0"""

NUMBERS_BELIEF = """

[belief]
{model}\
# range = [0, 100]       # the plausible labels: without it, the first eight go to find a scale
# half_life = "90 days"  # if the truth drifts: how soon an answer is half out of date"""


def scaffold(pool: Path, study: Path, wishes: Wishes) -> tuple[str, Pool, list[str]]:
    """The text of a label study's file to be kept at `study`, with its pool and its outcomes."""
    table = wishes.read(pool)
    named = (wishes.id, wishes.known, wishes.truth, *wishes.ignore)
    taken = {table.find(name) for name in named if name}
    model, (rivals, predicted) = (
        wishes.model,
        (wishes.model.rivals(table, taken), wishes.model.predicted(table)),
    )
    wishes = replace(wishes, ignore=[*wishes.ignore, *(n for n in rivals if n not in predicted)])
    pictures = picture_columns(table, taken | {*rivals})
    shared, answers = shared_lines(table, pool, study, wishes, [*pictures, *predicted])
    if wishes.picture_encoder and not pictures:
        raise InputError(f"{table.name}: no column names pictures that are there to be encoded.")
    is_numeric = len(wishes.outcomes) == 1 and key(wishes.outcomes[0]) in NUMERIC
    is_given = is_numeric or wishes.outcomes_file
    outcomes = [] if is_given else wishes.outcomes or model.scored_outcomes(table)
    if not (is_given or outcomes):
        if (
            not (columns := [*filter(None, [answers]), *predicted, *rivals])
            and model.is_about_the_pool
        ):
            raise InputError(
                "List the possible answers with --outcomes, or give --outcomes number."
            )
        outcomes = outcomes_in(table, columns[:1] if wishes.truth else columns)
    keys: dict[str, Any] = {}
    if isinstance(wishes.encoder, str):
        keys["encoder"] = _model_name(wishes.encoder, study)
    if pictures:
        encoder = _model_name(wishes.picture_encoder or PICTURE_ENCODER, study)
        keys |= {"pictures": pictures, "picture_encoder": encoder}
    if vectors := vector_patterns(table, taken):
        keys["vectors"] = vectors
    price = 1 if wishes.cost is None else wishes.cost

    uses = "# uses = 20000" if wishes.uses is None else f"uses = {toml_value(wishes.uses)}"
    goal = _goal(table, outcomes, study, wishes, rivals) if model.is_about_the_pool else ""

    def written(has_vectors: bool, note: str = "") -> str:
        lines = [toml_line(name, value, "", _COMMENTS[name]) for name, value in keys.items()]
        return TEMPLATE.format(
            **shared,
            encoders="".join(f"\n{line}" for line in (*lines, note) if line),
            uses="" if model.estimate else USES.format(uses),
            payoff=goal or _payoffs(outcomes, study, wishes, has_vectors),
            cost=toml_line("cost", price, "", _COMMENTS["cost"]),
        )

    settings = checked(LabelSettings, declared(written(bool(keys)), study, table), str(study))
    task, note = LabelTask(settings, str(study)), ""
    if "encoder" not in keys and prose_columns(task.pool):
        if wishes.encoder is None and is_installed("embed"):
            keys = {"encoder": TEXT_ENCODER, **keys}
        else:
            note = toml_line("encoder", None, toml_value(TEXT_ENCODER), _COMMENTS["encoder"])
    content = written(bool(keys or task.pool.vectors), note)
    return content, task.pool, task.answer_columns["answer"]


def _goal(table: Table, outcomes: list[str], study: Path, wishes: Wishes, rivals: list[str]) -> str:
    """The rest of the [decision] section and the [belief], for one decision about the pool."""
    model, is_numeric = wishes.model, not (outcomes or wishes.outcomes_file)
    lines = [] if is_numeric else [f"outcomes = {_listed(outcomes, study, wishes)}"]
    if not model.estimate:
        lines.append(model.choice_lines(rivals, is_numeric, wishes.mistake))
    elif wishes.mistake is None and wishes.uses is None:
        lines.append(model.estimate_lines(table, is_numeric))
    else:
        raise InputError("An estimate is about the pool, and takes no --mistake or --uses.")
    return "\n".join(lines) + model.belief_lines()


def _listed(outcomes: list[str], study: Path, wishes: Wishes) -> str:
    if wishes.outcomes_file:
        return toml_value(relative(wishes.outcomes_file, study))
    if len(listed := toml_value(outcomes)) <= 88:
        return listed
    return "".join(["[\n", *(f"  {toml_value(name)},\n" for name in outcomes), "]"])


def _payoffs(outcomes: list[str], study: Path, wishes: Wishes, has_vectors: bool) -> str:
    """The same for a decision about each row. With no outcomes, the label is a number."""
    belief = wishes.model.belief_lines()
    if not (outcomes or wishes.outcomes_file):
        if wishes.mistake is not None:
            raise InputError("--mistake is for classes. A number has a `loss` in the study file.")
        usual = NUMBERS_BELIEF.replace("{model}", "" if has_vectors else 'model = "bcmac"\n')
        return NUMBERS + (belief or usual)
    if len(outcomes) <= MOST_IN_GRID and wishes.mistake is None and not wishes.outcomes_file:
        return CLASSES + "\n".join(_payoff_line(action, outcomes) for action in outcomes) + belief
    mistake = toml_line("mistake", 100, "", "THIS IS A PLACEHOLDER. Put in your own money.")
    return (
        LISTED.format(
            outcomes=f"outcomes = {_listed(outcomes, study, wishes)}",
            mistake=mistake
            if wishes.mistake is None
            else f"mistake = {toml_value(wishes.mistake)}",
        )
        + belief
    )


def _model_name(given: str, study: Path) -> str:
    """A hub's name as it is, or a folder as the study file would name it."""
    if isinstance(place := model_place(given), str):
        return place
    if not given.strip() or not os.path.isdir(place):
        raise InputError(f"{quoted(given, 200)} is neither a model's folder nor a name on the hub.")
    name = relative(place, study)
    return name if name.startswith("../") else f"./{name}"


def _payoff_line(action: str, outcomes: Iterable[str]) -> str:
    cells = ", ".join(f"{toml_name(o)} = {0 if o == action else -100}" for o in outcomes)
    return f"{toml_name(action)} = {{ {cells} }}"
