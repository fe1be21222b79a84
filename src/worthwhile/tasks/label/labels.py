"""Which rows have which labels: from the ledger and the `known` column."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from worthwhile.storage.history import History, Record
from worthwhile.tasks.label.answers import Answers
from worthwhile.tasks.label.locator import Locator
from worthwhile.tasks.pool import Pool

FRESH = 0.15  # half-lives, in which a function drifts by a tenth
TICKS = 256  # of the clock in a half-life: the belief is fitted again at each


class Lesson(NamedTuple):
    """A label about a pool row's position, or about the inputs of a row outside the pool.

    One that may be wrong has its `likelihood` under each outcome.
    """

    row: Any
    label: Any
    time: float
    chosen: bool = False
    likelihood: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Labels:
    """`inside` and `outside` the pool are the labels to learn from, in order.

    `of_row` holds those that stand: such a row is not asked about. `asked` holds the record of each
    of these that the study chose, and `overruled` the queries that the `known` column contradicts.
    `now` is the time that they are read at, if the function drifts.
    """

    inside: list[Lesson]
    outside: list[Lesson]
    of_row: dict[int, Any]
    asked: dict[int, Record]
    overruled: list[str]
    count: int
    now: float | None

    @property
    def seen(self) -> list[Any]:
        return [lesson.label for lesson in (*self.inside, *self.outside)]


class LabelBook:
    """Reads labels for `pool`. With a `half_life` a label stands only while it is fresh, and a row
    can have many. Those in the `known` column are then as old as the study's first query.
    """

    def __init__(self, pool: Pool, answers: Answers, half_life: float | None) -> None:
        self.locator, self.answers, self.half_life = Locator(pool), answers, half_life
        self.known = answers.column(pool.table, pool.known) if pool.known else {}

    def is_fresh(self, time: float, now: float) -> bool:
        return self.half_life is None or now - time < FRESH * self.half_life

    def known_since(self, history: History, now: float) -> float:
        return min((record.opening.time for record in history.records.values()), default=now)

    def read(self, history: History, now: float) -> Labels:
        """Where a row has two answers the later stands, and the `known` column outranks both."""
        answered, stored = history.having("answered"), self.answers.stored
        located, others = self.locator.split(history, answered)
        clock = now - now % (self.half_life / TICKS) if self.half_life else None
        since = self.known_since(history, clock) if clock else 0.0
        lessons: dict[Any, Lesson] = {row: Lesson(row, y, since) for row, y in self.known.items()}
        asked, overruled = {}, []
        for row, record in sorted(located, key=lambda pair: pair[1].answered_at):
            label, time = stored(record), record.answered_at
            if record.opening.kind == "asked" and self.is_fresh(time, now):
                asked[row] = record
            if self.half_life:
                lessons[record.id] = Lesson(row, label, time, record.opening.kind == "asked")
            elif row not in self.known:
                lessons[row] = Lesson(row, label, time, row in asked)
            else:
                lessons[row] = lessons[row]._replace(chosen=row in asked)
                overruled += [record.id] * (label != self.known[row])
        outside = [
            Lesson(self.locator.inputs(own), stored(own), own.answered_at, _was_chosen(own))
            for own in others
        ]
        of_row = {row: y for row, y, time, *_ in lessons.values() if self.is_fresh(time, now)}
        repeated = set() if self.half_life else {row for row, _ in located}
        count = len(answered) + len(self.known.keys() - repeated)
        return Labels([*lessons.values()], outside, of_row, asked, overruled, count, clock)


def _was_chosen(record: Record) -> bool:
    """Whether the study picked the row from its pool, which the row has since left."""
    return record.opening.kind == "asked" and record.opening.item is not None
