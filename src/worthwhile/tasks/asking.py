"""From a request for queries to the events that open them. Every kind of study asks this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from worthwhile.arrays import threads_for
from worthwhile.core.planner import Planner
from worthwhile.core.problem import PlannedQuery
from worthwhile.errors import InputError
from worthwhile.storage.history import Event, History
from worthwhile.tasks.base import Selection, Task


@dataclass(frozen=True)
class Request:
    """Up to `count` queries after the `history`, at the time `now`, with this `money` left.

    They are for one `source`, or for any. With `force` they need not be worth their cost. A source
    that works in batches may fill one up to the size `filled`, if that is more.
    """

    task: Task
    history: History
    now: float
    money: float
    count: int = 1
    source: str | None = None
    force: bool = False
    filled: float = 0

    def plan(self, selection: Selection | None = None) -> list[Event]:
        """Let the planner choose, by default among the study's own candidates."""
        selection = selection or self.task.state(self.history, self.now, self.money)
        with threads_for(selection.size):
            problem = selection.problem(self.source)
            wanted = replace(
                self, count=int(max(self.count, min(self.filled, problem.usual_size or 0)))
            )
            count = wanted.allowed(min(problem.candidates, problem.budget.queries))
            queries = Planner(problem).batch(count, self.force)
            return self.events(queries, selection.describe(queries)) if queries else []

    def allowed(self, available: float) -> int:
        """How many queries to choose. A huge count is harmless if few are `available`."""
        count, task = int(max(0, min(self.count, available))), self.task
        if count > task.max_batch:
            raise InputError(f"Ask for at most {task.max_batch:,} {task.noun}s at a time.")
        return count

    def events(self, queries: Sequence[PlannedQuery], fields: list[dict[str, Any]]) -> list[Event]:
        """The events that open these queries, with the `fields` that describe each."""
        events = []
        for number, (query, own) in enumerate(
            zip(queries, fields, strict=True), start=self.history.next_query
        ):
            source, value = (
                self.task.sources.names[query.source],
                max(0.0, query.value - query.deferred),
            )
            forecast = {
                "value": value,
                "right": self.task.sources[source].is_right,
                **own["forecast"],
            }
            about = {**own, "source": source, "forecast": forecast}
            events.append(Event("asked", number, self.now, cost=query.cost, **about))
        return events
