"""What the user has asked of a first study file, and the lines that every table's file has."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worthwhile.io.tables import Table, read_table
from worthwhile.study.file import parse_study_file
from worthwhile.study.templates.columns import id_column
from worthwhile.study.templates.predictions import ModelWishes
from worthwhile.study.templates.toml import toml_line, toml_value
from worthwhile.tasks.settings import TableFile, checked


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


def shared_lines(
    table: Table, pool: Path, study: Path, wishes: Wishes, pictures: Iterable[str] = ()
) -> tuple[dict[str, str], str | None]:
    """The parts that both templates have, and the column that holds answers."""
    known = table.column(wishes.known, "--known") if wishes.known else None
    truth = table.column(wishes.truth, "--truth") if wishes.truth else None
    ignore = [*(table.column(name, "--ignore") for name in wishes.ignore), *filter(None, [truth])]
    id_ = (
        table.column(wishes.id, "--id")
        if wishes.id
        else id_column(table, {known, *ignore, *pictures})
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
        "pool": toml_value(relative(pool, study)),
        "data": "\n".join(data),
    }
    return shared, truth or known


def declared(content: str, study: Path, table: Table) -> dict[str, Any]:
    """The keys in a study file's `content`, with the table that has been read as their pool."""
    keys = parse_study_file(content, study)
    keys["data"]["pool"] = table
    return keys


def relative(path: Path, study: Path) -> str:
    """The path as the file at `study` would name it."""
    return Path(os.path.relpath(path.resolve(), study.resolve().parent)).as_posix()
