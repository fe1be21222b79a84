"""Where an annotate study stands: its open sentences, and the best tags."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.sentences.policies import ranks
from worthwhile.acquisition.sentences.problem import SentenceProblem
from worthwhile.acquisition.sentences.value import WordErrors
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.tagging.features import Text
from worthwhile.beliefs.tagging.interval import loss_interval
from worthwhile.beliefs.tagging.posterior import TaggerPosterior
from worthwhile.beliefs.tagging.tagger import Tagging
from worthwhile.core.problem import Budget, PlannedQuery, Problem
from worthwhile.errors import WorthwhileError, listed
from worthwhile.io.corpora import Corpus
from worthwhile.storage.history import History
from worthwhile.tasks.annotate.corpus import corpora_of, items_of
from worthwhile.tasks.annotate.slips import part_counts, recorded_slips
from worthwhile.tasks.base import Summary

if TYPE_CHECKING:
    from worthwhile.tasks.annotate.task import AnnotateTask


class AnnotateState:
    """See `TaskState` in tasks/base.py."""

    size = 0

    def __init__(self, task: "AnnotateTask", history: History, money: float) -> None:
        self._task, self._history, self._budget = task, history, Budget(money)

    @cached_property
    def posterior(self) -> TaggerPosterior:
        return self._task.posterior(self._history)

    def problem(self, source: str | None) -> Problem:
        task, count = self._task, len(self._task.pool.sentences)
        prices = np.full(self._corrections.shape, np.inf)
        for n, name in enumerate(task.sources):
            if source in (None, name):
                prices[n, :count] = task.pay.quotes(
                    name, self._corrections[n, :count], self._time_models[n]
                )
        pending = self._close(prices)
        rng = np.random.default_rng([task.settings.seed, self._history.length])
        order = ranks(task.policy, self.posterior, rng)
        return SentenceProblem(self._errors, prices, pending, order, self._budget)

    def describe(self, queries: Sequence[PlannedQuery]) -> list[dict[str, Any]]:
        pool, posterior, found = self._task.pool, self.posterior, []
        for row, source in ((query.x, query.source) for query in queries):
            guesses = posterior.guesses.take(posterior.text.words_of(np.array([row])))
            tags = [posterior.names[tag] for tag in guesses.best]
            inputs = {"words": pool.sentences[row].words, "tags": tags, "layer": pool.layer}
            forecast = {
                "corrections": float(self._corrections[source, row]),
                "pace": self._time_models[source].tolist(),
            }
            found.append({"item": pool.items[row], "inputs": inputs, "forecast": forecast})
        return found

    def summary(self) -> Summary:
        errors = self._errors
        least, most = loss_interval(errors.weights, errors.chances, errors.is_voted)
        return Summary(
            len(self.posterior.answers),
            -errors.loss,
            self.warnings(),
            abilities=self.posterior.abilities,
            accuracy=1 - float(errors.chances[: self._task.pool.text.starts[-1]].mean()),
            payoff_low=-most,
            payoff_high=-least,
            baseline_payoff=self._baseline(),
        )

    def warnings(self) -> list[str]:
        answered = self._history.having("answered")
        found = self._task.pay.warnings(self._history)
        found += recorded_slips(
            part_counts(own.answer for own in answered), self._task.pool.allowed
        )
        if gone := [
            own.id for row, own in self._task.located(answered) if own.opening.item and row is None
        ]:
            found.append(
                f"The sentences of {listed(gone, 5)} are no longer in the corpus with the same "
                "words. Their answers are learned from, but no longer tag it."
            )
        if count := len(self.overruled()[0]):
            found.append(overruling(count))
        return found

    def overruled(self) -> tuple[Ints, Ints]:
        """The corpus's words whose best tag is none that an annotator gave, and for each the
        likeliest of those that were given.
        """
        posterior = self.posterior
        if posterior.voted.is_sure:
            return np.empty(0, int), np.empty(0, int)
        words, votes = posterior.voted.words, posterior.voted.votes
        found, is_cast = posterior.tag_posterior.posterior.take(words), votes.sources >= 0
        is_kept = (is_cast & (votes.tags == found.best[:, None])).any(axis=1)
        at = np.flatnonzero(~is_kept & (words < self._task.pool.text.starts[-1]))
        agrees = votes.tags[at, :, None] == found.tags[at, None, :]
        chances = np.where(is_cast[at], (agrees * found.chances[at, None, :]).sum(axis=2), -1)
        return words[at], votes.tags[at, chances.argmax(axis=1)]

    def decide(self, frame: Any) -> pd.DataFrame:
        corpora, names, tagging = self.tagged(frame)
        sentences = [own for corpus in corpora for own in corpus.sentences]
        lengths, chances = [len(own.words) for own in sentences], tagging.chances.max(axis=1)
        usual = self._task.settings.decision.error_cost
        elsewhere = usual if isinstance(usual, float) else self._task.error_costs.mean()
        costs = np.repeat(self._task.error_costs, lengths) if frame is None else elsewhere
        columns = {
            "action": np.array(names, object)[tagging.best],
            "expected_payoff": costs * (chances.astype(float) - 1),
            "word": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "form": [word for own in sentences for word in own.words],
            "probability": chances.astype(float),
            "labelled": self.posterior.is_voted[: len(chances)] if frame is None else False,
        }
        return pd.DataFrame(columns, pd.Index(np.repeat(items_of(sentences), lengths), name="item"))

    def tagged(self, given: Any) -> tuple[list[Corpus], list[str], Tagging]:
        """The study's own corpus with its votes, or another by the tagger alone."""
        posterior = self.posterior
        if not posterior.answers:
            raise WorthwhileError("No sentence is tagged yet, so there is nothing to go on.")
        if given is None:
            own = posterior.tag_posterior.posterior.take(np.arange(self._task.pool.text.starts[-1]))
            return self._task.pool.corpora, posterior.names, own
        corpora = corpora_of(given, "What is to be tagged", self._task.pool.encoding)
        sentences = [own.words for corpus in corpora for own in corpus.sentences]
        return corpora, posterior.names, posterior.guesses_at(Text.of(sentences))

    def _baseline(self) -> float:
        """What the tags would pay from only the answers that were neither asked for nor paid."""
        errors, answers = self._errors, self.posterior.answers
        records = sorted(self._history.having("answered"), key=lambda record: record.answered_at)
        are_given = [True] * len(self._task.pool.known)
        are_given += [own.opening.kind == "added" and not own.charged for own in records]
        if all(are_given):
            return -errors.loss
        chances = self.posterior.chances_of_baseline(
            [*compress(answers, are_given)], errors.weights
        )
        return -max(float(errors.weights @ (1 - chances.astype(float))), errors.loss)

    @cached_property
    def _accuracies(self) -> list[float]:
        return [self.posterior.abilities[name][0] for name in self._task.sources]

    @cached_property
    def _time_models(self) -> list[Floats]:
        return [self._task.pay.time_model(self._history, name) for name in self._task.sources]

    @cached_property
    def _corrections(self) -> Floats:
        """How many of the offered tags each source is expected to change: (sources, sentences)."""
        posterior, found = self.posterior, self.posterior.tag_posterior.posterior
        stands = (found.chances * (found.tags == posterior.guesses.best[:, None])).sum(axis=1)
        starts = posterior.text.starts[:-1]
        return np.array([np.add.reduceat(1 - own * stands, starts) for own in self._accuracies])

    @cached_property
    def _errors(self) -> WordErrors:
        text, tags, costs = (
            self.posterior.text,
            self.posterior.tag_posterior,
            self._task.error_costs,
        )
        gains = {accuracy: tags.gains(accuracy) for accuracy in {*self._accuracies}}
        return WordErrors(
            text,
            np.pad(costs, (0, len(text.lengths) - len(costs)))[text.sentence],
            np.maximum(1 - tags.posterior.chances.max(axis=1), 0).astype(float),
            self.posterior.is_voted,
            np.array([gains[accuracy] for accuracy in self._accuracies]),
        )

    def _close(self, prices: Floats) -> dict[int, Ints]:
        """Make the prices of what cannot be asked infinite. Returns each source's pending rows."""
        task, pending = self._task, dict[int, list[int]]()
        position = {name: n for n, name in enumerate(task.sources)}
        for row, name, _ in self.posterior.answers:
            own = task.sources.get(name or "")
            if name is None or task.policy != "roi" or (own and own.is_right):
                prices[:, row] = np.inf
            elif own and not own.repeats:
                prices[position[name], row] = np.inf
        for found, record in task.located(self._history.having("pending", "failed")):
            source = position.get(record.opening.source or "")
            if found is not None and source is not None:
                prices[source, found] = np.inf
                if record.state == "pending":
                    prices[:, found] = np.inf
                    pending.setdefault(source, []).append(found)
        return {source: np.array(rows) for source, rows in pending.items()}


def overruling(count: int) -> str:
    """A warning that the best tags of so many words are not their annotators'."""
    return (
        f"On {count:,} of the annotated words, the best tag is one that no annotator gave: "
        "the model thinks theirs a slip. `export --keep-tags` keeps the annotators' tags."
    )
