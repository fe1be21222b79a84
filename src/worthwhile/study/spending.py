"""Keep a run within the budget when real costs differ from the prices that were quoted."""

from collections.abc import Callable, Sequence

from worthwhile.core.source import Query
from worthwhile.errors import quoted, warn
from worthwhile.study.engine import Engine
from worthwhile.study.wording import money

FAR_OFF = 2  # the factor between real costs and quotes that is warned of


class Spending:
    """What a `source`'s queries may really cost.

    That is their `ceiling`, if they have one. Otherwise it is the quote, plus the most by which an
    answer of this source has exceeded its own. Until one has been seen, they go one at a time.
    """

    def __init__(
        self, engine: Engine, source: str | None, ceiling: Callable[[Query], float | None] | None
    ) -> None:
        self._engine, self._source, self._ceiling = engine, source, ceiling
        paid = engine.history().having("answered", "failed")
        own = [r for r in paid if r.opening.source == source and r.opening.kind == "asked"]
        self._excess = max([0.0, *(record.charged - record.opening.cost for record in own)])
        self._has_seen, self._real, self._quoted = bool(own), 0.0, 0.0
        self._is_capped = True  # no answer has yet been charged above its ceiling

    def covers(self, waiting: Sequence[Query], in_flight: Sequence[Query]) -> bool:
        """Whether the first that is `waiting` fits the budget, even if all cost their most."""
        budget, query = self._engine.settings.budget, waiting[0]
        if budget is None:
            return True
        if in_flight and not self._has_seen and self._known_most(query) is None:
            return False
        history = self._engine.ledger.latest  # as of the last answer, which read others' writes too
        others = (r for r in history.having("pending") if r.opening.source != self._source)
        left = budget * (1 + 1e-12) - history.spent - sum(r.opening.cost for r in others)
        # What was undone is run again for nothing, unless the source has real costs.
        due = [q for q in (query, *in_flight) if history.find(q.id).state != "undone"]
        again = [q for q in (query, *in_flight) if q not in due]
        most = sum(map(self._most, due)) + sum(self._known_most(q) or self._excess for q in again)
        return most <= max(left, 0.0)

    def note(self, query: Query, cost: float | None) -> None:
        """Take in what a query really cost, or None if it was charged its quote."""
        self._has_seen, charged = True, query.cost if cost is None else cost
        self._excess = max(self._excess, charged - query.cost)
        self._is_capped &= charged <= self._most(query)
        if cost is not None:
            self._real, self._quoted = self._real + cost, self._quoted + query.cost

    def warn_of_budget(self, query: Query) -> None:
        most = money(self._most(query), self._engine.settings.unit)
        warn(f"The run ended because its next answer could cost {most}, and pass the budget.")

    def warn_of_quotes(self) -> None:
        """Whether a label pays is judged at its quoted price, so that should be about right."""
        real, unit = self._real, self._engine.settings.unit
        is_far_off = real and not self._quoted / FAR_OFF <= real <= self._quoted * FAR_OFF
        if is_far_off and self._engine.settings.kind == "label":
            warn(
                f"The answers of {quoted(self._source)} really cost {money(real, unit)}, and were "
                f"quoted at {money(self._quoted, unit)}. Queries are chosen by the quote, so "
                "correct the source's `cost`."
            )

    def _known_most(self, query: Query) -> float | None:
        return self._ceiling(query) if self._ceiling else None

    def _most(self, query: Query) -> float:
        ceiling, seen = self._known_most(query), query.cost + self._excess
        if ceiling is None:
            return seen
        return ceiling if self._is_capped else max(ceiling, seen)
