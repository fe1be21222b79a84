"""On-line optimize studies, in which each of a fixed number of trials really earns its payoff."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.experiments.estimator import paid
from worthwhile.acquisition.experiments.online import STARTS, Market, outcome
from worthwhile.arrays import Floats, blocks, threads_for
from worthwhile.beliefs.linear.kalman import KalmanBank
from worthwhile.core.belief import Observations
from worthwhile.core.forecast import Futures
from worthwhile.errors import InputError, WorthwhileError, listed
from worthwhile.io.axes import Axis, Choice
from worthwhile.io.spaces import distinct, keys
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.base import FAILED, Assessment, Entry, Request
from worthwhile.tasks.optimize.settings import OptimizeSettings
from worthwhile.tasks.optimize.state import INTERVAL, reported_names
from worthwhile.tasks.optimize.task import MAX_BATCH, OptimizeTask
from worthwhile.tasks.optimize.trials import Page

SAMPLE, DRAWS, CONTENDERS, MOST_PENDING = 256, 200, 20, 16
HEADROOM = 1.25


@dataclass(frozen=True, eq=False)
class Trading:
    """For a plot: the trials so far, and today's `outlook` along one `axis` through the best."""

    axis: Axis
    outcome: str
    trials: pd.DataFrame
    outlook: pd.DataFrame


