"""Which of the queries chosen ahead may be given to someone now."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from worthwhile.core.source import Query
from worthwhile.errors import WorthwhileError
from worthwhile.storage.history import History
from worthwhile.study.proposals import Batch, Proposal, claim
from worthwhile.study.study import Study
from worthwhile.study.views import query_count

MARGIN = 1.5  # of value over cost. On five tables, a study's last three queries had less.
STALE_SECONDS, REFUSED_SECONDS, MOST_HELD = 600, 30, 2000


def is_clear(proposal: Proposal, answers: int, age: int) -> bool:
    """Whether a proposal chosen on so many `answers` should still pay after `age` more.

    Its value is taken to fall as the square of the number of answers.
    """
    return proposal.query.value >= MARGIN * (1 + age / (1 + answers)) ** 2 * proposal.query.cost


@dataclass
class Wish:
    """A request for `count` queries that came at `time`, when the ledger had `length` events."""

    source: str
    worker: str | None
    count: int
    time: float
    length: int | None = None


class Handout:
    """Opens queries, and remembers who holds each. One thread at a time may call it.

    A query that was chosen before the latest answers is given out only if it is still clearly worth
    its cost and the study `looks_ahead`. So near the stop, each is chosen on all the answers.
    """

    def __init__(self, study: Study, looks_ahead: bool) -> None:
        self.study, self.looks_ahead = study, looks_ahead
        self._held: dict[int, tuple[str | None, Query]] = {}

    def take(self, wish: Wish, batches: Sequence[Batch]) -> list[Query] | None:
        """What the worker holds and what is opened for them, or None if that needs a new batch."""
        held, is_settled = list[Query](), False

        def choose(
            history: History, available: Callable[[Batch], list[Proposal]]
        ) -> list[Proposal]:
            nonlocal is_settled
            wish.length = history.length if wish.length is None else wish.length
            held.extend(self._held_by(wish, history))
            chosen, is_settled = self._choose(
                wish, wish.count - len(held), batches, history, available
            )
            return chosen if is_settled or held else []

        opened = claim(self.study, choose)
        self._held |= {int(query.id[1:]): (wish.worker, query) for query in opened}
        return [*held, *opened] if is_settled or held else None

    def catch_up(self) -> None:
        """Read what other processes have written to the ledger."""
        query_count(self.study)

    def _held_by(self, wish: Wish, history: History) -> list[Query]:
        self._held = {
            n: own for n, own in self._held.items() if history.records[n].state == "pending"
        }
        open_ = [own for own in self._held.values() if own[1].source == wish.source]
        found = [query for worker, query in open_ if worker and worker == wish.worker]
        if not found and len(open_) >= MOST_HELD:
            raise WorthwhileError(f"This source has {MOST_HELD:,} queries open. Answer some first.")
        return found[: wish.count]

    def _choose(
        self,
        wish: Wish,
        count: int,
        batches: Sequence[Batch],
        history: History,
        available: Callable[[Batch], list[Proposal]],
    ) -> tuple[list[Proposal], bool]:
        """Up to `count` proposals, and whether no more can be expected from a new batch."""
        now = time.time()
        batches = [own for own in batches if now - own.time < STALE_SECONDS]
        for batch in reversed(batches):
            is_own = batch.assumed is None and batch.length >= (wish.length or 0)
            if not (is_own or batch.is_exact(history)):
                continue
            found = available(batch)[:count]
            if found:
                return found, len(found) == count or batch.is_all or batch.time >= wish.time
            if batch.is_all and not batch.proposals:
                return [], batch.time >= wish.time or now - batch.time < REFUSED_SECONDS
        if not (batches and self.looks_ahead):
            return [], False
        batch = batches[-1]
        age = batch.age(history)
        found = [own for own in available(batch) if is_clear(own, batch.answers, age)][:count]
        return found, len(found) == count
