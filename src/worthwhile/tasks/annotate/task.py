"""An annotate study's settings, assembled into its corpus, its tagger and its annotators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from worthwhile.acquisition.sentences.policies import NAMES, SYNONYMS
from worthwhile.beliefs.tagging.posterior import Answer, TaggerPosterior
from worthwhile.core.policy import policy_name
from worthwhile.core.problem import Budget
from worthwhile.errors import WorthwhileError, quoted
from worthwhile.io.columns import Conventions
from worthwhile.io.tables import Table
from worthwhile.storage.cache import Cache
from worthwhile.storage.history import Event, History, Record
from worthwhile.tasks.annotate.additions import additions
from worthwhile.tasks.annotate.corpus import CorpusPool
from worthwhile.tasks.annotate.pay import Pay
from worthwhile.tasks.annotate.settings import AnnotateSettings
from worthwhile.tasks.annotate.slips import new_slips, part_counts
from worthwhile.tasks.annotate.state import AnnotateState
from worthwhile.tasks.base import FAILED, NOUNS, Addition, Entry


class AnnotateTask:
    """See `Task` in tasks/base.py. Messages about the settings name `origin`."""

    noun, space, max_batch = NOUNS["annotate"], None, 2000

    def __init__(self, settings: AnnotateSettings, origin: str, cache: Cache | None = None) -> None:
        self.settings, self.policy = settings, policy_name(settings.policy, NAMES, origin, SYNONYMS)
        self.pool = CorpusPool(settings.data, origin, settings.decision.renamed)
        self.error_costs = self.pool.error_costs(settings.decision, origin)
        self.pay = Pay(self.pool, settings.sources, origin)
        self.sources = self.pay.sources
        self.answer_columns: dict[str, list[str]] = {"answer": []}
        self.conventions, self._cache = Conventions(), cache or Cache()
        self._latest: tuple[list[tuple[str, ...]], TaggerPosterior] | None = None
        self._rows: dict[tuple[str | None, tuple[str, ...]], int | None] = {}
        self.notes = tuple(note for corpus in self.pool.corpora for note in corpus.notes)

    def state(self, history: History, now: float, money: float) -> AnnotateState:
        return AnnotateState(self, history, money)

    def budget(self, history: History, money: float) -> Budget:
        return Budget(money)

    def current(self, event: Event) -> Event:
        if isinstance(event.answer, list):
            event = replace(event, answer=[*map(self.pool.current, event.answer)])
        if event.inputs and "tags" in event.inputs:
            tags = [*map(self.pool.current, event.inputs["tags"])]
            event = replace(event, inputs={**event.inputs, "tags": tags})
        return event

    def add(self, history: History, frame: Any, cost: float | None, now: float) -> list[Addition]:
        located = self.located(history.having("answered", "pending"))
        return [*additions(self.pool, self.sources, history, located, frame, cost, now)]

    def entry(self, record: Record, typed: Entry, place: str) -> Entry:
        if typed.at:
            raise WorthwhileError(f"{place}: tags are about their sentence, so they take no `at`.")
        tags = self.pool.typed(typed.answer, (record.opening.inputs or {})["words"], place)
        ((row, _),) = self.located([record])
        return Entry(tags, cost=self.pay.bill(record, tags, typed.seconds, row))

    def slips(self, history: History, record: Record, typed: Entry) -> list[str]:
        if typed.answer is FAILED or (self.pool.layer != "upos+feats" and self.pool.allowed):
            return []
        tags = self.pool.typed(typed.answer, (record.opening.inputs or {})["words"], record.id)
        answers = (own.answer for own in history.having("answered"))
        return new_slips(
            tags, part_counts([*answers, *self.pool.known.values()]), self.pool.allowed
        )

    def items(self, history: History, records: list[Record]) -> list[str | None]:
        return [None if row is None else self.pool.items[row] for row, _ in self.located(records)]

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
