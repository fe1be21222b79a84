"""Annotate studies: which sentence, for which annotator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.acquisition.queue import Queue
from worthwhile.acquisition.sentences.policies import check_policy, ranks
from worthwhile.acquisition.sentences.value import Order, Picker, Worth
from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.tagging.features import Text
from worthwhile.beliefs.tagging.posterior import Answer, TaggerPosterior
from worthwhile.beliefs.tagging.tagger import Tagging
from worthwhile.core.forecast import Futures
from worthwhile.errors import WorthwhileError, listed, quoted
from worthwhile.io.columns import Conventions
from worthwhile.io.corpora import Corpus
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.annotate.additions import additions
from worthwhile.tasks.annotate.corpus import CorpusPool, corpora_of, items_of
from worthwhile.tasks.annotate.pay import Pay
from worthwhile.tasks.annotate.settings import AnnotateSettings
from worthwhile.tasks.annotate.slips import new_slips, part_counts, recorded_slips
from worthwhile.tasks.base import FAILED, NOUNS, Assessment, Entry, Request

MAX_BATCH, OUTLOOK, LONGEST = 2000, 50, 5000


class AnnotateTask:
    """See `Task`. Messages about the settings name `origin`."""

    noun, space = NOUNS["annotate"], None

    def __init__(self, settings: AnnotateSettings, origin: str, cache: Cache | None = None) -> None:
        self.settings, self._policy = settings, check_policy(settings.policy, origin)
        self.pool, self.sources = (
            CorpusPool(settings.data, origin, settings.decision.renamed),
            [*settings.sources],
        )
        self.error_costs = self.pool.error_costs(settings.decision, origin)
        self._pay = Pay(self.pool, settings.sources, origin)
        self.answer_columns: dict[str, list[str]] = {"answer": []}
        self.conventions, self._cache = Conventions(), cache or Cache()
        self._latest: tuple[list[tuple[str, ...]], TaggerPosterior] | None = None
        self._rows: dict[tuple[str | None, tuple[str, ...]], int | None] = {}
        self.notes = tuple(note for corpus in self.pool.corpora for note in corpus.notes)

    def current(self, event: Event) -> Event:
        if isinstance(event.answer, list):
            event = replace(event, answer=[*map(self.pool.current, event.answer)])
        if event.inputs and "tags" in event.inputs:
            tags = [*map(self.pool.current, event.inputs["tags"])]
            event = replace(event, inputs={**event.inputs, "tags": tags})
        return event

    def ask(self, history: History, request: Request) -> list[Event]:
        if request.audit:
            raise WorthwhileError("Audits are for label studies.")
        request.check_size(len(self.pool.sentences), MAX_BATCH, self.noun)
        posterior, count = self.posterior(history), min(request.count, len(self.pool.sentences))
        round_ = _Round(self, history, request.source)
        orders = [*round_.orders(count, request.room)]
        if not request.force:
            orders = orders[: _queue(orders).paying]
        events = []
        for n, order in enumerate(orders):
            source, row = self.sources[order.source], order.sentence
            guesses = posterior.guesses.take(posterior.text.words_of(np.array([row])))
            inputs = {
                "words": self.pool.sentences[row].words,
                "tags": [posterior.names[tag] for tag in guesses.best],
                "layer": self.pool.layer,
            }
            forecast = {
                "corrections": float(round_.corrections[order.source, row]),
                "pace": round_.paces[order.source].tolist(),
            }
            about = {"item": self.pool.items[row], "inputs": inputs, "forecast": forecast}
            events.append(request.query(history, n, source, order.cost, order.value, **about))
        return events

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Event]:
        located = self.located(history.having("answered", "pending"))
        return [*additions(self.pool, self.sources, history, located, frame, cost, now)]

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: tags are about their sentence, so they take no `at`.")
        tags = self.pool.typed(typed.answer, (record.opening.inputs or {})["words"], place)
        ((row, _),) = self.located([record])
        return Entry(tags, cost=self._pay.bill(record, tags, typed.seconds, row))

    def doubts(self, history: History, record: Record, typed: Entry) -> list[str]:
        if typed.answer is FAILED or (self.pool.layer != "upos+feats" and self.pool.allowed):
            return []
        tags = self.pool.typed(typed.answer, (record.opening.inputs or {})["words"], record.id)
        answers = (own.answer for own in history.having("answered"))
        return new_slips(
            tags, part_counts([*answers, *self.pool.known.values()]), self.pool.allowed
        )

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        return [None if row is None else self.pool.items[row] for row, _ in self.located(records)]

    def slots(self, history: History) -> float:
        return np.inf

    def entries(self, table: Table, inputs: Mapping[str, str]) -> list[Entry | None]:
        raise WorthwhileError(f"{table.name}: an annotate study's sheets are CoNLL-U files.")

    def subjects(
        self, history: History, records: list[Record]
    ) -> list[tuple[str | None, dict[str, Any]]]:
        return [
            (
                r.opening.item if row is None else self.pool.items[row],
                {n: [*own] for n, own in (r.opening.inputs or {}).items() if n != "layer"},
            )
            for row, r in self.located(records)
        ]

    def assess(self, history: History, room: float) -> Assessment:
        posterior, round_ = self.posterior(history), _Round(self, history, None)
        orders = [*round_.orders(OUTLOOK, room)]
        return Assessment(
            _queue(orders).outlook if orders else None,
            bool(orders) or not np.isfinite(round_.worth.prices).any(),
            len(posterior.answers),
            -float(round_.worth.weights @ round_.worth.errors),
            warnings=self.warnings(history),
            abilities=posterior.abilities,
            accuracy=1 - float(round_.worth.errors[: self.pool.text.starts[-1]].mean()),
        )

    def futures(self, history: History, room: float, gain: float) -> Futures:
        """One run, in which each sentence is asked about once more at most."""
        round_, orders, total, misses = _Round(self, history, None), [], 0.0, 0
        for order in round_.orders(min(LONGEST, len(self.pool.sentences)), room):
            orders.append(order)
            total, misses = total + order.value, misses + (order.value < order.cost / 2)
            if misses >= OUTLOOK and total >= 2 * gain:
                break
        futures = replace(_queue(orders), is_cut=len(orders) == LONGEST).futures()
        stake = float(round_.worth.weights @ round_.worth.errors)
        return replace(futures, stake=stake, ceiling=stake) if orders else Futures.none()

    def warnings(self, history: History) -> list[str]:
        answered = history.having("answered")
        found = self._pay.warnings(history)
        found += recorded_slips(part_counts(own.answer for own in answered), self.pool.allowed)
        if gone := [
            own.id for row, own in self.located(answered) if own.opening.item and row is None
        ]:
            found.append(
                f"The sentences of {listed(gone, 5)} are no longer in the corpus with the same "
                "words. Their answers are learned from, but no longer tag it."
            )
        if count := len(self.overruled(history)[0]):
            found.append(overruling(count))
        return found

    def overruled(self, history: History) -> tuple[Ints, Ints]:
        """The corpus's words whose best tag is none that an annotator gave, and for each the
        likeliest of those that were given.
        """
        posterior = self.posterior(history)
        if posterior.voted.is_sure:
            return np.empty(0, int), np.empty(0, int)
        words, votes = posterior.voted.words, posterior.voted.votes
        found, is_cast = posterior.tag_posterior.posterior.take(words), votes.sources >= 0
        is_kept = (is_cast & (votes.tags == found.best[:, None])).any(axis=1)
        at = np.flatnonzero(~is_kept & (words < self.pool.text.starts[-1]))
        agrees = votes.tags[at, :, None] == found.tags[at, None, :]
        chances = np.where(is_cast[at], (agrees * found.chances[at, None, :]).sum(axis=2), -1)
        return words[at], votes.tags[at, chances.argmax(axis=1)]

    def decide(self, history: History, frame: Any) -> pd.DataFrame:
        corpora, names, tagging = self.tagged(history, frame)
        sentences = [own for corpus in corpora for own in corpus.sentences]
        lengths, chances = [len(own.words) for own in sentences], tagging.chances.max(axis=1)
        usual = self.settings.decision.error_cost
        elsewhere = usual if isinstance(usual, float) else self.error_costs.mean()
        costs = np.repeat(self.error_costs, lengths) if frame is None else elsewhere
        columns = {
            "action": np.array(names, object)[tagging.best],
            "expected_payoff": costs * (chances.astype(float) - 1),
            "word": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "form": [word for own in sentences for word in own.words],
            "probability": chances.astype(float),
            "labelled": self.posterior(history).is_voted[: len(chances)]
            if frame is None
            else False,
        }
        return pd.DataFrame(columns, pd.Index(np.repeat(items_of(sentences), lengths), name="item"))

    def tagged(self, history: History, given: Any) -> tuple[list[Corpus], list[str], Tagging]:
        """The study's own corpus with its votes, or another by the tagger alone."""
        posterior = self.posterior(history)
        if not posterior.answers:
            raise WorthwhileError("No sentence is tagged yet, so there is nothing to go on.")
        if given is None:
            own = posterior.tag_posterior.posterior.take(np.arange(self.pool.text.starts[-1]))
            return self.pool.corpora, posterior.names, own
        corpora = corpora_of(given, "What is to be tagged", self.pool.encoding)
        sentences = [own.words for corpus in corpora for own in corpus.sentences]
        return corpora, posterior.names, posterior.guesses_at(Text.of(sentences))

    def located(self, records: Sequence[Record]) -> list[tuple[int | None, Record]]:
        """Each record after its sentence's row in today's corpus, or after None."""
        marks = [(own.opening.item, (*(own.opening.inputs or {})["words"],)) for own in records]
        if new := [*dict.fromkeys(mark for mark in marks if mark not in self._rows)]:
            taken = (row for row in self._rows.values() if row is not None)
            self._rows |= zip(new, self.pool.rows(new, taken), strict=True)
        return [(self._rows[mark], own) for mark, own in zip(marks, records, strict=True)]

    def posterior(self, history: History) -> TaggerPosterior:
        """Sentences that are not in the corpus follow those that are."""
        pool, outside = self.pool, dict[tuple[str, ...], int]()
        answers = [Answer(row, None, tags) for row, tags in pool.known.items()]
        answered = sorted(history.having("answered"), key=lambda record: record.answered_at)
        for row, record in self.located(answered):
            inputs = record.opening.inputs or {}
            if inputs["layer"] != pool.layer:
                raise WorthwhileError(
                    f"{record.id} was answered in the layer {quoted(inputs['layer'])}. Put `layer` "
                    "back, and start another study for the new one."
                )
            if row is None:
                row = outside.setdefault(tuple(inputs["words"]), len(pool.sentences) + len(outside))
            answers.append(Answer(row, record.opening.source, record.answer))
        others, earlier = self._latest or ([], None)
        if earlier is None or others != [*outside] or earlier.answers != answers:
            text = earlier.text if earlier and others == [*outside] else pool.text.plus([*outside])
            accuracies = {name: own.accuracy for name, own in self.settings.sources.items()}
            earlier = TaggerPosterior(
                text, answers, accuracies, self.settings.seed, earlier, self._cache
            )
            self._latest = [*outside], earlier
        return earlier


