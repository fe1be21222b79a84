"""The replay of an annotate study, on a corpus whose own tags are taken for the truth."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from worthwhile.beliefs.tagging.annotators import PRIOR_ACCURACY
from worthwhile.core.source import Query
from worthwhile.errors import InputError
from worthwhile.io.corpora import BLANK
from worthwhile.simulation.sources import shared_rng, true_accuracies
from worthwhile.study.study import Study, engine_of
from worthwhile.tasks.annotate.settings import AnnotateSettings
from worthwhile.tasks.annotate.task import AnnotateTask
from worthwhile.tasks.settings import checked

HARD_SHARE, HARD_ERRORS = 0.1, 0.5  # of the words, and of the errors that fall on those


class Gold:
    """It is its own evaluator."""

    def __init__(self, declared: Mapping[str, Any], origin: str) -> None:
        self.settings = checked(AnnotateSettings, declared, origin)
        task = AnnotateTask(self.settings, origin)
        self._declared, self.pool = declared, task.pool
        sentences = self.pool.sentences
        if bare := next((own for own in sentences if BLANK in own.tags(self.pool.layer)), None):
            raise InputError(f"{bare.place()}: a replay needs the true tag of every word.")
        self.tags = [*map(self.pool.tags_of, sentences)]
        self.flat = np.array([tag for own in self.tags for tag in own], object)
        self.weights = np.repeat(task.error_costs, [*map(len, self.tags)])
        self.uses = defaultdict[str, list[str]](list)
        for sentence, tags in zip(sentences, self.tags, strict=True):
            for word, tag in zip(sentence.words, tags, strict=True):
                if tag not in self.uses[word]:
                    self.uses[word].append(tag)

    def split(self, seed: int) -> tuple[dict[str, Any], dict[str, Any], "Gold"]:
        """The keys of a fresh study, the true tags for each of its items, and its evaluator."""
        data = {**self._declared["data"], "pool": self.pool.corpora, "known": False}
        keys = {**self._declared, "data": data, "seed": seed, "ledger": None}
        return keys, dict(zip(self.pool.items, self.tags, strict=True)), self

    def wrong(self, study: Study) -> np.ndarray:
        task: Any = engine_of(study).task
        posterior = task.posterior(engine_of(study).ledger.read())
        return (
            np.array(posterior.names, object)[posterior.tag_posterior.posterior.best] != self.flat
        )

    def loss(self, study: Study) -> float:
        return float(self.weights @ self.wrong(study))


class Annotators:
    """Simulated. Half of their errors fall on the same tenth of the words. Half are the word's own
    trap, which is another of its tags if it has one, and the others are drawn by frequency.
    """

    def __init__(self, gold: Gold, seed: int, accuracies: Mapping[str, float]) -> None:
        self._gold, self._seed = gold, seed
        self._accuracies = true_accuracies(gold.settings.sources, accuracies, PRIOR_ACCURACY)

    def __call__(self, query: Query) -> list[str]:
        return self.tags(query.item or "", query.source)

    def tags(self, item: str, source: str) -> list[str]:
        gold, shared, own = (
            self._gold,
            shared_rng(self._seed, item),
            shared_rng(self._seed, item, source),
        )
        row = gold.pool.matcher.index.row_of(str(item)) or 0
        tags, words = gold.tags[row].copy(), gold.pool.sentences[row].words
        is_hard = shared.random(len(tags)) < HARD_SHARE
        rates = np.where(is_hard, HARD_ERRORS / HARD_SHARE, (1 - HARD_ERRORS) / (1 - HARD_SHARE))
        for n in np.flatnonzero(own.random(len(tags)) < rates * (1 - self._accuracies[source])):
            is_trap = own.random() < 0.5
            rng = shared_rng(self._seed, item, int(n)) if is_trap else own
            options = [*(gold.uses[words[n]] if is_trap else ()), *rng.choice(gold.flat, 50)]
            tags[n] = next((tag for tag in options if tag != tags[n]), tags[n])
        return tags
