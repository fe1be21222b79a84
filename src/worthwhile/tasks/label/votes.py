"""Answers by sources that can be wrong, read together with the belief into uncertain labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from worthwhile.arrays import Floats, Ints, threads_for
from worthwhile.beliefs.annotators.confusion import ConfusionModel, fit_confusions, shifted_priors
from worthwhile.beliefs.annotators.crowd import calibrated
from worthwhile.beliefs.annotators.items import Items, NoiseModel, Votes
from worthwhile.beliefs.annotators.measurement import fit_measurements
from worthwhile.core.belief import diagnostics_of, forecasts
from worthwhile.storage.history import History, Record
from worthwhile.tasks.label.labels import Label, LabelReader, Labels
from worthwhile.tasks.label.noise import declared_errors, measurement_errors
from worthwhile.tasks.label.posterior import BeliefFitter
from worthwhile.tasks.settings import LabelSource

PASSES = 2  # of fitting the sources and the belief in turn


class _Item(NamedTuple):
    """A row at one time: its `first` vote, if it has any, and its `right` label, if it has one."""

    row: Any
    first: Record | None
    right: Label | None

    @property
    def time(self) -> float:
        return self.first.answered_at if self.first else self.right.time if self.right else 0.0


class VoteReader:
    """Reads labels where only the sources that `are_right`, and answers with no source, stand.

    With no `fitter`, rows tell nothing about each other. Where the function drifts, the votes on a
    row are about one item for as long as the first of them is fresh.
    """

    def __init__(
        self,
        reader: LabelReader,
        sources: Mapping[str, LabelSource],
        are_right: set[str],
        fitter: BeliefFitter | None,
        origin: str,
    ) -> None:
        self._reader, self._fitter, self._right = reader, fitter, are_right
        self._declared = declared_errors(sources, reader.answers.outcomes, origin)
        self._learned = {name for name, keys in sources.items() if keys.accuracy == "learn"}
        self._latest: tuple[Any, Labels] | None = None

    def read(self, history: History, now: float) -> Labels:
        basis = history.having("answered"), self._reader.clock(now)
        if len(self._right) == len(self._declared) and all(map(self.is_right, basis[0])):
            return self._reader.read(history, now, basis[0])
        if self._latest is None or self._latest[0] != basis:
            with threads_for(len(basis[0])):
                self._latest = basis, self._fitted(history, now, basis[0])
        return self._latest[1]

    def is_right(self, record: Record) -> bool:
        """A source that has left the study keeps the standing that it had when it answered."""
        event = record.opening
        if event.source is None or event.source in self._declared:
            return event.source is None or event.source in self._right
        by_default = event.kind == "asked" and len(self._right) == len(self._declared)
        return bool((event.forecast or {}).get("right", by_default))

    def _fitted(self, history: History, now: float, answered: list[Record]) -> Labels:
        reader, answers = self._reader, self._reader.answers
        reader.locator.rows(history, answered)  # all together, before they are taken apart
        cast = [record for record in answered if not self.is_right(record)]
        sure = reader.read(history, now, [*filter(self.is_right, answered)])
        names = tuple(dict.fromkeys([*self._declared, *(str(r.opening.source) for r in cast)]))
        items, voted = self._items(history, cast, sure)
        position = {name: n for n, name in enumerate(names)}
        sources = np.array([position[str(record.opening.source)] for record in cast], int)
        given = np.array([*map(answers.stored, cast)], int if answers.outcomes else float)
        stated = np.array([record.confidence for record in cast], float)
        votes = Votes(voted, sources, given, len(items), None if np.isnan(stated).all() else stated)

        # A prior is certain for an item with a right label. Else it is the belief's forecast.
        truths = np.full((len(items), len(answers.outcomes) or 2), np.nan)
        expected = truths.copy()
        known = [n for n, item in enumerate(items) if item.right]
        truths[known] = answers.certain([item.right.answer for item in items if item.right])
        learns = self._fitter and (self._learned or len(names) > len(self._declared))
        for _ in range(PASSES if learns else 1):
            model = self._model(votes, names, truths, expected)
            labels, positions = self._combined(sure, items, model)
            if self._fitter and len(some := np.flatnonzero(positions >= 0)):
                expected[some] = self._fitter.left_out(labels, positions[some])
        if isinstance(model, ConfusionModel):
            declared = [self._declared.get(name) for name in names]
            count = len(labels.inside) + len(labels.outside)
            model = calibrated(model, declared, truths, expected if self._fitter else None, count)
        rows = [
            own.row if isinstance(own.row, int) and reader.is_fresh(own.time, now) else -1
            for own in items
        ]
        found = Items(model, np.where(np.isnan(truths), expected, truths), np.array(rows, int))
        return replace(labels, count=sure.count + len(cast), items=found, sources=names)

    def _items(
        self, history: History, cast: list[Record], sure: Labels
    ) -> tuple[list[_Item], Ints]:
        """The items, and the position among them of each vote's."""
        reader, locator = self._reader, self._reader.locator
        answers: list[tuple[float, Any, Any]] = [
            (record.answered_at, locator.subject(record) if row is None else row, record)
            for row, record in zip(locator.rows(history, cast), cast, strict=True)
        ]
        # A right number shows the sources' biases through the belief, even on a row with no vote.
        rows = {row for _, row, _ in answers}
        answers += [
            (own.time, own.row, own)
            for own in sure.inside
            if own.row in rows or not reader.answers.outcomes
        ]
        if reader.half_life:
            answers.sort(key=lambda answer: answer[0])
        items, latest, found = list[_Item](), dict[Any, int](), {}
        for time, row, answer in answers:
            if row not in latest or not reader.is_fresh(items[latest[row]].time, time):
                latest[row] = len(items)
                items.append(_Item(row, None, None))
            item = items[n := latest[row]]
            if isinstance(answer, Label):
                items[n] = item._replace(right=answer)
            else:
                items[n], found[answer.id] = item._replace(first=item.first or answer), n
        return items, np.array([found[record.id] for record in cast], int)

    def _model(
        self, votes: Votes, names: tuple[str, ...], truths: Floats, expected: Floats
    ) -> ConfusionModel | NoiseModel:
        declared = [self._declared.get(name) for name in names]
        priors = np.where(np.isnan(truths), expected, truths)
        if self._reader.answers.outcomes:
            if self._fitter:
                is_open = np.isnan(truths[:, 0])
                priors[is_open] = shifted_priors(votes, declared, expected, is_open)
            return fit_confusions(votes, declared, priors)
        guess = None
        if self._fitter and diagnostics_of(self._fitter.prior).has_scale:
            guess = tuple(forecasts(self._fitter.prior, self._fitter.x.take([0]))[0])
        return fit_measurements(
            votes, measurement_errors(declared), np.hstack([priors, expected]), guess
        )

    def _combined(
        self, sure: Labels, items: list[_Item], model: ConfusionModel | NoiseModel
    ) -> tuple[Labels, Ints]:
        """The labels, with one for each item's votes, and each item's position inside, or −1."""
        own: list[Label | None] = []
        inside, outside = [*sure.inside], [*sure.outside]
        for (row, first, right), fields in zip(items, model.combined(), strict=True):
            if right or first is None:
                own.append(right)
            elif isinstance(row, int):
                is_chosen = first.opening.kind == "asked"
                inside.append(Label(row, time=first.answered_at, chosen=is_chosen, **fields))
                own.append(inside[-1])
            else:
                inputs = self._reader.locator.inputs(first)
                outside.append(Label(inputs, time=first.answered_at, **fields))
                own.append(None)
        inside.sort(key=lambda label: label.time)
        position = {id(label): n for n, label in enumerate(inside)}
        positions = np.array([position.get(id(label), -1) for label in own], int)
        return replace(sure, inside=inside, outside=outside), positions
