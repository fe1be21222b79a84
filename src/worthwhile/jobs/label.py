"""Label studies: a pool of rows, a decision, and sources that sell classes or numbers."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, threads_for
from worthwhile.beliefs import Belief
from worthwhile.decisions import PayoffTable
from worthwhile.decisions.numeric import Estimate
from worthwhile.errors import WorthwhileError
from worthwhile.inputs.columns import Conventions
from worthwhile.inputs.tables import Table, as_table
from worthwhile.jobs.actions import act
from worthwhile.jobs.additions import additions
from worthwhile.jobs.answers import Answers, Classes, Numbers
from worthwhile.jobs.audit import draw_audit, in_audit, score_audit
from worthwhile.jobs.base import Assessment, Audit, Entry, Request
from worthwhile.jobs.cautions import about_the_answers, about_the_belief
from worthwhile.jobs.end_use import end_use
from worthwhile.jobs.history import Event, History, Record
from worthwhile.jobs.labels import LabelBook, Labels
from worthwhile.jobs.learner import Learner
from worthwhile.jobs.payoffs import decision_of, on_rows
from worthwhile.jobs.pool import Pool, item_ids
from worthwhile.jobs.priors import Prior
from worthwhile.jobs.settings import LabelSettings
from worthwhile.value.planner import Pick, Planner
from worthwhile.value.policies import check_policy
from worthwhile.value.situation import Decision, Situation

MAX_BATCH = 1000
MOST_OPENING = 10
SCALING = "The first few labels show how far the outcome varies. Until then none can be valued."
FOREGONE = (
    "One action pays most whatever the outcome may be, so no label can help. Check the payoffs."
)
CHECKING = "The first few labels check that the classes follow the clouds of rows."


class LabelJob:
    """See `Job`. Messages about the settings name `origin`."""

    noun = "label"

    def __init__(self, settings: LabelSettings, origin: str) -> None:
        self._settings, self._origin = settings, origin
        self._policy = check_policy(settings.policy, origin)
        self.conventions = Conventions(settings.data.decimal)
        self.pool = pool = Pool(settings.data)
        self.decision = decision_of(settings.decision, pool, origin)
        outcomes = self.decision.outcomes if isinstance(self.decision, PayoffTable) else ()
        prior = Prior(settings.belief, pool, outcomes, settings.seed, origin)
        self.answers: Answers = Numbers(self.conventions)
        if isinstance(self.decision, PayoffTable):
            self.decision = self.decision.ordered(prior.outcomes)
            self.answers = Classes(self.decision.outcomes)
        self.choices = list(self.answers.outcomes)
        self.answer_columns = {"answer": self.choices}
        self.book = LabelBook(pool, self.answers, prior.half_life)
        self.end_use = use = end_use(settings, pool, prior.half_life is not None, origin)
        self._targets = pool.table if use.locked is None else use.locked
        self._on_x = on_rows(
            self.decision, pool, pool.table, *[self._targets] * (use.inputs is not None)
        )
        self._sources = list(settings.sources)
        self._prices = np.array(
            [
                self.pool.amounts(source.cost, f"{origin}: sources.{name}.cost")
                for name, source in settings.sources.items()
            ]
        )
        self._learner = Learner(prior, pool, use.inputs)

    def ask(self, history: History, request: Request) -> list[Event]:
        labels = self.book.read(history, request.now)
        prices = self._open_prices(history, labels, request.source)
        if request.audit:
            return self._audit(history, labels, prices, request)
        return self._ask(history, labels, prices, request, self._policy)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        return list(additions(self.pool, self.book, history, frame, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: a label is about its row, so it takes no `at`.")
        return Entry(self.answers.spelled(self.answers.read(typed.answer, place)))

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        replies = self.answers.replies(table, table.column("answer", "the answers"))
        return [Entry(replies[row]) if row in replies else None for row in range(len(table))]

    def subjects(self, records: list[Record]) -> list[tuple[str | None, dict[str, Any]]]:
        return [(self.pool.items[row], self.pool.x(row)) for row in self.book.locator.rows(records)]

    def assess(self, history: History, room: float) -> Assessment:
        labels = self.book.read(history, time.time())
        prices = self._open_prices(history, labels, None).min(axis=0)
        situation = self._situation(history, labels, prices, room)
        can_ask, opening = len(situation.candidates) > 0, self._opening(situation, labels)
        why = CHECKING if self.choices else SCALING
        plan, forced = None, (opening > 0, why) if can_ask and opening is not None else None
        with threads_for(len(labels.inside)):
            if can_ask and not forced:
                plan = self._planner(history, situation, self._policy).outlook
            forecasts = self._target_forecasts(labels, self.end_use.settles)
        payoff = self.end_use.weights @ self.decision_on(self._targets).payoff(forecasts)
        audit = self._audit_result(history, labels)
        affordable = can_ask or not np.isfinite(prices).any()
        warnings = self.warnings(history) + about_the_answers(labels, self.book, self.pool.known)
        if not self.choices and len(some := situation.targets[:200]):
            stakes = situation.decision_on(some).evpi(self._learner.forecasts(labels, some))
            warnings += [FOREGONE] * bool(
                stakes.max() <= 1e-9 * abs(payoff) / sum(situation.weights)
            )
        return Assessment(plan, affordable, labels.count, float(payoff), audit, warnings, forced)

    def belief(self, history: History) -> Belief:
        return self._learner.belief(self.book.read(history, time.time()))

    def warnings(self, history: History) -> list[str]:
        """Those that bear on decisions."""
        labels = self.book.read(history, time.time())
        return about_the_belief(self._learner.belief(labels), labels, history, self.book)

    def decision_on(self, table: Table) -> Decision:
        return on_rows(self.decision, self.pool, table)

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        labels, pool, use = self.book.read(history, time.time()), self.pool, self.end_use
        if frame is None:
            table, is_lasting = self._targets, self.book.half_life is None
            forecasts = self._target_forecasts(labels, settled=use.locked is None and is_lasting)
        else:
            table = as_table(frame, "the rows to decide")
            forecasts = self._learner.forecasts_of(labels, pool.inputs_of(table))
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
        rng = np.random.default_rng([self._settings.seed, history.length, first])
        actions, payoffs, chances = act(self.decision_on(table), forecasts, rng.random(len(table)))
        columns = {"action": actions, "expected_payoff": self._importance(table) * payoffs}
        return pd.DataFrame(columns | self.answers.columns(forecasts) | chances, index=index)

    def _open_prices(self, history: History, labels: Labels, source: str | None) -> Floats:
        """Each source's price for each row, (sources, rows); infinite where it can't be asked."""
        prices = self._prices.copy()
        prices[:, [*labels.of_row, *self.book.locator.rows(history.having("pending"))]] = np.inf
        failed = [r for r in history.having("failed") if r.opening.source in self._sources]
        for row, record in zip(self.book.locator.rows(failed), failed, strict=True):
            prices[self._sources.index(record.opening.source or ""), row] = np.inf
        prices[[source not in (None, name) for name in self._sources]] = np.inf
        return prices

    def _situation(
        self, history: History, labels: Labels, prices: Floats, room: float
    ) -> Situation:
        weights = self.end_use.weights.copy()
        settles: Floats = np.zeros(len(self._learner.x))
        if self.end_use.settles:
            weights[list(labels.of_row)] = 0
            settles = weights
        targets = np.flatnonzero(weights)
        candidates = np.flatnonzero(np.isfinite(prices) & (prices <= room))
        pending = self.book.locator.rows(history.having("pending"))
        return Situation(
            belief=self._learner.belief(labels),
            decision=self._on_x,
            x=self._learner.x,
            candidates=candidates,
            costs=prices[candidates],
            targets=targets + len(self._learner.x) - len(weights),
            weights=weights[targets],
            pending=np.array([row for row in pending if row not in labels.of_row], dtype=int),
            settles=settles,
            room=room,
        )

    def _opening(self, situation: Situation, labels: Labels) -> int | None:
        """How many more labels to buy before the belief is trusted. None once it is."""
        is_ready = all(
            getattr(situation.belief, name, True) for name in ("has_scale", "is_checked")
        )
        if is_ready or labels.count >= MOST_OPENING:
            return None
        return max(0, MOST_OPENING - labels.count - len(situation.pending))

    def _picks(
        self, history: History, labels: Labels, situation: Situation, request: Request, policy: str
    ) -> list[Pick]:
        """With no scale, they are the rows that would teach most for their cost, at no value."""
        opening = self._opening(situation, labels)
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
        return Planner(situation, policy, (self._settings.seed, history.length))

    def _ask(
        self, history: History, labels: Labels, prices: Floats, request: Request, policy: str
    ) -> list[Event]:
        situation = self._situation(history, labels, prices.min(axis=0), request.room)
        if min(request.count, len(situation.candidates)) > MAX_BATCH:
            raise WorthwhileError(f"Ask for at most {MAX_BATCH:,} labels at a time.")
        if not len(situation.candidates):
            return []
        with threads_for(len(labels.inside)):
            picks = self._picks(history, labels, situation, request, policy)
            forecasts = self._learner.forecasts(labels, [pick.row for pick in picks])
        return [
            Event(
                "asked",
                history.next_query + n,
                request.now,
                source=self._sources[prices[:, pick.row].argmin()],
                cost=pick.cost,
                forecast={"value": pick.value, **self.answers.note(forecasts[n])},
                **self.book.locator.describe(pick.row),
            )
            for n, pick in enumerate(picks)
        ]

    def _audit(
        self, history: History, labels: Labels, prices: Floats, request: Request
    ) -> list[Event]:
        """Draw rows, and record for each a forecast from a belief that has not seen its answer."""
        pending = history.having("pending")
        chosen = dict(zip(self.book.locator.rows(pending), pending, strict=True))
        if not self.end_use.settles:
            chosen |= labels.asked
        chosen = {
            n: r for n, r in chosen.items() if not in_audit(history, r, "pending", "answered")
        }
        rng = np.random.default_rng([self._settings.seed, history.length, 100])
        drawn = draw_audit(prices.min(axis=0), chosen, request.count, request.room, rng)
        prices = np.where(np.isin(np.arange(len(self.pool)), [*drawn.values()]), prices, np.inf)
        # The draw has kept to the budget already.
        asked = self._ask(
            history, labels, prices, replace(request, force=True, room=np.inf), "random"
        )
        queries = {row: record.opening.query for row, record in chosen.items()}
        queries |= {self.pool.row_of(event.item) or 0: event.query for event in asked}
        forecasts = self._learner.forecasts(labels, list(drawn), unseen=True)
        answers = labels.count - sum(lesson.row in drawn for lesson in labels.inside)
        notes = {
            queries[row]: {
                **self.answers.note(p),
                "answers": answers,
                "with": queries[new],
            }
            for (row, new), p in zip(drawn.items(), forecasts, strict=True)
        }
        return asked + [Event("audited", n, request.now, forecast=notes[n]) for n in notes]

    def _audit_result(self, history: History, labels: Labels) -> Audit | None:
        records = [r for r in history.having("answered") if in_audit(history, r, "answered")]
        records = [r for r in records if self.answers.recall(r.audit or {})]
        rows = np.array(self.book.locator.rows(records), dtype=int)
        # With locked targets, importance is about them and not about the rows audited.
        weighed = records and self.end_use.locked is None
        importance = self._importance(self.pool.table) if weighed else np.ones(len(self.pool))
        standing = {} if self.book.half_life else labels.of_row
        pairs = zip(rows.tolist(), map(self.answers.stored, records), strict=True)
        answers = [standing.get(row, own) for row, own in pairs]
        decision = self._on_x if isinstance(self._on_x, PayoffTable) else self._on_x.take(rows)
        return score_audit(
            decision, self.answers, records, answers, labels.seen, importance[rows], importance
        )

    def _target_forecasts(self, labels: Labels, settled: bool) -> Floats:
        """If `settled`, a target that has a label is certain to have it."""
        learner = self._learner
        rows = np.arange(len(learner.x) - len(self.end_use.weights), len(learner.x))
        forecasts = learner.forecasts(labels, rows)
        if settled:
            forecasts[list(labels.of_row)] = self.answers.certain([*labels.of_row.values()])
        return forecasts

    def _importance(self, table: Table) -> Floats:
        place = f"{self._origin}: decision.importance"
        return self.pool.amounts(self._settings.decision.importance, place, table)
