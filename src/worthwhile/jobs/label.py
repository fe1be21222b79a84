"""Label studies: a pool of rows, a payoff table, and sources that sell labels."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, threads_for
from worthwhile.errors import WorthwhileError, listed
from worthwhile.inputs.cells import text
from worthwhile.inputs.columns import Conventions
from worthwhile.inputs.tables import Table, as_table
from worthwhile.jobs.additions import additions
from worthwhile.jobs.audit import draw_audit, in_audit, score_audit
from worthwhile.jobs.base import Assessment, Audit, Entry, Request
from worthwhile.jobs.end_use import end_use, payoff_table
from worthwhile.jobs.history import Event, History, Record
from worthwhile.jobs.labels import LabelBook, Labels
from worthwhile.jobs.learner import Learner, check_belief
from worthwhile.jobs.pool import Pool, item_ids
from worthwhile.jobs.settings import LabelSettings
from worthwhile.value.planner import Planner
from worthwhile.value.policies import check_policy
from worthwhile.value.situation import Situation

MAX_BATCH = 1000
ANSWERS_TO_MISS_AN_OUTCOME = 10


class LabelJob:
    """See `Job`. Messages about the settings name `origin`."""

    noun = "label"

    def __init__(self, settings: LabelSettings, origin: str) -> None:
        self._settings, self._origin = settings, origin
        self._policy = check_policy(settings.policy, origin)
        self.decision = payoff_table(settings.decision, origin)
        if settings.belief is not None:
            check_belief(settings.belief, self.decision.outcomes, origin)
            self.decision = self.decision.ordered(settings.belief.outcomes)
        self.choices = list(self.decision.outcomes)
        self.answer_columns = {"answer": self.choices}
        self.conventions = Conventions(settings.data.decimal)
        self.pool = Pool(settings.data)
        self.book = LabelBook(self.pool, self.decision.outcomes)
        self.end_use = end_use(settings, self.pool, origin)
        self._sources = list(settings.sources)
        self._prices = np.array(
            [
                self.pool.amounts(source.cost, f"{origin}: sources.{name}.cost")
                for name, source in settings.sources.items()
            ]
        )
        self._learner = Learner(settings.belief, self.pool, self.end_use.inputs, self.choices)

    def ask(self, history: History, request: Request) -> list[Event]:
        labels = self.book.read(history)
        prices = self._open_prices(history, labels, request.source)
        if request.audit:
            return self._audit(history, labels, prices, request)
        return self._ask(history, labels, prices, request, self._policy)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        return list(additions(self.pool, self.book, history, frame, cost, now))

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: a label is about its row, so it takes no `at`.")
        return Entry(self.decision.outcomes[self.book.position(typed.answer, place)])

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        answers = table.cells[table.column("answer", "the answers")].tolist()
        return [Entry(answer) if text(answer) else None for answer in answers]

    def subjects(self, records: list[Record]) -> list[tuple[str | None, dict[str, Any]]]:
        return [(self.pool.items[row], self.pool.x(row)) for row in self.book.locator.rows(records)]

    def assess(self, history: History, room: float) -> Assessment:
        labels = self.book.read(history)
        prices = self._open_prices(history, labels, None).min(axis=0)
        situation = self._situation(history, labels, prices, room)
        with threads_for(len(labels.of_row)):
            can_ask = len(situation.candidates) > 0
            plan = self._planner(history, situation, self._policy).outlook if can_ask else None
            forecasts = self._target_forecasts(labels, self.end_use.settles)
        payoff = self.end_use.weights @ self.decision.payoff(forecasts)
        audit = self._audit_result(history, labels)
        affordable = can_ask or not np.isfinite(prices).any()
        return Assessment(
            plan, affordable, labels.count, float(payoff), audit, self._warnings(labels)
        )

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        labels, pool, decision = self.book.read(history), self.pool, self.decision
        if frame is None:
            table = pool.table if self.end_use.locked is None else self.end_use.locked
            forecasts = self._target_forecasts(labels, settled=self.end_use.locked is None)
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
        chances = decision.chances(forecasts)
        # Seeded by the rows too, or rows decided one at a time would all get the same draw.
        first = zlib.crc32(ascii([*index[:1], *table.cells[:1].to_numpy().tolist()]).encode())
        rng = np.random.default_rng([self._settings.seed, history.length, first])
        draws = rng.random((len(table), 1))
        taken = np.minimum((chances.cumsum(axis=1) <= draws).sum(axis=1), len(decision.actions) - 1)
        columns = {
            "action": np.take(decision.actions, taken),
            "expected_payoff": self._importance(table) * decision.payoff(forecasts),
            **{f"p_{name}": p for name, p in zip(decision.outcomes, forecasts.T, strict=True)},
        }
        if decision.strategy == "mixed":
            columns |= {f"chance_{a}": p for a, p in zip(decision.actions, chances.T, strict=True)}
        return pd.DataFrame(columns, index=index)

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
            decision=self.decision,
            x=self._learner.x,
            candidates=candidates,
            costs=prices[candidates],
            targets=targets + len(self._learner.x) - len(weights),
            weights=weights[targets],
            pending=np.array([row for row in pending if row not in labels.of_row], dtype=int),
            settles=settles,
            room=room,
        )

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
        with threads_for(len(labels.of_row)):
            picks = self._planner(history, situation, policy).batch(request.count, request.force)
            forecasts = self._learner.forecasts(labels, [pick.row for pick in picks])
        return [
            Event(
                "asked",
                history.next_query + n,
                request.now,
                source=self._sources[prices[:, pick.row].argmin()],
                cost=pick.cost,
                forecast={"value": pick.value, "probabilities": self._named(forecasts[n])},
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
        answers = labels.count - len(labels.of_row.keys() & drawn.keys())
        notes = {
            queries[row]: {
                "probabilities": self._named(p),
                "answers": answers,
                "with": queries[new],
            }
            for (row, new), p in zip(drawn.items(), forecasts, strict=True)
        }
        return asked + [Event("audited", n, request.now, forecast=notes[n]) for n in notes]

    def _audit_result(self, history: History, labels: Labels) -> Audit | None:
        records = [r for r in history.having("answered") if in_audit(history, r, "answered")]
        rows = self.book.locator.rows(records)
        # With locked targets, importance is about them and not about the rows audited.
        weighed = records and self.end_use.locked is None
        importance = self._importance(self.pool.table) if weighed else np.ones(len(self.pool))
        answers = [labels.of_row[row] for row in rows]
        return score_audit(self.decision, records, answers, importance[rows], importance)

    def _warnings(self, labels: Labels) -> list[str]:
        warnings = []
        seen = {*labels.of_row.values(), *(answer for _, answer in labels.outside)}
        unseen = [name for n, name in enumerate(self.choices) if n not in seen]
        if unseen and labels.count >= ANSWERS_TO_MISS_AN_OUTCOME:
            warnings.append(
                f"No answer so far is {listed(unseen)}, so the model cannot recognise that. If you "
                "know of such rows, `add` a few."
            )
        if labels.overruled:
            warnings.append(
                f"The pool's column {self.pool.known!r} overrules the answers to "
                f"{listed(labels.overruled)}."
            )
        return warnings

    def _target_forecasts(self, labels: Labels, settled: bool) -> Floats:
        """If `settled`, a target that has a label is certain to have it."""
        learner = self._learner
        rows = np.arange(len(learner.x) - len(self.end_use.weights), len(learner.x))
        forecasts = learner.forecasts(labels, rows)
        if settled:
            certain = np.eye(len(self.decision.outcomes))
            forecasts[list(labels.of_row)] = certain[list(labels.of_row.values())]
        return forecasts

    def _importance(self, table: Table) -> Floats:
        place = f"{self._origin}: decision.importance"
        return self.pool.amounts(self._settings.decision.importance, place, table)

    def _named(self, probabilities: Floats) -> dict[str, float]:
        return dict(zip(self.decision.outcomes, probabilities.tolist(), strict=True))
