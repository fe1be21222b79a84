"""A program as a source: inputs go in as arguments, and its last line of output is the answer."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from worthwhile.errors import InputError, WorthwhileError, listed, quoted
from worthwhile.inputs.cells import key
from worthwhile.study.results import Query

TAIL_BYTES = 2**16


@dataclass(frozen=True)
class Failure:
    reason: str


class Program:
    """No shell is involved, so a value is one argument whatever it holds.

    `{name}` in an argument stands for that input. With no such mark, each input is appended as
    `--name=value`.
    """

    def __init__(self, command: Sequence[str], inputs: Sequence[str], timeout: float | None):
        if not command:
            raise InputError("Give the program after --, as in: run study.toml -- python lab.py")
        if not shutil.which(command[0]):
            raise InputError(
                f"There is no program {quoted(command[0])} that can be run. It is not given to a "
                "shell: write each argument apart, and a script after its interpreter."
            )
        self._command, self._timeout = command, timeout
        self._marks = re.compile(r"\{(" + "|".join(map(re.escape, [*inputs, "item"])) + r")\}")
        self._marked = {name for word in command[1:] for name in self._marks.findall(word)}
        left_out = [name for name in inputs if name not in self._marked]
        if self._marked and left_out and "item" not in self._marked:
            raise InputError(
                f"The command marks some inputs in braces, but not {listed(left_out)}. Mark all, "
                "or none to have them passed as --name=value."
            )

    def __call__(self, query: Query) -> str | Failure:
        """The answer as it was printed."""
        with tempfile.TemporaryFile() as output:
            trouble = self._run(self._arguments(query), output, query.id)
            output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
            lines = output.read().decode(errors="replace").strip().splitlines()
        if not trouble and not lines:
            raise WorthwhileError(
                f"{query.id}: the program printed nothing. Its last line must be the result."
            )
        if not trouble and key(lines[-1]) == "failed":
            trouble = "it said so"
        return Failure(trouble) if trouble else lines[-1].strip()

    def _arguments(self, query: Query) -> list[str]:
        if not self._marked:
            return [*self._command, *(f"--{name}={value}" for name, value in query.x.items())]
        values = {"item": query.item or query.id, **query.x}
        filled = (self._marks.sub(lambda m: str(values[m[1]]), w) for w in self._command[1:])
        return [self._command[0], *filled]

    def _run(self, arguments: list[str], output: IO[bytes], id_: str) -> str:
        """Why the experiment failed, or nothing."""
        try:
            status = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, stdout=output, timeout=self._timeout
            ).returncode
        except subprocess.TimeoutExpired:
            return f"no result within {self._timeout:g} seconds"
        except (OSError, ValueError) as error:
            raise WorthwhileError(f"{id_}: cannot run {quoted(arguments[0])} ({error}).") from None
        if -status in (signal.SIGINT, signal.SIGTERM):
            raise WorthwhileError(f"{id_}: the program was interrupted.")
        return f"exit status {status}" if status else ""
