"""Against the exact plan.

200 random problems of 20 functions, 5 inputs, 3 classes and 3 actions, with at most 4 queries. Each
policy's expected gain, net of its costs, is worked out exactly.
"""

import argparse

import numpy as np
import pandas as pd
from tasks import in_parallel

import worthwhile as ww
from worthwhile import plans
from worthwhile.beliefs import FunctionSet
from worthwhile.decisions import PayoffTable

FUNCTIONS, INPUTS, CLASSES, ACTIONS, USES, MOST = 20, 5, 3, 3, 20, 4


def gains(seed: int) -> list[float]:
    """The exact net gain of the best plan, of a label study, and of plain greedy."""
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(FUNCTIONS))
    prior = FunctionSet(rng.dirichlet([0.3] * CLASSES, (FUNCTIONS, INPUTS)), weights, column="x")
    table = PayoffTable(tuple("abc"), prior.outcomes, rng.uniform(-1, 1, (ACTIONS, CLASSES)))
    costs, use = rng.uniform(0.05, 0.5, INPUTS), plans.Inductive(table, USES * INPUTS)
    rows = pd.DataFrame({"x": np.repeat(range(INPUTS), MOST)})

    def study(belief: FunctionSet, left: int) -> int | None:
        with ww.Study(
            data={"pool": rows, "targets": rows[::MOST]},
            decision={"payoff": table, "uses": USES * INPUTS},
            sources={"oracle": {"cost": lambda rows: costs[rows["x"].to_numpy(dtype=int)]}},
            belief=belief,
            max_labels=left,
            seed=seed,
        ) as own:
            return next((query.x["x"] for query in own.ask()), None)

    def greedy(belief: FunctionSet, left: int) -> int | None:
        return plans.plan(belief, plans.Generative(), use, 1, cost=costs).ask

    def worth(policy, belief: FunctionSet, left: int) -> float:
        if not left or (x := policy(belief, left)) is None:
            return plans.plan(belief, plans.Generative(), use, 0).value
        chances = enumerate(belief.predict([x]).probabilities[0])
        return sum(p * worth(policy, belief.after(x, y), left - 1) for y, p in chances) - costs[x]

    best = plans.plan(prior, plans.Generative(), use, MOST, cost=costs).value
    values = best, worth(study, prior, MOST), worth(greedy, prior, MOST)
    return [value - worth(greedy, prior, 0) for value in values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    totals = np.sum(in_parallel(gains, [(seed,) for seed in seeds]), axis=0)
    print("| Policy | Net gain, summed | Share of the exact plan's |\n| --- | --- | --- |")
    for name, total in zip(("Exact plan", "Label study", "Plain greedy"), totals, strict=True):
        print(f"| {name} | {total:.1f} | {total / totals[0]:.1%} |")


if __name__ == "__main__":
    main()
