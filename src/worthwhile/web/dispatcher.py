"""Keep queries chosen ahead for each source at work, so that the next is ready at once.

They are held in memory alone, and chosen again whenever the ledger changes. For one labeller who
leaves time for it, the next query is chosen for each answer that they could give, so the page asks
just what `ask` would. Otherwise a batch is chosen on the answers so far.
"""

import asyncio
import contextlib
import logging
import math
import statistics
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from worthwhile.core.source import Query
from worthwhile.errors import LedgerError, WorthwhileError
from worthwhile.storage.history import Event, History
from worthwhile.study.proposals import Batch, propose
from worthwhile.study.study import engine_of
from worthwhile.web.background import BackgroundProcess
from worthwhile.web.handout import Handout, Wish, is_clear

IDLE_SECONDS, RECENT_SECONDS, WAIT_SECONDS = 600, 60, 60
USUAL_SECONDS, LEAST_SECONDS = 1.0, 0.05  # for an answer: before any is timed, and at the least
MOST_AT_ONCE, MOST_AHEAD = 100, 400
GROWTH = 4  # of a batch from one round to the next, at most
_log = logging.getLogger("worthwhile")


class _Given(NamedTuple):
    """A query that was handed out, by its number."""

    time: float
    source: str
    worker: str | None
    query: int


@dataclass
class _Line:
    """One source's `batches`, oldest first, and its requests: those `waiting` for a new batch, with
    how many queries each wants, and the number that are `taking` from the old ones. `people` is
    about how many are at work.
    """

    batches: list[Batch] = field(default_factory=list)
    waiting: dict[asyncio.Future[None], int] = field(default_factory=dict)
    taking: int = 0
    people: float = 0
    last_given: float = -math.inf


