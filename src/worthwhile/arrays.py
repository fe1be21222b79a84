"""Array types, and the numeric layers' helpers for bounded memory, samples and threads."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

BLOCK_CELLS = 2**20
THREADED_FROM, MOST_THREADS = 600, 8
Result = TypeVar("Result")


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of `rows` rows, each holding about `BLOCK_CELLS` cells of a matrix `width` wide."""
    step = max(1, BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def one_hot(positions: Ints, width: int) -> Floats:
    """Rows of zeros, each with a 1 at its position: (positions, width)."""
    return 1.0 * (positions[..., None] == np.arange(width))


def on_cores(work: Callable[..., Result], *parts: Iterable[Any]) -> list[Result]:
    """Like `map`, with a thread for each core."""
    calls = list(zip(*parts, strict=False))
    if len(calls) == 1:
        return [work(*calls[0])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
        return list(threads.map(lambda arguments: work(*arguments), calls))


def log_sum_exp(logs: Floats, axis: int = 0) -> Floats:
    """SciPy's `logsumexp` by the same arithmetic, without the checks that are most of its time."""
    top = logs.max(axis=axis, keepdims=True)
    if not np.isfinite(top).all():
        return np.logaddexp.reduce(logs, axis=axis)
    is_top, terms = logs == top, np.exp(logs - top)
    terms -= is_top
    ties = is_top.sum(axis=axis, dtype=logs.dtype)
    return np.log1p(terms.sum(axis=axis) / ties) + np.log(ties) + top.squeeze(axis)


def last_milestone(count: int, growth: float) -> int:
    """The greatest of a fixed, growing series that `count` has reached. Work that is redone only
    there still depends on nothing but the count.
    """
    reached = 0
    while (following := max(reached + 1, int(reached * growth))) <= count:
        reached = following
    return reached


def priority_sample(sizes: Floats, count: int, luck: Floats) -> tuple[Ints, Floats]:
    """`count` positions that favour the greater `sizes`, and for each the factor that keeps a sum
    unbiased (Duffield, Lund and Thorup 2007). `luck` is uniform above 0 and up to 1.
    """
    sizes = np.maximum(sizes, 1e-300)
    order = np.argpartition(-(priorities := sizes / luck), count)
    kept = np.sort(order[:count])
    return kept, np.maximum(1, priorities[order[count]] / sizes[kept])


def threads_for(size: int) -> AbstractContextManager[Any]:
    """Keep linear algebra on one thread while the matrices are `size` rows and that is small.

    NumPy and SciPy each bring a thread pool. On small matrices the two spend longer waiting for
    each other than computing.
    """
    return _pools().limit(limits=1, user_api="blas") if size < THREADED_FROM else nullcontext()


@functools.cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
