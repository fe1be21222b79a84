"""Label studies: a pool of rows, a decision, and sources that sell classes or numbers."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.pool.policies import check_policy
from worthwhile.acquisition.pool.problem import Pick, Planner
from worthwhile.acquisition.pool.state import Situation
from worthwhile.arrays import Floats, threads_for
from worthwhile.beliefs import Belief
from worthwhile.core.forecast import Futures
from worthwhile.decisions.numeric import Estimate
from worthwhile.errors import WorthwhileError
from worthwhile.io.numbers import is_finite
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, NO_SCALE, NOUNS, Assessment, Entry, Request
from worthwhile.tasks.label.actions import act
from worthwhile.tasks.label.additions import additions
from worthwhile.tasks.label.audit import audit_events, audit_result
from worthwhile.tasks.label.cautions import about_the_answers, about_the_belief
from worthwhile.tasks.label.labels import Labels
from worthwhile.tasks.label.parts import Desk
from worthwhile.tasks.pool import item_ids
from worthwhile.tasks.settings import LabelSettings
from worthwhile.tasks.slips import number_doubts

MAX_BATCH = 1000
SCALING = "The first few labels show how far the outcome varies. Until then none can be valued."
FOREGONE = (
    "One action pays most whatever the outcome may be, so no label can help. Check the payoffs."
)
CHECKING = "The first few labels check that the classes follow the clouds of rows."


class LabelTask(Desk):
    """See `Task`. Messages about the settings name `origin`."""

    noun, space = NOUNS["label"], None

    def __init__(self, settings: LabelSettings, origin: str, cache: Cache | None = None) -> None:
        self._policy = check_policy(settings.policy, origin)
        super().__init__(settings, origin, cache)
        self.answer_columns = {"answer": self.choices}
        self.notes = (*self.pool.notes, *(self.end_use.locked or self.pool.table).notes)

    def current(self, event: Event) -> Event:
        return self.answers.current(event)

    def ask(self, history: History, request: Request) -> list[Event]:
        labels = self.book.read(history, request.now)
        prices = self.open_prices(history, labels, request.source)
        if request.audit:
            # The draw keeps to the budget itself.
            forced = replace(request, force=True, room=np.inf)
            ask = partial(self._ask, history, labels, request=forced, policy="random")
            return audit_events(self, history, labels, prices, request, ask)
        return self._ask(history, labels, prices, request, self._policy)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        return list(additions(self.pool, self.book, history, frame, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: a label is about its row, so it takes no `at`.")
        return Entry(self.answers.spelled(self.answers.read(typed.answer, place)))

    def doubts(self, history: History, record: Record, typed: Entry) -> list[str]:
        if self.choices or typed.answer is FAILED:
            return []
        seen = [own.answer for own in history.having("answered") if is_finite(own.answer)]
        value = self.answers.read(typed.answer, record.id)
        return number_doubts("The answer", value, self.plausible, seen)

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        replies = self.answers.replies(table, table.column("answer", "the answers"))
        return [Entry(replies[row]) if row in replies else None for row in range(len(table))]

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        pool, rows = self.pool, self.book.locator.rows(history, records)
        return [
            (None, dict(own.opening.inputs or {}))
            if row is None
            else (pool.items[row], pool.x(row))
            for own, row in zip(records, rows, strict=True)
        ]

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        locator = self.book.locator
        pairs = zip(locator.rows(history, records), records, strict=True)
        return [locator.id_of(own) if row is None else self.pool.items[row] for row, own in pairs]

    def assess(self, history: History, room: float) -> Assessment:
        labels = self.book.read(history, time.time())
        prices = self.open_prices(history, labels, None).min(axis=0)
        situation = self.situation(history, labels, prices, room)
        can_ask, plan = len(situation.candidates) > 0, None
        opening, forced = self.opening(situation.belief, labels, history), None
        if not situation.slots:
            forced = self.at_limit()
        elif can_ask and opening is not None:
            forced = opening > 0, CHECKING if self.choices else SCALING
        with threads_for(len(labels.inside)):
            if can_ask and not forced:
                plan = self._planner(history, situation, self._policy).outlook
            payoff = self.expected_payoff(labels)
        audit = audit_result(self, history, labels)
        affordable = can_ask or not np.isfinite(prices).any()
        warnings = self.warnings(history) + about_the_answers(labels, self.book, self.pool.known)
        if not self.choices and len(some := situation.targets[:200]):
            stakes = situation.decision_on(some).evpi(self.learner.forecasts(labels, some))
            each = abs(payoff) / situation.weights.sum()
            warnings += [FOREGONE] * bool(stakes.max() <= 1e-9 * each)
        return Assessment(plan, affordable, labels.count, float(payoff), audit, warnings, forced)

    def futures(self, history: History, room: float, gain: float) -> Futures:
        labels = self.book.read(history, time.time())
        prices = self.open_prices(history, labels, None).min(axis=0)
        situation = self.situation(history, labels, prices, room)
        if not getattr(situation.belief, "has_scale", True):
            raise WorthwhileError(NO_SCALE)
        if not (len(situation.candidates) and situation.slots):
            return Futures.none()
        with threads_for(len(labels.inside)):
            futures = self._planner(history, situation, self._policy).futures(gain)
            forecasts = self.learner.forecasts(labels, situation.targets)
        stakes = situation.decision_on(situation.targets).evpi(forecasts)
        return replace(futures, stake=float(situation.weights @ stakes))

    def query(
        self, history: History, request: Request, n: int, source: Any, pick: Pick, forecast: Floats
    ) -> Event:
        """About a row of the pool, for the source at that position."""
        about = {"forecast": self.answers.note(forecast), **self.book.locator.describe(pick.row)}
        return request.query(history, n, self.sources[source], pick.cost, pick.value, **about)

    def at_limit(self) -> tuple[bool, str]:
        return False, f"The study has reached its limit of {self.settings.max_labels:,} labels."

    def belief(self, history: History) -> Belief:
        return self.learner.belief(self.book.read(history, time.time()))

    def warnings(self, history: History) -> list[str]:
        """Those that bear on decisions."""
        labels = self.book.read(history, time.time())
        found = about_the_belief(self.learner.belief(labels), labels, history, self.book)
        return self.book.locator.warnings(history) + found

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        labels, pool, use = self.book.read(history, time.time()), self.pool, self.end_use
        if frame is None:
            table, settled = self.targets, use.locked is None and self.book.half_life is None
            forecasts = self.target_forecasts(labels, settled)
        else:
            table = pool.conventions.read(frame, "the rows to decide")
            forecasts, settled = self.learner.forecasts_of(labels, pool.inputs_of(table)), False
        labelled = np.zeros(len(table), bool)
        if settled:
            labelled[[lesson.row for lesson in labels.inside]] = True
        if not isinstance(frame, pd.DataFrame):
            ids = table.find(pool.id) if pool.id else None
            # Another table's row numbers are not the pool's items.
            index = pd.Index(
                item_ids(table, ids), name="item" if ids or table is pool.table else "row"
            )
        else:
            index = frame.index
        # Seeded by the rows too, or rows decided one at a time would all get the same draw.
        first = zlib.crc32(ascii([*index[:1], *table.cells[:1].to_numpy().tolist()]).encode())
        rng = np.random.default_rng([self.settings.seed, history.length, first])
        actions, payoffs, chances = act(self.decision_on(table), forecasts, rng.random(len(table)))
        columns = {"action": actions, "expected_payoff": self.importance(table) * payoffs}
        columns |= self.answers.columns(forecasts) | chances | {"labelled": labelled}
        return pd.DataFrame(columns, index=index)

    def _picks(
        self, history: History, labels: Labels, situation: Situation, request: Request, policy: str
    ) -> list[Pick]:
        """With no scale, they are the rows that would teach most for their cost, at no value."""
        opening = self.opening(situation.belief, labels, history)
        if opening is None:
            return self._planner(history, situation, policy).batch(request.count, request.force)
        count = request.count if request.force else min(request.count, opening)
        if self.choices or not count:
            # The first labels go where they name a cloud, and the rest where they check one.
            planner = self._planner(
                history, situation, policy if labels.count < len(self.choices) else "random"
            )
            return planner.batch(count, True) if count else []
        weights = np.ones(len(situation.targets))
        learning = replace(situation, decision=Estimate(squared=1), weights=weights)
        learning = replace(learning, settles=0 * situation.settles)
        picks = self._planner(history, learning, policy).batch(count, True)
        return [replace(pick, value=0.0) for pick in picks]

    def _planner(self, history: History, situation: Situation, policy: str) -> Planner:
        return Planner(situation, policy, (self.settings.seed, history.length))

    def _ask(
        self, history: History, labels: Labels, prices: Floats, request: Request, policy: str
    ) -> list[Event]:
        situation = self.situation(history, labels, prices.min(axis=0), request.room)
        request.check_size(len(situation.candidates), MAX_BATCH, self.noun)
        if not (len(situation.candidates) and situation.slots):
            return []
        request = replace(request, count=int(min(request.count, situation.slots)))
        with threads_for(len(labels.inside)):
            picks = self._picks(history, labels, situation, request, policy)
            forecasts = self.learner.forecasts(labels, [pick.row for pick in picks])
        return [
            self.query(history, request, n, prices[:, pick.row].argmin(), pick, forecasts[n])
            for n, pick in enumerate(picks)
        ]
