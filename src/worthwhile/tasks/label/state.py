"""Label studies whose sources can be wrong. A query is a row and a source."""

from dataclasses import replace
from typing import Any

import numpy as np

from worthwhile.acquisition.pool.problem import Pick
from worthwhile.acquisition.pool.screening import Survey, returns
from worthwhile.acquisition.pool.state import Decision, Situation
from worthwhile.acquisition.pool.votes import Auction, Bids, Stakes
from worthwhile.acquisition.queue import Queue, affordable
from worthwhile.arrays import Floats, Ints, threads_for
from worthwhile.beliefs.annotators.confusion import Votes
from worthwhile.core.forecast import Futures
from worthwhile.decisions import PayoffTable
from worthwhile.errors import InputError, WorthwhileError
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History
from worthwhile.tasks.base import Assessment, Request
from worthwhile.tasks.label.additions import additions
from worthwhile.tasks.label.cautions import about_the_answers
from worthwhile.tasks.label.labels import Labels
from worthwhile.tasks.label.task import MAX_BATCH, LabelTask
from worthwhile.tasks.label.votes import BallotBook, Count
from worthwhile.tasks.settings import LabelSettings

BID_CELLS, LEAST_BID = 2**24, 256


class PanelJob(LabelTask):
    """See `Task`."""

    book: BallotBook

    def __init__(self, settings: LabelSettings, origin: str, cache: Cache | None = None) -> None:
        super().__init__(settings, origin, cache)
        if not isinstance(self.decision, PayoffTable) or self.book.half_life:
            raise InputError(
                f"{origin}: `accuracy` is for classes that do not drift. For a number, the belief "
                "learns how noisy the answers are."
            )
        self._table, self.learner.is_lazy = self.decision, False  # every row needs its prior
        self._teaches = bool(self.pool.kinds or settings.belief or not self.end_use.settles)
        learner = self.learner if self._teaches else None
        self.book = BallotBook(self.book, len(self.pool), settings.sources, learner, origin)
        self._repeats = np.array([source.repeats for source in settings.sources.values()])

    def ask(self, history: History, request: Request) -> list[Event]:
        if request.audit:
            raise WorthwhileError("An audit needs every source to be right: `accuracy = 1.0`.")
        request.check_size(len(self.pool), MAX_BATCH, self.noun)
        round_ = _Round(self, history, request.source, request.room)
        picks = round_.batch(int(min(request.count, self.slots(history))), request.force)
        return [
            self.query(history, request, n, source, pick, round_.chances[pick.row])
            for n, (pick, source) in enumerate(picks)
        ]

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        return list(
            additions(self.pool, self.book, history, frame, cost, now, self.settings.sources)
        )

    def assess(self, history: History, room: float) -> Assessment:
        round_, count = _Round(self, history, None, room), self.book.count(history)
        labels, is_open = count.labels, len(round_.rows) > 0
        forced = None if self.slots(history) else self.at_limit()
        return Assessment(
            round_.planner().outlook if is_open and not forced else None,
            is_open or round_.is_exhausted,
            labels.count,
            self.expected_payoff(labels),
            warnings=self.warnings(history) + about_the_answers(labels, self.book, self.pool.known),
            forced=forced,
            abilities=dict(zip(count.sources, count.crowd.abilities().tolist(), strict=True)),
        )

    def futures(self, history: History, room: float, gain: float) -> Futures:
        round_ = _Round(self, history, None, room)
        if not (len(round_.rows) and self.slots(history)):
            return Futures.none()
        planner = round_.planner()
        futures = planner.futures() if isinstance(planner, Queue) else planner.futures(gain)
        forecasts = self.target_forecasts(round_.count.labels, self.end_use.settles)
        return replace(futures, stake=float(self.end_use.weights @ self._table.evpi(forecasts)))

    def warnings(self, history: History) -> list[str]:
        return super().warnings(history) if self._teaches else self.book.locator.warnings(history)

    def target_forecasts(self, labels: Labels, settled: bool) -> Floats:
        """The `labels` are the latest read."""
        if not settled:
            return super().target_forecasts(labels, False)
        count = self.book.latest
        return count.crowd.chances(self.priors(count))[: len(self.pool)]

    def priors(self, count: Count) -> Floats:
        """For all the crowd's items."""
        priors = count.priors.copy()
        if self._teaches:
            rows = np.flatnonzero(np.isnan(priors[: len(self.pool), 0]))
            priors[rows] = self.learner.forecasts(count.labels, rows)
        return priors

    def open_prices(self, history: History, labels: Labels, source: str | None) -> Floats:
        """A row whose class is known can still be a check on a source."""
        prices = super().open_prices(history, replace(labels, of_row={}), source)
        votes, is_exact = self.book.count(history).crowd.votes, self._is_exact
        is_once = np.append(~self._repeats, False)[np.minimum(votes.source, len(self.sources))]
        once = is_once & (votes.item < len(self.pool))
        prices[votes.source[once], votes.item[once]] = np.inf
        prices[np.ix_(is_exact, [*labels.of_row])] = np.inf
        return prices

    def worth_of_answers(
        self,
        history: History,
        forecast: Floats,
        decision: Decision,
        importance: float,
        later: float,
    ) -> Floats:
        crowd, none = self.book.count(history).crowd, np.empty(0, int)
        alone = replace(crowd, votes=Votes(none, none, none, 1), readings=crowd.readings[:0])
        stakes = Stakes(self._table, np.array([importance]), later / _variances(forecast))
        auction = Auction(alone, forecast, stakes, np.zeros(len(crowd.shares), bool))
        return auction.values(np.zeros(1, int))[0, : len(self.sources)]

    def after_answer(self, history: History, forecast: Floats, source: Any, label: Any) -> Floats:
        count = self.book.count(history)
        if source not in count.sources:
            return self.answers.certain([label])
        joint = forecast * count.crowd.confusions[count.sources.index(source), :, label]
        return joint / joint.sum()

    @property
    def _is_exact(self) -> list[bool]:
        return [source.accuracy == 1 for source in self.settings.sources.values()]