class OnlineTask(OptimizeTask):
    """See `Task`. Results that were added count as trials in time, but earn nothing."""

    policies = ("evsi", "myopic", "thompson")

    def __init__(self, settings: OptimizeSettings, origin: str) -> None:
        belief, decision = settings.belief, settings.decision
        allowed = {"outcomes", "range", "counts", "half_life", "payoff", "horizon", "renamed"}
        given = belief.model_fields_set | decision.model_fields_set
        if others := sorted(given - allowed) + ["max_experiments"] * bool(settings.max_experiments):
            raise InputError(f"{origin}: a study with a `horizon` takes no {listed(others)}.")
        if belief.range is None or len(belief.outcomes) > 1:
            raise InputError(
                f"{origin}: a study with a `horizon` has one outcome, and needs its plausible "
                "values under [belief], as in range = [0, 100]."
            )
        super().__init__(settings, origin)
        self._horizon, ((low, self._high),) = decision.horizon or 0, self._prior.ranges  # type: ignore[union-attr]
        if belief.counts and not (low >= 0 and self._high <= 1e12):
            raise InputError(f"{origin}: belief.range: counts run from 0 to 1e12.")
        self._start = KalmanBank.of(self.space, low, self._high, belief.counts, belief.half_life)
        self._seen = np.empty((0, self.space.width + 1)), self._start
        for y in self.notebook.known[1][0]:
            self._check(y, "the `known` column")

    def ask(self, history: History, request: Request) -> list[Event]:
        if request.audit:
            raise WorthwhileError("Audits are for label studies.")
        page, events, room = self.notebook.read(history), list[Event](), request.room
        request.check_size(self._horizon - page.run, MAX_BATCH, self.noun)
        for n in range(min(request.count, self._horizon - page.run)):
            with threads_for(0):
                rng = np.random.default_rng([self._settings.seed, history.length, n])
                found = self._next(page, request.source, room, rng)
            if found is None:
                break
            setting, cost, value, _ = found
            judged = self._judged(page, setting[None]).iloc[0]
            moments = {
                m: {o: float(judged[f"{o}_{m}"]) for o in self.outcomes} for m in ("mean", "sd")
            }
            source = self._prices.cheapest(request.source, setting, page.previous, 0.0)
            about = self._about(setting, moments)
            events.append(request.query(history, n, source, cost, value, **about))
            pending, room = np.vstack([page.pending, setting]), room - cost
            page = replace(page, pending=pending, previous=setting, run=page.run + 1)
        return events

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        events = super().add(history, frame, cost, now)
        for event in (event for event in events if event.answer is not None):
            self._check(self.readings.stored(event.answer, "")[0], "the added table")
        return events

    def slots(self, history: History) -> float:
        return self._horizon - self.notebook.read(history).run

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        entry = super().entry(record, typed, place)
        if entry.answer is not FAILED:
            self._check(self.readings.stored(entry.answer, place)[0], place)
        return entry

    def assess(self, history: History, room: float) -> Assessment:
        page, rng = self.notebook.read(history), self._rng(history)
        left, earned = max(0, self._horizon - page.run), float(self._trials(history)["paid"].sum())
        with threads_for(0):
            found = self._next(page, None, room, rng) if left else None
            best = self._best(page, rng)
        ahead = self._judged(page, page.pending)["expected_payoff"].sum() + (
            found[3] if found else 0
        )
        forced = bool(found), f"{left:,} of the {self._horizon:,} trials are left."
        return Assessment(
            None,
            found is not None,
            len(page.answered),
            earned + float(ahead),
            warnings=self.warnings(history),
            forced=forced if found or not left else None,
            setting=self.space.cells(best),
            earned=earned,
        )

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        page = self.notebook.read(history)
        if frame is None:
            return self._judged(page, self._best(page, self._rng(history))[None])
        judged = self._judged(
            page, self.notebook.settings_in(self.conventions.read(frame, "the settings to judge"))
        )
        return judged.set_axis(frame.index) if isinstance(frame, pd.DataFrame) else judged

    def optimum(self, history: History) -> pd.DataFrame:
        _, settings, votes, _ = self._contest(
            self.notebook.read(history), None, np.inf, self._rng(history)
        )
        chances = pd.Series(votes).value_counts(normalize=True)
        return self.notebook.frame(settings[chances.index]).assign(chance_best=chances.to_numpy())

    def futures(self, history: History, room: float, gain: float) -> Futures:
        raise WorthwhileError(
            "An on-line study runs to its horizon. `status` says what it will pay."
        )

    def picture(self, history: History, first: Sequence[str]) -> Any:
        page, space = self.notebook.read(history), self.space
        at = space.names.index(self.readings.input_name(first[0], "the plot")) if first else 0
        axis, cut = space.axes[at], np.tile(self._best(page, self._rng(history)), (80, 1))
        cut[:, at] = axis.at(np.linspace(0, 1, len(cut)))
        outlook = self._judged(page, cut[np.unique(cut[:, at], return_index=True)[1]])
        if isinstance(axis, Choice):
            outlook[axis.name] = outlook[axis.name].astype(str)
        return Trading(axis, self.outcomes[0], self._trials(history), outlook)

    def warnings(self, history: History) -> list[str]:
        y, ((low, high),) = self.notebook.read(history).y, self._prior.ranges  # type: ignore[union-attr]
        if (np.abs(y - (low + high) / 2) > high - low).any():
            return ["Some answers lie well outside the declared `range`. Check them, or widen it."]
        return []

    def _next(
        self, page: Page, source: str | None, room: float, rng: np.random.Generator
    ) -> tuple[Floats, float, float, float] | None:
        """The setting, its cost, what its answer gains later, and what the trials left pay."""
        market, settings, votes, order = self._contest(page, source, room, rng)
        if not len(settings):
            return None
        kept = distinct(np.vstack([settings[order], page.pending[-MOST_PENDING:]]))
        market = replace(market, settings=kept)
        zeros = np.zeros(len(kept))
        costs = self._prices.lowest(source, kept, page.previous, lambda: zeros)
        later = self._prices.lowest(source, kept, kept, lambda: zeros).diagonal()
        nets = (market.expected - costs)[: len(order)]
        starts = {
            "evsi": np.union1d(np.arange(min(STARTS, len(order))), nets.argmax()),
            "myopic": np.array([nets.argmax()]),
            "thompson": np.flatnonzero(order == votes[0]),
        }[self._policy]
        pending = [[*keys(kept)].index(own) for own in keys(page.pending[-MOST_PENDING:])]
        left = self._horizon - page.run
        totals = market.totals(starts, later, np.array(pending, dtype=int), left, rng)
        best = int((nets[starts] + totals[:-1]).argmax())
        pick, value = starts[best], max(0.0, float(totals[best] - totals[-1]))
        gross = market.expected[pick] + totals[best] + (left - 1) * later[pick]
        return kept[pick], float(costs[pick]), value, float(gross)

    def _contest(
        self, page: Page, source: str | None, room: float, rng: np.random.Generator
    ) -> tuple[Market, Floats, Any, Any]:
        """The settings that can be asked, the one that each draw of the function favours, and
        those in contention: the first draw's, the likeliest, and a spread of the others.
        """
        market, sample = self._market(page), self.space.opening_sample(SAMPLE, rng)[: 4 * SAMPLE]
        if not self.space.is_all(sample) and len(page.answered):
            recent = page.answered[-16:]
            near = self.space.near(np.repeat(recent, 8, axis=0), rng)
            sample = distinct(np.vstack([self.space.allowed(recent), near, sample]))
        costs = self._prices.lowest(source, sample, page.previous, lambda: np.zeros(len(sample)))
        usable = (costs <= room) & ~np.isin(
            keys(sample), keys(np.vstack([page.failed, page.skipped]))
        )
        settings, costs = sample[usable], costs[usable]
        if not len(settings):
            return market, settings, np.empty(0, int), np.empty(0, int)
        y = outcome(market.filters, market.filters.draws(settings, DRAWS, rng), market.ceiling)
        nets = self._paid(settings, y) - costs
        votes, leaders = nets.argmax(axis=1), np.argsort(-nets.mean(axis=0), kind="stable")
        order = [votes[0], *leaders[:4], *votes[1:], *leaders[4:CONTENDERS]]
        return market, settings, votes, np.array([*dict.fromkeys(order)][:CONTENDERS])

    def _best(self, page: Page, rng: np.random.Generator) -> Floats:
        market, settings, _, order = self._contest(page, None, np.inf, rng)
        if not len(settings):
            raise WorthwhileError("Every setting has failed. `undo` a failure, or widen the space.")
        return settings[order[replace(market, settings=settings[order]).expected.argmax()]]

    def _market(self, page: Page) -> Market:
        """The belief goes on from the last one, if that saw the start of the same answers."""
        (seen, filters), told = self._seen, np.column_stack([page.answered, page.y[0]])
        if not np.array_equal(seen, told[: len(seen)]):
            seen, filters = seen[:0], self._start
        for y in told[len(seen) :, -1]:
            self._check(y, "The ledger")
        filters = filters.update(Observations(told[len(seen) :, :-1], told[len(seen) :, -1:]))
        self._seen = told, filters
        return Market(filters, told[:0, :-1], self._paid, HEADROOM * page.y.max(initial=self._high))

    def _judged(self, page: Page, settings: Floats) -> pd.DataFrame:
        """For the next trial. The interval is that of its mean payoff."""
        whole, names = self._market(page), reported_names(self.outcomes)
        parts = [
            pd.DataFrame(dict(zip(names, own, strict=True)))
            for own in self._figures(whole, page, settings)
        ]
        report = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
        return pd.concat([self.notebook.frame(settings), report], axis=1)

    def _figures(self, whole: Market, page: Page, settings: Floats) -> Iterator[list[Any]]:
        for part in blocks(len(settings), 2**14):
            market = replace(whole, settings=settings[part])
            draws = market.filters.draws(market.settings, DRAWS, np.random.default_rng(0))
            y, tried = outcome(market.filters, draws, market.ceiling), keys(page.answered)
            spread = *np.quantile(market.cases, INTERVAL, axis=0), y.mean(axis=0), y.std(axis=0)
            yield [market.expected, *spread, np.isin(keys(market.settings), tried), True]

    def _trials(self, history: History) -> pd.DataFrame:
        records = [r for r in history.having("answered") if r.opening.kind == "asked"]
        settings = self.notebook.settings(records)
        y = np.array([self.readings.stored(record.answer, record.id)[0] for record in records])
        frame = self.notebook.frame(settings).set_axis(range(1, len(y) + 1))
        return frame.assign(**{self.outcomes[0]: y}).join(
            pd.Series(self._paid(settings, y), frame.index, name="paid")
        )

    def _paid(self, settings: Floats, y: Floats) -> Floats:
        payoffs = paid(self.space, self.adoption, settings, y[None])
        if np.isnan(payoffs).any():
            odd = np.broadcast_to(y, payoffs.shape)[np.isnan(payoffs)][0]
            raise InputError(f"{self.adoption.payoff.place} is not a number where y is {odd:.4g}.")
        return payoffs

    def _check(self, y: float, place: str) -> None:
        if self._start.counts and not (0 <= y <= 1e12 and y == round(y)):
            raise InputError(f"{place}: a count is a whole number from 0 to 1e12, not {y:g}.")
