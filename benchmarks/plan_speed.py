"""The planner's speed.

Four steps of look-ahead on 5 inputs and 3 classes, before each of 1,000 samples. The slower two are
timed on 20 of those beliefs, and must give the same values.
"""

import time
from unittest import mock

import numpy as np

from worthwhile import plans
from worthwhile.beliefs import Dirichlets
from worthwhile.plans.exact import recursion
from worthwhile.reproduce.sampling import GQBC

SAMPLES, TIMED, STEPS = 1000, 20, 4


def planned(belief: Dirichlets) -> list[float]:
    plan = plans.plan(belief, plans.Generative(), plans.Locked(), STEPS, stopping=False)
    return list(plan.options.values())


def unmerged(belief: Dirichlets) -> list[float]:
    """The planner's own code, with no state ever taken for another."""
    with mock.patch.object(recursion, "_merged", lambda digests: [np.arange(len(digests))] * 2):
        return planned(belief)


def recursed(belief: Dirichlets) -> list[float]:
    """Eq. 6.9 as it is written, in plain Python."""

    def options(counts: list[list[float]], left: int) -> list[float]:
        values = []
        for row in counts:
            total, value = sum(row), 0.0
            for y, count in enumerate(row):
                row[y] += 1
                if left > 1:
                    value += count / total * max(options(counts, left - 1))
                else:
                    value += count / total * sum(max(own) / sum(own) for own in counts)
                row[y] -= 1
            values.append(value)
        return values

    return options(belief.counts.tolist(), STEPS)


def main() -> None:
    rng, beliefs, start = np.random.default_rng(0), [Dirichlets(*GQBC.shape)], time.perf_counter()
    for _ in range(SAMPLES):
        values = np.round(planned(beliefs[-1]), 12)
        x = rng.choice(np.flatnonzero(values == values.max()))
        beliefs.append(beliefs[-1].after(x, rng.choice(GQBC.shape[1], p=GQBC[x])))
    ours = time.perf_counter() - start
    print(f"| {SAMPLES:,} samples | Seconds | Times slower |\n| --- | --- | --- |")
    print(f"| The planner | {ours:.1f} | 1 |")
    some = beliefs[: SAMPLES : SAMPLES // TIMED]
    for name, other in (("The same with no memo", unmerged), ("The plain recursion", recursed)):
        start = time.perf_counter()
        found = [other(belief) for belief in some]
        seconds = (time.perf_counter() - start) * SAMPLES / TIMED
        assert np.allclose(found, [planned(belief) for belief in some], rtol=0, atol=1e-12)
        print(f"| {name} | {seconds:.1f} | {seconds / ours:.1f} |")


if __name__ == "__main__":
    main()
