"""The work page's stop.

One simulated labeller answers through the server, at one row a second and then as fast as it can.
The answers are then told one by one to another copy of the study, which shows where that would have
stopped. A mistake costs 100, there are 1,000 uses, and a label costs 20 on SMS, 60 on mushroom
and 200 on the ten digits. The last two played no part in setting the server's margin.
There is one run of each. Waits are for the next row, leaving out the first.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

import worthwhile as ww

TABLES = {"sms_spam": ("label", 20), "mushroom": ("class", 60), "pendigits": ("digit", 200)}
SEEDS = 1


def worthwhile(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "worthwhile", *map(str, arguments)]


def work(study: Path, truth: pd.Series, seconds: float) -> list[float]:
    """Answer until the server has nothing more. Returns how long each next row took to come."""
    server = subprocess.Popen(
        worthwhile("serve", study, "--port", 0, "--json"), stdout=subprocess.PIPE, text=True
    )
    try:
        links = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
        base, token = links["sources"]["labeller"].split("#")
        headers, waits = {"Authorization": f"Bearer {token}"}, []
        client = httpx.Client(base_url=f"{base}api/", headers=headers, timeout=99, trust_env=False)
        while True:
            start = time.perf_counter()
            queries = client.post("ask", json={"worker": "w"}).raise_for_status().json()
            if not queries:
                return waits[1:]
            waits.append(time.perf_counter() - start)
            time.sleep(seconds)
            told = {"id": queries[0]["id"], "answer": truth[int(queries[0]["item"]) - 1]}
            client.post("tell", json=told).raise_for_status()
    finally:
        server.terminate()
        server.wait()


def one_by_one(study: Path) -> tuple[int, int]:
    """How many answers the study has, and after how many of them its verdict was first to stop."""
    with ww.Study.open(study) as served:
        served.export(exported := study.with_suffix(".jsonl"))
    header, *events = map(json.loads, exported.read_text().splitlines())
    (copy := study.with_name("copy.toml")).write_text(study.read_text())
    told = [own for own in events if own["kind"] == "told"]
    with ww.Study.open(copy) as again:
        for count in range(1, len(told) + 1):
            turns = sorted((e for e in events if e["query"] <= count), key=lambda e: e["query"])
            lines = [header | {"events": len(turns)}, *turns]
            exported.write_text("\n".join(map(json.dumps, lines)))
            again.import_ledger(exported)
            if again.status().verdict == "stop":
                return len(told), count
    return len(told), len(told)


def run(
    table: Path, column: str, cost: float, seed: int, seconds: float
) -> tuple[int, int, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        options = "--truth", column, "--uses", 1000, "--cost", cost, "--out", study
        subprocess.run(worthwhile("init", table, *options), check=True, capture_output=True)
        study.write_text(study.read_text().replace("seed = 0", f"seed = {seed}"))
        waits = work(study, pd.read_csv(table, dtype=str)[column], seconds)
        return *one_by_one(study), waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of tables")
    folder = parser.parse_args().tables
    print(
        "| Table | Seconds a row | Rows sold | Past the stop | Median wait, ms | 95th percentile |"
    )
    print("| --- " * 6 + "|")
    for name, (column, cost) in TABLES.items():
        for seconds in (1, 0):
            runs = [run(folder / f"{name}.csv", column, cost, own, seconds) for own in range(SEEDS)]
            sold = ", ".join(str(count) for count, _, _ in runs)
            past = ", ".join(str(count - stop) for count, stop, _ in runs)
            waits = 1000 * np.quantile([wait for *_, own in runs for wait in own], [0.5, 0.95])
            print(
                f"| {name} | {seconds} | {sold} | {past} | {waits[0]:.0f} | {waits[1]:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
