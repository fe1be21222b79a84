"""An optimize study's trials, read from its ledger, and past results added to it."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.state import Trials
from worthwhile.arrays import Floats
from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import MISSING, key, text
from worthwhile.io.tables import Table
from worthwhile.sources.prices import Sources
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, Entry
from worthwhile.tasks.matching.exports import check_numbered_export, is_export
from worthwhile.tasks.optimize.answers import bounded, matching
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.pool import read_costs

MAX_ANSWERS = 2000


class TrialReader:
    """Reads the ledger, and the results in a table of candidates, as trials.

    `declared` has the defaults that the user has given for inputs.
    """

    def __init__(
        self,
        readings: Readings,
        table: CandidateTable | None,
        sources: Sources,
        declared: Mapping[str, Any],
    ) -> None:
        self._readings, self._space, self._table = readings, readings.space, table
        self._sources, self._declared = sources, declared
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

    def additions(
        self, history: History, table: Table, cost: float | None, now: float
    ) -> Iterator[Event]:
        """The events for each row with a result. A row that was added before keeps its query."""
        space, readings = self._space, self._readings
        check_answer_count(len(table) // 50, table.name)
        inputs, ids = input_columns(table, space.names), self._id_column(table)
        if self._table and not self._table.pool.id:
            check_numbered_export(table)
        if (
            missing := [n for n in space.names if n not in {**self._declared, **inputs}]
        ) and not ids:
            raise InputError(
                f"{table.name}: there is no column for {listed(missing)}. "
                f"It has {listed(table.cells)}."
            )
        is_price_list = any(key(name) == "cost" for name in (*space.readable, *readings.outcomes))
        priced = None if is_price_list or cost is not None else table.find("cost")
        costs = read_costs(table, priced, readings.conventions) if priced else [cost] * len(table)
        known = self._table.known if self._table else []
        answers = readings.result_columns(table, {*inputs.values(), ids}, known)
        entries, sources = readings.entries(table, answers, inputs), self._related_sources(table)
        _refuse_asked(history, table)
        standing = self._standing(history)
        number, seen, count = (
            history.next_query,
            Counter[str](),
            len(self.read(history).pooled().answered),
        )
        for row, entry in enumerate(entries):
            if entry is None:
                continue
            place, failed = table.place(row), entry.answer is FAILED
            item = text(table.cells[ids].iat[row]) if ids else ""
            cells, item = self._subject(readings.inputs(entry.at or {}, place), item, place)
            answer = None if failed else readings.answers.read(entry.answer, place)
            digest = _digest(cells, answer, seen, sources[row])
            if digest in standing:
                yield standing[digest].opening
                continue
            check_answer_count(count := count + 1, table.name)
            yield Event(
                "added",
                number,
                now,
                item or None,
                sources[row],
                costs[row] or 0.0,
                cells,
                answer,
                {"right": False} if sources[row] else None,
                digest,
            )
            if failed:
                yield Event("failed", number, now)
            number += 1

    def _standing(self, history: History) -> dict[str, Record]:
        """The results in the ledger by their digests, since a log may list told ones too."""
        records, seen = history.having("answered", "failed"), Counter[str]()
        told = {self._digest(r, seen): r for r in records if r.opening.kind == "asked"}
        added, seen = [r for r in records if r.opening.kind == "added"], Counter[str]()
        # If inputs or outcomes have been renamed since, the digests in the ledger no longer fit.
        is_whole = not any(r.opening.kind == "added" for r in history.having("undone"))
        renamed = {self._digest(r, seen): r for r in added if is_whole}
        return renamed | told | {r.opening.fingerprint or "": r for r in records}

    def _digest(self, record: Record, seen: Counter[str]) -> str:
        cells = {**self._declared, **(record.opening.inputs or {}), **(record.moved or {})}
        answer, outcomes = record.answer, self._readings.answers.outcomes
        if outcomes.is_named and not isinstance(answer, dict | None):
            answer = {self._readings.answers.renamed.get("y", outcomes.names[0]): answer}
        return _digest(cells, answer, seen, self.related_source(record))

    def _related_sources(self, table: Table) -> list[str | None]:
        """Each row's source, where a `source` column names one that is not right."""
        column = None if "source" in map(key, self._space.readable) else table.find("source")
        if column is None or self._sources.are_right.all():
            return [None] * len(table)
        names = [
            text(cell) and matching(cell, self._sources.names, "source", table.place(row))
            for row, cell in enumerate(table.cells[column])
        ]
        return [name if name and not self._sources[name].is_right else None for name in names]

    def _id_column(self, table: Table) -> str | None:
        if self._table is None:
            return None
        own = None if is_export(table) else self._table.pool.id  # an export's `id` is the query's
        return (own and table.find(own)) or (
            None if "item" in map(key, self._space.readable) else table.find("item")
        )

    def _subject(self, cells: dict[str, Any], item: str, place: str) -> tuple[dict[str, Any], str]:
        """All of a row's inputs, filled in from the candidate that it names."""
        row = self._table.pool.matcher.by_id(item, cells, place) if self._table and item else None
        if self._table and row is not None:
            item = self._table.pool.items[row]
            cells = {**self._space.cells(self._table.space.rows[row]), **cells}
        cells = cells | {name: own for name, own in self._declared.items() if name not in cells}
        if missing := [name for name in self._space.names if name not in cells]:
            start = f"the pool has no row {quoted(item)}, and " if item else ""
            raise InputError(
                f"{place}: {start}the inputs {listed(missing)} are blank. Fill them in."
            )
        return cells, "" if row is None else item


def check_answer_count(count: int, place: str) -> None:
    if count > MAX_ANSWERS:
        raise InputError(f"{place}: an optimize study takes at most {MAX_ANSWERS:,} results.")


def input_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Each input's column, which is not that of another input spelt in another letter case."""
    found = {name: table.find(f"{name} (input)") or table.find(name) for name in names}
    return {name: own for name, own in found.items() if own and (own == name or own not in names)}


def _has_result(entry: Entry) -> bool:
    return entry.answer is not FAILED and any(key(c) not in MISSING for c in entry.answer.values())


def _refuse_asked(history: History, table: Table) -> None:
    pending = {record.id for record in history.having("pending")}
    ids = table.find("id")
    if ids and table.find("source") and (open_ := pending & {*map(key, table.cells[ids])}):
        raise InputError(
            f"{table.name}: this is a sheet of the open queries {listed(sorted(open_))}. Use "
            "`tell --file`, or `tell_sheet` in Python."
        )


def _digest(cells: dict[str, Any], answer: Any, seen: Counter[str], source: str | None) -> str:
    """Replicates can agree exactly, so a row is known by how many like it have been `seen`."""
    spelled = ascii([_rounded(cells), _rounded(answer), *filter(None, [source])])
    seen[spelled] += 1
    return hashlib.sha256(f"{spelled}{seen[spelled]}".encode()).hexdigest()[:16]


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((name, _rounded(cell)) for name, cell in value.items())
    return f"{value:.12g}" if isinstance(value, int | float) else value
