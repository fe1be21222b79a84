"""The corpora of the annotation benchmarks."""

import argparse
import functools
from pathlib import Path

from worthwhile.io.corpora import Corpus, read_corpus

FILES = {
    "dev": "en_ewt-ud-dev.conllu",
    "test": "en_ewt-ud-test.conllu",
    "train": "en_ewt-ud-train.conllu.gz",
    "syriac": "syc_etcbc.conllu.gz",
}
GENESIS = 1533  # verses


@functools.cache
def corpus(folder: Path, name: str) -> Corpus:
    if name == "genesis":
        return Corpus(corpus(folder, "syriac").sentences[:GENESIS])
    return read_corpus(folder / FILES[name])


def arguments(about: str | None, seeds: int = 5) -> tuple[Path, range]:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("corpora", type=Path, help="the folder of CoNLL-U files")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    return options.corpora, range(options.first_seed, options.first_seed + options.seeds)
