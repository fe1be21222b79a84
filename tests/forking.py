"""Separate processes that start in an instant, as forks of one that has loaded the libraries.

They share no state with the test. Use `subprocess` where the start of a process is what is tested.
"""

import functools
import multiprocessing
import os
import sys
import threading
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock


@functools.cache
def fork_server():
    """The multiprocessing context whose processes have imported `preloaded`."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        os.environ.pop("WORTHWHILE_LEDGER", None)
        forkserver.set_forkserver_preload(["preloaded"])
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Forked:
    """Like `subprocess.Popen`, for Python `code` and its arguments. `stdout` is a pipe of text."""

    def __init__(self, code, *arguments, with_errors=False):
        context, streams = fork_server(), (1, 2) if with_errors else (1,)
        reader, writer = context.Pipe(duplex=False)
        with reader, writer:
            given = code, [*map(str, arguments)], dict(os.environ), writer, streams
            self._process = context.Process(target=_run, args=given)
            self._process.start()
            self.stdout = open(os.dup(reader.fileno()))  # noqa: SIM115
        self.terminate, self.kill = self._process.terminate, self._process.kill
        self.returncode = None

    def communicate(self, timeout=600):
        """What it printed, once it and every process that shares its output have ended."""
        printed = []
        reading = threading.Thread(target=lambda: printed.append(self.stdout.read()), daemon=True)
        reading.start()
        reading.join(timeout)
        assert printed, f"the process or a child of it still runs after {timeout} seconds"
        self.stdout.close()
        self._process.join()
        self.returncode = self._process.exitcode
        return printed[0], None


def _run(code, arguments, environment, output, streams):
    for stream in streams:
        os.dup2(output.fileno(), stream)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})
