"""Promises against results.

The values of 50 labels added up, and the loss that `status` expects after them, against held-out
rows. Each is a share of the best constant action's loss, in means over 20 seeds. A gain is close if
it is within a factor of 1.5 or within 0.02, and a loss if it is within 15%. The tasks on numbers
are those of the next part.
"""

from collections.abc import Callable
from pathlib import Path

import number_tasks
import numpy as np
import pandas as pd
from tasks import BINARY, FURTHER, GIVEN, arguments, binary_task, in_parallel

import worthwhile as ww

STEPS, ROUNDS = 50, 2


def follow(study: ww.Study, answers: np.ndarray, tested: Callable[[], float]) -> np.ndarray:
    """For each 50 labels: the gain promised, the real gain, and then the loss expected and real."""
    rows, before = [], tested()
    for _ in range(ROUNDS):
        promised = 0.0
        for _ in range(STEPS):
            (query,) = study.ask(force=True)
            study.tell(query.id, answers[int(query.item) - 1])
            promised += query.value
        loss = tested()
        rows.append([promised, before - loss, -study.status().expected_payoff, loss])
        before = loss
    return np.array(rows)


def classes(tables: Path, name: str, seed: int) -> np.ndarray:
    task = binary_task(tables, name)
    pool, test = task.split(seed)
    study = pool.study(1, 1e-9, seed=seed)
    found = follow(study, pool.classes, lambda: test.loss(study.decide(test.rows)["action"]))
    return found / task.constant_loss


def numbers(tables: Path, name: str, bar: float | None, seed: int) -> np.ndarray:
    pool, answers, test, y = number_tasks.split(tables, name, seed)
    decision, sources = {"uses": 1, **number_tasks.decision_of(bar)}, {"lab": {"cost": 1e-9}}
    study = ww.Study(data={"pool": pool}, decision=decision, sources=sources, seed=seed)
    study.add(pd.DataFrame({"item": range(1, GIVEN + 1), "answer": answers[:GIVEN]}))
    found = follow(study, answers, lambda: number_tasks.tested(study, bar, test, y))
    return found / number_tasks.constant_loss(tables, name, bar)


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    tasks = {name: (classes, name) for name in BINARY | FURTHER}
    for name, bar in number_tasks.TASKS:
        tasks[f"{name}, {number_tasks.named(bar)}"] = (numbers, name, bar)
    print("| Task | Labels | Gain promised | Real | Loss expected | Real |\n" + "| --- " * 6 + "|")
    close = []
    for name, (run, *task) in tasks.items():
        means = np.mean(in_parallel(run, [(options.tables, *task, seed) for seed in seeds]), axis=0)
        for n, own in enumerate(means):
            labels = f"{GIVEN + n * STEPS} to {GIVEN + (n + 1) * STEPS}"
            print(f"| {name} | {labels} | {' | '.join(f'{x:.3f}' for x in own)} |", flush=True)
            promised, gain, expected, loss = own
            is_near = gain / 1.5 <= promised <= 1.5 * gain or abs(promised - gain) <= 0.02
            close.append([is_near, abs(expected - loss) <= 0.15 * loss])
    gains, losses = np.sum(close, axis=0)
    print(f"\nOf these {len(close)} rows, the gain is close in {gains} and the loss in {losses}.")


if __name__ == "__main__":
    main()
