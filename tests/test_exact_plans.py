"""The exact planner against every policy, one by one."""

import functools
import itertools

import numpy as np
import pytest

import worthwhile as ww
from worthwhile import plans
from worthwhile.beliefs import Dirichlets, FunctionSet
from worthwhile.decisions import PayoffTable

RNG = np.random.default_rng(3)
TABLES, WEIGHTS = RNG.dirichlet([0.4, 0.4], (3, 2)), np.array([0.3, 0.45, 0.25])
SURE = np.eye(2)[[[0, 1], [1, 1], [1, 0]]]
DRIFT = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.3, 0.1, 0.6]])
PAYOFFS, EARNINGS = np.array([[2.0, -1.0], [-1.5, 1.0]]), np.array([[0.2, 1.0], [1.3, -0.1]])
COSTS, ARRIVALS, TESTED = np.array([[0.02, 0.15], [0.09, 0.0]]), [0.35, 0.65], [0, 1, 1]
HORIZON, POOL, SEQUENCE = 2, [0, 1, 1], [1, 0]

WORLDS = {"noisy": (TABLES, None), "sure": (SURE, None), "drifting": (TABLES, DRIFT)}
QUERIES = {
    "generative": plans.Generative(),
    "pool": plans.Pool(POOL),
    "stream": plans.Stream(chances=ARRIVALS),
    "sequence": plans.Stream(SEQUENCE),
    "passive": plans.Passive(ARRIVALS),
}
USES = {
    "inductive": lambda table: plans.Inductive(table, {2: 0.5, 6: 0.5}, ARRIVALS),
    "locked": lambda table: plans.Locked(table, TESTED),
    "queryable": lambda table: plans.Queryable(table, TESTED),
    "online": plans.Online,
    "earning": lambda table: plans.Earning(EARNINGS),
    "adopting": lambda table: plans.Adopting(EARNINGS, 3),
}


@functools.cache
def chance_of(world, history):
    tables, drift = WORLDS[world]
    drift, total = np.eye(3) if drift is None else drift, 0.0
    for path in itertools.product(range(3), repeat=len(history) + 1):
        weight = WEIGHTS[path[0]]
        for (before, now), (x, y) in zip(itertools.pairwise(path), history, strict=True):
            weight *= drift[before, now] * (1 if y is None else tables[now, x, y])
        total += weight
    return total


class Enumeration:
    """Probabilities come from summing over every path of functions. A history is (input, answer)
    pairs, with no answer for an input that was passed over.
    """

    def __init__(self, world, queries, use, strategy, stopping):
        self.world = world
        self.queries, self.use, self.strategy, self.stopping = queries, use, strategy, stopping
        self.is_stream = queries in ("stream", "sequence")

    def chance(self, history):
        return chance_of(self.world, tuple(history))

    def forecast(self, history, x):
        return np.array([self.chance([*history, (x, y)]) for y in (0, 1)]) / self.chance(history)

    def decision(self, forecast):
        expected = PAYOFFS @ forecast
        if self.strategy == "pure":
            return expected.max()
        return np.average(expected, weights=expected - PAYOFFS.min())

    def final(self, history):
        forecasts = [self.forecast(history, x) for x in (0, 1)]
        each, left = [*map(self.decision, forecasts)], list(TESTED)
        for x, y in history:
            if self.use == "queryable" and y is not None and x in left:
                left.remove(x)
        return {
            "inductive": 4 * np.dot(each, ARRIVALS),
            "locked": sum(each[x] for x in left),
            "queryable": sum(each[x] for x in left),
            "adopting": 3 * (EARNINGS * forecasts).sum(axis=1).max(),
        }.get(self.use, 0.0)

    def earned(self, history, x, y):
        asked = sum(at == x and answer is not None for at, answer in history)
        if self.use == "online" and (y is None or not self.is_stream):
            return self.decision(self.forecast(history, x))
        if y is None:
            return 0.0
        if self.use == "online" or (self.use == "queryable" and asked < TESTED.count(x)):
            return self.decision(np.eye(2)[y])
        return EARNINGS[x, y] * (self.use == "earning")

    def asking(self, history, x):
        branches = [
            [
                p * (self.earned(history, x, y) - COSTS[x, y] + v)
                for v in self.values([*history, (x, y)])
            ]
            for y, p in enumerate(self.forecast(history, x))
            if p > 0
        ]
        return [*map(sum, itertools.product(*branches))]

    def values(self, history=()):
        """Of every policy from here on. No maximum is taken."""
        if len(history) == HORIZON:
            return [self.final(history)]
        stops = [self.final(history)] * (self.stopping and not self.is_stream)
        if self.queries in ("generative", "pool"):
            asked = [x for x, _ in history] * (self.queries == "pool")
            inputs = [x for x in (0, 1) if asked.count(x) < POOL.count(x)]
            return stops + [value for x in inputs for value in self.asking(history, x)]
        arrivals = np.eye(2)[SEQUENCE[len(history)]] if self.queries == "sequence" else ARRIVALS
        branches = []
        for x in np.flatnonzero(arrivals):
            later = self.values([*history, (x, None)]) if self.is_stream else []
            options = self.asking(history, x) + [self.earned(history, x, None) + v for v in later]
            branches.append([arrivals[x] * value for value in options])
        return [*stops, *map(sum, itertools.product(*branches))]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("queries", QUERIES)