class _Round:
    """What each source would gain, correct and cost on each sentence, as things stand."""

    def __init__(self, task: AnnotateTask, history: History, only: str | None) -> None:
        self._task, self._history = task, history
        self._posterior = posterior = task.posterior(history)
        text, tag_posterior, count = (
            posterior.text,
            posterior.tag_posterior,
            len(task.pool.sentences),
        )
        accuracies = [posterior.abilities[name][0] for name in task.sources]
        found = tag_posterior.posterior
        stands = (found.chances * (found.tags == posterior.guesses.best[:, None])).sum(axis=1)
        self.corrections = np.array(
            [np.add.reduceat(1 - a * stands, text.starts[:-1]) for a in accuracies]
        )
        self.paces = [task._pay.pace(history, name) for name in task.sources]
        prices = np.full(self.corrections.shape, np.inf)
        for n, name in enumerate(task.sources):
            if only in (None, name):
                prices[n, :count] = task._pay.quotes(
                    name, self.corrections[n, :count], self.paces[n]
                )
        self._pending = self._close(prices)
        gains = {accuracy: tag_posterior.gains(accuracy) for accuracy in {*accuracies}}
        self.worth = Worth(
            text,
            np.pad(task.error_costs, (0, len(text.lengths) - count))[text.sentence],
            np.maximum(1 - found.chances.max(axis=1), 0).astype(float),
            posterior.is_voted,
            np.array([gains[accuracy] for accuracy in accuracies]),
            prices,
        )

    def orders(self, most: int, room: float) -> Iterator[Order]:
        task, picker = self._task, Picker(self.worth)
        for source, rows in self._pending.items():
            picker.take(rows, source)
        rng = np.random.default_rng([task.settings.seed, self._history.length])
        return picker.orders(most, room, ranks(task._policy, self._posterior, rng))

    def _close(self, prices: Floats) -> dict[int, Ints]:
        """Make the prices of what cannot be asked infinite. Returns each source's pending rows."""
        task, pending = self._task, dict[int, list[int]]()
        position = {name: n for n, name in enumerate(task.sources)}
        for row, name, _ in self._posterior.answers:
            own = task.settings.sources.get(name or "")
            if name is None or task._policy != "roi" or (own and own.accuracy == 1):
                prices[:, row] = np.inf
            elif own and not own.repeats:
                prices[position[name], row] = np.inf
        for found, record in task.located(self._history.having("pending", "failed")):
            source = position.get(record.opening.source or "")
            if found is not None and source is not None:
                prices[slice(None) if record.state == "pending" else source, found] = np.inf
                pending.setdefault(source, []).extend([found] * (record.state == "pending"))
        return {source: np.array(rows) for source, rows in pending.items() if rows}


def overruling(count: int) -> str:
    """A warning that the best tags of so many words are not their annotators'."""
    return (
        f"On {count:,} of the annotated words, the best tag is one that no annotator gave: "
        "the model thinks theirs a slip. `export --keep-tags` keeps the annotators' tags."
    )


def _queue(orders: list[Order]) -> Queue:
    return Queue(np.array([own.value for own in orders]), np.array([own.cost for own in orders]))
