"""What the commands share: two arguments, and printing in which users' text stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """On one line, and without the characters that would steer a terminal."""
    return _CONTROL.sub(" ", text)


def say(*lines: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "replace").decode(encoding))


def answer(as_json: bool, data: Any, lines: Iterable[str]) -> None:
    """Print a command's result as JSON or as text."""
    if as_json:
        print(json.dumps(data, indent=2))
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


@contextmanager
def progress_bar(runs: int) -> Iterator[Callable[[str, int], None]]:
    """Yields a function to call, after each label, with the policy and the run's position."""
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
            bar.update(task, completed=run, description=f"{policy:<14} label {labels[run]:<4}")

        yield advance
