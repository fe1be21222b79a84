"""A real server on a free port of this machine, and a ledger in either database."""

import json
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
from forking import Forked

# The two workers are forks too, made while the server has no ledger or socket open.
FORKED = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from worthwhile.cli import main
from worthwhile.web import background
pools = [ProcessPoolExecutor(1, get_context("fork"), background._prepare_process) for _ in "ab"]
for pool in pools:
    pool.submit(int).result()
background._pool = pools.pop
main()
"""


class Server:
    """If it is `fresh`, it and its workers start as a user's do, which takes seconds each."""

    def __init__(self, study, port=0, fresh=False):
        arguments = ["serve", str(study), "--port", str(port), "--json"]
        if fresh:
            command = [sys.executable, "-m", "worthwhile", *arguments]
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
        else:
            self.process = Forked(FORKED, *arguments, with_errors=True)
        lines = []
        while lines[-1:] != ["}\n"]:
            lines.append(self.process.stdout.readline())
            assert lines[-1], "".join(lines)
        self.printed = printed = json.loads("".join(lines))
        self.links = {None: printed["owner"], **printed["sources"]}
        self.base, self.port = printed["owner"].split("#")[0], urlsplit(printed["owner"]).port

    def client(self, source=None):
        headers = {"Authorization": f"Bearer {self.links[source].split('#')[1]}"}
        return httpx.Client(
            base_url=f"{self.base}api/", headers=headers, timeout=120, trust_env=False
        )

    def stop(self, gently=True):
        """Returns what it logged, once its workers have ended too."""
        (self.process.terminate if gently else self.process.kill)()
        return self.process.communicate(timeout=60)[0]
