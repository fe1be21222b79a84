"""A large corpus.

Parts of the Syriac corpus, each with a twentieth annotated, in a running program. From the shell,
each command also reads the corpus, and retrains.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from corpora import arguments, corpus

import worthwhile as ww
from worthwhile.estimators import MEMMTagger


def run(folder: Path, layer: str, step: int) -> str:
    sentences = corpus(folder, "syriac").sentences[::step]
    gold = [own.tags(layer) for own in sentences]
    MEMMTagger().fit([sentences[0].words], gold[:1]).predict([["a"]])
    study = ww.Study(
        kind="annotate",
        data={"pool": [own.words for own in sentences], "layer": layer},
        decision={"error_cost": 1},
        sources={"annotator": {"cost": 1, "per": "hour"}},
    )
    study.add(pd.DataFrame({"item": range(1, len(gold) + 1, 20), "answer": gold[::20]}))
    times = [time.perf_counter()]
    for n in range(3):
        (query,) = study.ask(force=True)
        times.append(time.perf_counter())
        if not n:
            study.tell(query.id, gold[int(query.item) - 1])
    cold, retrained, warm = pd.Series(times).diff()[1:]
    peak, words = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, sum(map(len, gold))
    return f"| {layer} | {words:,} | {cold:.1f} | {retrained:.1f} | {warm:.2f} | {peak:,.0f} |"


def main() -> None:
    folder, _ = arguments(__doc__)
    print("| Layer | Words | First ask, s | Tell, retrain and ask, s | Ask, s | Peak MB |")
    print("| --- " * 6 + "|")
    for layer in ("upos", "upos+feats"):
        for step in (4, 2, 1):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                print(fresh.submit(run, folder, layer, step).result(), flush=True)


if __name__ == "__main__":
    main()
