"""What annotators are paid: by the sentence, the word, the correction or the hour (§9.5)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.timing import BREAK, USUAL, fit_time_model
from worthwhile.errors import listed
from worthwhile.storage.history import History, Record
from worthwhile.tasks.annotate.corpus import CorpusPool
from worthwhile.tasks.annotate.settings import Annotator
from worthwhile.tasks.settings import HOUR


class Pay:
    def __init__(self, pool: CorpusPool, sources: Mapping[str, Annotator], origin: str) -> None:
        self._pool, self._sources, self._origin = pool, sources, origin
        for name in sources:
            self.quotes(name, pool.columns.words, USUAL)

    def pace(self, history: History, source: str) -> Floats:
        """Seconds a word, a correction and a sentence."""
        return fit_time_model(*_work(_timed(history, source)))

    def quotes(self, source: str, corrections: Floats, pace: Floats) -> Floats:
        """For every sentence, with so many corrections expected in each."""
        columns = self._pool.columns
        return self._cost(source, columns, corrections, _seconds(columns.words, corrections, pace))

    def bill(
        self, record: Record, tags: Sequence[str], seconds: float | None, row: int | None
    ) -> float | None:
        """For the corrections really made, and the time recorded or else that expected of them."""
        asked = record.opening
        if asked.kind != "asked" or asked.source not in self._sources or row is None:
            return None
        columns = {name: own[row : row + 1] for name, own in self._pool.columns.items()}
        made = np.array([record.corrections(tags)], float)
        expected = _seconds(columns["words"], made, (asked.forecast or {})["pace"])
        taken = expected if seconds is None else np.array([seconds])
        return float(self._cost(str(asked.source), columns, made, taken)[0])

    def warnings(self, history: History) -> list[str]:
        found = []
        for name in (name for name, own in self._sources.items() if own.per == "hour"):
            words, corrections, seconds = _work(records := _timed(history, name))
            expected = _seconds(words, corrections, fit_time_model(words, corrections, seconds))
            found += [
                r.id
                for r, is_long in zip(records, seconds > BREAK * expected, strict=True)
                if is_long
            ]
        return [
            f"The time recorded for {listed(found, 8)} looks like a break, and was charged in "
            "full. To correct it, `undo` the answer and tell it with its real time."
        ] * bool(found)

    def _cost(
        self, source: str, columns: dict[str, Any], corrections: Floats, seconds: Floats
    ) -> Floats:
        own, columns = (
            self._sources[source],
            {**columns, "corrections": corrections, "hours": seconds / HOUR},
        )
        rates = self._pool.amounts(own.cost, f"{self._origin}: sources.{source}.cost", columns)
        return rates * columns.get(f"{own.per}s", 1.0)


def _timed(history: History, source: str) -> list[Record]:
    asked = (record for record in history.having("answered") if record.opening.kind == "asked")
    return [record for record in asked if record.seconds and record.opening.source == source]


def _work(records: list[Record]) -> tuple[Floats, Floats, Floats]:
    rows = [(len(r.answer), r.corrections(r.answer), r.seconds) for r in records]
    words, corrections, seconds = np.array(rows, float).reshape(-1, 3).T
    return words, corrections, seconds


def _seconds(words: Floats, corrections: Floats, pace: Any) -> Floats:
    return pace[0] * words + pace[1] * corrections + pace[2]
