"""Two classes of text, with and without an encoder.

SMS spam, where a false alarm costs 10 and a miss 1, by the protocol of the total loss at the stop,
at a price of 0.002. Without an encoder the belief is the probit process on character n-grams. With
the default one it is the least-squares process, whose constants were chosen partly on these texts,
with other seeds.
"""

from pathlib import Path

import numpy as np
from tasks import GIVEN, Task, arguments, binary_task, mean_and_error

from worthwhile.encoders import TEXT_ENCODER
from worthwhile.encoders.embedder import CachedEmbedder

PRICE, USES, MOST = 0.002, 10_000, 300


def run(task: Task, seed: int, **data: object) -> tuple[float, ...]:
    """The labels, the total, the test loss and the loss that the study expects."""
    (pool, test), constant = task.split(seed), task.constant_loss
    study, labels = pool.study(USES, PRICE * constant * USES, seed=seed, data=data), GIVEN
    while labels < MOST and pool.answer(study):
        labels += 1
    loss = test.loss(study.decide(test.rows)["action"]) / constant
    return labels, loss + PRICE * labels, loss, -study.status().expected_payoff / USES / constant


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the vectors")
    parser.set_defaults(seeds=8)
    options = parser.parse_args()
    task = binary_task(options.tables, "sms_spam")
    encoders = {"Default": {"encoder": CachedEmbedder("text", TEXT_ENCODER, options.cache)}}
    print("| Encoder | Labels | Total | Test loss | Expected loss |\n" + "| --- " * 5 + "|")
    for name, data in (encoders | {"None": {}}).items():
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        labels, *losses = np.transpose([run(task, seed, **data) for seed in seeds])
        print(f"| {name} | {labels.mean():.0f} | {' | '.join(map(mean_and_error, losses))} |")


if __name__ == "__main__":
    main()
