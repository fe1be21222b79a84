"""A cheap source of numbers beside an accurate one.

Each study estimates an outcome under squared loss, in batches of 10, until it stops. An accurate
answer costs 1 and a cheap one 0.1. The cheap source is declared with `accuracy = "learn"`. It is
compared with buying only accurate answers, and with buying only cheap ones as if they were right.

On cofs and freesolv, collected by Sabanza-Gil and others (2024), the cheap answers are real
simulations. Freesolv's inputs are counts of the symbols in each molecule's SMILES. On concrete and
abalone the cheap source is simulated, with a bias and a scatter of 0.3 standard deviations each.

The pool has 300 rows. Where it is itself decided, a squared miss of one standard deviation loses 3.
Where it stands for 3,000 later rows, that loses 0.3, and the loss is measured on the other rows.
The total is money spent plus loss, over 6 seeds. The last columns are for the study with both.
No constant was fitted, and the method was tuned on cofs and concrete.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from number_tasks import table
from tasks import in_parallel, mean_and_error

import worthwhile as ww

ROWS, SEEDS, BATCH, USES = 300, 6, 10, 3000
SYMBOLS = ["C", "c", "N", "n", "O", "F", "Cl", "Br", "S", "=", "#", "1"]
SOURCES = {
    "both": {"accurate": {"cost": 1}, "cheap": {"cost": 0.1, "accuracy": "learn"}},
    "accurate": {"accurate": {"cost": 1}},
    "cheap": {"cheap": {"cost": 0.1}},
}


def load(data: Path, name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
    """The inputs, and each source's answers in standard deviations of the truth."""
    if name in ("concrete", "abalone"):
        rows, y = table(data / "tables", name)
        cheap = y + y.std() * rng.normal(0.3, 0.3, len(y))
    else:
        rows = pd.read_csv(data / "experiments" / f"{name}.csv")
        y, cheap = rows.pop("accurate").to_numpy(), rows.pop("cheap").to_numpy()
        if "smiles" in rows:
            rows = pd.DataFrame({n: rows["smiles"].str.count(own) for n, own in enumerate(SYMBOLS)})
    return rows, {"accurate": y / y.std(), "cheap": cheap / y.std()}


def run(data: Path, name: str, is_decided: bool, sources: str, seed: int) -> tuple[float, ...]:
    rng = np.random.default_rng(seed)
    rows, answers = load(data, name, rng)
    pool, others = np.split(rng.permutation(len(rows)), [ROWS])
    decision = {"loss": {"squared": 3}} if is_decided else {"loss": {"squared": 0.3}, "uses": USES}
    study = ww.Study(
        data={"pool": rows.iloc[pool]}, decision=decision, sources=SOURCES[sources], seed=seed
    )
    while queries := study.ask(BATCH):
        for query in queries:
            study.tell(query.id, answers[query.source][pool[int(query.item or 0) - 1]])
    judged = pool if is_decided else others
    actions = study.decide(None if is_decided else rows.iloc[others])["action"].to_numpy()
    loss = 3 * ROWS * np.mean((actions - answers["accurate"][judged]) ** 2)
    status = study.status()
    counts = [status.sources[n].answers if n in status.sources else 0 for n in SOURCES["both"]]
    return status.spent + loss, loss, -status.expected_payoff, *counts


def main() -> None:
    data, names = Path(sys.argv[1]), sys.argv[2:] or ["cofs", "freesolv", "concrete", "abalone"]
    titles = "Table|Decided|Both|Accurate only|Cheap only|Answers, accurate and cheap"
    print(f"| {titles.replace('|', ' | ')} | Expected ÷ actual loss |\n" + "| --- " * 7 + "|")
    for name in names:
        for is_decided in (True, False):
            jobs = [(data, name, is_decided, own, seed) for own in SOURCES for seed in range(SEEDS)]
            found = np.reshape(in_parallel(run, jobs), (len(SOURCES), SEEDS, -1))
            totals = " | ".join(mean_and_error(own[:, 0], 0) for own in found)
            _, loss, expected, accurate, cheap = found[0].mean(axis=0)
            print(
                f"| {name} | {'the pool' if is_decided else 'later rows'} | {totals} | "
                f"{accurate:.0f} and {cheap:.0f} | {expected / loss:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
