"""Label studies: a pool of rows, a payoff table, and sources that sell labels."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints, threads_for
from worthwhile.beliefs import Belief, Observations, ProbitProcess
from worthwhile.errors import InputError, WorthwhileError, listed
from worthwhile.inputs.cells import key
from worthwhile.inputs.tables import as_table
from worthwhile.jobs.audit import score_audit
from worthwhile.jobs.base import Assessment, Request
from worthwhile.jobs.end_use import end_use, payoff_table
from worthwhile.jobs.history import Event, History, Record
from worthwhile.jobs.labels import LabelBook, Labels
from worthwhile.jobs.pool import Pool, item_ids
from worthwhile.jobs.settings import Settings
from worthwhile.value.planner import Pick, Planner
from worthwhile.value.policies import check_policy
from worthwhile.value.situation import Situation

MAX_BATCH = 1000


class LabelJob:
    """See `Job`. Messages about the settings name `origin`."""

    noun = "label"

    def __init__(self, settings: Settings, origin: str) -> None:
        self._settings, self._origin = settings, origin
        self._policy = check_policy(settings.policy, origin)
        self.decision = payoff_table(settings.decision, origin)
        if settings.belief is not None:
            _check_belief(settings.belief, self.decision.outcomes, origin)
            self.decision = self.decision.ordered(settings.belief.outcomes)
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
        self._latest: tuple[Any, Belief] | None = None

    def ask(self, history: History, request: Request) -> list[Event]:
        labels = self.book.read(history)
        prices = self._open_prices(history, labels, request.source)
        drawn: dict[int, Record | None] = {}
        if request.audit:
            drawn = self._draw(history, labels, prices.min(axis=0), request)
            rows = [row for row, record in drawn.items() if record is None]
            prices = np.where(np.isin(np.arange(len(self.pool)), rows), prices, np.inf)
        situation = self._situation(history, labels, prices.min(axis=0), request.room)
        if min(request.count, len(situation.candidates)) > MAX_BATCH:
            raise WorthwhileError(f"Ask for at most {MAX_BATCH:,} labels at a time.")
        if not len(situation.candidates):
            return []
        with threads_for(len(labels.of_row)):
            planner = self._planner(history, situation, "random" if request.audit else self._policy)
            picks = planner.batch(request.count, request.force or request.audit)
            events = self._asked(picks, history, situation, prices, request.now)
            if not request.audit:
                return events
            queries = {row: record.opening.query for row, record in drawn.items() if record}
            queries |= {pick.row: event.query for pick, event in zip(picks, events, strict=True)}
            return events + self._audited(queries, labels, request.now)

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        return self.book.additions(history, frame, cost, now)

    def answer(self, typed: Any, place: str) -> str:
        return self.decision.outcomes[self.book.position(typed, place)]

    def subjects(self, records: list[Record]) -> list[tuple[str | None, dict[str, Any]]]:
        return [(self.pool.items[row], self.pool.x(row)) for row in self.book.locator.rows(records)]

    def assess(self, history: History, room: float) -> Assessment:
        labels = self.book.read(history)
        prices = self._open_prices(history, labels, None).min(axis=0)
        situation = self._situation(history, labels, prices, room)
        with threads_for(len(labels.of_row)):
            can_ask = len(situation.candidates) > 0
            plan = self._planner(history, situation, self._policy).outlook if can_ask else None
            payoff = self.end_use.weights @ self.decision.payoff(self._target_forecasts(labels))
        audited = [record for record in history.having("answered") if record.audit]
        importance = self._importance if audited else np.ones(1)
        audit = score_audit(
            self.decision, audited, importance[self.book.locator.rows(audited)], importance
        )
        warnings = []
        if labels.overruled:
            warnings.append(
                f"The pool's column {self.pool.known!r} overrules the answers to "
                f"{listed(labels.overruled)}."
            )
        affordable = can_ask or not np.isfinite(prices).any()
        return Assessment(plan, affordable, labels.count, float(payoff), audit, warnings)

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        labels, pool, decision = self.book.read(history), self.pool, self.decision
        if frame is None:
            table = pool.table if self.end_use.locked is None else self.end_use.locked
            forecasts = self._target_forecasts(labels)
        else:
            table = as_table(frame, "the rows to decide")
            forecasts = (
                self._belief(labels).predict(self._encode(pool.inputs_of(table))).probabilities
            )
        if frame is None or not isinstance(frame, pd.DataFrame):
            index = pd.Index(item_ids(table, table.find(pool.id) if pool.id else None), name="item")
        else:
            index = frame.index
        place = f"{self._origin}: decision.importance"
        importance = pool.amounts(self._settings.decision.importance, place, table)
        chances = decision.chances(forecasts)
        draws = np.random.default_rng([self._settings.seed, history.length]).random((len(table), 1))
        taken = np.minimum((chances.cumsum(axis=1) <= draws).sum(axis=1), len(decision.actions) - 1)
        columns = {
            "action": np.take(decision.actions, taken),
            "expected_payoff": importance * decision.payoff(forecasts),
            **{f"p_{name}": p for name, p in zip(decision.outcomes, forecasts.T, strict=True)},
        }
        if decision.strategy == "mixed":
            columns |= {f"chance_{a}": p for a, p in zip(decision.actions, chances.T, strict=True)}
        return pd.DataFrame(columns, index=index)

    def _open_prices(self, history: History, labels: Labels, source: str | None) -> Floats:
        """What each source charges for each row, (sources, rows); infinite where it can't be asked."""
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
        weights, settles = self.end_use.weights.copy(), np.zeros(len(self._x))
        if self.end_use.settles:
            weights[list(labels.of_row)] = 0
            settles = weights
        targets = np.flatnonzero(weights)
        candidates = np.flatnonzero(np.isfinite(prices) & (prices <= room))
        pending = self.book.locator.rows(history.having("pending"))
        return Situation(
            belief=self._belief(labels),
            decision=self.decision,
            x=self._x,
            candidates=candidates,
            costs=prices[candidates],
            targets=targets + len(self._x) - len(weights),
            weights=weights[targets],
            pending=np.array([row for row in pending if row not in labels.of_row], dtype=int),
            settles=settles,
            room=room,
        )

    def _planner(self, history: History, situation: Situation, policy: str) -> Planner:
        return Planner(situation, policy, (self._settings.seed, history.length))

    def _asked(
        self, picks: list[Pick], history: History, situation: Situation, prices: Floats, now: float
    ) -> list[Event]:
        if not picks:
            return []
        forecasts = situation.probabilities(np.array([pick.row for pick in picks]))
        return [
            Event(
                "asked",
                history.next_query + n,
                now,
                source=self._sources[prices[:, pick.row].argmin()],
                cost=pick.cost,
                forecast={"value": pick.value, "probabilities": self._named(forecasts[n])},
                **self.book.locator.describe(pick.row),
            )
            for n, pick in enumerate(picks)
        ]

    def _draw(
        self, history: History, labels: Labels, prices: Floats, request: Request
    ) -> dict[int, Record | None]:
        """Rows in random order, until enough of them need a new query.

        The rows that the study chose are the hard ones. Passing over them would flatter the audit,
        so one that is drawn comes with the query that it already has.
        """
        pending = history.having("pending")
        chosen = dict(zip(self.book.locator.rows(pending), pending, strict=True))
        if not self.end_use.settles:
            chosen |= labels.asked
        drawn: dict[int, Record | None] = {}
        wanted, room = request.count, request.room
        rng = np.random.default_rng([self._settings.seed, history.length, 100])
        for row in rng.permutation(len(prices)).tolist():
            if row in chosen and not chosen[row].audit:
                drawn[row] = chosen[row]
            elif np.isfinite(prices[row]):
                if prices[row] > room:  # going on to a cheaper row would bias the sample
                    break
                drawn[row], wanted, room = None, wanted - 1, room - prices[row]
                if not wanted:
                    break
        return drawn

    def _audited(self, queries: dict[int, int], labels: Labels, now: float) -> list[Event]:
        """Record a forecast for each drawn row, from a belief that has not seen its answer."""
        belief = self._belief(labels, without=queries.keys())
        forecasts = belief.predict(self._x.take(np.array(list(queries)))).probabilities
        answers = labels.count - len(labels.of_row.keys() & queries.keys())
        return [
            Event(
                "audited",
                query,
                now,
                forecast={"probabilities": self._named(p), "answers": answers},
            )
            for query, p in zip(queries.values(), forecasts, strict=True)
        ]

    def _target_forecasts(self, labels: Labels) -> Floats:
        rows: Ints = np.arange(len(self._x) - len(self.end_use.weights), len(self._x))
        forecasts = np.array(self._belief(labels).predict(self._x.take(rows)).probabilities, float)
        if self.end_use.locked is None:
            certain = np.eye(len(self.decision.outcomes))
            forecasts[list(labels.of_row)] = certain[list(labels.of_row.values())]
        return forecasts

    def _belief(self, labels: Labels, without: Collection[int] = ()) -> Belief:
        told = [
            (row, y, row in labels.asked) for row, y in labels.of_row.items() if row not in without
        ]
        if self._latest is None or self._latest[0] != (told, labels.outside):
            belief = self._prior
            if labels.outside:
                inputs, answers = zip(*labels.outside, strict=True)
                table = as_table(pd.DataFrame(list(inputs), dtype=object), "the added rows")
                x = self._encode(self.pool.inputs_of(table))
                belief = belief.update(Observations(x, np.array(answers)))
            if told:
                rows, y, chosen = map(np.array, zip(*told, strict=True))
                belief = belief.update(Observations(self._x.take(rows), y, chosen))
            self._latest = (told, labels.outside), belief
        return self._latest[1]

    @cached_property
    def _prior(self) -> Belief:
        if self._settings.belief is not None:
            return self._settings.belief
        return ProbitProcess(self.pool.inputs, self.decision.outcomes, kinds=self.pool.kinds)

    @cached_property
    def _x(self) -> Any:
        """The pool's rows, and after them any locked targets."""
        return self._encode(pd.concat([self.pool.inputs, self.end_use.inputs], ignore_index=True))

    @cached_property
    def _importance(self) -> Floats:
        place = f"{self._origin}: decision.importance"
        return self.pool.amounts(self._settings.decision.importance, place)

    def _encode(self, inputs: pd.DataFrame) -> Any:
        return self._prior.encode(inputs) if hasattr(self._prior, "encode") else inputs

    def _named(self, probabilities: Floats) -> dict[str, float]:
        return dict(zip(self.decision.outcomes, probabilities.tolist(), strict=True))


def _check_belief(belief: Any, outcomes: tuple[str, ...], origin: str) -> None:
    if not isinstance(belief, Belief):
        raise InputError(
            f"{origin}: a label study has no [belief] keys. In Python, `belief` takes an object with "
            "`outcomes`, `update` and `predict`."
        )
    if sorted(map(key, belief.outcomes)) != sorted(map(key, outcomes)):
        raise InputError(
            f"{origin}: the belief's outcomes ({listed(belief.outcomes)}) are not those of the "
            f"payoff table ({listed(outcomes)})."
        )
