"""Pictures in ten classes.

3,000 pictures of CIFAR-10, with DINOv2-small: a pool of 2,000, the rest for testing, batches of 10
and no label given. The peer is logistic regression (C = 30) with margin sampling on the same
vectors, scaled to length 1. The pictures played no part in choosing the kernel or the queries, and
a small one in calibrating the expected error.
"""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from embedded import MISTAKE, USES, Split, margin_sampling
from tasks import arguments, mean_and_error

from worthwhile.encoders import PICTURE_ENCODER
from worthwhile.encoders.embedder import CachedEmbedder

POOL, SIZES = 2000, [10] * 20


def errors(every: Split, embed: CachedEmbedder, seed: int) -> list[list[float]]:
    """The real errors of the study and of its peer, and those that the study expects."""
    pool, test = map(every.take, np.split(np.random.default_rng(seed).permutation(3000), [POOL]))
    study = pool.study(seed, sorted({*every.truth}), pictures=["picture"], picture_encoder=embed)
    ours, expected = [], []
    for size in SIZES:
        pool.answer(study, size)
        ours.append(1 - test.accuracy(study))
        expected.append(-study.status().expected_payoff / (MISTAKE * USES))
    peers = margin_sampling(pool, seed, SIZES)
    return [ours, [1 - own.score(test.vectors, test.truth) for _, own, _ in peers], expected]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the vectors")
    parser.set_defaults(seeds=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(options.tables / "cifar10.zip").extractall(folder)
        table = pd.read_csv(Path(folder, "pictures.csv"))
        rows = pd.DataFrame({"picture": [str(Path(folder, own)) for own in table["picture"]]})
        embed = CachedEmbedder("picture", PICTURE_ENCODER, options.cache)
        vectors = embed(rows["picture"])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        every = Split(rows, vectors, table["truth"].to_numpy(dtype=object))
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        curves = np.array([errors(every, embed, seed) for seed in seeds])
    print("| Error | Mean, 10 to 200 labels | At 20 | At 50 | At 200 |\n" + "| --- " * 5 + "|")
    names = "Worthwhile", "Peer", "What Worthwhile expects"
    for name, own in zip(names, curves.swapaxes(0, 1), strict=True):
        cells = map(mean_and_error, (own.mean(axis=1), own[:, 1], own[:, 4], own[:, -1]))
        print(f"| {name} | {' | '.join(cells)} |")
    ratios = curves[:, 0].mean(axis=1) / curves[:, 1].mean(axis=1)
    print(f"\nThe ratio of the mean errors is {mean_and_error(ratios)}.")


if __name__ == "__main__":
    main()