class _Round:
    """The `rows` that are worth a look, each with the bid of its best source."""

    def __init__(self, task: PanelJob, history: History, source: str | None, room: float) -> None:
        self._task, self._history, self._room = task, history, room
        self.count = count = task.book.count(history)
        self._rng = np.random.default_rng([task.settings.seed, history.length, 7])
        prices, priors = task.open_prices(history, count.labels, source), task.priors(count)
        self.is_exhausted, self.chances = not np.isfinite(prices).any(), count.crowd.chances(priors)
        prices[prices > room] = np.inf
        self.rows = self._rng.permutation(np.flatnonzero(np.isfinite(prices).any(axis=0)))
        if not len(self.rows):
            return
        weights, self._taught = np.zeros((2, len(priors)))
        if task.end_use.settles:
            weights[: len(task.pool)] = task.end_use.weights
        if task._teaches:
            self._situation = self._teaching(prices.min(axis=0), priors)
            with threads_for(len(count.labels.inside)):
                self._taught[self._situation.candidates] = np.nan_to_num(
                    Survey(self._situation, self._rng).values if len(self._situation.costs) else 0
                )
        self._variances = _variances(np.exp(count.crowd.log_priors(priors)))
        stakes = Stakes(task._table, weights, self._taught / self._variances)
        self.rows = self._screened(stakes, prices.min(axis=0))
        absent = len(count.sources) - len(prices)
        auction = Auction(count.crowd, priors, stakes, np.pad(task._repeats, (0, absent)))
        offered = np.pad(prices[:, self.rows].T, [(0, 0), (0, absent)], constant_values=np.inf)
        if task._policy == "random":
            lots = self._rng.random(offered.shape) * np.isfinite(offered)
            offered[lots < lots.max(axis=1, keepdims=True)] = np.inf
        reach = len(affordable(offered.min(axis=1), room, task.slots(history))) / len(self.rows)
        self._bids: Bids = auction.bids(self.rows, offered, reach)

    def planner(self) -> Any:
        bids = self._bids
        if not self._task._teaches:
            order = self._order()
            return Queue(bids.planned[order], bids.cost[order])
        shares, bonuses = np.zeros((2, len(self._situation.x)))
        shares[self.rows] = np.minimum(bids.resolved / self._variances[self.rows], 1)
        bonuses[self.rows] = (bids.planned - shares[self.rows] * self._taught[self.rows]).clip(0)
        situation = replace(
            self._situation, candidates=self.rows, costs=bids.cost, shares=shares, bonuses=bonuses
        )
        return self._task._planner(self._history, situation, self._task._policy)

    def batch(self, count: int, force: bool) -> list[tuple[Pick, int]]:
        """Each with its source. A value is that of the vote alone, without the plan it starts."""
        if not (count and len(self.rows)):
            return []
        bids, planner = self._bids, self.planner()
        if isinstance(planner, Queue):
            chosen = self._order()[: count if force else min(count, planner.paying)]
            picks = [Pick(int(self.rows[n]), bids.planned[n], float(bids.cost[n])) for n in chosen]
        else:
            with threads_for(len(self.count.labels.inside)):
                picks = planner.batch(count, force)
        position = {row: n for n, row in enumerate(self.rows.tolist())}
        return [
            (replace(pick, value=max(0.0, float(pick.value - ahead))), int(bids.source[n]))
            for pick in picks
            for n in [position[pick.row]]
            for ahead in [bids.planned[n] - bids.value[n]]
        ]

    def _order(self) -> Ints:
        """Where no vote is worth anything, the one that resolves most comes first."""
        bids, policy = self._bids, self._task._policy
        if policy == "evsi":
            keys = returns(bids.resolved, bids.cost), returns(bids.planned, bids.cost)
            order = np.lexsort(-np.array(keys))
        else:
            doubts = _variances(self.chances[self.rows]) * (policy != "random")
            order = np.argsort(-doubts, kind="stable")
        return order[affordable(bids.cost[order], self._room, self._task.slots(self._history))]

    def _teaching(self, prices: Floats, priors: Floats) -> Situation:
        """For answers that are right. A row's own votes leave less for others to teach about it."""
        task, labels = self._task, self.count.labels
        prices[[*labels.of_row]] = np.inf
        situation = task.situation(self._history, labels, prices, self._room)
        weights, targets = situation.weights, situation.targets
        if task.end_use.settles:
            left, whole = (task._table.evpi(own[targets]) for own in (self.chances, priors))
            weights = weights * np.minimum(1, (left + 1e-300) / (whole + 1e-300))
        return replace(situation, weights=weights, settles=0 * situation.settles)

    def _screened(self, stakes: Stakes, prices: Floats) -> Ints:
        """Those with most at stake, and a few of the surest, as checks."""
        most = max(LEAST_BID, MAX_BATCH, BID_CELLS // self.count.crowd.confusions.size)
        if len(self.rows) <= most or self._task._policy == "random":
            return self.rows[:most]
        rows, doubts = self.rows, _variances(self.chances[self.rows])
        own = stakes.weights[rows] * stakes.decision.evpi(self.chances[rows])
        order = np.argsort(
            -returns(own + stakes.lessons[rows] * doubts, prices[rows]), kind="stable"
        )
        surest = np.argsort(doubts, kind="stable")[:LEAST_BID]
        return rows[np.union1d(order[:most], surest)]


def _variances(chances: Floats) -> Floats:
    return np.maximum(1 - (chances**2).sum(axis=-1), 1e-9)
