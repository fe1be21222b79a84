"""The optimize task: it assembles a bench from the settings and the ledger."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.choice import best_setting, optimum
from worthwhile.acquisition.experiments.problem import ExperimentPlanner
from worthwhile.acquisition.experiments.shortlist import POLICIES
from worthwhile.acquisition.experiments.state import Bench
from worthwhile.arrays import Floats, blocks, threads_for
from worthwhile.core.belief import Observations
from worthwhile.core.forecast import Futures
from worthwhile.core.stop import Plan
from worthwhile.errors import InputError, WorthwhileError, listed, quoted, suggestion
from worthwhile.io.axes import Number
from worthwhile.io.cells import key
from worthwhile.io.columns import Conventions
from worthwhile.io.spaces import Space
from worthwhile.io.tables import Table
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, NO_SCALE, NOUNS, Assessment, Entry, Request
from worthwhile.tasks.optimize.belief import outcome_names, prior_belief
from worthwhile.tasks.optimize.box import box
from worthwhile.tasks.optimize.picture import Picture, picture
from worthwhile.tasks.optimize.prices import PriceList
from worthwhile.tasks.optimize.readings import Readings
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.state import Outlook, adoption, reported_names
from worthwhile.tasks.optimize.table import CandidateTable
from worthwhile.tasks.optimize.trials import MAX_ANSWERS, Notebook, Page
from worthwhile.tasks.renaming import final_names
from worthwhile.tasks.slips import number_doubts

MAX_BATCH = 384
MIXTURE_TOLERANCE = 0.02


class OptimizeTask:
    """See `Task`. Messages about the settings name `origin`."""

    noun = NOUNS["optimize"]
    policies: Sequence[str] = POLICIES

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        self._settings, self._policy = (
            settings,
            check_policy(settings.policy, origin, self.policies),
        )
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
        self.notebook = Notebook(self.readings, self.table)
        self.adoption = adoption(settings.decision, self.space, self.outcomes, origin)
        self._prices = PriceList(settings.sources, self.space, origin)
        self._prior = prior_belief(
            settings.belief, self.space, self.outcomes, settings.seed, origin
        )
        sample = self.space.sample(512, np.random.default_rng(0))
        self._prices.check(self.table.space.open_rows if self.table else sample)
        self._latest = Outlook(self._prior, self.adoption)
        self._latest.check(sample[:64])

    def current(self, event: Event) -> Event:
        return self.readings.current(event)

    def ask(self, history: History, request: Request) -> list[Event]:
        if request.audit:
            raise WorthwhileError(
                "Audits are for label studies. To check a setting, run it and `add` the result."
            )
        outlook, bench = self.stand(history, request.room, request.source)
        request.check_size(bench.slots, MAX_BATCH, self.noun)
        if bench.slots < 1:
            return []
        is_opening = outlook.is_opening(bench)
        if outlook.lacks_scale and not (is_opening or request.force or outlook.is_flat):
            return []
        with threads_for(len(bench.answered)):
            picks = self._planner(history, outlook, bench).batch(
                request.count, request.force or is_opening
            )
            if not picks:
                return []
            means, spreads = bench.route.forecast(
                np.array([p.setting for p in picks]), False, self._rng(history)
            ).moments()
        events, previous = [], bench.previous
        for n, pick in enumerate(picks):
            forecast = {
                name: dict(zip(self.outcomes, a[:, n].tolist(), strict=True))
                for name, a in (("mean", means), ("sd", spreads))
            }
            source = self._prices.cheapest(request.source, pick.setting, previous, pick.shortfall)
            about = self._about(pick.setting, forecast)
            events.append(request.query(history, n, source, pick.cost, pick.value, **about))
            previous = pick.setting
        return events

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        table = self.conventions.read(frame, "the added table")
        return list(self.notebook.additions(history, table, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        asked, at = record.opening.inputs or {}, self.readings.inputs(typed.at or {}, place)
        moved = {name: cell for name, cell in at.items() if not _same(cell, asked.get(name))}
        answer = FAILED if typed.answer is FAILED else self.readings.answer(typed.answer, place)
        return Entry(answer, None if typed.at is None else moved)

    def doubts(self, history: History, record: Record, typed: Entry) -> list[str]:
        entry, found = self.entry(record, typed, record.id), []
        for axis in self.space.axes:
            if isinstance(axis, Number) and axis.name in (entry.at or {}):
                found += number_doubts(
                    axis.name, (entry.at or {})[axis.name], (axis.low, axis.high), []
                )
        if entry.answer is FAILED:
            return found
        ranges, seen = self._settings.belief.range, self.notebook.read(history).y
        for name, value, own in zip(
            self.outcomes, self.readings.stored(entry.answer, record.id), seen, strict=True
        ):
            pair = ranges
            if isinstance(ranges, Mapping):
                pair = next((pair for n, pair in ranges.items() if key(n) == key(name)), None)
            found += number_doubts(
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
        asked = self.notebook.settings([replace(record, moved=None) for record in records])
        return [*map(self.space.item, asked)]  # a row's number changes when the table is sorted

    def slots(self, history: History) -> float:
        return self._slots(self.notebook.read(history))

    def assess(self, history: History, room: float) -> Assessment:
        outlook, bench = self.stand(history, room)
        plan: Plan | None = None
        affordable, forced = True, None
        with threads_for(len(bench.answered)):
            setting, payoff = best_setting(bench, self._rng(history))
            if bench.slots < 1:
                cap = self._settings.max_experiments
                limit = MAX_ANSWERS if cap is None else min(cap, MAX_ANSWERS)
                forced = False, f"The study has reached its limit of {limit:,} experiments."
            else:
                planner = self._planner(history, outlook, bench)
                affordable = (
                    len(planner.first.candidates) > 0 or not planner.first.is_short_of_money
                )
                if (
                    len(planner.first.candidates)
                    and outlook.lacks_scale
                    and (outlook.is_opening(bench) or not outlook.is_flat)
                ):
                    forced = outlook.is_opening(bench), "The scale of the outcome is not known yet."
                else:
                    plan = planner.outlook()
            warnings = self._warnings(outlook, bench)
        adopts = payoff > bench.adoption.floor
        return Assessment(
            plan,
            affordable,
            len(bench.answered),
            max(payoff, bench.adoption.floor),
            warnings=warnings,
            forced=forced,
            setting=self.space.cells(setting) if adopts else None,
            classes=outlook.classes,
        )

    def futures(self, history: History, room: float, gain: float) -> Futures:
        outlook, bench = self.stand(history, room)
        if outlook.lacks_scale:
            raise WorthwhileError(NO_SCALE)
        with threads_for(len(bench.answered)):
            is_over = bench.slots < 1
            return (
                Futures.none() if is_over else self._planner(history, outlook, bench).futures(gain)
            )

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        outlook, bench = self.stand(history)
        with threads_for(len(bench.answered)):
            if frame is not None:
                settings = self.notebook.settings_in(
                    self.conventions.read(frame, "the settings to judge")
                )
                judged = self.judged(outlook, bench, settings)
                return judged.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else judged
            best = self.judged(outlook, bench, best_setting(bench, self._rng(history))[0][None])
        if best["expected_payoff"].iat[0] > self.adoption.fallback:
            return best
        kept = dict.fromkeys(
            ("expected_payoff", "payoff_low", "payoff_high"), self.adoption.fallback
        )
        return pd.DataFrame([dict.fromkeys(best) | kept | {"tried": False, "adopt": False}])

    def optimum(self, history: History) -> pd.DataFrame:
        bench = self.stand(history)[1]
        with threads_for(len(bench.answered)):
            settings, chances = optimum(bench, self._rng(history))
        return self.notebook.frame(settings).assign(chance_best=chances)

    def picture(self, history: History, first: Sequence[str]) -> Picture:
        outlook, bench = self.stand(history)
        names = [self.readings.input_name(name, "the plot") for name in first]
        judged = functools.partial(self.judged, outlook, bench)
        with threads_for(len(bench.answered)):
            best, _ = best_setting(bench, self._rng(history))
            runs = self.notebook.listing(history)
            return picture(self.space, self.outcomes, best, judged, names, *runs)

    def judged(self, outlook: Outlook, bench: Bench, settings: Floats) -> pd.DataFrame:
        """The settings, with what each is expected to pay and to give."""
        parts = [outlook.report(bench, settings[part]) for part in blocks(len(settings), 8192)]
        names = reported_names(self.outcomes)
        report = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
        return pd.concat([self.notebook.frame(settings), report], axis=1)

    def stand(
        self, history: History, room: float = np.inf, source: str | None = None
    ) -> tuple[Outlook, Bench]:
        """The belief after the history's answers, and what is left to ask."""
        page, seen = self.notebook.read(history), self._latest.belief
        if not (np.array_equal(seen.settings, page.answered) and np.array_equal(seen.y, page.y)):
            self._latest = Outlook(
                self._prior.update(Observations(page.answered, page.y.T)), self.adoption
            )
        outlook = self._latest
        with threads_for(len(page.answered)):
            route = outlook.route
        return outlook, Bench(
            space=self.space,
            route=route,
            adoption=outlook.adoption,
            prices=functools.partial(self._prices.lowest, source),
            answered=page.answered,
            failed=page.failed,
            pending=page.pending,
            previous=page.previous,
            repeats=self.table is None or self._settings.data.repeats,
            room=room,
            slots=self._slots(page),
            skipped=page.skipped,
        )

    def warnings(self, history: History) -> list[str]:
        return self._warnings(*self.stand(history))

    def _slots(self, page: Page) -> int:
        cap, slots = (
            self._settings.max_experiments,
            MAX_ANSWERS - len(page.answered) - len(page.pending),
        )
        return slots if cap is None else min(slots, cap - page.run)

    def _warnings(self, outlook: Outlook, bench: Bench) -> list[str]:
        found = outlook.warnings()
        if not len(bench.answered):
            found.append("There is no result yet, so the best setting is the prior's guess.")
        for mixture in self.space.mixtures:
            sums = bench.answered[:, mixture.positions].sum(axis=1)
            if len(odd := sums[np.abs(sums / mixture.total - 1) > MIXTURE_TOLERANCE]):
                found.append(
                    f"In {len(odd)} of the results a mixture does not add up to {mixture.total:g}: "
                    f"the first comes to {odd[0]:g}. If that is a slip, `undo` them."
                )
        return found

    def _about(self, setting: Floats, forecast: dict[str, Any]) -> dict[str, Any]:
        """What the ledger notes of an experiment that is asked for."""
        space = self.space
        return {"item": space.item(setting), "inputs": space.cells(setting), "forecast": forecast}

    def _planner(self, history: History, outlook: Outlook, bench: Bench) -> ExperimentPlanner:
        policy = "spread" if outlook.lacks_scale and self._policy != "random" else self._policy
        return ExperimentPlanner(bench, policy, (self._settings.seed, history.length))

    def _rng(self, history: History) -> np.random.Generator:
        """By the answers alone, so that asking does not move the decision."""
        return np.random.default_rng([self._settings.seed, len(history.having("answered")), 9])


def check_policy(name: str, place: str, policies: Sequence[str] = POLICIES) -> str:
    if name not in policies:
        raise InputError(
            f"{place}: this optimize study has no policy {quoted(name)}. "
            f"{suggestion(name, policies)}"
        )
    return name


def _same(told: Any, asked: Any) -> bool:
    """Allowing for a spreadsheet, which keeps 15 digits."""
    if isinstance(told, int | float) and isinstance(asked, int | float):
        return abs(told - asked) <= 1e-12 * abs(asked)
    return bool(told == asked)
