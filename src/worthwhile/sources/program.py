"""A program as a source: inputs go in as arguments, and its last line of output is the answer."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import IO

from worthwhile.core.source import Query
from worthwhile.errors import InputError, WorthwhileError, listed, quoted
from worthwhile.io.cells import key
from worthwhile.sources.replies import Failure

TAIL_BYTES = 2**16
_SHELL_MARKS = re.compile(r'[&|<>^%!"()\r\n]')


class Program:
    """No shell is involved, so a value is one argument whatever it holds.

    `{name}` in an argument stands for that input. With no such mark, each input is appended as
    `--name=value`. Each run has a process group of its own, which ends with it if it is stopped.

    A label study gives its `outcomes`, which are none for a number. A command need then not mark
    every input, and "failed" can be an outcome, as it is where the one outcome `is_pass_fail`.
    """

    def __init__(
        self,
        command: Sequence[str],
        inputs: Sequence[str],
        timeout: float | None,
        outcomes: Sequence[str] | None = None,
        is_pass_fail: bool = False,
    ) -> None:
        self._can_say_failed = not is_pass_fail and "failed" not in map(key, outcomes or ())
        if not command:
            raise InputError("Give the program after --, as in: run study.toml -- python lab.py")
        if not (found := shutil.which(command[0])):
            raise InputError(
                f"There is no program {quoted(command[0])} that can be run. It is not given to a "
                "shell: write each argument apart, and a script after its interpreter."
            )
        self._command, self._timeout = command, timeout
        self._is_batch_file = found.lower().endswith((".bat", ".cmd"))
        self._running: set[int] = set()
        self._marks = re.compile(r"\{(" + "|".join(map(re.escape, [*inputs, "item"])) + r")\}")
        self._marked = {name for word in command[1:] for name in self._marks.findall(word)}
        left_out = [name for name in inputs if name not in self._marked]
        if "item" in self._marked:  # which stands for the inputs, but not for who is asked
            left_out = [name for name in left_out if name == "source"]
        if self._marked and left_out and outcomes is None:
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
        if not trouble and self._can_say_failed and key(lines[-1]) == "failed":
            trouble = "it said so"
        return Failure(trouble) if trouble else lines[-1].strip()

    def close(self) -> None:
        """End the runs that other threads are waiting for, with all that they have started."""
        for group in [*self._running]:
            _end_group(group)

    def _arguments(self, query: Query) -> list[str]:
        x = {name: "" if value is None else value for name, value in query.x.items()}
        if not self._marked:
            return [*self._command, *(f"--{name}={value}" for name, value in x.items())]
        values = {"item": query.item or query.id, **x}
        filled = (self._marks.sub(lambda m: str(values[m[1]]), w) for w in self._command[1:])
        return [self._command[0], *filled]

    def _run(self, arguments: list[str], output: IO[bytes], id_: str) -> str:
        """Why the experiment failed, or nothing."""
        filled = [word for word in arguments if word not in self._command]
        if self._is_batch_file and (unsafe := [*filter(_SHELL_MARKS.search, filled)]):
            raise WorthwhileError(
                f"{id_}: Windows gives a batch file's arguments to a shell, which would act on "
                f"{quoted(unsafe[0])}. Run the program that it starts instead."
            )
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=output, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise WorthwhileError(f"{id_}: cannot run {quoted(arguments[0])} ({error}).") from None
        self._running.add(process.pid)
        try:
            status = process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            return f"no result within {self._timeout:g} seconds"
        finally:
            if process.poll() is None:
                _end_group(process.pid)
                process.wait()
            self._running.discard(process.pid)
        if -status in (signal.SIGINT, signal.SIGTERM):
            raise WorthwhileError(f"{id_}: the program was interrupted.")
        return f"exit status {status}" if status else ""


def _end_group(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
