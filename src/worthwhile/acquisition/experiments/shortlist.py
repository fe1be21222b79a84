"""One search of the space for the next experiment."""

from functools import cache, cached_property

import numpy as np

from worthwhile.acquisition.experiments import gittins
from worthwhile.acquisition.experiments.choice import best_settings
from worthwhile.acquisition.experiments.estimator import Estimator, Fantasies
from worthwhile.acquisition.experiments.search import apart, climb, distances
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats
from worthwhile.core.problem import PlannedQuery
from worthwhile.io.spaces import distinct

POLICIES = ("evsi", "gittins", "random")
SHORTLIST, BY_INDEX = 32, 8
TARGETS = 24
ROUNDS = 4
NEGLIGIBLE = 1e-5  # of the payoff's spread: a gain below this is none, even for a free experiment
EVPI_SHARE, MOST_QUERIES = 0.5, 40  # see `Shortlist.merit`
_CLOSED = -1e200


class Shortlist:
    """A shortlist of `candidates`, with their `values` and `costs`.

    The estimator has imagined the state's pending answers. There are no candidates if nothing is
    open and affordable. The policy "spread" goes where nothing has been tried, for a belief that
    has no scale yet.
    """

    def __init__(
        self, state: ExperimentState, estimator: Estimator, policy: str, rng: np.random.Generator
    ) -> None:
        self.state, self._estimator, self._policy, self._rng = state, estimator, policy, rng
        settings, scores = best_settings(state, estimator, 1, rng)
        best = settings[scores.argmax(axis=1)]
        self.targets = distinct(np.vstack([best, apart(state.space, settings, scores[0], TARGETS)]))
        self._best = distinct(best)
        self._incumbent = np.maximum(
            estimator.expected(self._best).max(axis=1), state.adoption.floor
        )
        usable = scores[:, np.isfinite(scores[0])]
        self._spread = float(np.ptp(usable)) if usable.size else 0.0
        self.candidates, self.is_short_of_money = self._search()

    @cached_property
    def costs(self) -> Floats:
        return self.costs_after(self.candidates, self.state.trials.previous)

    @cached_property
    def values(self) -> Floats:
        return self.values_in(self._fantasies).mean(axis=0)

    @cached_property
    def scores(self) -> Floats:
        """The policy's ranking of the candidates, highest first.

        One step's value favours refining the best so far, which later finds often make moot. Where
        the Gittins index holds, it allows for that, so it orders the candidates that pay.
        """
        if self._policy != "evsi":
            return -np.arange(len(self.candidates), dtype=float)
        pays = self.values > self.costs
        if self._estimator.is_local and pays.any():
            index = self._index(self.candidates, self.costs + self.shadow_price, self._success)
            # The index alone prefers long shots, though safer runs also show where runs fail.
            return np.where(pays, np.minimum(index, index * self._success), -np.inf)
        return self.merit(self.values, self.costs)

    def query(self, position: int) -> PlannedQuery:
        """The candidate at this position, for the source that is cheapest there."""
        setting, state = self.candidates[position], self.state
        quotes = state.quotes(
            setting[None], state.trials.previous, lambda: self.shortfall(setting[None])
        )
        value, cost = float(self.values[position]), float(self.costs[position])
        return PlannedQuery(setting, int(quotes.argmin()), value, cost)

    def queries(
        self, settings: Floats, values: Floats, previous: Floats | None
    ) -> list[PlannedQuery]:
        """Queries with these values, priced as if they were run in this order."""
        if not len(settings):
            return []
        shortfall = cache(lambda: self.shortfall(settings))
        quotes = self.state.quotes(settings, previous, shortfall)
        if self.reads_previous:
            quotes[:, 1:] = self.state.quotes(settings, settings[:-1], shortfall).diagonal(1, 1, 2)
        return [
            PlannedQuery(setting, int(prices.argmin()), float(value), float(prices.min()))
            for setting, value, prices in zip(settings, values, quotes.T, strict=True)
        ]

    @cached_property
    def reads_previous(self) -> bool:
        """Whether the candidates' prices depend on the experiment before."""
        return bool((self.costs_after(self.candidates, self.candidates) != self.costs).any())

    def above_noise(self, gains: Floats) -> Floats:
        """The gains, with 0 for those that are negligible."""
        return np.where(gains > NEGLIGIBLE * self._spread, gains, 0)

    def merit(self, values: Floats, costs: Floats) -> Floats:
        """The return for the money, with the experiments that pay above 0 and the others below.

        Those that pay are also charged a shadow price for using up a query: a share of the EVPI,
        over the experiments left. Without that, the limit on their number would be
        used up on ones that are nearly free and nearly worthless.
        """
        alone = values / np.maximum(costs, 1e-150) - 1
        return np.where(values > costs, values / (costs + self.shadow_price), alone)

    def repeated(self, times: int) -> Floats:
        """The value of running each candidate that many times."""
        return self.values_in(self._fantasies, times).mean(axis=0)

    def fantasies(self, deep: bool) -> Fantasies:
        unproven = ~self.state.is_adoptable(self.candidates)
        return self._estimator.fantasies(self.candidates, self.targets, deep, self._rng, unproven)

    def values_in(self, fantasies: Fantasies, repeats: int = 1) -> Floats:
        """The candidates' values in each run, given that an experiment can fail."""
        return self.above_noise(fantasies.values(repeats) * self._success * self.state.discount)

    def costs_after(self, settings: Floats, previous: Floats | None) -> Floats:
        return self.state.quotes(settings, previous, lambda: self.shortfall(settings)).min(axis=0)

    def shortfall(self, settings: Floats) -> Floats:
        """How much less one use of each setting is expected to pay than the best (§10.3.5)."""
        behind = (self._incumbent[:, None] - self._estimator.expected(settings)).mean(axis=0)
        return np.maximum(behind, 0) / (self.state.adoption.uses or 1)

    def improvement(self, settings: Floats) -> Floats:
        """Pandora's expected improvement over the best that is in hand."""
        gains = gittins.improvement(*self._boxes(settings), 0) * self.state.success(settings)
        return self.above_noise(gains)

    @cached_property
    def shadow_price(self) -> float:
        """What it costs to use up one of the study's queries. See `merit`."""
        forecast = self._estimator.forecast(self.targets, True, self._rng)
        evpi = forecast.weights @ forecast.payoffs.max(axis=1) - forecast.expected.max()
        return max(EVPI_SHARE * float(evpi) / min(self.state.budget.queries, MOST_QUERIES), 1e-150)

    @cached_property
    def _fantasies(self) -> Fantasies:
        return self.fantasies(deep=False)

    @cached_property
    def _success(self) -> Floats:
        return self.state.success(self.candidates)

    def _search(self) -> tuple[Floats, bool]:
        state, space, rng, count = self.state, self.state.askable, self._rng, self._estimator.sweep
        starts = [space.opening_sample(count, rng)]
        rounds = 0 if space.is_all(starts[0]) else ROUNDS
        if rounds and self._policy != "random":
            around = self.targets[rng.integers(len(self.targets), size=count // 2)]
            starts += [self._best, space.near(around, rng)]
            starts.append(space.allowed(state.trials.answered[-count // 2 :]))
            if state.trials.previous is not None:
                # An experiment is often cheap only if it is close to the last, or shares inputs.
                starts += [
                    space.allowed(state.trials.previous[None]),
                    space.near(np.tile(state.trials.previous, (count, 1)), rng),
                    space.blended(
                        np.vstack([around, starts[0][: count // 4]]), state.trials.previous, rng
                    ),
                ]
        settings, (scores, *index) = climb(
            space, self._scores, np.vstack(starts), rounds, count // 2, rng, elite=8
        )
        is_short = bool((scores > -np.inf).any())
        scores = np.where(scores > _CLOSED, scores, -np.inf)
        best = apart(space, settings, scores, SHORTLIST - BY_INDEX * len(index))
        if index:
            boldest = apart(space, settings, np.where(scores > -np.inf, index[0], scores), BY_INDEX)
            best = distinct(np.vstack([best, boldest]))
        if self._policy == "evsi" and len(best):
            # A confirming run of the setting to be adopted is always valued in full.
            adopted = self._best[:1]
            best = distinct(np.vstack([best, adopted[self._scores(adopted)[0] > _CLOSED]]))
        return best, is_short

    def _scores(self, settings: Floats) -> Floats:
        """The policy's scores and, in a second row if `scores` uses it, the index.

        A setting beyond the budget scores less the dearer it is, which leads to cheaper ones.
        """
        state = self.state
        costs, success = self.costs_after(settings, state.trials.previous), state.success(settings)
        if self._policy == "evsi":
            gains = self._estimator.screen(settings, self.targets) + self._proof(settings)
            scores = self.merit(gains * success, costs)
        elif self._policy == "gittins":
            scores = self._index(settings, costs, success)
        elif self._policy == "spread":
            scores = self._novelty(settings) * success / np.sqrt(costs + 1e-12)
        else:
            scores = np.zeros(len(settings))  # so the order of the random sample stands
        if self._policy == "evsi" and self._estimator.is_local:
            scores = np.vstack([scores, self._index(settings, costs + self.shadow_price, success)])
        scores = np.where(costs <= state.budget.money, scores, _CLOSED * (1 + costs))
        return np.atleast_2d(np.where(state.is_open(settings), scores, -np.inf))

    def _proof(self, settings: Floats) -> Floats:
        """The gain from merely showing that each setting works, so that it can be adopted."""
        gains, unproven = np.zeros(len(settings)), ~self.state.is_adoptable(settings)
        if unproven.any() and self.state.source is None:
            ahead = self._estimator.expected(settings[unproven]) - self._incumbent[:, None]
            gains[unproven] = np.maximum(ahead, 0).mean(axis=0)
        return gains

    def _index(self, settings: Floats, costs: Floats, success: Floats) -> Floats:
        least = np.maximum(costs, 10 * NEGLIGIBLE * self._spread)
        return gittins.index(*self._boxes(settings), least / np.maximum(success, 1e-9))

    def _boxes(self, settings: Floats) -> tuple[Floats, Floats]:
        """Prospects above what is in hand, and their weights: each (cases, settings)."""
        payoffs, weights = self._estimator.prospects(settings)
        weights = np.broadcast_to(weights.reshape(*payoffs.shape[:2], -1), payoffs.shape)
        above = payoffs - self._incumbent[:, None, None]
        return above.reshape(-1, len(settings)), weights.reshape(-1, len(settings)) / len(payoffs)

    def _novelty(self, settings: Floats) -> Floats:
        """The distance to the nearest setting tried, marked down toward the walls."""
        state, space = self.state, self.state.space
        unit, tried = (
            space.unit(settings),
            np.vstack([state.own.answered, state.own.failed, state.own.pending]),
        )
        numbers = unit[:, ~space.is_category]
        inside = 1 - 3 * ((numbers - 0.5) ** 2).sum(axis=1) / max(1, numbers.shape[1])
        gaps = distances(space, unit, space.unit(tried[-200:])).min(axis=1, initial=len(space.axes))
        return inside * (gaps + 1e-3)
