"""Who gets which query. A few are asked ahead for each source, so that the next is ready at once.

Each is handed to one worker, and only by the server that asked it. So no query goes to two people,
whether the server is restarted or several share a ledger.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from worthwhile.errors import LedgerError, WorthwhileError
from worthwhile.jobs.history import History
from worthwhile.study.results import Query
from worthwhile.web import backroom
from worthwhile.web.backroom import Backroom

IDLE_SECONDS, RECENT_SECONDS, WAIT_SECONDS, RETRY_SECONDS = 600, 5, 60, 30
MOST_AT_ONCE, MOST_AHEAD, MOST_HELD = 32, 400, 2000
_log = logging.getLogger("worthwhile")


@dataclass
class _Line:
    """One source's. `refused` is the ledger's length, and the time, when last nothing paid."""

    ready: deque[Query] = field(default_factory=deque)
    held: dict[str, tuple[str, Query]] = field(default_factory=dict)
    handed: deque[float] = field(default_factory=lambda: deque(maxlen=10 * MOST_AHEAD))
    waiting: int = 0
    refused: tuple[int, float] = (-1, 0.0)
    trouble: WorthwhileError | None = None
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatcher:
    """Everything here runs on the event loop. Experiments are not asked ahead, since each should
    be chosen on all the results before it.
    """

    def __init__(self, planner: Backroom, history: History, looks_ahead: bool) -> None:
        self._planner, self._history, self._looks_ahead = planner, history, looks_ahead
        self._lines, self._wake, self._round = defaultdict[str, _Line](_Line), asyncio.Event(), 0.0

    async def take(self, source: str, worker: str | None, count: int) -> list[Query]:
        """A named `worker` gets what they hold again, until they have answered it."""
        line, deadline = self._lines[source], time.monotonic() + WAIT_SECONDS
        while not (found := self._hand(line, worker, count)) and not self._is_refused(line):
            line.waiting += count
            self._wake.set()
            try:
                await asyncio.wait_for(line.news.wait(), deadline - time.monotonic())
            except TimeoutError:
                raise LedgerError("The next query is still being chosen. Ask again.") from None
            finally:
                line.waiting -= count
            if line.trouble:
                raise line.trouble
            if line.refused[0] >= 0 and not (line.ready or self._held(line, worker)):
                return []
        self._wake.set()
        return found

    def see(self, history: History) -> None:
        """Forget the queries that are no longer pending."""
        if history.length <= self._history.length:
            return
        self._history = history
        for line in self._lines.values():
            line.ready = deque(query for query in line.ready if self._is_open(query))
            line.held = {id_: own for id_, own in line.held.items() if self._is_open(own[1])}

    def unseen(self, idle_only: bool = False) -> list[str]:
        """The queries that nobody has been given."""
        lines = (own for own in self._lines.values() if not idle_only or self._is_idle(own))
        return [query.id for line in lines for query in line.ready]

    def withdraw(self, ids: list[str]) -> None:
        for line in self._lines.values():
            line.ready = deque(query for query in line.ready if query.id not in ids)

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            lines = {name: own for name, own in self._lines.items() if not self._is_refused(own)}
            if counts := {name: n for name, own in lines.items() if (n := self._wanted(own)) > 0}:
                await self._fill(counts)

    async def _fill(self, counts: dict[str, int]) -> None:
        length, start, queries, trouble = self._history.length, time.monotonic(), [], None
        try:
            queries = await self._planner.do(backroom.choose, counts)
        except WorthwhileError as error:
            trouble = error
        except Exception:
            _log.exception("Choosing a query failed.")
            trouble = LedgerError("Choosing a query failed. The server's log says why.")
        self._round = max(0.9 * self._round, time.monotonic() - start)
        for source in counts:
            line, own = self._lines[source], [query for query in queries if query.source == source]
            line.ready.extend(own)
            line.refused = (-1, 0.0) if own or trouble else (length, time.monotonic())
            line.trouble, news, line.news = trouble, line.news, asyncio.Event()
            news.set()

    def _hand(self, line: _Line, worker: str | None, count: int) -> list[Query]:
        found = self._held(line, worker)[:count]
        if not found and len(line.held) >= MOST_HELD:
            raise WorthwhileError(f"This source has {MOST_HELD:,} queries open. Answer some first.")
        with contextlib.suppress(IndexError):
            while len(found) < count:
                found.append(query := line.ready.popleft())
                line.held[query.id] = worker or f" {query.id}", query
                line.handed.append(time.monotonic())
        return found

    def _held(self, line: _Line, worker: str | None) -> list[Query]:
        return [query for holder, query in line.held.values() if holder == worker]

    def _wanted(self, line: _Line) -> int:
        """Enough for three rounds of choosing at the recent pace, once a third of that is used."""
        if not self._looks_ahead or self._is_idle(line):
            return min(line.waiting - len(line.ready), MOST_AT_ONCE)
        now = time.monotonic()
        pace = sum(now - moment < RECENT_SECONDS for moment in line.handed) / RECENT_SECONDS
        ahead = min(1 + math.ceil(3 * pace * self._round), MOST_AHEAD)
        is_low = len(line.ready) - line.waiting <= 2 * ahead / 3
        return min(ahead + line.waiting - len(line.ready), MOST_AHEAD) * is_low

    def _is_idle(self, line: _Line) -> bool:
        return not line.handed or time.monotonic() - line.handed[-1] > IDLE_SECONDS

    def _is_refused(self, line: _Line) -> bool:
        length, moment = line.refused
        return length == self._history.length and time.monotonic() - moment < RETRY_SECONDS

    def _is_open(self, query: Query) -> bool:
        record = self._history.records.get(int(query.id[1:]))
        return record is None or record.state == "pending"
