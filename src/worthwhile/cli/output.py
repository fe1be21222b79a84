"""What the commands share: two arguments, and printing in which users' text stays text."""

import io
import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

if TYPE_CHECKING:
    import pandas as pd

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to do the work.")
]

Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is not UTF-8.")]
Separator = Annotated[
    str | None, typer.Option(help="A character, `tab`, or `none` for one column, if in doubt.")
]
HeaderLine = Annotated[int | None, typer.Option(help="The header's line number, if in doubt.")]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_warned: set[str] = set()


def printable(text: str) -> str:
    """On one line, and without the characters that would steer a terminal."""
    return _CONTROL.sub(" ", text)


def say(*lines: str, to: TextIO | None = None) -> None:
    """Print lines, but no warning that this command has printed already."""
    encoding = (to or sys.stdout).encoding or "utf-8"
    for line in lines:
        if line in _warned:
            continue
        if line.startswith("Warning: "):
            _warned.add(line)
        print(printable(line).encode(encoding, "replace").decode(encoding), file=to, flush=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            print(self.format(record), file=sys.stderr)
        else:
            say(f"Warning: {record.getMessage()}", to=sys.stderr)


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Print the library's warnings to standard error as they come."""
    logger, handler = logging.getLogger("worthwhile"), _Warnings()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        _warned.clear()


def answer(as_json: bool, data: Any, lines: Iterable[str]) -> None:
    """Print a command's result as JSON or as text."""
    if as_json:
        print(json.dumps(data, indent=2), flush=True)
    else:
        say(*lines)


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """A table, with its first `left` columns flush left and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if n < left else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def show_table(frame: "pd.DataFrame", as_json: bool, most: int | None = None) -> None:
    """As JSON, as its first `most` rows in a terminal, and otherwise as CSV."""
    from worthwhile.io.sheets import write_delimited

    cells = frame.astype(object).where(frame.notna(), None)
    if as_json:
        answer(True, cells.to_dict("records"), [])
    elif sys.stdout.isatty():
        rows = [[*map(_shown, row)] for row in cells[:most].to_numpy().tolist()]
        say(*aligned([list(frame.columns), *rows], left=2))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most letters
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        write_delimited(frame, sys.stdout, line_end="\n")


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e5 <= abs(cell) < 1e15 else f"{cell:,.5g}"
    return "" if cell is None else str(cell)


@contextmanager
def progress_bar(runs: int) -> Iterator[Callable[[str, int], None]]:
    """Yields a function to call, after each answer, with the policy and the run's position."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console, labels = Console(stderr=True), [0] * runs
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), "runs", TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting (the first run ever also compiles)", total=runs)

        def advance(policy: str, run: int) -> None:
            labels[run] += 1
            bar.update(task, completed=run, description=f"{policy:<14} answer {labels[run]:<4}")

        yield advance
