"""Votes by fallible sources, read together with the belief into uncertain labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from worthwhile.arrays import Floats, Ints
from worthwhile.beliefs.annotators.confusion import (
    ConfusionModel,
    Votes,
    even_confusion,
    fit_confusions,
)
from worthwhile.beliefs.finite.domain import Names
from worthwhile.errors import InputError
from worthwhile.storage.history import History, Record
from worthwhile.tasks.label.labels import LabelBook, Labels, Lesson
from worthwhile.tasks.label.posterior import Learner
from worthwhile.tasks.settings import LabelSource


@dataclass(frozen=True, eq=False)
class Count:
    """The crowd's items are the pool's rows and then any outside it, and its `sources` are those
    of the study and then any others in the ledger. `priors` are the belief's forecasts of the
    items that have votes, each made without them, and NaN for the rest.
    """

    labels: Labels
    crowd: ConfusionModel
    priors: Floats
    sources: list[str]


class BallotBook(LabelBook):
    """A label stands only if it is known, added with no source, or from a source that is always
    right. With no `learner`, rows tell nothing about each other.
    """

    def __init__(
        self,
        book: LabelBook,
        rows: int,
        sources: Mapping[str, LabelSource],
        learner: Learner | None,
        origin: str,
    ) -> None:
        vars(self).update(vars(book))
        self._rows, self._learner = rows, learner
        self._exact = {None, *(name for name, own in sources.items() if own.accuracy == 1)}
        self._given = {
            name: confusion_of(own.accuracy, book.answers.outcomes, f"{origin}: sources.{name}")
            for name, own in sources.items()
        }
        self._latest: tuple[list[Record], Count] | None = None

    def read(self, history: History, now: float) -> Labels:
        return self.count(history).labels

    def count(self, history: History) -> Count:
        answered = history.having("answered")
        if self._latest is None or self._latest[0] != answered:
            self._latest = answered, self._counted(history, answered)
        return self._latest[1]

    @property
    def latest(self) -> Count:
        assert self._latest is not None
        return self._latest[1]

    def _counted(self, history: History, answered: list[Record]) -> Count:
        self.locator.rows(history, answered)  # all together, before they are taken apart
        exact = {r.opening.query: r for r in answered if r.opening.source in self._exact}
        cast = [record for record in answered if record.opening.query not in exact]
        sure = super().read(History(exact), 0.0)
        sources = [*dict.fromkeys([*self._given, *(str(r.opening.source) for r in cast)])]
        position = {name: n for n, name in enumerate(sources)}
        items, count = self._items(history, cast)
        votes = Votes(
            items,
            np.array([position[str(record.opening.source)] for record in cast], int),
            np.array([*map(self.answers.stored, cast)], int),
            count,
        )
        priors = np.full((count, len(self.answers.outcomes)), np.nan)
        priors[[*sure.of_row]] = self.answers.certain([*sure.of_row.values()])
        given = [self._given.get(name) for name in sources]
        rows = np.setdiff1d(items[items < self._rows], [*sure.of_row])
        for _ in range(1 + bool(self._learner and any(own is None for own in given))):
            crowd = fit_confusions(votes, given, priors)
            labels = self._with_votes(sure, crowd, cast)
            if self._learner and len(rows):
                priors[rows] = self._learner.left_out(labels, rows)
        return Count(labels, crowd, priors, sources)

    def _items(self, history: History, cast: list[Record]) -> tuple[Ints, int]:
        inside, others = self.locator.split(history, cast)
        found = {record.id: row for row, record in inside}
        outside: dict[str, int] = {}
        for record in others:
            name = self.locator.subject(record)
            found[record.id] = outside.setdefault(name, self._rows + len(outside))
        return np.array([found[record.id] for record in cast], int), self._rows + len(outside)

    def _with_votes(self, sure: Labels, crowd: ConfusionModel, cast: list[Record]) -> Labels:
        """In the order of each item's first vote."""
        likelihoods, inside, outside = softmax(crowd.evidence(), axis=1), [], []
        for first in np.sort(np.unique(crowd.votes.item, return_index=True)[1]):
            item, record = int(crowd.votes.item[first]), cast[first]
            own, is_chosen = likelihoods[item].round(9), record.opening.kind == "asked"
            lesson = Lesson(item, int(own.argmax()), record.answered_at, is_chosen, (*own,))
            if item >= self._rows:
                outside.append(lesson._replace(row=self.locator.inputs(record), chosen=False))
            elif item not in sure.of_row:
                inside.append(lesson)
        inside = sorted([*sure.inside, *inside], key=lambda lesson: lesson.time)
        count = sure.count + len(cast)
        return replace(sure, inside=inside, outside=[*sure.outside, *outside], count=count)


def confusion_of(accuracy: Any, outcomes: tuple[str, ...], place: str) -> Floats | None:
    if accuracy == "learn":
        return None
    if not isinstance(accuracy, Mapping):
        if accuracy <= 1 / len(outcomes):
            raise InputError(
                f"{place}.accuracy is no better than a guess among {len(outcomes)} outcomes. Give "
                'the share of answers that are right, or "learn".'
            )
        return even_confusion(accuracy, len(outcomes))
    names = Names.of("outcome", outcomes, len(outcomes))
    try:
        rows = dict(zip(names.positions(accuracy).tolist(), accuracy.values(), strict=True))
        return np.array(
            [
                names.chances(rows.get(n, {}), f"The answers to {y!r}")
                for n, y in enumerate(outcomes)
            ]
        )
    except InputError as error:
        raise InputError(f"{place}.accuracy: {error}") from None
