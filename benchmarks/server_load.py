"""The server under load.

Twenty simulated annotators on four links tag the Syriac corpus, half a second a sentence. Halfway,
the server is killed and started again. Times are 95th percentiles, with the annotators, the server
and the database on one machine. The next item includes a synced write to the ledger, which takes
its turn with the answers' writes, and after each start a wait until enough has been chosen ahead.
PostgreSQL is measured with `--postgres URL`.
"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from corpora import FILES, corpus

import worthwhile as ww

ANNOTATORS, SOURCES, THINKING = 20, 4, 0.5


class Team:
    def __init__(self, study: Path, gold: dict[str, list[str]], answers: int) -> None:
        self.study, self.gold, self.answers, self.port = study, gold, answers, 0
        self.times, self.holders = defaultdict(list), defaultdict(set)
        self.acknowledged: dict[str, list[str]] = {}
        self.tokens = [link.split("#")[1] for link in self.start().values()]

    def start(self) -> dict[str, str]:
        command = ["-m", "worthwhile", "serve", str(self.study), "--port", str(self.port), "--json"]
        self.server = subprocess.Popen(
            [sys.executable, *command], stdout=subprocess.PIPE, text=True
        )
        printed = json.loads("".join(iter(self.server.stdout.readline, "}\n")) + "}")
        self.port = urlsplit(printed["owner"]).port
        return printed["sources"]

    def work(self, n: int) -> None:
        connection, rng = (
            http.client.HTTPConnection("127.0.0.1", self.port),
            np.random.default_rng(n),
        )
        headers = {
            "Authorization": f"Bearer {self.tokens[n % SOURCES]}",
            "Content-Type": "application/json",
        }

        def call(path: str, body: dict | None = None) -> bytes:
            """Until it works, and timed from the first try."""
            start = time.perf_counter()
            while True:
                try:
                    connection.request(
                        "POST" if body else "GET", path, body and json.dumps(body), headers
                    )
                    content = (response := connection.getresponse()).read()
                    assert response.status in (200, 503), content
                    if response.status == 200:
                        self.times[path].append(time.perf_counter() - start)
                        return content
                except (OSError, http.client.HTTPException):
                    connection.close()
                time.sleep(0.2)

        while len(self.acknowledged) < self.answers:
            (query,) = json.loads(call("/api/ask", {"worker": f"w{n}"}))
            self.holders[query["id"]].add(n)
            time.sleep(rng.exponential(THINKING / 2))
            call("/")
            time.sleep(rng.exponential(THINKING / 2))
            call("/api/tell", {"id": query["id"], "answer": (tags := self.gold[query["item"]])})
            self.acknowledged[query["id"]] = tags

    def kill_halfway(self) -> None:
        while len(self.acknowledged) < self.answers / 2:
            time.sleep(0.05)
        self.server.kill()
        self.server.wait()
        self.start()


def run(folder: Path, ledger: str, answers: int, scratch: Path) -> str:
    sources = "".join(f"[sources.s{n}]\ncost = 1e-9\n" for n in range(SOURCES))
    study, pool = scratch / "load.toml", folder.resolve() / FILES["syriac"]
    study.write_text(
        f'kind = "annotate"\nledger = "{ledger}"\n[data]\npool = "{pool}"\n'
        f"[decision]\nerror_cost = 1\n{sources}"
    )
    gold = {own.notes["sent_id"]: own.tags("upos") for own in corpus(folder, "syriac").sentences}
    team, start = Team(study, gold, answers), time.perf_counter()
    try:
        threading.Thread(target=team.kill_halfway, daemon=True).start()
        with ThreadPoolExecutor(ANNOTATORS) as threads:
            list(threads.map(team.work, range(ANNOTATORS)))
    finally:
        team.server.terminate()
        team.server.wait()
    seconds = time.perf_counter() - start
    with ww.Study.open(study) as opened:
        opened.export(exported := scratch / "ledger.jsonl")
    events = [*map(json.loads, exported.read_text().splitlines())][1:]
    told = [(f"q{own['query']}", own["answer"]) for own in events if own["kind"] == "told"]
    recorded, items = (
        dict(told),
        {f"q{own['query']}": own.get("item") for own in events if own["kind"] == "asked"},
    )
    lost = sum(recorded.get(id_) != tags for id_, tags in team.acknowledged.items())
    shared = sum(len(own) > 1 for own in team.holders.values())
    shared += sum(count > 1 for count in Counter(items[id_] for id_ in team.holders).values())
    page, ask, tell = (
        1000 * np.quantile(team.times[p], 0.95) for p in ("/", "/api/ask", "/api/tell")
    )
    asks = 1000 * np.array(team.times["/api/ask"])
    return (
        f"{len(team.acknowledged):,} | {seconds:.0f} | {lost} | {len(told) - len(recorded)} "
        f"| {shared} | {page:.1f} | {ask:.1f} "
        f"| {np.median(asks):.1f} | {np.mean(asks > 100):.1%} | {tell:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of CoNLL-U files")
    parser.add_argument("--postgres", help="the URL of an empty database")
    parser.add_argument("--answers", type=int, default=5000)
    options = parser.parse_args()
    print("| Ledger | Answers | Seconds | Lost | Twice | Given to two | Static page, ms ", end="")
    print("| Next item, ms | Its median | Over 100 ms | Tell, ms |\n" + "| --- " * 11 + "|")
    for name, ledger in (("SQLite", "load.db"), ("PostgreSQL", options.postgres)):
        with tempfile.TemporaryDirectory() as scratch:
            if ledger:
                print(
                    f"| {name} | {run(options.corpora, ledger, options.answers, Path(scratch))} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
