"""Work that is done here, or by a Dask client with the same results.

Workers only compute. Whoever holds the study writes the ledger, and Dask runs a task again if its
worker dies, so no answer is lost with a worker.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from typing import Any, TypeVar

from worthwhile.errors import WorthwhileError, needs, quoted

Task = TypeVar("Task")
CONNECT_SECONDS = 10


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client, or None for no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise needs("cluster", "--scheduler") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorthwhileError(
            f"No Dask scheduler answers at {quoted(address)} ({error})."
        ) from None
    # Dask logs a traceback for each failed reconnection, and the error below says it all.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client, _explained(client):
        yield client


def mapped(work: Callable[[Task], Any], tasks: Iterable[Task], client: Any) -> Iterator[Any]:
    """The results in order. `work` is sent to the cluster once, however much it holds."""
    if client is None:
        yield from map(work, tasks)
        return
    with _explained(client):
        shared = client.submit(_same, work, pure=False)
        for result in [client.submit(_apply, shared, task, pure=False) for task in tasks]:
            yield result.result()


def as_done(
    work: Callable[[Task], Any], tasks: Sequence[Task], client: Any
) -> Iterator[tuple[Task, Any]]:
    """Each with its result, as they finish. An error waits until the others are handed over."""
    if client is None and len(tasks) == 1:
        yield tasks[0], work(tasks[0])
        return
    executor = client.get_executor(pure=False) if client else futures.ThreadPoolExecutor(len(tasks))
    with _explained(client):
        started, errors = {executor.submit(work, task): task for task in tasks}, []
        try:
            for done in futures.as_completed(started):
                if (error := done.exception()) is None:
                    yield started[done], done.result()
                else:
                    errors.append(error)
        finally:
            executor.shutdown(wait=False)
        if errors:
            raise errors[0]


@contextmanager
def _explained(client: Any) -> Iterator[None]:
    try:
        yield
    except WorthwhileError:
        raise
    except Exception as error:
        if client is not None and client.status != "running":
            raise WorthwhileError("The connection to the Dask scheduler was lost.") from None
        if type(error).__name__ not in ("KilledWorker", "FutureCancelledError", "CancelledError"):
            raise
        raise WorthwhileError(f"The cluster gave up on a task: {quoted(error, 300)}.") from None


def _same(work: Any) -> Any:
    return work


def _apply(work: Callable[[Task], Any], task: Task) -> Any:
    return work(task)
