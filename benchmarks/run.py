"""Run every benchmark, or the named ones, and write their figures to docs/figures.md.

A section of that page is its script's docstring, its command and what that printed. The page is
saved after each, and keeps the figures of those that were not run. Keep the machine otherwise idle.
"""

import argparse
import ast
import os
import platform
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "figures.md"
# Each part of the page: its scripts, each with the folder of DATA that it reads.
PARTS = {
    "Labels": {
        "label_suite": "suite",
        "label_loss": "tables",
        "label_honesty": "tables",
        "label_forecast": "tables",
        "label_classes": "tables",
        "label_stream": "tables",
        "label_speed": "tables",
        "label_size": "",
        "table_size": "",
        "label_subsample": "",
    },
    "Text, pictures and many classes": {
        "label_text": "text",
        "label_pictures": "pictures",
        "label_spam": "tables",
        "label_many": "",
    },
    "From a model that you have": dict.fromkeys(
        ("review", "review_speed", "estimates", "choices"), "predictions"
    ),
    "Numbers and few labels": {
        "number_loss": "tables",
        "number_sources": ".",
        "number_fit": "tables",
        "number_size": "",
        "number_printed": "tables",
        "mixture": "",
    },
    "Experiments": {
        "experiment_stop": "experiments",
        "experiment_interval": "experiments",
        "experiment_search": "experiments",
        "number_search": "experiments",
        "experiment_chemistry": "",
        "experiment_hartmann": "",
        "experiment_size": "",
        "hyperparameter_sampler": "experiments",
    },
    "The laboratory": {
        "laboratory_sources": "experiments",
        "laboratory_arylation": "experiments",
        "laboratory_speed": "experiments",
        "optuna_sampler": "",
    },
    "Plans and pricing": {"plan_small": "", "plan_speed": "", "pricing": ""},
    "Annotators and corpora": {
        "crowd": "crowd",
        "crowd_known": "crowd",
        "crowd_checks": ".",
        "crowd_confidence": "predictions",
        "tagger": "corpora",
        "annotate_hours": "corpora",
        "annotate_panel": "corpora",
        "annotate_interval": "corpora",
        "annotate_size": "corpora",
        "server_load": "corpora",
        "server_stop": "tables",
    },
}
FOLDERS = {name: folder for scripts in PARTS.values() for name, folder in scripts.items()}
PEERS = dict.fromkeys(
    ("label_classes", "label_speed", "label_subsample", "crowd", "tagger"), "--group peers"
) | {
    "experiment_hartmann": "--with botorch==0.18.1,torch==2.13.0,optuna==5.1.0",
    "laboratory_arylation": "--with baybe[chem]==0.15.0",
    "laboratory_speed": "--with baybe==0.15.0",
    "label_pictures": "--extra pictures",
    "estimates": "--with ppi-python==0.2.3",
}


def command(name: str, data: object = "DATA") -> list[str]:
    folder = [Path(str(data), FOLDERS[name]).as_posix()] if FOLDERS[name] else []
    return ["uv", "run", *PEERS.get(name, "").split(), "python", f"benchmarks/{name}.py", *folder]


def figures_on_page() -> dict[str, str]:
    section = r"^uv run .*benchmarks/(\w+)\.py.*\n```\n\n((?s:.*?))\n*(?=^#|\Z)"
    return dict(re.findall(section, PAGE.read_text("utf-8"), re.MULTILINE)) if PAGE.exists() else {}


def write_page(figures: dict[str, str]) -> None:
    machine = f"{os.cpu_count()} {platform.machine()} cores and Python {platform.python_version()}"
    opening = (ROOT / "benchmarks" / "opening.md").read_text("utf-8")
    pieces = [opening.strip().replace("MACHINE", machine)]
    for part, scripts in PARTS.items():
        pieces.append(f"## {part}")
        for name in filter(figures.__contains__, scripts):
            source = (ROOT / "benchmarks" / f"{name}.py").read_text("utf-8")
            title, _, method = (ast.get_docstring(ast.parse(source)) or name).partition("\n\n")
            shown = f"```sh\n{shlex.join(command(name))}\n```"
            pieces += [f"### {title.rstrip('.')}", method, shown, figures[name]]
    PAGE.write_text("\n\n".join(filter(None, pieces)) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds the folders that benchmarks/opening.md lists"
    )
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(FOLDERS)}")
    parser.add_argument("--postgres", help="the URL of an empty database, for server_load")
    options = parser.parse_args()
    names, data, failed = options.names or [*FOLDERS], options.data.resolve(), []
    if unknown := [name for name in names if name not in FOLDERS]:
        parser.error(f"there is no benchmark called {unknown[0]}")
    if missing := [FOLDERS[name] for name in names if not (data / FOLDERS[name]).is_dir()]:
        parser.error(f"there is no folder {data / missing[0]}")
    for name in names:
        start, words = time.perf_counter(), command(name, data)
        if name == "server_load" and options.postgres:
            words += ["--postgres", options.postgres]
        done = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8")
        if done.returncode:
            failed.append(name)
        else:
            write_page(figures_on_page() | {name: done.stdout.strip()})
        print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)
    if failed:
        sys.exit(f"These failed, and their figures are as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
