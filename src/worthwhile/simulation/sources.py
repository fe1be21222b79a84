"""Fallible sources for the replay of a label study: simulated, or speaking from recorded votes."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from worthwhile.beliefs.annotators.confusion import PRIOR_ACCURACY
from worthwhile.core.source import Query
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.consensus import HEADINGS, read_votes
from worthwhile.tasks.label.noise import confusion_of
from worthwhile.tasks.settings import FallibleSource


def true_accuracies(
    sources: Mapping[str, FallibleSource], given: Mapping[str, float], usual: float
) -> dict[str, Any]:
    """As `given`, or else as declared, or the `usual` for a source that is to be learned."""
    found = {
        name: usual if own.accuracy == "learn" else own.accuracy for name, own in sources.items()
    }
    for typed, accuracy in given.items():
        name = next((name for name in sources if key(name) == key(typed)), None)
        if name is None:
            raise InputError(
                f"--accuracy: there is no source {quoted(typed)}. {suggestion(typed, sources)}"
            )
        found[name] = accuracy
    return found


def shared_rng(seed: int, *names: object) -> np.random.Generator:
    """The same for every policy."""
    return np.random.default_rng([seed, zlib.crc32(ascii(names).encode())])


class Simulated:
    """Each errs independently of the others: by its confusion matrix, or by normal noise."""

    def __init__(
        self, study: Study, truth: Mapping[str, Any], accuracies: Mapping[str, float]
    ) -> None:
        task: Any = engine_of(study).task
        self._truth, self._outcomes, self._seed = truth, task.answers.outcomes, task.settings.seed
        self._errors: dict[str, Any] = {}
        for name, own in true_accuracies(task.settings.sources, accuracies, PRIOR_ACCURACY).items():
            noise = task.settings.sources[name].noise
            if self._outcomes:
                self._errors[name] = confusion_of(own, self._outcomes, f"sources.{name}")
            elif noise and key(name) not in map(key, accuracies):
                self._errors[name] = noise
            else:  # the noise that leaves this correlation with the truth
                self._errors[name] = np.std([*truth.values()]) * np.sqrt(1 / own**2 - 1)
        self._asked: dict[tuple[Any, ...], int] = {}

    def __call__(self, query: Query) -> str | float:
        pair = query.item, query.source
        self._asked[pair] = self._asked.get(pair, 0) + 1
        truth, errors = self._truth[query.item or ""], self._errors[query.source]
        rng = shared_rng(self._seed, *pair, self._asked[pair])
        if not self._outcomes:
            return float(rng.normal(truth, errors))
        return str(rng.choice(self._outcomes, p=errors[self._outcomes.index(truth)]))


class Recorded:
    """An annotator can be asked only what they did answer. One that the study does not name is
    learned, at the price of its first source.
    """

    def __init__(self, path: Path, declared: Mapping[str, Any]) -> None:
        self._path, self._votes = path, read_votes(path, [*HEADINGS], "the votes")
        if not declared["data"].get("id"):
            raise InputError("--votes needs `id` under [data], to tell which row a vote is for.")
        named = {key(name): own for name, own in declared["sources"].items()}
        usual = {"cost": next(iter(named.values()))["cost"], "accuracy": "learn"}
        self.sources = {
            name: {**named.get(key(name), usual), "repeats": False}
            for name in self._votes["annotator"].unique()
        }
        self._answers = self._votes.set_index(["item", "annotator"])["label"].to_dict()

    def limit(self, study: Study) -> "Recorded":
        task: Any = engine_of(study).task
        prices, position = (
            np.full(task.prices.shape, np.inf),
            {n: at for at, n in enumerate(task.sources)},
        )
        for item, name in self._answers:
            if (row := task.pool.row_of(item)) is not None:
                prices[position[name], row] = task.prices[position[name], row]
        if not np.isfinite(prices).any():
            raise InputError(f"{self._path}: none of its items is an id in the pool.")
        task.prices = prices
        return self

    def __call__(self, query: Query) -> str:
        return str(self._answers[query.item, query.source])
