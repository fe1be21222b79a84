"""Against two annotators and a third.

The first 800 sentences of EWT dev, of which 160 go to print, where an error counts ten times. Three
simulated annotators are right 95%, 92% and 95% of the time, which the study must learn. The rule
(§9.4) has two tag the print part and the third settle it, and spends any more on the rest, once
each. Its tagger is ours, and the third column weighs its votes by our model. Weighted errors at
equal hours, over 4 seeds.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from corpora import arguments, corpus
from tasks import in_parallel, mean_and_error

import worthwhile as ww
from worthwhile.beliefs.annotators.timing import PRIOR_SECONDS
from worthwhile.io.corpora import Corpus
from worthwhile.simulation.gold import Annotators, Gold

SENTENCES, PRINTED, ERROR_COST, GROWTH = 800, 160, 10, 3
ACCURACIES, SPARES = {"a": 0.95, "b": 0.92, "c": 0.95}, (1.0, 1.5)


def run(folder: Path, spare: float, seed: int) -> list[float]:
    """Hours; weighted errors by the rule, with its votes counted or weighed; and the study's."""
    gold = Gold(
        {
            "kind": "annotate",
            "data": {"pool": Corpus(corpus(folder, "dev").sentences[:SENTENCES])},
            "decision": {"error_cost": f"where(number <= {PRINTED}, {ERROR_COST}, 1)"},
            "sources": {n: {"cost": 1, "per": "hour", "accuracy": "learn"} for n in ACCURACIES},
        },
        "the benchmark",
    )
    keys, simulated = gold.split(seed)[0], Annotators(gold, seed, ACCURACIES)
    with ww.Study(**keys) as study:
        hours, voted = by_the_rule(study, gold, simulated, spare, np.random.default_rng(seed))
        wrong = gold.wrong(study)
        weighed = gold.weights @ wrong
        for row, tags in voted.items():
            wrong[gold.pool.text.words_of(np.array([row]))] = np.not_equal(tags, gold.tags[row])
    with ww.Study(**keys, budget=hours) as study:
        count = 0
        while queries := study.ask(2 + count // (3 * GROWTH), force=True):
            for query in queries:
                study.tell(query.id, simulated(query))
            count += len(queries)
        return [hours, gold.weights @ wrong, weighed, gold.loss(study), study.status().spent]


def by_the_rule(
    study: ww.Study, gold: Gold, simulated: Annotators, spare: float, rng: np.random.Generator
) -> tuple[float, dict[int, list[str]]]:
    """The print part in its order, and then the rest at random, once each, until `spare` times its
    hours are spent. Sentences are pre-tagged by the same tagger.
    """
    order = [*range(PRINTED), *rng.permutation(range(PRINTED, SENTENCES))]
    hours, budget, voted, added, guesses = 0.0, np.inf, {}, [], None
    for n, row in enumerate(order):
        budget = hours * spare if n == PRINTED else budget
        if hours >= budget:
            break
        if len(added) > n // GROWTH:
            study.add(pd.DataFrame(added, columns=["item", "source", "answer"]))
            added, guesses = [], study.decide()["action"]
        item, votes = gold.pool.items[row], []
        for name in ACCURACIES if row < PRINTED else "a":
            if name != "c" or votes[0] != votes[1]:
                votes.append(tags := simulated.tags(item, name))
                same = 0 if guesses is None else np.sum(guesses[[item]].to_numpy() == tags)
                hours += PRIOR_SECONDS @ [len(tags), len(tags) - same, 1] / 3600
                added.append((item, name, tags))
        voted[row] = [max(own, key=own.count) for own in zip(*votes, strict=True)]
    study.add(pd.DataFrame(added, columns=["item", "source", "answer"]))
    return hours, voted


def main() -> None:
    folder, seeds = arguments(__doc__, seeds=4)
    print(
        "| Hours | The rule | The rule, votes weighed | Worthwhile | Its hours |\n"
        + "| --- " * 5
        + "|"
    )
    for spare in SPARES:
        runs = np.transpose(in_parallel(run, [(folder, spare, seed) for seed in seeds]))
        errors = " | ".join(mean_and_error(own, 0) for own in runs[1:4])
        print(f"| {runs[0].mean():.1f} | {errors} | {runs[4].mean():.1f} |", flush=True)


if __name__ == "__main__":
    main()
