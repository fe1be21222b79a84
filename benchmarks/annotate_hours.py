"""Hours until a corpus is 90% right.

EWT dev, and the Syriac Genesis. A simulated annotator is always right and takes the times of §9.6.
Annotated sentences count. 5 seeds.
"""

from pathlib import Path

import numpy as np
from corpora import arguments, corpus
from tasks import in_parallel, mean_and_error

import worthwhile as ww

TASKS, POLICIES = [("dev", "upos"), ("genesis", "upos+feats")], ("roi", "random", "entropy")
GOAL, HOURS, GROWTH = 0.9, 8, 8


def run(folder: Path, name: str, layer: str, policy: str, seed: int) -> np.ndarray:
    """After each batch: hours, the share right, and the errors promised and avoided so far."""
    sentences = corpus(folder, name).sentences
    gold = [own.tags(layer) for own in sentences]
    flat, rows, count = np.concatenate(gold), [np.zeros(4)], 0
    with ww.Study(
        kind="annotate",
        data={"pool": [own.words for own in sentences], "layer": layer},
        decision={"error_cost": 1},
        sources={"annotator": {"cost": 1, "per": "hour"}},
        policy=policy,
        seed=seed,
    ) as study:
        while rows[-1][1] < GOAL or (policy == "roi" and rows[-1][0] < HOURS):
            queries = study.ask(1 + count // GROWTH, force=True)
            for query in queries:
                study.tell(query.id, gold[int(query.item) - 1])
            right, count = np.sum(study.decide()["action"].to_numpy() == flat), count + len(queries)
            promised = rows[-1][2] + sum(query.value for query in queries)
            rows.append(np.array([study.status().spent, right / len(flat), promised, right]))
    return np.array(rows)


def main() -> None:
    folder, seeds = arguments(__doc__)
    for name, layer in TASKS:
        jobs = [(folder, name, layer, policy, seed) for policy in POLICIES for seed in seeds]
        runs = in_parallel(run, jobs)
        hours = [np.interp(GOAL, np.maximum.accumulate(own[:, 1]), own[:, 0]) for own in runs]
        hours = np.reshape(hours, (len(POLICIES), -1))
        print(f"| {name}, {layer} | Hours | Fewer than random |\n| --- | --- | --- |")
        for policy, own in zip(POLICIES, hours, strict=True):
            print(
                f"| {policy} | {mean_and_error(own, 2)} | {1 - own.mean() / hours[1].mean():.0%} |"
            )
        ends = np.arange(HOURS + 1)
        promised, avoided = (
            np.diff([np.interp(ends, own[:, 0], own[:, n]) for own in runs[: len(seeds)]]).mean(0)
            for n in (2, 3)
        )
        ratios = ", ".join(f"{ratio:.2f}" for ratio in promised / avoided)
        print(f"\nErrors promised ÷ avoided, hour by hour: {ratios}.\n", flush=True)


if __name__ == "__main__":
    main()
