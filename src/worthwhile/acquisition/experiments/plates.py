"""Experiments that are run in batches, such as plates, which have a cost and a size of their own.

A plate is valued as a whole. The stop asks whether the best next plate returns what it costs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from worthwhile.acquisition.experiments.design import Design
from worthwhile.acquisition.experiments.problem import ExperimentProblem, ListedBatch
from worthwhile.acquisition.experiments.state import ExperimentState
from worthwhile.arrays import Floats, Ints
from worthwhile.core.planner import simulate
from worthwhile.core.problem import Batch, Horizons, Options, PlannedQuery, Rollout
from worthwhile.core.stop import Plan

USUAL_SIZE = 96  # that is planned for, where no size is declared or asked for
ALTERNATIVES = 4  # values of the shared inputs, for each of which a plate is designed
LEAST_GAP = 0.15  # between two of those, as a share of an input's width
FORECAST_PLATES = 6


@dataclass(frozen=True)
class Plate:
    """What a source charges once for a batch, the most that one holds, and the positions of the
    inputs that are the same throughout it.
    """

    cost: float
    size: int | None
    shared: tuple[int, ...]

    @property
    def usual_size(self) -> int:
        return self.size or USUAL_SIZE


class PlateProblem(ExperimentProblem):
    """Its state has the money that is left for the experiments once the plate is paid for."""

    def __init__(
        self, state: ExperimentState, policy: str, seed: tuple[int, ...], plate: Plate
    ) -> None:
        left = replace(state.budget, money=state.budget.money - plate.cost)
        super().__init__(replace(state, budget=left, shared=plate.shared), policy, seed)
        self.budget, self.batch_cost, self.candidates = (
            state.budget,
            plate.cost,
            plate.size or np.inf,
        )
        self._size = int(max(1, min(plate.usual_size, self.budget.queries)))
        self.usual_size = self._size
        self._plates: dict[int, list[PlannedQuery]] = {}

    @property
    def horizons(self) -> Horizons:
        return Horizons(0, forecast=FORECAST_PLATES * self._size)

    def batch(self, size: int) -> Batch:
        """A smaller plate is the start of the usual one."""
        return ListedBatch(self._wells(max(size, self._size)))

    def closed_form_plans(self) -> Iterator[Plan]:
        """Each size of the next plate that the money covers."""
        wells = self._wells(self._size)
        gains, costs = np.cumsum([(own.value, own.cost) for own in wells], axis=0).T
        for last in range(max(1, int((costs <= self._state.budget.money).sum()))):
            cost = float(costs[last]) + self.batch_cost
            yield Plan(last + 1, float(gains[last]), cost, is_batch=True)

    def rollout(self, horizon: float) -> Rollout:
        """Later plates may have other shared inputs, so these runs let every well have its own."""
        if not self._estimator.is_local:
            return _Charged(super().rollout(horizon), self.batch_cost, self._size)
        runs = _PlateRuns(self._design(self._state, self._size))
        return _Charged(runs, self.batch_cost, self._size)

    def _wells(self, size: int) -> list[PlannedQuery]:
        if size not in self._plates:
            self._plates[size] = self._designed(size) or self._in_turn(size)
        return self._plates[size]

    def _designed(self, size: int) -> list[PlannedQuery]:
        if not self._estimator.is_local:
            return []
        designs = [self._design(self._state, size)]
        if self._state.shared:
            designs = [self._design(self._state.holding(own), size) for own in self._alternatives]
        if not (designs := [own for own in designs if len(own.candidates)]):
            return []
        best = max(designs, key=lambda own: own.choice[1])
        return self._first.queries(*best.batch(), self._state.trials.previous)

    def _in_turn(self, size: int) -> list[PlannedQuery]:
        """The first experiment settles the shared inputs."""
        batch = self.sequential_batch()
        steps = islice(simulate(batch, self._state.budget), size)
        return [batch.query(int(step.picks[0])) for step in steps]

    @cached_property
    def _alternatives(self) -> list[Floats]:
        """The most promising settings that differ clearly in their shared inputs."""
        settings, found = self._design(self._state, self._size).ranked[0], list[Floats]()
        settings = np.vstack([settings, self._first.candidates])
        shared = self._state.space.unit(settings)[:, self._state.shared]
        is_apart = np.ones(len(settings), bool)
        while is_apart.any() and len(found) < (1 if self._policy == "random" else ALTERNATIVES):
            found.append(settings[best := is_apart.argmax()])
            is_apart &= np.abs(shared - shared[best]).max(axis=1) > LEAST_GAP
        return found

    def _design(self, state: ExperimentState, size: int) -> Design:
        rng = np.random.default_rng([*self._seed, 4])
        return Design(state, self._estimator, self._first, self._policy, size, rng)


class _PlateRuns:
    """Runs that each see one plate's results before they design the next. A step is one well."""

    def __init__(self, design: Design) -> None:
        self._design, self._improvements = design, design.improvements()
        self.runs = len(self._improvements)
        self._costs = np.tile(design.costs, (self.runs, 1))  # infinite once it has been run
        self._next_plate()

    def options(self, money: Floats) -> Options:
        if self._well == self._picks.shape[1]:
            return Options(*np.empty((3, self.runs, 0)))
        values, picks = self._values[:, [self._well]], self._picks[:, [self._well]]
        return Options(values, self._design.costs[picks], values)

    def answer(self, picks: Ints) -> None:
        self._well += 1
        if self._well == self._design.size and self._design.fantasies:
            self._design.fantasies.answer(self._picks)
            np.put_along_axis(self._costs, self._picks, np.inf, axis=1)
            self._improvements = self._design.improvements()
            self._next_plate()

    def _next_plate(self) -> None:
        pairs = zip(self._improvements, self._costs, strict=True)
        self._picks, self._well = np.array([self._design.greedy(*own)[0] for own in pairs]), 0
        if self._picks.size:
            self._values = self._design.values(self._picks)


class _Charged:
    """A rollout in which the first of every so many experiments also bears the plate's cost."""

    def __init__(self, rollout: Rollout, cost: float, size: int) -> None:
        self._rollout, self._cost, self._size, self._taken = rollout, cost, size, 0
        self.runs = rollout.runs

    def options(self, money: Floats) -> Options:
        options = self._rollout.options(money)
        if self._taken % self._size:
            return options
        return replace(options, costs=options.costs + self._cost)

    def answer(self, picks: Ints) -> None:
        self._taken += 1
        self._rollout.answer(picks)
