"""The tagger.

English is tested on EWT test, and Syriac on every tenth verse. Speed includes features and all
marginals. python-crfsuite has the usual word, affix and shape features, and uses one core; the
tagger trains on one and tags on two.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pycrfsuite
from corpora import arguments, corpus

from worthwhile.estimators import MEMMTagger

TASKS = [("dev", "upos"), ("train", "upos"), ("syriac", "upos"), ("syriac", "upos+feats")]


def split(folder: Path, name: str, layer: str) -> list[list[list[str]]]:
    """Words and tags to train on, and to test on: EWT test, or every tenth verse."""
    train, test = corpus(folder, name).sentences, corpus(folder, "test").sentences
    if name == "syriac":
        train, test = [own for n, own in enumerate(train) if n % 10 != 9], train[9::10]
    return [
        [s.tags(layer) if n else s.words for s in part] for part in (train, test) for n in (0, 1)
    ]


def features(words: list[str]) -> list[list[str]]:
    padded = ["<s>", "<s>", *map(str.lower, words), "</s>", "</s>"]
    return [
        [
            *(f"{gap}={padded[n + 2 + gap]}" for gap in range(-2, 3)),
            *(f"p={padded[n + 2][:size]}" for size in (1, 2, 3)),
            *(f"s={padded[n + 2][-size:]}" for size in (1, 2, 3, 4)),
            f"shape={word.istitle()}{word.isupper()}{word.isdigit()}{'-' in word}",
        ]
        for n, word in enumerate(words)
    ]


def ours(folder: Path, name: str, layer: str) -> list[float]:
    """The share right, seconds to train, and words a second."""
    words, tags, test, truth = split(folder, name, layer)
    MEMMTagger().fit(words[:5], tags[:5]).predict(test[:5])
    start, tagger = time.perf_counter(), MEMMTagger().fit(words, tags)
    trained = time.perf_counter()
    tagger.predict_proba(test)
    speed = sum(map(len, test)) / (time.perf_counter() - trained)
    return [100 * tagger.score(test, truth), trained - start, speed]


def peer(folder: Path, name: str, layer: str) -> list[float]:
    words, tags, test, truth = split(folder, name, layer)
    start, trainer, tagger = (
        time.perf_counter(),
        pycrfsuite.Trainer(verbose=False),
        pycrfsuite.Tagger(),
    )
    for sentence, own in zip(words, tags, strict=True):
        trainer.append(features(sentence), own)
    trainer.set_params({"c1": 0.1, "c2": 0.01, "max_iterations": 100})
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(f"{scratch}/model")
        tagger.open(f"{scratch}/model")
    trained, names, guesses = time.perf_counter(), tagger.labels(), []
    for sentence in test:
        guesses += tagger.tag(features(sentence))
        [[tagger.marginal(tag, n) for tag in names] for n in range(len(sentence))]
    speed = len(guesses) / (time.perf_counter() - trained)
    return [100 * np.mean(np.array(guesses) == np.concatenate(truth)), trained - start, speed]


def main() -> None:
    folder, _ = arguments(__doc__)
    print(
        "| Trained on | Tagger | Right, % | Training, s | Words a second |\n" + "| --- " * 5 + "|"
    )
    jobs = [
        (own, folder, *task) for task in TASKS for own in (True, False) if own or task[1] == "upos"
    ]
    for is_ours, _, name, layer in jobs:
        found = (ours if is_ours else peer)(folder, name, layer)
        cells = f"{found[0]:.2f} | {found[1]:.1f} | {found[2]:,.0f}"
        print(f"| {name}, {layer} | {'MEMMTagger' if is_ours else 'crfsuite'} | {cells} |")


if __name__ == "__main__":
    main()
