"""Text in 77 classes.

Banking77 from raw text, with all-MiniLM-L6-v2: a pool of 4,000 training rows, the whole test set,
`mistake = 5`, $0.50 a label, 50,000 uses, batches of 20 and no label given. The peer is logistic
regression (C = 30) with margin sampling on the same vectors. Past 800 labels, both take batches of
100. The study runs to its own stop, and the peer is granted the one budget that is best in
hindsight. Totals are the test loss plus the spend. In brackets is the accuracy that the study
expects. A round is timed between 100 and 800 labels, as the median. One row is timed from its text
to its probabilities, with its embedding at hand, and for the peer from its vector. The peer is
fitted on one thread, on which it is faster than on two.

Banking77 was watched while the constants were chosen, so it is not held out.
"""

import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from embedded import MISTAKE, PRICE, USES, Split, margin_sampling
from tasks import arguments, mean_and_error
from threadpoolctl import threadpool_limits

import worthwhile as ww
from worthwhile.encoders import TEXT_ENCODER
from worthwhile.encoders.embedder import CachedEmbedder

POOL, MARKS = 4000, (0, 20, 40, 100, 200, 300, 500, 800)
SIZES = [20] * 40 + [100] * 32


def read(path: Path, embed: CachedEmbedder) -> Split:
    rows = pd.read_csv(path)
    return Split(rows[["text"]], embed(rows["text"]), rows["category"].to_numpy(dtype=object))


def coded(split: Split, codes: dict[str, str]) -> Split:
    return Split(split.rows, split.vectors, np.array([codes[own] for own in split.truth], object))


def total(accuracy: float, labels: int) -> float:
    return (1 - accuracy) * MISTAKE * USES + PRICE * labels


def ours(pool: Split, test: Split, seed: int, most: int, **data: object) -> dict:
    study = pool.study(seed, sorted({*test.truth}), **data)
    found: dict = {"rounds": [], "covered": []}
    labels = 0
    for size in [0, *SIZES]:
        start = time.perf_counter()
        if size and not (told := pool.answer(study, size, force=labels < MARKS[-1])):
            break
        labels += size and told
        if 100 < labels <= MARKS[-1]:
            found["rounds"].append(time.perf_counter() - start)
        if labels in MARKS:
            status, right = study.status(), test.accuracy(study)
            found[labels] = right, 1 + status.expected_payoff / (MISTAKE * USES)
            found["covered"].append(status.payoff_low <= -total(right, 0) <= status.payoff_high)
        if labels == MARKS[-1]:
            found["model"] = study.model()
        if labels >= most:
            break
    expected = 1 + study.status().expected_payoff / (MISTAKE * USES)
    return found | {"stop": (labels, test.accuracy(study), expected), "study": study}


def single_round(pool: Split, seed: int) -> float:
    """The median seconds of one ask and tell, after 400 labels."""
    study = pool.study(seed, sorted({*pool.truth}), encoder=TEXT_ENCODER)
    pool.answer(study, 400)
    return float(
        np.median(timeit.repeat(lambda: pool.answer(study, 1, False), number=1, repeat=15))
    )


def megabytes(model: ww.Model) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "x.model"))
        return path.stat().st_size / 1e6


def milliseconds(call, rows) -> float:
    return 1000 * float(np.median([timeit.timeit(lambda r=r: call(r), number=1) for r in rows]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the vectors")
    parser.set_defaults(seeds=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The number of unique classes")
    embed = CachedEmbedder("text", TEXT_ENCODER, options.cache)
    train, test = (read(options.tables / f"banking77_{n}.csv", embed) for n in ("train", "test"))
    runs: dict[str, list[dict]] = {
        "Worthwhile": [],
        "Names replaced by codes": [],
        "No encoder": [],
    }
    curves, seconds = [], []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        rng = np.random.default_rng(seed)
        pool = train.take(rng.permutation(len(train.truth))[:POOL])
        codes = {own: f"c{n:02}" for n, own in enumerate(rng.permutation(sorted({*test.truth})))}
        named, unnamed, plain = runs.values()
        named.append(ours(pool, test, seed, POOL, encoder=embed))
        unnamed.append(ours(coded(pool, codes), coded(test, codes), seed, 800, encoder=embed))
        plain.append(ours(pool, test, seed, 800))
        curves.append({})
        with threadpool_limits(1):
            for labels, peer, taken in margin_sampling(pool, seed, SIZES):
                curves[-1][labels] = peer.score(test.vectors, test.truth)
                seconds += [taken] if 100 < labels <= MARKS[-1] else []

    print(f"| Accuracy at | {' | '.join(map(str, MARKS))} |\n|{' --- |' * (len(MARKS) + 1)}")
    for name, own in runs.items():
        means = (np.mean([run[mark] for run in own], axis=0) for mark in MARKS)
        print(f"| {name} | {' | '.join(f'{real:.3f} ({hoped:.2f})' for real, hoped in means)} |")
    by_peer = pd.DataFrame(curves)
    print(f"| Peer | | {' | '.join(f'{by_peer[mark].mean():.3f}' for mark in MARKS[1:])} |\n")

    gaps = [abs(run[mark][0] - run[mark][1]) for run in named for mark in MARKS]
    covered = [own for run in named for own in run["covered"]]
    labels, right, expected = np.transpose([run["stop"] for run in named])
    best = min(by_peer, key=lambda count: total(by_peer[count].mean(), count))
    mine, theirs = total(right, labels), total(by_peer[best].to_numpy(), best)
    round_, peers = np.median([own for run in named for own in run["rounds"]]), np.median(seconds)
    models = named[0]["model"], named[0]["study"].model()
    texts = [{"text": own} for own in test.rows["text"][:300]]
    by_row = [milliseconds(own.predict_proba, texts) for own in models]
    decided = milliseconds(models[0].decide, texts)
    peer_row = milliseconds(peer.predict_proba, test.vectors[:300, None])
    single = single_round(pool, seed)
    print("| | Worthwhile | Peer | Ratio |\n| --- | --- | --- | --- |")
    print(f"| Labels at the stop | {mean_and_error(labels, 0)} | {best} | |")
    accuracy = f"{mean_and_error(right)} ({expected.mean():.2f})"
    print(f"| Accuracy there | {accuracy} | {mean_and_error(by_peer[best])} | |")
    totals = f"{mean_and_error(mine, 0)} | {mean_and_error(theirs, 0)}"
    print(f"| Total, $ | {totals} | {mean_and_error(mine / theirs)} |")
    print(f"| A round of 20, s | {round_:.2f} | {peers:.2f} | {round_ / peers:.1f} |")
    print(f"| A round of 1, s | {single:.2f} | {peers:.2f} | {single / peers:.1f} |")
    timed = {"at 800 labels": by_row[0], "at the stop": by_row[1], "by `decide`, at 800": decided}
    for name, own in timed.items():
        print(f"| One row {name}, ms | {own:.2f} | {peer_row:.2f} | {own / peer_row:.1f} |")
    sizes = " and ".join(f"{megabytes(own):.1f}" for own in models)
    print(f"| Saved model at 800 labels and at the stop, MB | {sizes} | | |")
    print(
        f"\nWith the names, the expected accuracy of a single run was at most {max(gaps):.3f} from "
        f"the real one. The 90% interval held the real payoff {sum(covered)} times "
        f"in {len(covered)}."
    )


if __name__ == "__main__":
    main()
