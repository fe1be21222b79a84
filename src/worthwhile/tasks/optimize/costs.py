"""What experiments have really cost, as a correction to each source's declared prices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.storage.history import Record

LATEST = 10  # bills that the correction rests on, so that it follows a price that changes
LEAST = 3  # with fewer bills, the rest count as having been at the declared price
NOTABLE = 0.25  # of the declared price: a larger correction is reported


@dataclass(frozen=True)
class CostCorrection:
    """A source's price is `factor` × the declared one + `overhead`.

    Its latest `count` experiments were `billed` this much in all, and `declared` to cost that.
    """

    factor: float
    overhead: float
    count: int
    billed: float
    declared: float

    @classmethod
    def of(cls, declared: Floats, billed: Floats) -> "CostCorrection":
        """Return the factor or the overhead that matches the bills' total, whichever fits best."""
        count = len(billed)
        excess = float((billed - declared).sum()) / max(count, LEAST)
        share = excess / declared.mean() if declared.any() else 0.0
        by_factor, by_overhead = (
            np.abs(billed - declared - own).sum() for own in (share * declared, excess)
        )
        is_overhead = excess > 0 and by_overhead < by_factor * (1 - 1e-9)
        factor, overhead = (1.0, excess) if is_overhead else (1 + share, 0.0)
        return cls(factor, overhead, count, float(billed.sum()), float(declared.sum()))

    @property
    def is_notable(self) -> bool:
        return abs(self.billed - self.declared) > NOTABLE * self.declared

    def __call__(self, prices: Floats) -> Floats:
        return self.factor * prices + self.overhead


def correction(
    records: Sequence[Record], declared: Callable[[Record], float]
) -> CostCorrection | None:
    """Return what one source's paid `records` show, if anything.

    `declared` gives a record's price under today's study file, or NaN. Bills count from the first
    experiment that was quoted at that price, so a price that the user has since edited stands.
    """
    if all(_same(record.charged, record.opening.cost) for record in records):
        return None
    since = dropwhile(lambda record: not _same(record.opening.cost, declared(record)), records)
    bills = np.array([(declared(own), own.charged) for own in [*since][-LATEST:]]).reshape(-1, 2)
    prices, billed = bills[~np.isnan(bills[:, 0])].T
    return None if all(map(_same, prices, billed)) else CostCorrection.of(prices, billed)


def _same(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
