"""Which experiments to run next, and whether any plan of experiments still pays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from worthwhile.acquisition.experiments.shortlist import Proposal
from worthwhile.acquisition.experiments.state import Bench
from worthwhile.arrays import Floats
from worthwhile.core.forecast import Futures, are_over
from worthwhile.core.stop import Plan, near_plans, paying_length

HORIZON, LONGEST = 8, 100
REPEATS = (4, 16, 64)
PATIENCE = 3  # picks that do not pay, after which a batch is not extended


@dataclass(frozen=True, eq=False)
class Experiment:
    """`value` is given the pending experiments and those before it in its batch."""

    setting: Floats
    value: float
    cost: float
    shortfall: float


class ExperimentPlanner:
    """Equal `seed`s give equal plans."""

    def __init__(self, bench: Bench, policy: str, seed: tuple[int, ...]) -> None:
        self._policy, self._seed = policy, seed
        self._route = bench.route
        if len(bench.pending):
            self._route = bench.route.after(bench.pending, self._rng(0))
        self.first = Proposal(bench, self._route, policy, self._rng(1))

    def batch(self, count: int, force: bool) -> list[Experiment]:
        """Up to `count`. Without `force` it ends where more would lower its net value."""
        proposal, route = self.first, self._route
        if not len(proposal.candidates):
            return []
        pick = proposal.pick
        if not force and not self._pays_alone(proposal):
            plan, pick = self._outlook
            if not plan.pays:
                return []
        picks: list[Experiment] = []
        paying = 0
        while True:
            setting, cost = proposal.candidates[pick], float(proposal.costs[pick])
            shortfall = float(proposal.shortfall(setting[None])[0])
            picks.append(Experiment(setting, float(proposal.values[pick]), cost, shortfall))
            paying = paying_length([p.value for p in picks], [p.cost for p in picks])
            bench, rng = proposal.bench.having_asked(setting, cost), self._rng(2, len(picks))
            spent = not force and len(picks) >= (paying + PATIENCE if paying else self._steps)
            if len(picks) == count or not bench.slots or spent:
                break
            route = route.after(setting[None], rng)
            proposal = Proposal(bench, route, self._policy, rng)
            if not len(proposal.candidates):
                break
            pick = proposal.pick
        return picks if force else picks[: paying or len(picks)]

    def outlook(self) -> Plan | None:
        """The plan that pays most or, if none pays, what the next experiment would do."""
        return self._outlook[0] if len(self.first.candidates) else None

    @property
    def _steps(self) -> int:
        return self._outlook[0].steps

    def _pays_alone(self, proposal: Proposal) -> bool:
        pick = proposal.pick
        return self._policy != "gittins" and bool(proposal.values[pick] > proposal.costs[pick])

    @cached_property
    def _outlook(self) -> tuple[Plan, int]:
        """Also the candidate that the plan starts with."""
        first, pick = self.first, self.first.pick
        if self._policy == "gittins":
            gain = first.improvement(first.candidates[[pick]])[0]
            return Plan(1, float(gain), float(first.costs[pick])), pick
        single = Plan(1, float(first.values[pick]), float(first.costs[pick]))
        best = max(near_plans(*self._simulate(HORIZON)), key=lambda plan: plan.net)
        if best.pays or single.pays:
            return best, pick
        paying = (found for found in self._repeated_plans() if found[0].pays)
        return max(paying, key=lambda found: found[0].net, default=(single, pick))

    def futures(self, gain: float) -> Futures:
        """Longer runs than the stop needs."""
        if not len(self.first.candidates):
            return Futures.none()
        gains, costs = self._simulate(LONGEST, partial(are_over, gain=gain))
        return Futures(gains, costs, self._outlook[0], gains.shape[1] == LONGEST)

    def _simulate(
        self, horizon: int, ends: Callable[[Floats, Floats], bool] | None = None
    ) -> tuple[Floats, Floats]:
        """Let each run choose for itself. Returns each step's value and cost: (runs, steps)."""
        first, bench = self.first, self.first.bench
        runs = first.runs(deep=True)
        every = np.arange(runs.count)
        free = np.ones((runs.count, len(first.candidates)), bool)
        picks = np.full(runs.count, first.pick)
        gains, costs = [first.values[picks]], [first.costs[picks]]
        room, going = bench.room - costs[0], np.ones(runs.count, bool)
        for _ in range(min(horizon, bench.slots) - 1):
            if ends and ends(np.transpose(gains), np.transpose(costs)):
                break
            runs.answer(picks)
            free[every, picks] = bench.repeats
            prices = first.costs_after(first.candidates, first.candidates[picks])
            usable, values = free & (prices <= room[:, None]), first.worth(runs)
            going &= usable.any(axis=1)
            picks = np.where(usable, first.merit(values, prices), -np.inf).argmax(axis=1)
            gains.append(values[every, picks] * going)
            costs.append(prices[every, picks] * going)
            room = room - costs[-1]
        return np.transpose(gains), np.transpose(costs)

    def _repeated_plans(self) -> list[tuple[Plan, int]]:
        """Under heavy noise one reading is worth nothing, and a dozen can be worth much."""
        first, bench, plans = self.first, self.first.bench, []
        again = first.costs_after(first.candidates, first.candidates).diagonal()
        for times in dict.fromkeys(min(n, bench.slots) for n in REPEATS if bench.repeats):
            gains, costs = first.repeated(times), first.costs + (times - 1) * again
            best = int(np.where(costs <= bench.room, gains - costs, -np.inf).argmax())
            if costs[best] <= bench.room:
                plans.append((Plan(times, float(gains[best]), float(costs[best])), best))
        return plans

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *stream])
