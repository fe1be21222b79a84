"""The gain promised for the next 50 labels, and the loss expected, against held-out rows."""

from pathlib import Path

import numpy as np
from tasks import BINARY, arguments, binary_task, in_parallel

STEPS, ROUNDS = 50, 2


def run(tables: Path, name: str, seed: int) -> list[list[float]]:
    """For each 50 labels: the gain promised, the real gain, and then the loss expected and real."""
    task = binary_task(tables, name)
    pool, test = task.split(seed)
    study, rows = pool.study(1, 1e-9, seed=seed), []
    before = test.loss(study.decide(test.rows)["action"])
    for _ in range(ROUNDS):
        promised = 0.0
        for _ in range(STEPS):
            (query,) = study.ask(force=True)
            study.tell(query.id, pool.classes[int(query.item) - 1])
            promised += query.value
        loss = test.loss(study.decide(test.rows)["action"])
        rows.append([promised, before - loss, -study.status().expected_payoff, loss])
        before = loss
    return (np.array(rows) / task.constant_loss).tolist()


def main() -> None:
    options = arguments(__doc__).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print("| Task | Labels | Gain promised | Real | Loss expected | Real |\n" + "| --- " * 6 + "|")
    for name in BINARY:
        means = np.mean(in_parallel(run, [(options.tables, name, seed) for seed in seeds]), axis=0)
        for n, own in enumerate(means):
            labels = f"{10 + n * STEPS} to {10 + (n + 1) * STEPS}"
            print(f"| {name} | {labels} | {' | '.join(f'{x:.3f}' for x in own)} |", flush=True)


if __name__ == "__main__":
    main()
