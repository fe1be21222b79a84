"""An annotate study's interval.

How often the 90% interval holds the real number of wrong tags, at eight points from 2 to 260
annotated sentences. A run is a stretch of 400 sentences of EWT test, or of the Syriac books after
Genesis; neither set the interval's constants. A simulated annotator is always right, or else gives
7% of words the tag of a random word, which the study must learn. 5 seeds.
"""

from pathlib import Path

import numpy as np
from corpora import GENESIS, arguments, corpus
from tasks import in_parallel

import worthwhile as ww
from worthwhile.study.study import engine_of

TASKS = [("test", "upos", 0), ("syriac", "upos+feats", GENESIS)]
SENTENCES, COUNTS = 400, (2, 5, 10, 20, 40, 80, 160, 260)


def run(folder: Path, name: str, layer: str, first: int, slips: float, seed: int) -> np.ndarray:
    """At each count: whether the interval holds, its width, and the expected loss ÷ the real."""
    rng, every = np.random.default_rng(seed), corpus(folder, name).sentences
    sentences = every[rng.integers(first, len(every) - SENTENCES) :][:SENTENCES]
    gold = [own.tags(layer) for own in sentences]
    flat, rows = np.concatenate(gold), []
    with ww.Study(
        kind="annotate",
        data={"pool": [own.words for own in sentences], "layer": layer},
        decision={"error_cost": 1},
        sources={"annotator": {"cost": 1, "per": "hour", "accuracy": "learn" if slips else 1.0}},
        seed=seed,
    ) as study:
        for count in np.diff([0, *COUNTS]):
            for query in study.ask(int(count), force=True):
                tags = gold[int(query.item) - 1]
                study.tell(
                    query.id, [rng.choice(flat) if rng.random() < slips else t for t in tags]
                )
            engine = engine_of(study)
            with engine.state(engine.ledger.read()) as state:
                found = state.summary()
            paid = -np.sum(study.decide()["action"].to_numpy() != flat)
            low, high, expected = found.payoff_low, found.payoff_high, found.expected_payoff
            rows.append([low <= paid <= high, (low - high) / expected, expected / min(paid, -1)])
    return np.array(rows)


def main() -> None:
    folder, seeds = arguments(__doc__)
    print("| Corpus | Annotator | Covered | Width ÷ expected loss | Expected ÷ real loss, median |")
    print("| --- " * 5 + "|")
    for name, layer, first in TASKS:
        for annotator, slips in (("right", 0.0), ("fallible", 0.07)):
            jobs = [(folder, name, layer, first, slips, seed) for seed in seeds]
            covered, widths, ratios = np.vstack(in_parallel(run, jobs)).T
            cells = f"{covered.mean():.0%} | {widths.mean():.2f} | {np.median(ratios):.2f}"
            print(f"| {name}, {layer} | {annotator} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
