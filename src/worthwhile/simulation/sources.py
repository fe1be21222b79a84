"""Fallible sources for the replay of a label study: simulated, or speaking from recorded votes."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from worthwhile.beliefs.annotators.confusion import USUAL_ACCURACY
from worthwhile.core.source import Query
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.cells import key
from worthwhile.study.study import Study
from worthwhile.tasks.consensus import HEADINGS, read_votes
from worthwhile.tasks.label.votes import confusion_of
from worthwhile.tasks.settings import LabelSource


def true_accuracies(
    sources: Mapping[str, LabelSource], given: Mapping[str, float], usual: float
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


def luck(seed: int, *names: object) -> np.random.Generator:
    """The same for every policy."""
    return np.random.default_rng([seed, zlib.crc32(ascii(names).encode())])


class Simulated:
    """Each errs by its confusion, independently of the others."""

    def __init__(
        self, study: Study, truth: Mapping[str, Any], accuracies: Mapping[str, float]
    ) -> None:
        task: Any = study._task
        self._truth, self._outcomes, self._seed = truth, task.answers.outcomes, task.settings.seed
        self._confusions = {
            name: confusion_of(own, self._outcomes, f"sources.{name}")
            for name, own in true_accuracies(
                task.settings.sources, accuracies, USUAL_ACCURACY
            ).items()
        }
        self._asked: dict[tuple[Any, ...], int] = {}

    def __call__(self, query: Query) -> str:
        pair = query.item, query.source
        self._asked[pair] = self._asked.get(pair, 0) + 1
        confusion: Any = self._confusions[query.source]
        chances = confusion[self._outcomes.index(self._truth[query.item or ""])]
        return str(luck(self._seed, *pair, self._asked[pair]).choice(self._outcomes, p=chances))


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
        task: Any = study._task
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
