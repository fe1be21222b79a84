"""Write a first study file, with comments, from what a table shows."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from worthwhile.decisions.table import MAX_OUTCOMES
from worthwhile.encoders import PICTURE_ENCODER, TEXT_ENCODER, is_installed
from worthwhile.encoders.files import model_place
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import MISSING, is_number, key, text
from worthwhile.io.tables import Table, read_table
from worthwhile.study.file import parse_study_file
from worthwhile.study.templates.columns import picture_columns, prose_columns, vector_patterns
from worthwhile.study.templates.predictions import ModelWishes
from worthwhile.study.templates.toml import toml_line, toml_name, toml_value
from worthwhile.tasks.label.task import LabelTask
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.task import OptimizeTask
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import LabelSettings, TableFile, checked

_ID_NAME = re.compile(r"(.*[ _-])?(id|uuid|key)|.*[a-z](Id|ID)|ID|Id|.*[ _-](ID|Id)|column 1")
_WHOLE = re.compile(r"[+-]?\d+")
_CODE = re.compile(r"0\d+|[^\W\d][\w-]*\d[\w.-]*")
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


@dataclass(frozen=True)
class Wishes:
    """What the user has already said. `truth` is a column of answers to keep from the study, and
    `layout` holds the keys of `TableFile`. `encoder` is a name, False for none, or None to choose.
    """

    id: str | None = None
    known: str | None = None
    truth: str | None = None
    ignore: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    uses: float | None = None
    cost: float | None = None
    budget: float | None = None
    decimal: str | None = None
    day_first: bool | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    outcomes_file: Path | None = None
    mistake: float | None = None
    encoder: str | bool | None = None
    picture_encoder: str | None = None
    model: ModelWishes = field(default_factory=ModelWishes)

    def read(self, pool: Path) -> Table:
        return read_table(pool, checked(TableFile, self.layout, str(pool)).layout)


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
    shared, answers = _shared_lines(table, pool, study, wishes, [*pictures, *predicted])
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
        outcomes = _outcomes(table, columns[:1] if wishes.truth else columns)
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

    settings = checked(LabelSettings, _declared(written(bool(keys)), study, table), str(study))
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
        return toml_value(_relative(wishes.outcomes_file, study))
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
    name = _relative(place, study)
    return name if name.startswith("../") else f"./{name}"


def _relative(path: Path, study: Path) -> str:
    return Path(os.path.relpath(path.resolve(), study.resolve().parent)).as_posix()


def scaffold_experiments(pool: Path, study: Path, wishes: Wishes) -> tuple[str, Pool, list[str]]:
    """Likewise for an optimize study whose candidates are the rows."""
    if wishes.day_first is not None:
        raise InputError("An optimize study has no dates, so it takes no date order.")
    table = wishes.read(pool)
    shared, answers = _shared_lines(table, pool, study, wishes)
    outcomes = wishes.outcomes or [answers or "result"]
    price = (table.find("cost") or 1) if wishes.cost is None else wishes.cost
    content = EXPERIMENTS.format(
        **shared,
        outcomes=toml_line("outcomes", outcomes, "", "what an experiment measures"),
        payoff=toml_value(" + ".join(f"1 * `{name}`" for name in outcomes))
        + ("" if wishes.uses is None else f"\nuses = {toml_value(wishes.uses)}"),
        cost=toml_line("cost", price, "", "an experiment's price: a number, a column or a formula"),
    )
    settings = checked(OptimizeSettings, _declared(content, study, table), str(study))
    candidates = OptimizeTask(settings, str(study)).table
    assert candidates is not None
    return content, candidates.pool, outcomes


def _shared_lines(
    table: Table, pool: Path, study: Path, wishes: Wishes, pictures: Iterable[str] = ()
) -> tuple[dict[str, str], str | None]:
    """The parts that both templates have, and the column that holds answers."""
    known = table.column(wishes.known, "--known") if wishes.known else None
    truth = table.column(wishes.truth, "--truth") if wishes.truth else None
    ignore = [*(table.column(name, "--ignore") for name in wishes.ignore), *filter(None, [truth])]
    id_ = (
        table.column(wishes.id, "--id")
        if wishes.id
        else _id_column(table, {known, *ignore, *pictures})
    )
    data = [
        toml_line("id", id_, '"id"', "names each row; without it, the row number does"),
        toml_line("known", known, '"answer"', "answers already in hand, blank where there is none"),
        toml_line("ignore", ignore or None, '["notes"]', "columns that the model must not see"),
    ]
    settled = {"decimal": wishes.decimal, "day_first": wishes.day_first, **wishes.layout}
    for name, value in settled.items():
        data += [] if value is None else [f"{name} = {toml_value(value)}"]
    shared = {
        "budget": toml_line("budget", wishes.budget, "5000", "a cap on spend"),
        "pool": toml_value(_relative(pool, study)),
        "data": "\n".join(data),
    }
    return shared, truth or known


def _declared(content: str, study: Path, table: Table) -> dict[str, Any]:
    declared = parse_study_file(content, study)
    declared["data"]["pool"] = table
    return declared


def _id_column(table: Table, taken: set[str | None]) -> str | None:
    """A column with no repeats that is named like an id or, if it is the first, looks like one."""
    for position, name in enumerate(table.cells):
        if (
            name in taken
            or set(table.cells) <= {name, *taken}
            or not (position == 0 or _ID_NAME.fullmatch(name))
        ):
            continue
        cells = [*map(text, table.cells[name].tolist())]
        counts_up = all(map(str.isdecimal, cells)) and len(cells) > 2 and _is_run(cells)
        looks = _ID_NAME.fullmatch(name) or counts_up or _CODE.fullmatch(min(cells, default=""))
        if looks and all(cells) and len(set(cells)) == len(cells):
            return str(name)
    return None


def _is_run(numbers: list[str]) -> bool:
    first, last = min(map(float, numbers)), max(map(float, numbers))
    return first <= 1 and last - first == len(numbers) - 1


def _outcomes(table: Table, columns: list[str]) -> list[str]:
    """Those that the columns of answers or predictions hold, or none if they hold amounts."""
    if not columns:
        return ["yes", "no"]
    spellings: dict[str, str] = {}
    cells = [cell for name in columns for cell in table.cells[name].tolist()]
    keys = {cell: key(cell) for cell in map(text, cells)}
    has_plus = "+" in keys.values()
    for cell in keys:
        if key(cell) not in MISSING or key(cell) == "none" or (has_plus and key(cell) == "-"):
            spellings.setdefault(key(cell), text(cell))
    if _are_amounts([*filter(spellings.__contains__, (keys[text(own)] for own in cells))]):
        return []
    if not 2 <= len(spellings) <= MAX_OUTCOMES:
        raise InputError(
            f"{table.name}: the column {quoted(columns[0])} holds {len(spellings):,} different "
            f"answers, and a study takes 2 to {MAX_OUTCOMES:,}. List the possible ones with "
            "--outcomes, or give --outcomes number."
        )
    return [spellings[name] for name in sorted(spellings)]


def _are_amounts(answers: list[str]) -> bool:
    """Numbers are taken for classes if they are few, and whole or else fewer and often repeated."""
    distinct = set(answers)
    if len(distinct) < 3 or not all(map(_is_amount, distinct)):
        return False
    most = 100 if all(map(_WHOLE.fullmatch, distinct)) else min(20, len(answers) / 2)
    return len(distinct) > most


def _is_amount(spelling: str) -> bool:
    return is_number(re.sub(r"[$€£%\s]|[.,](?=\d{3}\b)", "", spelling))


def _payoff_line(action: str, outcomes: Iterable[str]) -> str:
    cells = ", ".join(f"{toml_name(o)} = {0 if o == action else -100}" for o in outcomes)
    return f"{toml_name(action)} = {{ {cells} }}"
