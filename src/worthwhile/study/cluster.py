"""Work that is done here, or by a Dask client with the same results.

Workers only compute. Whoever holds the study writes the ledger, and Dask runs a task again if its
worker dies, so no answer is lost with a worker.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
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
    with client, explained(client):
        yield client


def mapped(work: Callable[[Task], Any], tasks: Iterable[Task], client: Any) -> Iterator[Any]:
    """The results in order. `work` is sent to the cluster once, however much it holds."""
    if client is None:
        yield from map(work, tasks)
        return
    with explained(client):
        shared = client.submit(_same, work, pure=False)
        for result in [client.submit(_apply, shared, task, pure=False) for task in tasks]:
            yield result.result()


@contextmanager
def explained(client: Any) -> Iterator[None]:
    """Turn the errors of a lost cluster or a lost task into messages."""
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
