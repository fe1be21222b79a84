"""A thousand results on 20 inputs.

One run on a simulated bowl whose top is 0.
"""

import resource
import time

import numpy as np
import pandas as pd

import worthwhile as ww

RESULTS, INPUTS = 1000, 20


def outcome(x: np.ndarray) -> np.ndarray:
    return -((x - 0.3) ** 2 / np.arange(1, INPUTS + 1)).sum(axis=-1)


def main() -> None:
    rng, names = np.random.default_rng(0), [f"x{n}" for n in range(INPUTS)]
    x = rng.random((RESULTS, INPUTS))
    study = ww.Study(space=dict.fromkeys(names, (0, 1)), sources={"lab": {"cost": 1e-4}})
    study.add(pd.DataFrame(x, columns=names).assign(y=rng.normal(outcome(x), 0.01)))
    times = [time.perf_counter()]
    for _ in range(2):
        (query,) = study.ask(force=True)
        study.tell(query.id, outcome(np.array([*query.x.values()])))
        times.append(time.perf_counter())
    adopted = outcome(study.decide()[names].to_numpy(dtype=float)[0])
    peak, (first, second) = (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        np.diff(times),
    )
    print("| First round, s | Next, s | Peak MB | Best result so far | Setting adopted |")
    print("| --- " * 5 + "|")
    print(f"| {first:.1f} | {second:.1f} | {peak:,.0f} | {outcome(x).max():.3f} | {adopted:.3f} |")


if __name__ == "__main__":
    main()
