"""What annotators are paid: by the sentence, the word, the correction or the hour (§9.5)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.beliefs.annotators.timing import BREAK_RATIO, PRIOR_SECONDS, fit_time_model
from worthwhile.errors import listed
from worthwhile.io.expressions import expression
from worthwhile.storage.history import History, Record
from worthwhile.tasks.annotate.corpus import CorpusPool, by_name
from worthwhile.tasks.annotate.settings import Annotator
from worthwhile.tasks.settings import HOUR
from worthwhile.tasks.sources import sources_of


class Pay:
    """A cost may read the sentence's columns, its `corrections` and its `hours`."""

    def __init__(self, pool: CorpusPool, sections: Mapping[str, Annotator], origin: str) -> None:
        self._pool, names = pool, [*pool.columns, "corrections", "hours"]
        self.sources = sources_of(
            sections, lambda cost, place: expression(cost, (), place, names), origin
        )
        self._hourly = [name for name, keys in sections.items() if keys.per == "hour"]
        for name in sections:
            self.quotes(name, pool.columns.words, PRIOR_SECONDS)

    def time_model(self, history: History, source: str) -> Floats:
        """The seconds that a word, a correction and a sentence take this source."""
        return fit_time_model(*_work(_timed(history, source)))

    def quotes(self, source: str, corrections: Floats, time_model: Floats) -> Floats:
        """For every sentence, with so many corrections expected in each."""
        columns = self._pool.columns
        return self._cost(
            source, columns, corrections, _seconds(columns.words, corrections, time_model)
        )

    def bill(
        self, record: Record, tags: Sequence[str], seconds: float | None, row: int | None
    ) -> float | None:
        """For the corrections really made, and the time recorded or else that expected of them."""
        asked = record.opening
        if asked.kind != "asked" or asked.source not in self.sources or row is None:
            return None
        columns = {name: own[row : row + 1] for name, own in self._pool.columns.items()}
        made = np.array([record.corrections(tags)], float)
        expected = _seconds(columns["words"], made, (asked.forecast or {})["pace"])
        taken = expected if seconds is None else np.array([seconds])
        return float(self._cost(str(asked.source), columns, made, taken)[0])

    def warnings(self, history: History) -> list[str]:
        found = []
        for name in self._hourly:
            words, corrections, seconds = _work(records := _timed(history, name))
            expected = _seconds(words, corrections, fit_time_model(words, corrections, seconds))
            found += [
                r.id
                for r, is_long in zip(records, seconds > BREAK_RATIO * expected, strict=True)
                if is_long
            ]
        if not found:
            return []
        return [
            f"The time recorded for {listed(found, 8)} looks like a break, and was charged in "
            "full. To correct it, `undo` the answer and tell it with its real time."
        ]

    def _cost(
        self, source: str, columns: dict[str, Any], corrections: Floats, seconds: Floats
    ) -> Floats:
        work = {"corrections": corrections, "hours": seconds / HOUR}
        return self.sources.quote(source, by_name(columns | work))


def _timed(history: History, source: str) -> list[Record]:
    asked = (record for record in history.having("answered") if record.opening.kind == "asked")
    return [record for record in asked if record.seconds and record.opening.source == source]


def _work(records: list[Record]) -> tuple[Floats, Floats, Floats]:
    rows = [(len(r.answer), r.corrections(r.answer), r.seconds) for r in records]
    words, corrections, seconds = np.array(rows, float).reshape(-1, 3).T
    return words, corrections, seconds


def _seconds(words: Floats, corrections: Floats, time_model: Any) -> Floats:
    return time_model[0] * words + time_model[1] * corrections + time_model[2]
