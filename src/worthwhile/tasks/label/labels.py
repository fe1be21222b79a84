"""Which rows have which labels: from the ledger and the `known` column."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from worthwhile.beliefs.annotators.items import Items
from worthwhile.storage.history import History, Record
from worthwhile.tasks.label.answers import Answers
from worthwhile.tasks.label.locator import Locator
from worthwhile.tasks.pool import Pool

FRESH = 0.15  # half-lives, in which a function drifts by a tenth
TICKS = 256  # of the clock in a half-life: the belief is fitted again at each


class Label(NamedTuple):
    """An `answer` about a pool row's position, or about the inputs of a row outside the pool.

    One that may be wrong has its `likelihood` under each outcome, or the sd of its `noise`.
    """

    row: Any
    answer: Any
    time: float
    chosen: bool = False
    source: str | None = None
    likelihood: tuple[float, ...] | None = None
    noise: float = 0.0


@dataclass(frozen=True)
class Labels:
    """`inside` and `outside` the pool are the labels to learn from, in order.

    `of_row` holds those that stand: such a row is not asked about. `asked` holds the record of each
    of these that the study chose, and `overruled` the queries that the `known` column contradicts.
    `now` is the time that they are read at, if the function drifts.

    Where sources can be wrong, `items` holds their votes, which have been combined into labels.
    Those name `sources` by position: the study's own, and then any others in the ledger.
    """

    inside: list[Label]
    outside: list[Label]
    of_row: dict[int, Any]
    asked: dict[int, Record]
    overruled: list[str]
    count: int
    now: float | None
    items: Items | None = None
    sources: tuple[str, ...] = ()

    @property
    def seen(self) -> list[Any]:
        return [label.answer for label in (*self.inside, *self.outside)]


class LabelReader:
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

    def clock(self, now: float) -> float | None:
        """The time that the belief is about, or None if the function does not drift."""
        return now - now % (self.half_life / TICKS) if self.half_life else None

    def read(self, history: History, now: float, answered: list[Record] | None = None) -> Labels:
        """From these `answered` records, or all. Each is taken as right.

        Where a row has two answers the later stands, and the `known` column outranks both.
        """
        answered = history.having("answered") if answered is None else answered
        located, others = self.locator.split(history, answered)
        clock = self.clock(now)
        since = self.known_since(history, clock) if clock else 0.0
        inside: dict[Any, Label] = {row: Label(row, y, since) for row, y in self.known.items()}
        asked, overruled = {}, []
        for row, record in sorted(located, key=lambda pair: pair[1].answered_at):
            label = self._label(row, record, record.opening.kind == "asked")
            if label.chosen and self.is_fresh(label.time, now):
                asked[row] = record
            if self.half_life:
                inside[record.id] = label
            elif row not in self.known:
                inside[row] = label if label.chosen else label._replace(chosen=row in asked)
            else:
                inside[row] = inside[row]._replace(chosen=row in asked)
                if label.answer != self.known[row]:
                    overruled.append(record.id)
        outside = [self._label(self.locator.inputs(own), own, _was_chosen(own)) for own in others]
        of_row = {own.row: own.answer for own in inside.values() if self.is_fresh(own.time, now)}
        repeated = set() if self.half_life else {row for row, _ in located}
        count = len(answered) + len(self.known.keys() - repeated)
        return Labels([*inside.values()], outside, of_row, asked, overruled, count, clock)

    def _label(self, row: Any, record: Record, chosen: bool) -> Label:
        answer = self.answers.stored(record)
        return Label(row, answer, record.answered_at, chosen, record.opening.source)


def _was_chosen(record: Record) -> bool:
    """Whether the study picked the row from its pool, which the row has since left."""
    return record.opening.kind == "asked" and record.opening.item is not None
