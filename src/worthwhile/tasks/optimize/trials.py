"""An optimize study's trials, read from its ledger."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.state import Trials
from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.io.cells import MISSING, key
from worthwhile.io.tables import Table
from worthwhile.sources.prices import Sources
from worthwhile.storage.history import History, Record
from worthwhile.tasks.base import FAILED, Entry
from worthwhile.tasks.optimize.answers import bounded
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.table import CandidateTable

MAX_ANSWERS = 2000


class TrialReader:
    """Reads the ledger, and the results in a table of candidates, as trials."""

    def __init__(self, readings: Readings, table: CandidateTable | None, sources: Sources) -> None:
        self._readings, self._space, self._table = readings, readings.space, table
        self._sources = sources
        self._known_settings, self._known_answers = np.empty((0, self._space.width)), list[Any]()
        if table is not None and table.known:
            pool = table.pool.table
            entries = readings.entries(
                pool, dict(zip(readings.outcomes, table.known, strict=True)), {}
            )
            rows = {n: own for n, own in enumerate(entries) if own and _has_result(own)}
            check_answer_count(len(rows), pool.name)
            self._known_settings = table.space.rows[[*rows]]
            self._known_answers = [
                readings.answers.read(own.answer, pool.place(n)) for n, own in rows.items()
            ]
        self.known = readings.answers.stored(self._known_answers, [""] * len(self._known_answers))
        """The results in the table, and how they are censored."""

    def read(self, history: History) -> Trials:
        records = history.having("answered", "failed", "pending", "undone", "cancelled")
        records = [own for own in records if own.state != "cancelled" or own.is_skipped]
        by_source: dict[str | None, list[Record]] = {None: []}
        by_source |= {name: [] for name, own in self._sources.items() if not own.is_right}
        for record in records:
            by_source.setdefault(self.related_source(record), []).append(record)
        asked = [r for r in records if r.opening.kind == "asked" and r.state != "cancelled"]
        return replace(
            self._trials(by_source.pop(None), is_right=True),
            previous=self.settings(asked[-1:])[0] if asked else None,
            count=len(asked),
            related={str(name): self._trials(own, False) for name, own in by_source.items()},
        )

    def related_source(self, record: Record) -> str | None:
        """The record's source, unless that is right. One that has left is taken as it was then."""
        name = record.opening.source
        if name is not None and name in self._sources:
            return None if self._sources[name].is_right else name
        return None if (record.opening.forecast or {}).get("right", True) else name

    def _trials(self, records: list[Record], is_right: bool) -> Trials:
        settings, states = self.settings(records), np.array([r.state for r in records], dtype=str)
        known = slice(None if is_right else 0)
        # As for labels, a result written into the table stands in for the ledger's of that row.
        told = (states == "answered") & ~np.isin(settings[:, -1], self._known_settings[known, -1])
        answered = [*itertools.compress(records, told)]
        found = self._readings.answers.stored(
            [r.answer for r in answered], [r.id for r in answered]
        )
        y, censored = (np.hstack([a[:, known], b]) for a, b in zip(self.known, found, strict=True))
        by_state = (settings[states == own] for own in ("failed", "pending", "cancelled"))
        failed, pending, skipped = by_state
        settings = np.vstack([self._known_settings[known], settings[told]])
        return Trials(settings, y, censored, failed, pending, skipped, None, 0)

    def listing(self, history: History) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each query's state and money, and its inputs and outcomes. Known results are first.

        Where some of an outcome's results are censored, a further column has their < or >.
        """
        records, outcomes = list(history.records.values()), self._readings.outcomes
        known = len(self._known_answers)
        accounts: list[tuple[Any, ...]] = [(None, "answered", None, np.nan, 0.0)] * known
        for record in records:
            asked = record.opening
            cost = asked.cost if record.state == "pending" else record.charged
            value = (asked.forecast or {}).get("value", np.nan)
            accounts.append((record.id, record.state, asked.source, value, cost))
        answers: list[Any] = [
            *self._known_answers,
            *(r.answer if r.state == "answered" else {} for r in records),
        ]
        y, censored = self._readings.answers.stored(answers, [str(own[0]) for own in accounts])
        measured = self.frame(np.vstack([self._known_settings, self.settings(records)]))
        for name, own, signs in zip(outcomes, y, censored, strict=True):
            measured[name] = own
            if signs.any():
                measured[f"{name} (bound)"] = np.array([None, ">", "<"], dtype=object)[signs]
        table = pd.DataFrame(accounts, columns=["id", "state", "source", "value", "cost"])
        if any(wells := [record.batch.get("well") for record in records]):
            table["well"] = pd.Series([None] * known + wells, dtype=object)
        return table, measured

    def results(self, history: History) -> pd.DataFrame:
        """The right sources' results with their inputs, as a table that `add` could read."""
        trials = self.read(history)
        frame = pd.DataFrame([*map(self._space.cells, trials.answered)], columns=self._space.names)
        for name, y, signs in zip(self._readings.outcomes, trials.y, trials.censored, strict=True):
            frame[name] = pd.Series([*map(bounded, signs, y)], dtype=object)
        return frame

    def frame(self, settings: Floats) -> pd.DataFrame:
        """The settings' inputs and, in a table, their items."""
        frame = pd.DataFrame([*map(self._space.cells, settings)], columns=self._space.names)
        return frame.assign(item=[*map(self._space.item, settings)]) if self._table else frame

    def settings(self, records: Sequence[Record]) -> Floats:
        """Where each was really run."""
        cells = [{**(r.opening.inputs or {}), **(r.moved or {})} for r in records]
        settings = self._space.settings(cells, [record.id for record in records])
        if self._table is None:
            return settings
        return self._table.placed(settings, [record.opening.item for record in records])

    def settings_in(self, table: Table) -> Floats:
        """The settings in a table that has every input, each with its row among any candidates."""
        settings = self._readings.settings(table)
        return self._table.placed(settings, [None] * len(settings)) if self._table else settings


def check_answer_count(count: int, place: str) -> None:
    if count > MAX_ANSWERS:
        raise InputError(f"{place}: an optimize study takes at most {MAX_ANSWERS:,} results.")


def input_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Each input's column, which is not that of another input spelt in another letter case."""
    found = {name: table.find(f"{name} (input)") or table.find(name) for name in names}
    return {name: own for name, own in found.items() if own and (own == name or own not in names)}


def _has_result(entry: Entry) -> bool:
    return entry.answer is not FAILED and any(key(c) not in MISSING for c in entry.answer.values())
