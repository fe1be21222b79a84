"""One search of the space for the next experiment."""

from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments import gittins
from worthwhile.acquisition.experiments.choice import leaders
from worthwhile.acquisition.experiments.estimator import Route, Runs
from worthwhile.acquisition.experiments.search import apart, climb, distances
from worthwhile.acquisition.experiments.state import Bench
from worthwhile.arrays import Floats
from worthwhile.io.spaces import distinct

POLICIES = ("evsi", "gittins", "random")
SHORTLIST, BY_INDEX = 32, 8
TARGETS = 24
ROUNDS = 4
NEGLIGIBLE = 1e-5  # of the payoff's spread: a gain below this is none, even for a free experiment
SLOT_SHARE, MOST_SLOTS = 0.5, 40  # see `Proposal.merit`
_CLOSED = -1e200


class Proposal:
    """A shortlist of `candidates`, with their `values` and `costs`, for a route that has imagined
    the bench's pending answers. There are none if nothing is open and affordable.

    The policy "spread" goes where nothing has been tried, for a belief that has no scale yet.
    """

    def __init__(self, bench: Bench, route: Route, policy: str, rng: np.random.Generator) -> None:
        self.bench, self._route, self._policy, self._rng = bench, route, policy, rng
        settings, scores = leaders(bench, route, 1, rng)
        best = settings[scores.argmax(axis=1)]
        self.targets = distinct(np.vstack([best, apart(bench.space, settings, scores[0], TARGETS)]))
        self._best = distinct(best)
        self._bar = np.maximum(route.expected(self._best).max(axis=1), bench.adoption.floor)
        usable = scores[:, np.isfinite(scores[0])]
        self._spread = float(np.ptp(usable)) if usable.size else 0.0
        self.candidates, self.is_short_of_money = self._search()

    @cached_property
    def costs(self) -> Floats:
        return self.costs_after(self.candidates, self.bench.previous)

    @cached_property
    def values(self) -> Floats:
        return self.worth(self._runs).mean(axis=0)

    @cached_property
    def pick(self) -> int:
        """The position of the candidate to ask about.

        One step's value favours refining the best so far, which later finds often make moot. Where
        the Gittins index holds, it allows for that, so it orders the candidates that pay.
        """
        if self._policy != "evsi":
            return 0
        pays = self.values > self.costs
        if self._route.is_local and pays.any():
            index = self._index(self.candidates, self.costs + self._slot_price, self._success)
            return int(np.where(pays, index, -np.inf).argmax())
        return int(self.merit(self.values, self.costs).argmax())

    def merit(self, values: Floats, costs: Floats) -> Floats:
        """The return for the money, with the experiments that pay above 0 and the others below.

        Those that pay are also charged for their place in the queue: a share of what there is to
        learn (the EVPI), over the experiments left. Without that, the limit on their number would
        be used up on ones that are nearly free and nearly worthless.
        """
        alone = values / np.maximum(costs, 1e-150) - 1
        return np.where(values > costs, values / (costs + self._slot_price), alone)

    def repeated(self, times: int) -> Floats:
        """The value of running each candidate that many times."""
        return self.worth(self._runs, times).mean(axis=0)

    def runs(self, deep: bool) -> Runs:
        return self._route.runs(self.candidates, self.targets, deep, self._rng)

    def worth(self, runs: Runs, repeats: int = 1) -> Floats:
        """The candidates' values in each run, given that an experiment can fail."""
        values = runs.values(repeats) * self._success
        return np.where(values > NEGLIGIBLE * self._spread, values, 0)

    def costs_after(self, settings: Floats, previous: Floats | None) -> Floats:
        return self.bench.prices(settings, previous, lambda: self.shortfall(settings))

    def shortfall(self, settings: Floats) -> Floats:
        """How much less one use of each setting is expected to pay than the best (§10.3.5)."""
        behind = (self._bar[:, None] - self._route.expected(settings)).mean(axis=0)
        return np.maximum(behind, 0) / (self.bench.adoption.uses or 1)

    def improvement(self, settings: Floats) -> Floats:
        """Pandora's expected improvement over the best that is in hand."""
        gains = gittins.improvement(*self._boxes(settings), 0) * self.bench.success(settings)
        return np.where(gains > NEGLIGIBLE * self._spread, gains, 0)

    @cached_property
    def _slot_price(self) -> float:
        forecast = self._route.forecast(self.targets, True, self._rng)
        evpi = forecast.weights @ forecast.payoffs.max(axis=1) - forecast.expected.max()
        return max(SLOT_SHARE * float(evpi) / min(self.bench.slots, MOST_SLOTS), 1e-150)

    @cached_property
    def _runs(self) -> Runs:
        return self.runs(deep=False)

    @cached_property
    def _success(self) -> Floats:
        return self.bench.success(self.candidates)

    def _search(self) -> tuple[Floats, bool]:
        bench, space, rng, count = self.bench, self.bench.space, self._rng, self._route.sweep
        starts = [space.opening_sample(count, rng)]
        rounds = 0 if space.is_all(starts[0]) else ROUNDS
        if rounds and self._policy != "random":
            around = self.targets[rng.integers(len(self.targets), size=count // 2)]
            starts += [self._best, space.near(around, rng)]
            if bench.previous is not None:
                # An experiment is often cheap only if it is close to the last, or shares inputs.
                starts += [
                    space.allowed(bench.previous[None]),
                    space.near(np.tile(bench.previous, (count, 1)), rng),
                    space.blended(
                        np.vstack([around, starts[0][: count // 4]]), bench.previous, rng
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
        return best, is_short

    def _scores(self, settings: Floats) -> Floats:
        """The policy's scores and, in a second row if `pick` uses it, the index.

        A setting beyond the budget scores less the dearer it is, which leads to cheaper ones.
        """
        bench = self.bench
        costs, success = self.costs_after(settings, bench.previous), bench.success(settings)
        if self._policy == "evsi":
            scores = self.merit(self._route.screen(settings, self.targets) * success, costs)
        elif self._policy == "gittins":
            scores = self._index(settings, costs, success)
        elif self._policy == "spread":
            scores = self._novelty(settings) * success / np.sqrt(costs + 1e-12)
        else:
            scores = np.zeros(len(settings))  # so the order of the random sample stands
        if self._policy == "evsi" and self._route.is_local:
            scores = np.vstack([scores, self._index(settings, costs + self._slot_price, success)])
        scores = np.where(costs <= bench.room, scores, _CLOSED * (1 + costs))
        return np.atleast_2d(np.where(bench.is_open(settings), scores, -np.inf))

    def _index(self, settings: Floats, costs: Floats, success: Floats) -> Floats:
        least = np.maximum(costs, 10 * NEGLIGIBLE * self._spread)
        return gittins.index(*self._boxes(settings), least / np.maximum(success, 1e-9))

    def _boxes(self, settings: Floats) -> tuple[Floats, Floats]:
        """Prospects above what is in hand, and their weights: each (cases, settings)."""
        payoffs, weights = self._route.prospects(settings)
        weights = np.broadcast_to(weights.reshape(*payoffs.shape[:2], -1), payoffs.shape)
        above = payoffs - self._bar[:, None, None]
        return above.reshape(-1, len(settings)), weights.reshape(-1, len(settings)) / len(payoffs)

    def _novelty(self, settings: Floats) -> Floats:
        """The distance to the nearest setting tried, marked down toward the walls."""
        bench, space = self.bench, self.bench.space
        unit, tried = space.unit(settings), np.vstack([bench.answered, bench.failed, bench.pending])
        numbers = unit[:, ~space.is_category]
        inside = 1 - 3 * ((numbers - 0.5) ** 2).sum(axis=1) / max(1, numbers.shape[1])
        gaps = distances(space, unit, space.unit(tried[-200:])).min(axis=1, initial=len(space.axes))
        return inside * (gaps + 1e-3)
