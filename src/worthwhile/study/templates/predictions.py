"""The lines of a first study file that start from a model: to review it, measure it, or choose."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key, text
from worthwhile.io.formulas import RESERVED
from worthwhile.io.tables import Table
from worthwhile.study.templates.toml import toml_line, toml_name, toml_value

USUAL_WITHIN = 0.02
_NAMED_FORMULA = re.compile(r"([\w -]+)=(?!=)(.+)", re.DOTALL)
_SPELLED_OUT = {
    "precision": """--estimate "y == 'CLASS'" --among "COLUMN == 'CLASS'\"""",
    "recall": """--estimate "COLUMN == 'CLASS'" --among "y == 'CLASS'\"""",
    "share": """--estimate "y == 'CLASS'\"""",
}
_COMMENTS = {
    "prediction": "the model's answers. The study learns how far to trust them.",
    "confidence": "how sure it says that it is",
    "probabilities": "a column for each outcome, whose name stands at the *",
}


@dataclass(frozen=True)
class ModelWishes:
    """What the user has said of a model's columns, and of a decision for the whole pool.

    Each of `choose` is a column of predictions, a pattern of such columns, or `name=formula`.
    """

    prediction: str | None = None
    confidence: str | None = None
    probabilities: str | None = None
    estimate: str | None = None
    among: str | None = None
    within: float | None = None
    level: float | None = None
    choose: list[str] = field(default_factory=list)

    @property
    def is_about_the_pool(self) -> bool:
        return bool(self.estimate or self.choose)

    def check(self) -> None:
        if self.estimate and self.choose:
            raise InputError("Give --estimate or --choose, not both.")
        if not self.estimate and (self.among, self.within, self.level) != (None, None, None):
            raise InputError("--within, --level and --among go with --estimate.")

    def rivals(self, table: Table, taken: set[str | None]) -> list[str]:
        """The columns of predictions to choose among."""
        found = []
        for name in (n.strip() for own in self.choose if "=" not in own for n in own.split(",")):
            fitting = [own for own in table.cells if fnmatchcase(key(own), key(name))]
            if not (columns := [table.find(name)] if table.find(name) else fitting):
                hint = suggestion(name, table.cells)
                raise InputError(f"{table.name}: no column matches {quoted(name)}. {hint}")
            found += [own for own in columns if own and own not in taken]
        return [*dict.fromkeys(found)]

    def predicted(self, table: Table) -> list[str]:
        """The column of the model's predictions, if there is one."""
        return [table.column(self.prediction, "--prediction")] if self.prediction else []

    def scored_outcomes(self, table: Table) -> list[str]:
        """The outcomes that the columns of probabilities are named after."""
        before, star, after = (self.probabilities or "").partition("*")
        form = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
        return [text(own[1]) for own in map(form.fullmatch, table.cells) if own and star]

    def belief_lines(self) -> str:
        given = {name: own for name in _COMMENTS if (own := vars(self)[name])}
        lines = [toml_line(name, own, "", _COMMENTS[name]) for name, own in given.items()]
        outcome, is_named, column = (self.probabilities or "").partition("=")
        if is_named:
            lines[-1] = f"probabilities = {{ {toml_name(outcome)} = {toml_value(column)} }}"
        return "\n".join(["\n\n[belief]", *lines]) if lines else ""

    def estimate_lines(self, table: Table, is_numeric: bool) -> str:
        formula, predicted = self.estimate or "", self.predicted(table)
        if (word := None if table.find(formula) else key(formula)) in _SPELLED_OUT:
            raise InputError(f"--estimate: write {word} as {_SPELLED_OUT[word]}.")
        if word == "accuracy" and is_numeric:
            raise InputError('--estimate: a number has no accuracy. Try "abs(y - prediction)".')
        if word == "accuracy" and not predicted:
            raise InputError("--estimate accuracy needs --prediction, the model's column.")
        if word in ("accuracy", "mean"):
            formula = "y" if word == "mean" else f"y == {_in_formula(predicted[0])}"
        note = "THIS IS A PLACEHOLDER: " if self.within is None else ""
        within = USUAL_WITHIN if self.within is None else self.within
        lines = [
            toml_line("estimate", formula, "", "its mean over the pool, where y is the answer"),
            toml_line("among", self.among, '"y == 1"', "the mean over only some rows"),
            toml_line("within", within, "", f"{note}stop at this half-width"),
            toml_line("level", self.level, "0.95", "of the interval"),
            "# In place of `within`, say what each unit of error costs, and it stops in money:",
            "# loss = { absolute = 50000 }",
        ]
        return "\n".join(lines)

    def choice_lines(self, rivals: list[str], is_numeric: bool, mistake: float | None) -> str:
        cost = toml_value(1 if mistake is None else mistake)
        form = "-{} * abs(y - {})" if is_numeric else "-{} * (y != {})"
        options = {name: form.format(cost, _in_formula(name)) for name in rivals}
        for given in (own for own in self.choose if "=" in own):
            if not (named := _NAMED_FORMULA.fullmatch(given)):
                raise InputError('--choose takes columns, or a named formula: "keep=5 * (y == a)".')
            options[named[1].strip()] = named[2].strip()
        lines = [
            "",
            "[decision.choose]",
            "# What each option pays on a row, where y is the answer.",
        ]
        if rivals and mistake is None:
            lines.append(
                "# THESE ARE PLACEHOLDERS, by which a mistake costs 1. Put in your own money."
            )
        return "\n".join(lines + [f"{toml_name(n)} = {toml_value(f)}" for n, f in options.items()])


def _in_formula(column: str) -> str:
    is_plain = column.isidentifier() and column not in (*RESERVED, "and", "or", "not", "outcome")
    return column if is_plain else f"`{column}`"
