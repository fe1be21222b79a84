"""Calls that are in flight: in threads, on a Dask cluster, or one at a time in this thread."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from typing import Any

from worthwhile.core.source import Query

ENDINGS = [own for own in signal.Signals if own.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Workers:
    """Each call of `work` stays `in_flight` until it is taken out, so that none is dropped.

    A call's future gives its result and its seconds. With `is_inline`, `start` does the work.
    """

    def __init__(self, work: Callable[[Query], Any], client: Any, is_inline: bool) -> None:
        self._work, self._is_inline = partial(_timed, work), is_inline
        self._cluster = client.get_executor(pure=False) if client else None
        self.in_flight: dict[futures.Future[tuple[Any, float]], Query] = {}

    def start(self, query: Query) -> None:
        if self._cluster:
            self.in_flight[self._cluster.submit(self._work, query)] = query
            return
        future = futures.Future[tuple[Any, float]]()
        if self._is_inline:
            self._fulfil(future, query, Exception)
            self.in_flight[future] = query
            return
        # As a daemon, so that a call that hangs cannot keep an interrupted process alive.
        thread = threading.Thread(
            target=self._fulfil, args=(future, query, BaseException), daemon=True
        )
        with uninterrupted():
            thread.start()
            self.in_flight[future] = query

    def done(self, timeout: float | None = None) -> list[futures.Future[tuple[Any, float]]]:
        """The calls that have ended, oldest first, as soon as one has or the time is up."""
        futures.wait(self.in_flight, timeout, futures.FIRST_COMPLETED)
        return [future for future in self.in_flight if future.done()]

    def close(self) -> None:
        if self._cluster:
            self._cluster.shutdown(wait=False)

    def _fulfil(
        self, future: futures.Future[Any], query: Query, caught: type[BaseException]
    ) -> None:
        try:
            future.set_result(self._work(query))
        except caught as error:
            future.set_exception(error)


def _timed(work: Callable[[Query], Any], query: Query) -> tuple[Any, float]:
    start = time.monotonic()
    return work(query), time.monotonic() - start


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Python's handling of Ctrl-C and its like until the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = list[int]()
    handled = [own for own in ENDINGS if callable(signal.getsignal(own))]
    before = {own: signal.signal(own, lambda number, _: caught.append(number)) for own in handled}
    try:
        yield
    finally:
        for own, handler in before.items():
            signal.signal(own, handler)
        if caught:
            signal.raise_signal(caught[0])