@pytest.mark.parametrize("world", WORLDS)
def test_no_policy_beats_the_plan_and_one_equals_it(world, queries, use):
    tables, drift = WORLDS[world]
    belief = FunctionSet(tables, WEIGHTS, transition=drift)
    for strategy, stopping in (("pure", True), ("mixed", True), ("pure", False)):
        table = PayoffTable(("a", "b"), belief.outcomes, PAYOFFS, strategy)
        plan = plans.plan(
            belief, QUERIES[queries], USES[use](table), HORIZON, cost=COSTS, stopping=stopping
        )
        every = Enumeration(world, queries, use, strategy, stopping).values()
        assert plan.value == pytest.approx(max(every), abs=1e-12)


@pytest.mark.parametrize("belief", [Dirichlets(2, 2, [[2, 1], [1, 1]]), FunctionSet(TABLES)])
def test_following_a_long_plan_pays_its_value(belief):
    use = plans.Inductive(uses=30)

    def followed(plan, belief):
        if (x := plan.ask) is None:
            return 30 * belief.predict([0, 1]).probabilities.max(axis=1).mean()
        return sum(
            chance * (followed(plan.after(x, y), belief.after(x, y)) - COSTS[x, y])
            for y, chance in enumerate(belief.predict([x]).probabilities[0])
        )

    plan = plans.plan(belief, plans.Generative(), use, 6, cost=COSTS)
    assert plan.ask is not None
    assert plan.value == pytest.approx(followed(plan, belief))


def test_three_samples_are_worth_something_where_two_are_not():
    belief = Dirichlets(1, 2, [[3, 1]])
    gains = [
        plans.plan(belief, plans.Generative(), plans.Locked(), n).value - 0.75 for n in range(1, 5)
    ]
    assert gains == pytest.approx([0, 0, 1 / 140, 1 / 140], abs=1e-15)


def test_the_uniform_dirichlet_counts_and_learns_nothing_elsewhere():
    belief = (
        Dirichlets(["here", "there"], "abc")
        .after("here", "a")
        .after("here", "a")
        .after("here", "c")
    )
    assert belief.predict(["here", "there"]).probabilities == pytest.approx(
        np.array([[3 / 6, 1 / 6, 2 / 6], [1 / 3] * 3])
    )


def test_choosing_beats_strong_passive_sampling_which_beats_weak():
    belief, chances = Dirichlets(3, 2), [0.8, 0.15, 0.05]
    use = plans.Inductive(chances=chances)
    weak, strong, active = (
        plans.plan(belief, queries, use, 2).value
        for queries in (plans.Passive(), plans.Passive(chances), plans.Generative())
    )
    assert 0.5 < weak < strong < active


def test_a_stream_plan_asks_early_and_passes_late():
    plan = plans.plan(Dirichlets(1, 2), plans.Stream([0] * 8), plans.Online(), 8, cost=0.6)
    assert plan.asks(0)
    for _ in range(7):
        plan = plan.after(0)
    assert not plan.asks(0)


def test_a_large_problem_is_refused_with_its_size_and_a_horizon_that_fits():
    belief = Dirichlets(10, 4)
    with pytest.raises(ww.WorthwhileError, match=r"could have .* states.*A horizon of \d fits"):
        plans.plan(belief, plans.Generative(), plans.Locked(), 30)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FunctionSet([[0, 1], [1]]), "every input"),
        (lambda: FunctionSet([[0, 1], [1, 1]], [0.5, 0.6]), "add up"),
        (lambda: FunctionSet([[0, 1], [1, 1]]).after(1, 0), "No function"),
        (lambda: Dirichlets(2, 2, 0), "above 0"),
        (lambda: plans.plan(Dirichlets(2, 2), plans.Pool(), plans.Locked(), 1, cost=-1), "cost"),
        (lambda: plans.plan(Dirichlets(2, 2), plans.Pool(), plans.Locked(), 1.5), "whole number"),
        (lambda: plans.plan(Dirichlets(2, 2), plans.Locked(), plans.Pool(), 1), "then queries"),
        (lambda: plans.plan(Dirichlets(2, 2), plans.Stream([0]), plans.Online(), 2), "as long"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        make()


def test_a_teacher_needs_one_example_for_a_threshold():
    thresholds = FunctionSet([[int(x >= cut) for x in range(6)] for cut in range(7)])
    truth = [0, 0, 0, 0, 0, 1]
    plan = plans.teach(thresholds, truth, 4, cost=0.01)
    assert plan.value == pytest.approx(6 - 0.01)
    student = thresholds.after(plan.ask, truth[plan.ask])
    assert student.predict(range(6)).probabilities.round(9).argmax(axis=1).tolist() == truth


def test_any_student_is_taught_as_well_as_any_examples_could():
    def nearest(examples, x):
        return min(examples, key=lambda example: abs(example[0] - x), default=(0, 0))[1]

    truth = [1, 1, 0, 0, 0, 1, 0]
    for count in (1, 2, 3):
        best = max(
            sum(nearest([(x, truth[x]) for x in shown], at) == y for at, y in enumerate(truth))
            for shown in itertools.combinations_with_replacement(range(7), count)
        )
        assert plans.teach(nearest, truth, count).value == best
