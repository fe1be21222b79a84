"""A million rows from a file.

Simulated rows of 12 numbers, through the command line: `init`, and then `ask` with 100 answers in
hand. One CSV file ends in a note, so that pyarrow cannot read it. The last row is a CSV file of
5,000,001 rows, which is refused. Memory is the peak of the whole command, libraries included.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, COLUMNS = 1_000_000, 12


def write_files(folder: Path) -> None:
    import numpy as np
    import pandas as pd

    x = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).round(3)
    rows = pd.DataFrame(x).add_prefix("x")
    rows.to_csv(folder / "plain.csv", index=False)
    rows.to_csv(folder / "semicolons.csv", index=False, sep=";", decimal=",")
    (folder / "noted.csv").write_text((folder / "plain.csv").read_text() + "\nSource: simulated\n")
    rows.to_parquet(folder / "rows.parquet")
    answers = np.where(x[:100, 0] + x[:100, 1] > 0, "yes", "no")
    pd.DataFrame({"item": range(1, 101), "answer": answers}).to_csv(folder / "a.csv", index=False)
    (folder / "too long.csv").write_text("a,b,c\n" + "10,xy,2.5\n" * 5_000_001)


def measured(folder: Path, *arguments: str, status: int = 0) -> str:
    """A command's seconds and peak megabytes."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "worthwhile", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, code, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(code) == status, arguments
    return f"{time.perf_counter() - start:.1f} | {usage.ru_maxrss / 1024:,.0f}"


def main() -> None:
    print("| File | MB | `init`, s | Peak MB | `ask`, s | Peak MB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In another process, since a child's peak counts its parent's memory at the fork.
        subprocess.run([sys.executable, __file__, name], check=True)
        for file in ("plain.csv", "noted.csv", "semicolons.csv", "rows.parquet", "too long.csv"):
            size, study = (folder / file).stat().st_size / 2**20, f"{Path(file).stem}.toml"
            if file == "too long.csv":
                print(f"| {file} | {size:.0f} | {measured(folder, 'init', file, status=2)} | | |")
                continue
            first = measured(
                folder,
                "init",
                file,
                "--uses",
                "100000",
                "--decimal",
                "," if "semi" in file else ".",
            )
            measured(folder, "add", study, "a.csv")
            print(
                f"| {file} | {size:.0f} | {first} | {measured(folder, 'ask', study)} |", flush=True
            )


if __name__ == "__main__":
    write_files(Path(sys.argv[1])) if sys.argv[1:] else main()
