"""Which queries to buy next, and whether any plan of queries still pays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from worthwhile.acquisition.pool.policies import load_policy
from worthwhile.acquisition.pool.screening import Survey, best_and_varied, merits
from worthwhile.acquisition.pool.state import Situation
from worthwhile.acquisition.queue import QUOTED_STEPS
from worthwhile.arrays import Flags, Floats, Ints
from worthwhile.core.forecast import Futures, are_over
from worthwhile.core.stop import Plan, near_plans, paying_length

LOOK_AHEAD_TARGETS = 512
DISTANT_COUNTS = np.array([32, 64, 128, 256, 512])
MAX_SHORTLIST = 1500
MAX_SIMULATED_PENDING = 500


@dataclass(frozen=True)
class Pick:
    """A row to ask about. `value` is given the pending queries and the picks before it."""

    row: int
    value: float
    cost: float


class Planner:
    """Plans for a situation that has a candidate. Equal `seed`s give equal plans."""

    def __init__(self, situation: Situation, policy: str, seed: tuple[int, ...]) -> None:
        self._seed, self._policy = seed, policy
        # Ties, as when every value is zero, fall to the cheaper row and then to chance.
        chance = self._rng(0).random(len(situation.candidates))
        shuffled = situation.among(np.lexsort((chance, situation.costs)))
        self._situation = replace(shuffled, pending=situation.pending[-MAX_SIMULATED_PENDING:])
        self._survey = Survey(self._situation, self._rng(1))
        self._scores = load_policy(policy)(self._survey)

    def is_worthwhile(self) -> bool:
        """Whether some plan pays. It looks ahead only if the first query does not pay alone."""
        return self._first.value > self._first.cost or self.outlook.pays

    def batch(self, count: int, force: bool) -> list[Pick]:
        """Up to `count` picks. Without `force` it ends where more would lower its net value."""
        if not (force or self.is_worthwhile()):
            return []
        picks = self._picks(count) if count > 1 else [self._first]
        if force:
            return picks
        paying = paying_length([pick.value for pick in picks], [pick.cost for pick in picks])
        return picks[: paying or self.outlook.steps]

    @cached_property
    def outlook(self) -> Plan:
        """The plan that pays most or, if none pays, what the next few queries would do."""
        effort, rng = self._survey.effort, self._rng(2)
        short = self._shortlist(effort.shortlist, LOOK_AHEAD_TARGETS, rng)
        gains, costs = self._simulate(short, effort.runs, effort.horizon, rng)
        best = max(near_plans(gains, costs), key=lambda plan: plan.net)
        if best.pays:
            return best
        steps = min(QUOTED_STEPS, gains.shape[1])
        quoted = Plan(steps, *(float(a[:, :steps].sum(axis=1).mean()) for a in (gains, costs)))
        # The estimate for many answers is rougher, so it speaks only when no short plan pays.
        paying = (plan for plan in self._distant_plans(short, rng) if plan.pays)
        return max(paying, key=lambda plan: plan.net, default=quoted)

    def _distant_plans(self, short: Situation, rng: np.random.Generator) -> list[Plan]:
        """With lopsided payoffs it can take dozens of answers before any decision changes."""
        ranked = np.argsort(-self._scores, kind="stable")[: DISTANT_COUNTS[-1]]
        bills = self._situation.costs[ranked].cumsum()
        counts = np.unique(
            np.minimum(DISTANT_COUNTS, int(min(float(np.sum(bills <= short.room)), short.slots)))
        )
        counts = counts[counts > self._survey.effort.horizon]
        share = 1 if short.shares is None else max(short.shares[short.candidates].mean(), 1e-3)
        gains = self._survey.route(short, 1, rng).distant_gains(counts * share)
        return [
            Plan(int(n), float(g), float(bills[n - 1])) for n, g in zip(counts, gains, strict=True)
        ]

    @cached_property
    def _first(self) -> Pick:
        return self._picks(1)[0]

    def _picks(self, count: int) -> list[Pick]:
        """One query after another, each the best on average over the answers to those before."""
        effort, rng = self._survey.effort, self._rng(3)
        unanswered = count - 1 + len(self._situation.pending)
        size = max(count, min(effort.shortlist + 4 * unanswered, MAX_SHORTLIST))
        if not unanswered:
            size = 1
        elif self._policy != "evsi":
            size = count
        # Long batches trade runs, and then targets, for time.
        pairs = 4 * effort.pairs * min(1, 32 / count) / (size + len(self._situation.pending))
        run_count = int(np.clip(pairs // 1024, 2, 2 * effort.runs)) if unanswered else 1
        short = self._shortlist(size, max(256, int(pairs // run_count)), rng)
        runs = self._survey.route(short, run_count, rng)
        picks: list[Pick] = []
        free, room = np.ones(len(short.costs), bool), short.room
        while len(picks) < count and (free := free & (short.costs <= room)).any():
            values = short.worth(runs.values().mean(axis=0))
            j = int(self._choose(values, short.costs, free))
            picks.append(Pick(int(short.candidates[j]), float(values[j]), float(short.costs[j])))
            free[j], room = False, room - short.costs[j]
            if len(picks) < count:
                runs.answer(np.full(run_count, j))
        return picks

    def futures(self, gain: float) -> Futures:
        """Longer runs than the stop needs, on more candidates."""
        effort, rng = self._survey.effort, self._rng(4)
        short = self._shortlist(3 * effort.shortlist, LOOK_AHEAD_TARGETS, rng)
        ends = partial(are_over, gain=gain)
        gains, costs = self._simulate(short, 2 * effort.runs, len(short.costs), rng, ends)
        is_cut = gains.shape[1] == len(short.costs) < len(self._situation.costs)
        return Futures(gains, costs, self.outlook, is_cut)

    def _simulate(
        self,
        short: Situation,
        count: int,
        horizon: int,
        rng: np.random.Generator,
        ends: Callable[[Floats, Floats], bool] | None = None,
    ) -> tuple[Floats, Floats]:
        """Let each run choose for itself. Returns each step's value and cost: (runs, steps)."""
        runs, every = self._survey.route(short, count, rng), np.arange(count)
        free, room = np.ones((count, len(short.costs)), bool), np.full(count, short.room)
        gains, costs = list[Floats](), list[Floats]()
        for _ in range(int(min(horizon, short.slots))):
            free &= short.costs <= room[:, None]
            going = free.any(axis=1)
            if not going.any() or (
                ends and gains and ends(np.transpose(gains), np.transpose(costs))
            ):
                break
            values = short.worth(runs.values())
            picks = self._choose(values, short.costs, free)
            gains.append(values[every, picks] * going)
            costs.append(short.costs[picks] * going)
            free[every, picks], room = False, room - costs[-1]
            runs.answer(picks)
        # The first step is known better than a sample of the targets shows it.
        gains[0] = np.full(count, self._first.value)
        costs[0] = np.full(count, self._first.cost)
        return np.transpose(gains), np.transpose(costs)

    def _choose(self, values: Floats, costs: Floats, free: Flags) -> Ints:
        """Along the last axis: the best return, or for a baseline the next in its ranking."""
        if self._policy != "evsi":
            return free.argmax(axis=-1)
        return np.where(free, merits(values, costs, self._situation.slots), -1).argmax(axis=-1)

    def _shortlist(self, size: int, targets: int, rng: np.random.Generator) -> Situation:
        if self._policy == "evsi":
            positions = best_and_varied(self._scores, size, rng)
        else:
            positions = np.argsort(-self._scores, kind="stable")[:size]
        return self._survey.thinned(targets, rng).among(positions)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, stream])
