"""What each source charges for an experiment (Eq. 10.8–10.10, §10.3.5)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from worthwhile.arrays import Floats
from worthwhile.errors import InputError
from worthwhile.io.expressions import Expression, expression
from worthwhile.io.inputs import Inputs
from worthwhile.io.spaces import Space
from worthwhile.storage.history import History, Record
from worthwhile.tasks.optimize.costs import CostCorrection, correction
from worthwhile.tasks.optimize.settings import Laboratory
from worthwhile.tasks.sources import sources_of


class ExperimentPrices:
    """A cost may read the inputs, `prev_<input>`, `first` and `shortfall`."""

    def __init__(self, sections: Mapping[str, Laboratory], space: Space, origin: str) -> None:
        self._space = space
        words = ["first", "shortfall", *(f"prev_{name}" for name in space.names)]
        own = [word for word in words if word not in space.readable]
        self._names = dict.fromkeys([*space.readable, *own])
        column = next(
            (n for n in space.readable[len(space.names) :] if n.casefold() == "cost"), None
        )

        def parse(cost: Any, place: str) -> Expression:
            if cost is None and column is None:
                raise InputError(f"{place} is missing. Give a number or a formula of the inputs.")
            return space.checked(
                expression(column if cost is None else cost, space.readable, place, own)
            )

        self.sources = sources_of(sections, parse, origin)
        if not self.sources.are_right.any():
            raise InputError(
                f'{origin}: accuracy = "learn" compares a source with those that are right, and '
                "there is none. Add the real experiment as a source, or remove that key."
            )

    def check(self, sample: Floats) -> None:
        """Refuse now a cost that would be refused in the middle of the study."""
        self.quotes(None, sample, None, lambda: np.zeros(len(sample)))
        self.quotes(None, sample[:256], sample[:16], lambda: np.zeros(len(sample[:256])))

    def corrections(
        self, history: History, settings: Callable[[Sequence[Record]], Floats]
    ) -> dict[str, CostCorrection]:
        """What the real costs told so far show of each source. `settings` places records."""
        standing = history.having("answered", "failed", "pending", "undone")
        asked = [_without_share(record) for record in standing if record.opening.kind == "asked"]
        before = dict(zip((record.id for record in asked[1:]), asked, strict=False))

        def declared(record: Record) -> float:
            # The shortfall of that day is not kept, so a price that reads it cannot be worked out.
            source, last = record.opening.source or "", before.get(record.id)
            at = settings([replace(record, moved=None)])
            previous = None if last is None else settings([last])[0]
            try:
                prices = self.quotes([source], at, previous, lambda: np.full(1, np.nan))
            except InputError:
                return np.nan
            return float(prices[self.sources.names.index(source), 0])

        paid = [record for record in asked if record.is_paid and not record.is_skipped]
        found = {
            name: correction([own for own in paid if own.opening.source == name], declared)
            for name in self.sources
        }
        return {name: own for name, own in found.items() if own}

    def quotes(
        self,
        only: Collection[str] | None,
        settings: Floats,
        previous: Floats | None,
        shortfall: Callable[[], Floats],
        corrections: Mapping[str, CostCorrection] | None = None,
    ) -> Floats:
        """See `Quotes`. Prices have 12 digits, so that 10 × (0.31 − 0.3) is quoted as 0.1."""
        space = self._space

        def read(name: str) -> Any:
            if name in space.readable:
                return space.columns(settings, [name])[name]
            if not name.startswith("prev_"):
                return np.bool_(previous is None) if name == "first" else shortfall()
            n = space.names.index(name.removeprefix("prev_"))
            if previous is None:
                return np.array("" if space.is_category[n] else 0.0)
            return space.axes[n].column(previous[..., n, None])

        def describe(*at: int) -> str:
            after = "" if previous is None else f" after {space.described(previous[at[:-1]])}"
            return f"at {space.described(settings[at[-1]])}{after}"

        shape = (*(() if previous is None else previous.shape[:-1]), len(settings))
        prices = self.sources.quotes(Inputs(self._names, read, shape, describe), only)
        for name, corrected in (corrections or {}).items():
            if only is None or name in only:
                position = self.sources.names.index(name)
                prices[position] = corrected(prices[position])
        scale = 10.0 ** np.clip(11 - np.floor(np.log10(np.maximum(prices, 1e-11))), 0, 22)
        return np.round(prices * scale) / scale


def _without_share(record: Record) -> Record:
    """The record with the experiment's own price and bill, apart from its plate's."""
    if not (share := record.batch.get("share")):
        return record
    opening = replace(record.opening, cost=record.opening.cost - share)
    return replace(record, opening=opening, charged=record.charged - share)
