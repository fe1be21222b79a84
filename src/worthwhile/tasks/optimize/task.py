"""An optimize study's settings, assembled into its space, belief, payoff and sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from worthwhile.acquisition.experiments.plates import Plate
from worthwhile.acquisition.experiments.shortlist import POLICIES
from worthwhile.acquisition.experiments.state import Trials
from worthwhile.core.belief import Observations
from worthwhile.core.policy import policy_name
from worthwhile.core.problem import Budget
from worthwhile.errors import InputError, listed, warn
from worthwhile.io.axes import Number
from worthwhile.io.columns import Conventions
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, NOUNS, Addition, Entry
from worthwhile.tasks.optimize.additions import Additions
from worthwhile.tasks.optimize.answers import Answers
from worthwhile.tasks.optimize.belief import prior_belief
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.campaigns import campaigns
from worthwhile.tasks.optimize.defaults import guesses
from worthwhile.tasks.optimize.groups import groups_of
from worthwhile.tasks.optimize.outcomes import Outcomes
from worthwhile.tasks.optimize.payoff import PayoffPosterior, adoption, reported_names, scenarios
from worthwhile.tasks.optimize.prices import ExperimentPrices
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.settings import MAX_BATCH, OptimizeSettings
from worthwhile.tasks.optimize.state import OptimizeState
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.optimize.trials import MAX_ANSWERS, TrialReader
from worthwhile.tasks.renaming import final_names
from worthwhile.tasks.slips import number_slips


class OptimizeTask:
    """See `Task` in tasks/base.py. Messages about the settings name `origin`."""

    noun, max_batch = NOUNS["optimize"], MAX_BATCH
    policies: Sequence[str] = POLICIES

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        self.settings, self.policy = settings, policy_name(settings.policy, self.policies, origin)
        if settings.data.pool is None and not settings.space:
            raise InputError(
                f"{origin}: there are no inputs. Add a [space] section with a line such as "
                'temperature = { low = 20, high = 120 }, or [data] with pool = "candidates.csv".'
            )
        self.conventions = Conventions(settings.data.decimal, encoding=settings.data.encoding)
        self.table = None if settings.data.pool is None else CandidateTable(settings, origin)
        if not self.table and (settings.data.smiles or settings.data.show):
            raise InputError(
                f"{origin}: `smiles` and `show` name columns of data.pool. For molecules in a "
                '[space], write ligand = { table = "ligands.csv" }, with a column `smiles` in it.'
            )
        self.space: Space = (
            self.table.space if self.table else box(settings.space, origin, self.conventions)
        )
        self.measured = Outcomes.of(settings.belief, self.space, origin)
        self.outcomes = self.measured.names
        if taken := {*reported_names(self.outcomes), "chance_best"} & {*self.space.names}:
            raise InputError(
                f"{origin}: results have a column {listed(taken)} of their own. Rename the input."
            )
        renamed = final_names(settings.decision.renamed, self.outcomes, origin)
        self.answers = Answers(self.measured, renamed)
        self.readings = Readings(self.space, self.answers, self.conventions)
        self.defaults = self.readings.inputs(settings.data.defaults, f"{origin}: data.defaults")
        self.space.defaults = guesses(self.space) | self.defaults
        self.answer_columns: dict[str, list[str]] = {
            name: ["pass", "fail"] if is_binary else []
            for name, is_binary in zip(self.readings.columns, self.measured.is_binary, strict=True)
        }
        self.adoption = adoption(settings.decision, self.space, self.outcomes, origin)
        self._scenarios = scenarios(settings.decision, self.space, self.outcomes, origin)
        self.prices = ExperimentPrices(settings.sources, self.space, origin)
        self.sources = self.prices.sources
        self.groups = groups_of(settings.sources, self.sources, self.space, origin)
        self.trials = TrialReader(self.readings, self.table, self.sources)
        self.campaigns = campaigns(
            settings.belief.start_from, self.readings, self.sources.names, origin
        )
        warn(*(of_campaigns := [note for own in self.campaigns for note in own.notes]))
        self.notes = (*(self.table.notes if self.table else ()), *of_campaigns)
        self._set_prior(origin)

    def _set_prior(self, origin: str) -> None:
        """The belief with nothing bought has seen the earlier campaigns."""
        settings = self.settings
        related = [*filter(None, (own.related for own in self.groups))]
        related += [own.name for own in self.campaigns]
        self.prior = prior_belief(settings.belief, self.space, settings.seed, origin, related)
        self.lacks_range = not self.prior.diagnostics().has_scale
        for campaign in self.campaigns:
            self.prior = self.prior.update(campaign.results)
        self.uninformed = PayoffPosterior(self.prior, self.adoption, self._scenarios)
        self._latest, self._told = self.uninformed, b""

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
        pooled = trials.pooled()
        sources: list[str | None] = [None] * len(trials.answered)
        sources += [name for name, own in trials.related.items() for _ in own.answered]
        rows = np.column_stack([pooled.answered, pooled.y.T, pooled.censored.T])
        told = rows.tobytes() + repr(sources).encode() if sources else b""
        if told != self._told:
            results = Observations(
                pooled.answered, pooled.y.T, sources=sources, censored=pooled.censored.T
            )
            belief = self.prior.update(results)
            self._told, self._latest = told, PayoffPosterior(belief, self.adoption, self._scenarios)
        return self._latest

    def plate(self, source: str | None) -> Plate | None:
        """The terms of this source's batches, if it runs its experiments in batches."""
        return next((own.plate for own in self.groups if source in own.names), None)

    def budget(self, history: History, money: float) -> Budget:
        return self.budget_of(self.trials.read(history), money)

    def budget_of(self, trials: Trials, money: float) -> Budget:
        pooled = trials.pooled()
        most, left = MAX_ANSWERS, MAX_ANSWERS - len(pooled.answered) - len(pooled.pending)
        if (cap := self.settings.max_experiments) is not None:
            most, left = min(most, cap), min(left, cap - trials.count)
        return Budget(money, left, f"The study has reached its limit of {most:,} experiments.")

    def current(self, event: Event) -> Event:
        return self.readings.current(event)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Addition]:
        table = self.conventions.read(frame, "the added table")
        additions = Additions(self.trials, self.readings, self.table, self.sources, self.defaults)
        return list(additions.rows(history, table, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        asked, at = record.opening.inputs or {}, self.readings.inputs(typed.at or {}, place)
        moved = {name: cell for name, cell in at.items() if not _same(cell, asked.get(name))}
        answer = FAILED if typed.answer is FAILED else self.answers.read(typed.answer, place)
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
        values = self.answers.stored([entry.answer], [record.id])[0][:, 0]
        for name, value, pair, seen in zip(
            self.outcomes, values, self.measured.ranges, self.trials.read(history).y, strict=True
        ):
            if not np.isnan(value):
                subject = name if self.measured.is_named else "The result"
                found += number_slips(subject, value, pair.tolist(), seen[~np.isnan(seen)].tolist())
        return found

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        if not any(map(table.find, ["answer", *self.outcomes, *self.answers.renamed])):
            table.column(self.readings.columns[0], "the results")
        own = {name: column for name, column in inputs.items() if name in self.space.names}
        columns = self.readings.result_columns(table, {*inputs.values()})
        return self.readings.entries(table, columns, own)

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        pairs = zip(self.items(history, records), records, strict=True)
        given = [(item, record.opening.inputs or {}) for item, record in pairs]
        return [(item, {**cells, **self.defaults, **cells}) for item, cells in given]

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
