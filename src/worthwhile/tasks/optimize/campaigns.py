"""Earlier campaigns, which a study starts from. Each is a related source that cannot be asked."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from worthwhile.core.belief import Observations
from worthwhile.errors import InputError, listed
from worthwhile.io.axes import Choice
from worthwhile.io.tables import Table
from worthwhile.tasks.base import FAILED
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.trials import check_answer_count, input_columns


@dataclass(frozen=True, eq=False)
class Campaign:
    """Its `results` under today's inputs and outcomes, and `notes` on how they were matched."""

    name: str
    results: Observations
    notes: tuple[str, ...]


def campaigns(given: Any, readings: Readings, sources: list[str], origin: str) -> list[Campaign]:
    """From `start_from`, in which the engine has put a table of results for each study."""
    found: list[Campaign] = []
    for own in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        table = readings.conventions.read(own, "an earlier campaign")
        name = Path(table.name).name if isinstance(own, str | os.PathLike) else table.name
        if name in (*sources, *(each.name for each in found)):
            name = f"{name} ({len(found) + 1})"
        found.append(_campaign(name, table, readings))
        check_answer_count(sum(len(each.results.x) for each in found), f"{origin}: start_from")
    return found


def _campaign(name: str, table: Table, readings: Readings) -> Campaign:
    """Inputs and outcomes are matched by name. What only the campaign has becomes its scatter."""
    space = readings.space
    check_answer_count(len(table) // 50, table.name)
    if not (inputs := input_columns(table, space.names)):
        raise InputError(
            f"{table.name} shares no input with this study, which has {listed(space.names)}. Give "
            "them the same names."
        )
    entries = readings.entries(table, readings.result_columns(table, {*inputs.values()}), inputs)
    rows = {
        table.place(n): own for n, own in enumerate(entries) if own and own.answer is not FAILED
    }
    answers = [readings.answers.read(own.answer, place) for place, own in rows.items()]
    y, censored = readings.answers.stored(answers, [*rows])
    settings = space.settings([own.at or {} for own in rows.values()], [*rows])
    notes = [] if rows else [f"{name} has no results to start from."]
    varied = np.ptp(space.sample(64, np.random.default_rng(0)), axis=0) > 0
    if lacking := [
        n for n, own in zip(space.names, varied, strict=False) if own and n not in inputs
    ]:
        taken = ", ".join(f"{own}={space.defaults[own]}" for own in lacking[:6])
        notes.append(
            f"{name} lacks {listed(lacking, 6)}, so its results are taken to be at {taken}."
        )
    for axis, codes in zip(space.axes, settings.T, strict=False):
        if isinstance(axis, Choice) and axis.name in inputs:
            others = dict.fromkeys(axis.cell(own) for own in codes if own >= len(axis.levels))
            if others and len(axis.levels) > 1:
                notes.append(
                    f"{name} has the {axis.name} {listed(others, 6)}, which this study lacks. If "
                    "that is another spelling of one of its levels, correct it."
                )
    results = Observations(settings, y.T, sources=[name] * len(rows), censored=censored.T)
    return Campaign(name, results, tuple(notes))
