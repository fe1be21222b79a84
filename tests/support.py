"""Synthetic loans, a simulated reaction, and a finite belief that can be worked out by hand."""

import tomllib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import worthwhile as ww
from worthwhile.acquisition.pool.state import PoolState, Queries
from worthwhile.beliefs import Categorical
from worthwhile.beliefs.gp.classification.averaging import Average
from worthwhile.beliefs.gp.classification.fitting import Fit
from worthwhile.beliefs.shift import GaussianShift

PAYOFF = {"approve": {"good": 0, "bad": -500}, "decline": {"good": -100, "bad": 0}}
STUDY_FILE = """\
kind = "label"

[data]
pool = "loans.csv"
id = "loan"
ignore = ["risk"]

[decision]
uses = 2000

[decision.payoff]
approve = { good = 0, bad = -500 }
decline = { good = -100, bad = 0 }

[sources.analyst]
cost = 12
"""


def loans(count=120, seed=0):
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(size=(2, count))
    region = rng.choice(["north", "south", "east"], count)
    risk = 2 * debt - income + (region == "east") - 1 + 0.4 * rng.normal(size=count)
    return pd.DataFrame(
        {
            "loan": [f"{n:03}" for n in range(1, count + 1)],
            "income": (50 + 10 * income).round(2),
            "debt": (20 + 4 * debt).round(2),
            "region": region,
            "risk": np.where(risk > 0, "bad", "good"),
        }
    )


TRUTH = dict(zip(loans()["loan"], loans()["risk"], strict=True))


def make_study(cost=12, data=(), decision=(), **settings):
    settings.setdefault("sources", {"analyst": {"cost": cost}})
    return ww.Study(
        data={"pool": loans(), "id": "loan", "ignore": ["risk"], **dict(data)},
        decision={"uses": 2000, "payoff": PAYOFF, **dict(decision)},
        **settings,
    )


def label(study, count, **options):
    """Buy `count` true labels one at a time, and return their queries."""
    asked = []
    for _ in range(count):
        asked += study.ask(force=True, **options)
        study.tell(asked[-1].id, TRUTH[asked[-1].item])
    return asked


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@dataclass(frozen=True)
class Hypotheses:
    """`tables[h, at, outcome]` under hypothesis h, for rows with a column `at`."""

    outcomes: tuple
    weights: np.ndarray
    tables: np.ndarray

    def update(self, observations):
        at = observations.x["at"].to_numpy(dtype=int)
        weights = self.weights * self.tables[:, at, observations.y].prod(axis=1)
        return replace(self, weights=weights / weights.sum())

    def predict(self, x):
        tables = self.tables[:, x["at"].to_numpy(dtype=int)]
        return Categorical(self.outcomes, np.einsum("h,hro->ro", self.weights, tables))


def pool_state(belief, decision, x, candidates, targets, settles=False, pending=()):
    return PoolState(
        belief=belief,
        decision=decision,
        x=x,
        queries=Queries.cheapest(np.array(candidates), np.ones((1, len(candidates)))),
        targets=np.array(targets),
        weights=np.ones(len(targets)),
        pending=np.array(pending, dtype=int),
        settles=np.isin(np.arange(len(x)), targets) * float(settles),
    )


BENCH_FILE = """\
kind = "optimize"

[space]
heat = { low = 20, high = 120, step = 0.5 }
solvent = ["water", "ethanol"]

[belief]
range = [0, 100]

[decision]
payoff = "10 * y"

[sources.bench]
cost = 5
"""


def reaction(heat, solvent):
    """A simulated yield, which is 90 at its best: 80 degrees in ethanol."""
    return float((90 if solvent == "ethanol" else 50) * np.exp(-(((heat - 80) / 30) ** 2)))


def make_bench(cost=5, **settings):
    keys = tomllib.loads(BENCH_FILE) | {"sources": {"bench": {"cost": cost}}}
    return ww.Study(**(keys | settings))


def experiment(study, count, function=reaction):
    """Run `count` experiments one at a time, and return their queries."""
    asked = []
    for _ in range(count):
        asked += study.ask(force=True)
        study.tell(asked[-1].id, function(**asked[-1].x))
    return asked


@dataclass(frozen=True)
class FrozenProcess:
    """A `ProbitProcess` that keeps its kernel. If it `refits`, an answer revises all the sites."""

    outcomes: tuple
    average: Average
    y: np.ndarray
    refits: bool

    @classmethod
    def of(cls, belief, refits=True):
        y, fit = belief._y[belief._order], belief._average.fit
        average = Average(Fit.exact(fit.prior, fit.basis, y), belief._average.link)
        return cls(belief.outcomes, average, y, refits)

    def update(self, observations):
        fit, link, new = self.average.fit, self.average.link, observations.y
        chances = link.by_member(*fit.latents(observations.x)[:2])[:, np.arange(len(new)), new]
        weights = link.weights * chances.prod(axis=1)
        y = np.vstack([self.y, np.eye(link.classes)[new]])
        fit, _ = fit.extended(observations.x, y[len(self.y) :])
        fit = Fit.exact(fit.prior, fit.basis, y) if self.refits else fit
        link = replace(link, weights=weights / weights.sum())
        return replace(self, average=Average(fit, link), y=y)

    def predict(self, x):
        return Categorical(self.outcomes, self.average.probabilities(x))

    def gaussian_shift(self, x):
        return GaussianShift(*self.average.fit.preview(x), self.average.link)