class Dispatcher:
    """Everything here runs on the event loop, and `books` runs a call where it may use the ledger.

    Experiments are not chosen ahead, since each should be chosen on all the results before it.
    """

    def __init__(
        self,
        planner: BackgroundProcess,
        handout: Handout,
        on_ledger: Callable[..., Awaitable[Any]],
        history: History,
    ) -> None:
        self._planner, self._handout, self._on_ledger, self._history = (
            planner,
            handout,
            on_ledger,
            history,
        )
        self._lines, self._wake = defaultdict[str, _Line](_Line), asyncio.Event()
        self._given = deque[_Given](maxlen=10 * MOST_AHEAD)
        self._rounds, self._slow_round = deque([0.0], maxlen=3), 1.0  # seconds
        self._failed_at = -1  # the ledger's length

    async def take(self, source: str, worker: str | None, count: int) -> list[Query]:
        """A named `worker` gets what they hold again, until they have answered it."""
        line, wish = self._lines[source], Wish(source, worker, count, time.time())
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            batches, line.taking = line.batches, line.taking + 1
            try:
                found = await self._on_ledger(self._handout.take, wish, batches)
            finally:
                line.taking -= 1
                self._wake.set()
            if found is not None:
                self._note(found, worker)
                return list(found)
            if line.batches is batches:
                await self._wait(line, count, deadline)

    def see(self, history: History) -> None:
        """Learn of new events, which may call for new batches."""
        if history.length > self._history.length:
            self._history = history
            self._wake.set()

    def forget(self) -> None:
        """Drop what was chosen ahead, since the study file has changed."""
        for line in self._lines.values():
            line.batches = []
        self._failed_at = -1
        self._wake.set()

    async def run(self) -> None:
        """Choose batches, one round at a time, for as long as the server runs."""
        while True:
            self._wake.clear()
            counts, assumed = self._next_round()
            await (self._choose(counts, assumed) if counts else self._wake.wait())

    async def _wait(self, line: _Line, count: int, deadline: float) -> None:
        line.waiting[news := asyncio.get_running_loop().create_future()] = count
        try:
            await asyncio.wait_for(news, deadline - time.monotonic())
        except TimeoutError:
            raise LedgerError("The next query is still being chosen. Ask again.") from None
        finally:
            line.waiting.pop(news, None)

    def _note(self, queries: list[Query], worker: str | None) -> None:
        now, newest = time.monotonic(), self._given[-1].query if self._given else 0
        for query in queries:
            self._lines[query.source].last_given = now
            if (number := int(query.id[1:])) > newest:
                self._given.append(_Given(now, query.source, worker, number))

    def _next_round(self) -> tuple[dict[str, int], Event | None]:
        """How many queries to choose for each source, and on what supposed answer, if any."""
        waiting = {
            name: sum(own.waiting.values()) for name, own in self._lines.items() if own.waiting
        }
        looks_ahead = self._handout.looks_ahead and self._failed_at != self._history.length
        if not looks_ahead:
            return {name: min(count, MOST_AT_ONCE) for name, count in waiting.items()}, None
        if self._has_time_for_branches():
            counts = {name: min(count, MOST_AT_ONCE) for name, count in waiting.items()}
            return (counts, None) if waiting else self._next_branch()
        now = time.monotonic()
        at_work = [name for name, own in self._lines.items() if now - own.last_given < IDLE_SECONDS]
        at_work = [name for name in at_work if name in engine_of(self._handout.study).task.sources]
        if not (waiting or any(self._is_outdated(self._lines[name]) for name in at_work)):
            return {}, None
        return {
            name: min(waiting.get(name, 0) + self._ahead(name), MOST_AHEAD)
            for name in (*waiting, *at_work)
        }, None

    def _is_outdated(self, line: _Line) -> bool:
        return not (line.taking or any(own.is_exact(self._history) for own in line.batches))

    def _ahead(self, source: str) -> int:
        """Enough for three rounds of choosing, if the source's people never have to wait."""
        given = [own for own in self._recent() if own.source == source][:MOST_AT_ONCE]
        records = [self._history.records[own.query] for own in given]
        taken = [r.answered_at - r.opening.time for r in records if r.state != "pending"]
        line = self._lines[source]
        line.people = max(
            0.8 * line.people, len(records) - len(taken) + len(line.waiting) + line.taking
        )
        each = max(statistics.fmean(taken), LEAST_SECONDS) if taken else USUAL_SECONDS
        wanted = 1 + math.ceil(3 * max(1, line.people) / each * self._slow_round)
        # More than can be handed out before they are stale would only slow the round.
        last = line.batches[-1] if line.batches else None
        proposals = last.proposals if last else []
        clear = (
            sum(is_clear(own, last.answers, n) for n, own in enumerate(proposals)) if last else 0
        )
        most = GROWTH * (clear + max(1, line.people)) if clear == len(proposals) else 1 + 2 * clear
        return int(min(wanted, most))

    def _recent(self) -> list[_Given]:
        since = time.monotonic() - RECENT_SECONDS
        return [*takewhile(lambda own: own.time > since, reversed(self._given))]

    def _has_time_for_branches(self) -> bool:
        """Whether one person is labelling classes, slowly enough for a round for each class."""
        if sum(len(own.waiting) + own.taking for own in self._lines.values()) > 1:
            return False
        if not self._given:
            return True
        last, *earlier = self._recent() or [self._given[-1]]
        if any((own.source, own.worker) != (last.source, last.worker) for own in earlier):
            return False
        classes = len(self._chances(last.query))
        gap = last.time - earlier[0].time if earlier else RECENT_SECONDS
        return 0 < classes * (1e-3 + min(self._rounds)) < gap

    def _next_branch(self) -> tuple[dict[str, int], Event | None]:
        """The likeliest answer to the open query that has no batch yet, and lastly a skip."""
        if not self._given:
            return {}, None
        last, history = self._given[-1], self._history
        line, record = self._lines[last.source], history.records[last.query]
        if record.state != "pending":
            is_at_work = time.monotonic() - last.time < IDLE_SECONDS
            return ({last.source: 1} if is_at_work and self._is_outdated(line) else {}), None
        chances, now = self._chances(last.query), time.time()
        events = [
            Event("told", last.query, now, cost=record.opening.cost, answer=answer)
            for answer in sorted(chances, key=chances.__getitem__, reverse=True)
        ]
        done = sum(own.assumed is not None and own.length == history.length for own in line.batches)
        left = [*events, Event("failed", last.query, now)][done:]
        return ({last.source: 1}, left[0]) if left and not line.taking else ({}, None)

    def _chances(self, query: int) -> dict[str, float]:
        return dict((self._history.records[query].opening.forecast or {}).get("probabilities", {}))

    async def _choose(self, counts: dict[str, int], assumed: Event | None) -> None:
        length, start, batches, trouble = self._history.length, time.monotonic(), {}, None
        edition = self._planner.edition
        try:
            batches = await self._planner.do(propose, counts, assumed)
        except WorthwhileError as error:
            trouble = error
        except Exception:
            _log.exception("Choosing a query failed.")
            trouble = LedgerError("Choosing a query failed. The server's log says why.")
        self._rounds.append(seconds := time.monotonic() - start)
        self._slow_round = max(0.9 * self._slow_round, seconds)
        self._failed_at = length if trouble else -1
        if any(own.length > self._history.length for own in batches.values()):
            with contextlib.suppress(WorthwhileError):
                await self._on_ledger(self._handout.catch_up)  # or the batches would seem outdated
        if self._planner.edition is not edition:
            batches, trouble, self._failed_at = {}, None, -1
        for source in counts:
            line = self._lines[source]
            if batch := batches.get(source):
                siblings = [
                    own for own in line.batches if batch.assumed and own.length == batch.length
                ]
                line.batches = [*siblings, batch]
            waiting, line.waiting = line.waiting, {}
            for news in (own for own in waiting if not own.done()):
                if trouble and assumed is None:
                    news.set_exception(trouble)
                else:
                    news.set_result(None)
        await asyncio.sleep(0.001)  # so that those woken are counted as taking
