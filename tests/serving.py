"""A real server on a free port of this machine, and a ledger in either database."""

import json
import subprocess
import sys
from urllib.parse import urlsplit

import httpx


class Server:
    def __init__(self, study, port=0):
        command = [sys.executable, "-m", "worthwhile", "serve", study, "--port", port, "--json"]
        self.process = subprocess.Popen(
            [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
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
