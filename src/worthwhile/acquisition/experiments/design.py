"""The design of a large batch at once, in time that grows about as its size does.

A few hundred promising candidates get joint draws of their results. The batch is built greedily on
the expected improvement of its best member (Wilson, Hutter and Deisenroth 2018), and is then valued
by its knowledge gradient, which also counts what it shows about settings that are not in it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worthwhile.acquisition.experiments.estimator import BatchFantasies, Estimator
from worthwhile.acquisition.experiments.search import climb
from worthwhile.acquisition.experiments.shortlist import Shortlist
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats, Ints

SAMPLED, NEAR, ROUNDS = 1024, 128, 3  # of the search for candidates
CANDIDATES, PER_EXPERIMENT = 256, 1.5  # that are kept: so many, and more for each in the batch
GREED = 2  # the power of its promise by which a candidate's chance of being kept goes


@dataclass(frozen=True, eq=False)
class Design:
    """A batch of up to `size` of the experiments that are open in the `state`.

    The `estimator` has imagined the pending answers. The `shortlist` gives the settings to beat,
    and the prices. The policy "random" takes any settings.
    """

    state: ExperimentState
    estimator: Estimator
    shortlist: Shortlist
    policy: str
    size: int
    rng: np.random.Generator

    @cached_property
    def ranked(self) -> tuple[Floats, Floats]:
        """Open and affordable settings, each with what it promises by itself, best first."""
        space, rng = self.state.askable, self.rng
        count = max(SAMPLED, 4 * self.size)
        starts = space.opening_sample(count // 4, rng)
        rounds = 0 if space.is_all(starts) or self.policy == "random" else ROUNDS
        if not space.is_all(starts):
            starts = np.vstack([starts, space.sample(max(1, count - len(starts)), rng)])
        if rounds:
            targets = self.shortlist.targets
            around = space.near(targets[rng.integers(len(targets), size=NEAR)], rng)
            starts = np.vstack([starts, space.allowed(targets), around])
        settings, (promise,) = climb(space, self._promise, starts, rounds, NEAR, rng, elite=16)
        order = np.argsort(-promise, kind="stable")[: np.count_nonzero(promise >= 0)]
        return settings[order], promise[order]

    @cached_property
    def candidates(self) -> Floats:
        """The most promising, and a sample of the rest that favours promise, in that order."""
        settings, promise = self.ranked
        count = int(CANDIDATES + PER_EXPERIMENT * self.size)
        priorities = GREED * np.log(promise + 1e-300) + self.rng.gumbel(size=len(promise))
        priorities[: count // 8] = np.inf
        return settings[np.sort(np.argsort(-priorities, kind="stable")[:count])]

    @cached_property
    def costs(self) -> Floats:
        return self.shortlist.costs_after(self.candidates, self.state.trials.previous)

    @cached_property
    def fantasies(self) -> BatchFantasies | None:
        unproven = ~self.state.is_adoptable(self.candidates)
        targets = self.shortlist.targets
        return self.estimator.batch_fantasies(self.candidates, targets, unproven, self.rng)

    @cached_property
    def choice(self) -> tuple[Ints, float]:
        """The batch's positions among the candidates, and the most that a start of it nets by its
        expected improvement, for comparing designs.
        """
        improvements = self.improvements()
        picks, nets = self.greedy(improvements.reshape(-1, improvements.shape[2]), self.costs)
        return picks, float(nets.cumsum().max())

    def improvements(self) -> Floats:
        """See `BatchFantasies`. An experiment that fails improves nothing."""
        assert self.fantasies is not None
        found = self.fantasies.improvements() * self.state.discount
        if len(self.state.own.failed):
            found *= self.rng.random(found.shape) < self.state.success(self.candidates)
        return found

    def greedy(self, improvements: Floats, costs: Floats) -> tuple[Ints, Floats]:
        """Each candidate in turn that adds most, less its cost, to the mean over the draws of the
        best of the `improvements`, (draws, candidates). Also returns what each nets.
        """
        left, costs = improvements.copy(), costs.copy()
        sums, picks, nets = left.sum(axis=0), [], []
        for _ in range(min(self.size, np.isfinite(costs).sum())):
            net = np.where(sums > 1e-9 * sums.max(initial=0), sums, 0) / len(left) - costs
            best = int(np.isfinite(costs).argmax() if self.policy == "random" else net.argmax())
            picks.append(best)
            nets.append(net[best])
            rows = np.flatnonzero(left[:, best])  # only these draws' best has risen
            lost = np.minimum(left[rows], left[rows, best, None])
            left[rows] -= lost
            sums, costs[best] = np.maximum(sums - lost.sum(axis=0), 0), np.inf
        return np.array(picks, int), np.array(nets)

    def values(self, picks: Ints) -> Floats:
        """What each of the `picks`, (futures, experiments), adds to those before it, in that shape.

        The batch is valued at sizes that double, and what lies between them is interpolated.
        """
        assert self.fantasies is not None
        count = picks.shape[1]
        sizes = np.unique(np.minimum(2 ** np.arange(count.bit_length() + 1), count))
        totals = self.fantasies.values(picks, sizes)
        each = np.log(np.arange(1, count + 1))
        curves = np.array([np.interp(each, np.log(sizes), own) for own in totals])
        success = self.state.success(self.candidates)[picks]
        return np.diff(curves, prepend=0) * success * self.state.discount

    def batch(self) -> tuple[Floats, Floats]:
        """The batch's settings in order, and each one's value."""
        if not len(self.candidates):
            return self.candidates, np.empty(0)
        picks = self.choice[0]
        futures = len(self.estimator.expected(self.candidates[:1]))
        values = self.values(np.tile(picks, (futures, 1))).mean(axis=0)
        return self.candidates[picks], self.shortlist.above_noise(values)

    def _promise(self, settings: Floats) -> Floats:
        """The gain by itself for the money, (1, settings), which is −1 for what cannot be asked."""
        state = self.state
        costs = self.shortlist.costs_after(settings, state.trials.previous)
        promise = np.ones(len(settings))
        if self.policy != "random":
            gains = self.estimator.screen(settings, self.shortlist.targets)
            promise = np.maximum(gains, 0) * state.success(settings)
            promise /= costs + self.shortlist.shadow_price
        return np.where(state.is_open(settings) & (costs <= state.budget.money), promise, -1)[None]
