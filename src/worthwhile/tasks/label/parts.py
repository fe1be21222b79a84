"""A label study's parts, assembled from its settings, and where they stand after a history."""

from functools import cached_property
from typing import Any

import numpy as np

from worthwhile.acquisition.pool.state import Decision, Situation
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs import Belief
from worthwhile.decisions import PayoffTable
from worthwhile.io.columns import Conventions
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import History, Record, State
from worthwhile.tasks.label.answers import Answers, Classes, Numbers
from worthwhile.tasks.label.end_use import end_use
from worthwhile.tasks.label.labels import LabelBook, Labels
from worthwhile.tasks.label.payoffs import decision_of, on_rows
from worthwhile.tasks.label.posterior import Learner
from worthwhile.tasks.label.priors import Prior
from worthwhile.tasks.label.subsample import Window
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.renaming import final_names
from worthwhile.tasks.settings import LabelSettings

MOST_OPENING = 10


class Desk:
    """Messages about the settings name `origin`."""

    def __init__(self, settings: LabelSettings, origin: str, cache: Cache | None = None) -> None:
        self.settings, self.origin = settings, origin
        self.conventions = Conventions(settings.data.decimal, encoding=settings.data.encoding)
        self.pool = pool = Pool(settings.data)
        self.decision = decision_of(settings.decision, pool, origin)
        outcomes = self.decision.outcomes if isinstance(self.decision, PayoffTable) else ()
        prior = Prior(settings.belief, pool, outcomes, settings.seed, origin, cache or Cache())
        renamed = final_names(settings.decision.renamed, outcomes, origin)
        self.plausible = prior.range
        self.answers: Answers = Numbers(self.conventions)
        if isinstance(self.decision, PayoffTable):
            self.decision = self.decision.ordered(prior.outcomes)
            self.answers = Classes(self.decision.outcomes, renamed)
        self.choices = list(self.answers.outcomes)
        self.book = LabelBook(pool, self.answers, prior.half_life)
        self.end_use = use = end_use(settings, pool, prior.half_life is not None, origin)
        self.targets = pool.table if use.locked is None else use.locked
        self.on_x = on_rows(
            self.decision, pool, pool.table, *[self.targets] * (use.inputs is not None)
        )
        self.sources = list(settings.sources)
        self.prices = self.prices_of(pool.table)
        self.learner = Learner(prior, pool, use.inputs)
        self.stream: tuple[Belief, Any] | None = None  # what offers under one belief share

    def decision_on(self, table: Table) -> Decision:
        return on_rows(self.decision, self.pool, table)

    def prices_of(self, table: Table) -> Floats:
        """(sources, rows)."""
        return np.array(
            [
                self.pool.amounts(source.cost, f"{self.origin}: sources.{name}.cost", table)
                for name, source in self.settings.sources.items()
            ]
        )

    def open_prices(self, history: History, labels: Labels, source: str | None) -> Floats:
        """Each source's price for each row, (sources, rows); infinite where it can't be asked."""
        prices, pending = self.prices.copy(), dict(self.located(history, "pending"))
        prices[:, [*labels.of_row, *pending]] = np.inf
        for row, record in self.located(history, "failed"):
            if record.opening.source in self.sources:
                prices[self.sources.index(record.opening.source), row] = np.inf
        prices[[source not in (None, name) for name in self.sources]] = np.inf
        return prices

    def situation(self, history: History, labels: Labels, prices: Floats, room: float) -> Situation:
        weights = self.end_use.weights.copy()
        settles: Floats = np.zeros(len(self.learner.x))
        if self.end_use.settles:
            weights[list(labels.of_row)] = 0
            settles = weights
        is_open = np.isfinite(prices) & (prices <= room)
        targets: Ints = np.flatnonzero(weights)
        candidates: Ints = np.flatnonzero(is_open)
        if self.learner.is_lazy:
            window, weights = self.window, weights.copy()
            weights[window.targets] *= window.factors
            targets = window.targets[weights[window.targets] > 0]
            candidates = window.candidates(is_open, labels.count)
        pending = dict(self.located(history, "pending"))
        return Situation(
            belief=self.learner.belief(labels),
            decision=self.on_x,
            x=self.learner.x,
            candidates=candidates,
            costs=prices[candidates],
            targets=targets + len(self.learner.x) - len(weights),
            weights=weights[targets],
            pending=np.array([row for row in pending if row not in labels.of_row], dtype=int),
            settles=settles,
            room=room,
            slots=self.slots(history),
            focus=Window.focus(labels.count) if self.learner.is_lazy else 1,
        )

    @cached_property
    def window(self) -> Window:
        """It favours cheap rows and, where an answer settles its row, those that matter most."""
        use, prices = self.end_use, self.prices.min(axis=0)
        sizes = 1 + use.weights / (use.weights.mean() or 1) if use.settles else 1
        promise = (sizes / (prices / (prices.mean() or 1) + 0.01)) ** 2
        return Window(use.weights, promise, self.settings.seed)

    def expected_payoff(self, labels: Labels) -> float:
        """Of the whole end use. In a large pool, its doubtful part is estimated on the window."""
        use, first = self.end_use, len(self.learner.x) - len(self.end_use.weights)
        if not self.learner.is_lazy:
            forecasts = self.target_forecasts(labels, use.settles)
            return float(use.weights @ self.decision_on(self.targets).payoff(forecasts))
        known = [*labels.of_row] * use.settles
        is_open = ~np.isin(self.window.targets, known)
        rows = np.append(self.window.targets[is_open], known).astype(int)
        forecasts = np.vstack(
            [
                self.learner.forecasts(labels, first + self.window.targets[is_open]),
                self.answers.certain([labels.of_row[row] for row in known]),
            ]
        )
        decision = self.on_x if isinstance(self.on_x, PayoffTable) else self.on_x.take(first + rows)
        factors = np.append(self.window.factors[is_open], np.ones(len(known)))
        return float(use.weights[rows] * factors @ decision.payoff(forecasts))

    def target_forecasts(self, labels: Labels, settled: bool) -> Floats:
        """If `settled`, a target that has a label is certain to have it."""
        learner = self.learner
        rows = np.arange(len(learner.x) - len(self.end_use.weights), len(learner.x))
        forecasts = learner.forecasts(labels, rows)
        if settled:
            forecasts[list(labels.of_row)] = self.answers.certain([*labels.of_row.values()])
        return forecasts

    def worth_of_answers(
        self,
        history: History,
        forecast: Floats,
        decision: Decision,
        importance: float,
        later: float,
    ) -> Floats:
        """Each source's on one row of a stream, whose right answer gains `later` on other rows."""
        return np.full(len(self.sources), importance * decision.evpi(forecast)[0] + later)

    def after_answer(self, history: History, forecast: Floats, source: Any, label: Any) -> Floats:
        """That row's forecast, once this source has answered."""
        return self.answers.certain([label])

    def importance(self, table: Table) -> Floats:
        place = f"{self.origin}: decision.importance"
        return self.pool.amounts(self.settings.decision.importance, place, table)

    def located(self, history: History, state: State) -> list[tuple[int, Record]]:
        """The pool's rows that have a query in this state. A stream's rows are not among them."""
        return self.book.locator.split(history, history.having(state))[0]

    def slots(self, history: History) -> float:
        """How many more labels may be asked for."""
        most, live = (
            self.settings.max_labels,
            history.having("pending", "answered", "failed", "undone"),
        )
        asked = sum(record.opening.kind == "asked" for record in live)
        return np.inf if most is None else max(0, most - asked)

    def opening(self, belief: Belief, labels: Labels, history: History) -> int | None:
        """How many more labels to buy before the belief is trusted. None once it is."""
        is_ready = all(getattr(belief, name, True) for name in ("has_scale", "is_checked"))
        if is_ready or labels.count >= MOST_OPENING:
            return None
        return max(0, MOST_OPENING - labels.count - len(history.having("pending")))
