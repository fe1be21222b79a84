"""A progress bar for long work, where someone is there to see it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 1.0


def is_watched() -> bool:
    """Whether standard error is a terminal, or this is a notebook."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts items as done. The bar appears once the work has lasted."""
    start, done, bar = time.monotonic(), 0, None

    def advance(count: int) -> None:
        nonlocal done, bar
        done += count
        if not bar and done < total and time.monotonic() - start > QUIET_SECONDS and is_watched():
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            bar = Progress(
                *Progress.get_default_columns(),
                MofNCompleteColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            bar.add_task(title, total=total, completed=done)
            stack.enter_context(bar)
        if bar:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
