"""An optimize study's settings, assembled into its space, belief, payoff and sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from worthwhile.acquisition.experiments.shortlist import POLICIES
from worthwhile.acquisition.experiments.state import Trials
from worthwhile.core.belief import Observations
from worthwhile.core.policy import policy_name
from worthwhile.core.problem import Budget
from worthwhile.errors import InputError, listed
from worthwhile.io.axes import Number
from worthwhile.io.cells import key
from worthwhile.io.columns import Conventions
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, NOUNS, Entry
from worthwhile.tasks.optimize.belief import outcome_names, prior_belief
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.payoff import PayoffPosterior, adoption, reported_names
from worthwhile.tasks.optimize.prices import ExperimentPrices
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.state import OptimizeState
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.optimize.trials import MAX_ANSWERS, TrialReader
from worthwhile.tasks.renaming import final_names
from worthwhile.tasks.slips import number_slips


class OptimizeTask:
    """See `Task` in tasks/base.py. Messages about the settings name `origin`."""

    noun, max_batch = NOUNS["optimize"], 384
    policies: Sequence[str] = POLICIES

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        self.settings, self.policy = settings, policy_name(settings.policy, self.policies, origin)
        if settings.data.pool is None and not settings.space:
            raise InputError(
                f"{origin}: there are no inputs. Add a [space] section with a line such as "
                'temperature = { low = 20, high = 120 }, or [data] with pool = "candidates.csv".'
            )
        self.table = None if settings.data.pool is None else CandidateTable(settings, origin)
        self.space: Space = self.table.space if self.table else box(settings.space, origin)
        self.outcomes = outcome_names(settings.belief, self.space, origin)
        if taken := {*reported_names(self.outcomes), "chance_best"} & {*self.space.names}:
            raise InputError(
                f"{origin}: results have a column {listed(taken)} of their own. Rename the input."
            )
        self.conventions = Conventions(settings.data.decimal, encoding=settings.data.encoding)
        renamed = final_names(settings.decision.renamed, self.outcomes, origin)
        self.readings = Readings(
            self.space, self.outcomes, bool(settings.belief.outcomes), self.conventions, renamed
        )
        self.notes = self.table.notes if self.table else ()
        self.answer_columns: dict[str, list[str]] = {name: [] for name in self.readings.columns}
        self.trials = TrialReader(self.readings, self.table)
        self.adoption = adoption(settings.decision, self.space, self.outcomes, origin)
        self.prices = ExperimentPrices(settings.sources, self.space, origin)
        self.sources = self.prices.sources
        self.prior = prior_belief(settings.belief, self.space, self.outcomes, settings.seed, origin)
        self.lacks_range = not self.prior.diagnostics().has_scale
        self.uninformed = self._latest = PayoffPosterior(self.prior, self.adoption)
        self._told = np.empty((0, self.space.width + len(self.outcomes)))

        # Refuse now the formulas that would be refused in the middle of the study.
        rng = np.random.default_rng(0)
        sample = self.space.sample(512, rng)
        self.prices.check(self.table.space.open_rows if self.table else sample)
        self.prior.plausible(sample[:64], rng)
        self._latest.warnings()

    def state(self, history: History, now: float, money: float) -> OptimizeState:
        return OptimizeState(self, history, money)

    def posterior(self, trials: Trials) -> PayoffPosterior:
        """The belief after these trials' answers. The latest is kept."""
        if not np.array_equal(told := np.column_stack([trials.answered, trials.y.T]), self._told):
            belief = self.prior.update(
                Observations(trials.answered, trials.y.T, sources=trials.sources)
            )
            self._told, self._latest = told, PayoffPosterior(belief, self.adoption)
        return self._latest

    def budget(self, history: History, money: float) -> Budget:
        return self.budget_of(self.trials.read(history), money)

    def budget_of(self, trials: Trials, money: float) -> Budget:
        most, left = MAX_ANSWERS, MAX_ANSWERS - len(trials.answered) - len(trials.pending)
        if (cap := self.settings.max_experiments) is not None:
            most, left = min(most, cap), min(left, cap - trials.count)
        return Budget(money, left, f"The study has reached its limit of {most:,} experiments.")

    def current(self, event: Event) -> Event:
        return self.readings.current(event)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        table = self.conventions.read(frame, "the added table")
        return list(self.trials.additions(history, table, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        asked, at = record.opening.inputs or {}, self.readings.inputs(typed.at or {}, place)
        moved = {name: cell for name, cell in at.items() if not _same(cell, asked.get(name))}
        answer = FAILED if typed.answer is FAILED else self.readings.answer(typed.answer, place)
        return Entry(answer, None if typed.at is None else moved)

    def slips(self, history: History, record: Record, typed: Entry) -> list[str]:
        entry, found = self.entry(record, typed, record.id), []
        for axis in self.space.axes:
            if isinstance(axis, Number) and axis.name in (entry.at or {}):
                found += number_slips(
                    axis.name, (entry.at or {})[axis.name], (axis.low, axis.high), []
                )
        if entry.answer is FAILED:
            return found
        ranges, seen = self.settings.belief.range, self.trials.read(history).y
        for name, value, own in zip(
            self.outcomes, self.readings.stored(entry.answer, record.id), seen, strict=True
        ):
            pair = ranges
            if isinstance(ranges, Mapping):
                pair = next((pair for n, pair in ranges.items() if key(n) == key(name)), None)
            found += number_slips(
                name if self.readings.is_named else "The result", value, pair, own.tolist()
            )
        return found

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        answers = [table.column(name, "the results") for name in self.readings.columns]
        return self.readings.entries(
            table, answers, {n: c for n, c in inputs.items() if n in self.space.names}
        )

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        pairs = zip(self.items(history, records), records, strict=True)
        return [(item, dict(record.opening.inputs or {})) for item, record in pairs]

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        if self.table is None or self.table.pool.id:
            return [record.opening.item for record in records]
        asked = self.trials.settings([replace(record, moved=None) for record in records])
        return [*map(self.space.item, asked)]  # a row's number changes when the table is sorted


def _same(told: Any, asked: Any) -> bool:
    """Allowing for a spreadsheet, which keeps 15 digits."""
    if isinstance(told, int | float) and isinstance(asked, int | float):
        return abs(told - asked) <= 1e-12 * abs(asked)
    return bool(told == asked)
