"""Past results added to an optimize study. A log can be added again as it grows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from worthwhile.errors import InputError, listed, quoted
from worthwhile.io.cells import key, text
from worthwhile.io.tables import Table
from worthwhile.sources.prices import Sources
from worthwhile.storage.history import Event, History, Record, measured
from worthwhile.tasks.base import FAILED, Addition
from worthwhile.tasks.matching.exports import check_numbered_export, is_export
from worthwhile.tasks.optimize.answers import matching
from worthwhile.tasks.optimize.completion import agrees, completion
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.optimize.trials import TrialReader, check_answer_count, input_columns
from worthwhile.tasks.pool import read_costs


@dataclass(frozen=True)
class Additions:
    """Turns a table of results into events. `declared` has the user's defaults for inputs."""

    reader: TrialReader
    readings: Readings
    table: CandidateTable | None
    sources: Sources
    declared: Mapping[str, Any]

    def rows(
        self, history: History, table: Table, cost: float | None, now: float
    ) -> Iterator[Addition]:
        """What each row with a result adds. A row that was added before keeps its query."""
        space, readings = self.readings.space, self.readings
        check_answer_count(len(table) // 50, table.name)
        inputs, ids = input_columns(table, space.names), self._id_column(table)
        if self.table and not self.table.pool.id:
            check_numbered_export(table)
        if (
            missing := [n for n in space.names if n not in {**self.declared, **inputs}]
        ) and not ids:
            raise InputError(
                f"{table.name}: there is no column for {listed(missing)}. "
                f"It has {listed(table.cells)}."
            )
        is_price_list = any(key(name) == "cost" for name in (*space.readable, *readings.outcomes))
        priced = None if is_price_list or cost is not None else table.find("cost")
        costs = read_costs(table, priced, readings.conventions) if priced else [cost] * len(table)
        known = self.table.known if self.table else []
        answers = readings.result_columns(table, {*inputs.values(), ids}, known)
        entries, sources = readings.entries(table, answers, inputs), self._related_sources(table)
        _refuse_asked(history, table)
        standing, seen, rows = self._standing(history), Counter[str](), []
        for row, entry in enumerate(entries):
            if entry is None:
                continue
            place = table.place(row)
            item = text(table.cells[ids].iat[row]) if ids else ""
            cells, item = self._subject(readings.inputs(entry.at or {}, place), item, place)
            answer = None if entry.answer is FAILED else readings.answers.read(entry.answer, place)
            rows.append((row, item, cells, answer, _digest(cells, answer, seen, sources[row])))
        listed_again = {standing[digest].id for *_, digest in rows if digest in standing}
        others = self._by_setting(r for r in history.having("answered") if r.id not in listed_again)
        number, count = history.next_query, len(self.reader.read(history).pooled().answered)
        for row, item, cells, answer, digest in rows:
            if digest in standing:
                yield Addition(standing[digest].opening.query)
                continue
            if completed := _complete_first(others[_setting(cells, sources[row])], answer, now):
                yield Addition(completed.query, (completed,))
                continue
            check_answer_count(count := count + 1, table.name)
            added = Event(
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
            failed = (Event("failed", number, now),) if answer is None else ()
            yield Addition(number, (added, *failed))
            number += 1

    def _standing(self, history: History) -> dict[str, Record]:
        """The results in the ledger by their digests, since a log may list told ones too."""
        records, seen = history.having("answered", "failed"), Counter[str]()
        told = {self._digest(r, seen): r for r in records if r.opening.kind == "asked"}
        added, seen = [r for r in records if r.opening.kind == "added"], Counter[str]()
        # If inputs or outcomes have been renamed since, the digests in the ledger no longer fit.
        is_whole = not any(r.opening.kind == "added" for r in history.having("undone"))
        renamed = {
            self._digest(r, seen): r for r in added if is_whole or r.answer != r.opening.answer
        }
        return renamed | told | {r.opening.fingerprint or "": r for r in records}

    def _digest(self, record: Record, seen: Counter[str]) -> str:
        answer, answers = record.answer, self.readings.answers
        if answers.outcomes.is_named and answer is not None:
            answer = answers.by_name(answer)
        return _digest(self._cells(record), answer, seen, self.reader.related_source(record))

    def _cells(self, record: Record) -> dict[str, Any]:
        return {**self.declared, **(record.opening.inputs or {}), **(record.moved or {})}

    def _by_setting(self, records: Iterable[Record]) -> defaultdict[str, list[Record]]:
        found = defaultdict[str, list[Record]](list)
        for record in records:
            found[_setting(self._cells(record), self.reader.related_source(record))].append(record)
        return found

    def _related_sources(self, table: Table) -> list[str | None]:
        """Each row's source, where a `source` column names one that is not right."""
        column = (
            None if "source" in map(key, self.readings.space.readable) else table.find("source")
        )
        if column is None or self.sources.are_right.all():
            return [None] * len(table)
        names = [
            text(cell) and matching(cell, self.sources.names, "source", table.place(row))
            for row, cell in enumerate(table.cells[column])
        ]
        return [name if name and not self.sources[name].is_right else None for name in names]

    def _id_column(self, table: Table) -> str | None:
        if self.table is None:
            return None
        own = None if is_export(table) else self.table.pool.id  # an export's `id` is the query's
        return (own and table.find(own)) or (
            None if "item" in map(key, self.readings.space.readable) else table.find("item")
        )

    def _subject(self, cells: dict[str, Any], item: str, place: str) -> tuple[dict[str, Any], str]:
        """All of a row's inputs, filled in from the candidate that it names."""
        row = self.table.pool.matcher.by_id(item, cells, place) if self.table and item else None
        if self.table and row is not None:
            item = self.table.pool.items[row]
            cells = {**self.readings.space.cells(self.table.space.rows[row]), **cells}
        cells = cells | {name: own for name, own in self.declared.items() if name not in cells}
        if missing := [name for name in self.readings.space.names if name not in cells]:
            start = f"the pool has no row {quoted(item)}, and " if item else ""
            raise InputError(
                f"{place}: {start}the inputs {listed(missing)} are blank. Fill them in."
            )
        return cells, "" if row is None else item


def _refuse_asked(history: History, table: Table) -> None:
    pending = {record.id for record in history.having("pending")}
    ids = table.find("id")
    if ids and table.find("source") and (open_ := pending & {*map(key, table.cells[ids])}):
        raise InputError(
            f"{table.name}: this is a sheet of the open queries {listed(sorted(open_))}. Use "
            "`tell --file`, or `tell_sheet` in Python."
        )


def _complete_first(records: list[Record], answer: Any, now: float) -> Event | None:
    """Complete the first of the `records` that this answer repeats and adds to, and remove it."""
    for record in records:
        is_repeated = agrees(record, answer) and {*measured(record.answer)} <= {*measured(answer)}
        if is_repeated and (events := completion(record, answer, now)):
            records.remove(record)
            return events[0]
    return None


def _setting(cells: dict[str, Any], source: str | None) -> str:
    return ascii([_rounded(cells), source])


def _digest(cells: dict[str, Any], answer: Any, seen: Counter[str], source: str | None) -> str:
    """Replicates can agree exactly, so a row is known by how many like it have been `seen`."""
    answer = measured(answer) if isinstance(answer, dict) else answer
    spelled = ascii([_rounded(cells), _rounded(answer), *filter(None, [source])])
    seen[spelled] += 1
    return hashlib.sha256(f"{spelled}{seen[spelled]}".encode()).hexdigest()[:16]


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((name, _rounded(cell)) for name, cell in value.items())
    return f"{value:.12g}" if isinstance(value, int | float) else value
