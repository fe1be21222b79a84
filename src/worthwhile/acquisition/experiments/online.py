"""The choice of on-line trials, as the planner sees it. Every trial is run, so nothing stops it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from worthwhile.acquisition.experiments.bandit import BanditRollout, outcome
from worthwhile.acquisition.experiments.search import distances
from worthwhile.acquisition.experiments.state import Quotes, Trials
from worthwhile.arrays import Floats, Ints
from worthwhile.core.problem import Batch, Budget, Horizons, Options, PlannedQuery, Problem
from worthwhile.io.spaces import Space, distinct, keys

POLICIES = ("evsi", "myopic", "thompson")
SAMPLE, DRAWS, CONTENDERS, STARTS, MOST_PENDING = 256, 200, 20, 12, 16


class Contenders(NamedTuple):
    """The `settings` that can be asked, and the one that each Thompson draw favours.

    `order` lists those in contention: the first draw's, the likeliest, and a spread of the others.
    `evpi` is what it would add to one trial to know which pays most.
    """

    settings: Floats
    favoured: Ints
    order: Ints
    evpi: float = 0.0


class NextTrials(NamedTuple):
    """The policy's `settings`, with their `options` and what each leaves the trials to `pay`."""

    settings: Floats
    options: Options
    pay: Floats


@dataclass(eq=False)
class OnlineProblem(Problem):
    """A trial's value is what its answer adds to the payoff of the later ones."""

    space: Space
    bandit: BanditRollout
    trials: Trials
    quotes: Quotes
    budget: Budget
    policy: str
    seed: tuple[int, ...]

    @property
    def is_open(self) -> bool:
        return len(self._open_settings(np.random.default_rng([*self.seed, 0]))[0]) > 0

    @property
    def horizons(self) -> Horizons:
        return Horizons(0)

    def batch(self, size: int) -> Batch:
        return _OnlineBatch(self)

    def _open_settings(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A sample of the settings that can be asked, and their costs."""
        space, trials = self.space, self.trials
        sample = space.opening_sample(SAMPLE, rng)[: 4 * SAMPLE]
        if not space.is_all(sample) and len(trials.answered):
            recent = trials.answered[-16:]
            near = space.near(np.repeat(recent, 8, axis=0), rng)
            sample = distinct(np.vstack([space.allowed(recent), near, sample]))
        costs = self.prices(sample, trials.previous).min(axis=0)
        closed = keys(np.vstack([trials.failed, trials.skipped]))
        usable = (costs <= self.budget.money) & ~np.isin(keys(sample), closed)
        return sample[usable], costs[usable]

    def contenders(self, rng: np.random.Generator) -> Contenders:
        (settings, costs), bandit = self._open_settings(rng), self.bandit
        if not len(settings):
            return Contenders(settings, np.empty(0, int), np.empty(0, int))
        y = outcome(bandit.filters, bandit.filters.draws(settings, DRAWS, rng), bandit.ceiling)
        nets = bandit.payoff(settings, y) - costs
        favoured, best = nets.argmax(axis=1), np.argsort(-nets.mean(axis=0), kind="stable")
        order = [favoured[0], *best[:4], *favoured[1:], *best[4:CONTENDERS]]
        evpi = float((nets.max(axis=1) - nets[:, best[0]]).mean())
        return Contenders(settings, favoured, np.array([*dict.fromkeys(order)][:CONTENDERS]), evpi)

    def gain_limits(self) -> tuple[float, float]:
        """Perfect information would serve every trial after the next."""
        evpi = self.contenders(np.random.default_rng([*self.seed, 0])).evpi
        limit = evpi * max(self.budget.queries - 1, 0)
        return limit, limit

    def earnings(self, start: Floats, rng: np.random.Generator) -> Floats:
        """Draws of what the pending trials and those left really pay, if the next is at `start`.

        That has one row, or none if no more can be asked.
        """
        settings, _, order, _ = self.contenders(rng)
        first = np.vstack([self.trials.pending, start])
        if not len(first):
            return np.zeros(1)
        if len(some := distinct(first)) > MOST_PENDING:
            # Each is stood in for by the nearest of a few, which keeps the simulation small.
            some, unit = some[-MOST_PENDING:], self.space.unit
            first = some[distances(self.space, unit(first), unit(some)).argmin(axis=1)]
        kept = distinct(np.vstack([settings[order], first]))
        costs = self.prices(kept, kept).min(axis=0).diagonal()
        later = len(start) * int(self.budget.queries - 1)
        return replace(self.bandit, settings=kept).earnings(_places(first, kept), costs, later, rng)

    def next_trials(self, rng: np.random.Generator) -> NextTrials:
        settings, favoured, order, evpi = self.contenders(rng)
        if not len(settings):
            return NextTrials(settings, Options(*np.empty((3, 1, 0))), np.empty(0))
        waiting, left = self.trials.pending[-MOST_PENDING:], int(self.budget.queries)
        kept = distinct(np.vstack([settings[order], waiting]))
        bandit = replace(self.bandit, settings=kept)
        costs = self.prices(kept, self.trials.previous).min(axis=0)
        later = self.prices(kept, kept).min(axis=0).diagonal()
        nets = (bandit.expected - costs)[: len(order)]
        starts = {
            "evsi": np.union1d(np.arange(min(STARTS, len(order))), nets.argmax()),
            "myopic": np.array([nets.argmax()]),
            "thompson": np.flatnonzero(order == favoured[0]),
        }[self.policy]
        *totals, unread = bandit.totals(starts, later, _places(waiting, kept), left, rng)
        values, scores = np.clip(totals - unread, 0, evpi * (left - 1)), nets[starts] + totals
        pay = bandit.expected[starts] + totals + (left - 1) * later[starts]
        return NextTrials(
            kept[starts], Options(values[None], costs[None, starts], scores[None]), pay
        )

    def prices(self, settings: Floats, previous: Floats | None) -> Floats:
        """Each source's prices. A shortfall is already counted, in what the trial fails to earn."""
        return self.quotes(settings, previous, lambda: np.zeros(len(settings)))


def _places(settings: Floats, among: Floats) -> Ints:
    return np.array([[*keys(among)].index(own) for own in keys(settings)], dtype=int)


class _OnlineBatch(Batch):
    def __init__(self, problem: OnlineProblem) -> None:
        self._problem, self._taken = problem, 0

    def options(self, money: Floats) -> Options:
        rng = np.random.default_rng([*self._problem.seed, self._taken])
        self._next = self._problem.next_trials(rng)
        return self._next.options

    def answer(self, picks: Ints) -> None:
        problem, query = self._problem, self.query(int(picks[0]))
        trials, budget = problem.trials.having_asked(query.x), problem.budget.after(query.cost)
        self._problem, self._taken = replace(problem, trials=trials, budget=budget), self._taken + 1

    def query(self, position: int) -> PlannedQuery:
        setting, options = self._next.settings[position], self._next.options
        source = self._problem.prices(setting[None], self._problem.trials.previous).argmin()
        value, cost = float(options.values[0, position]), float(options.costs[0, position])
        return PlannedQuery(setting, int(source), value, cost)
