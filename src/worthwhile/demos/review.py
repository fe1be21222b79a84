"""The demo of reviewing a model's answers: scikit-learn's digits, with invented prices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.naive_bayes import MultinomialNB

from worthwhile.arrays import Floats
from worthwhile.demos.folder import new_folder
from worthwhile.study.file import read_study_file
from worthwhile.study.study import Study

TRAINED_ON, BATCH, MISTAKE, PRICE = 60, 20, 5, 1
STUDY_FILE = f"""\
# Handwritten digits (Alpaydin and Kaynak; CC BY 4.0). `prediction` and `confidence` are those of a
# naive Bayes model that was trained on {TRAINED_ON} others. The money is invented for the demo.
kind = "label"

[data]
pool = "digits.csv"
ignore = ["digit"]       # hidden from the study, and looked up when a check is bought

[belief]
prediction = "prediction"
confidence = "confidence"

[decision]               # with no `uses`, these rows themselves are decided
outcomes = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
mistake = {MISTAKE}

[sources.checker]
cost = {PRICE}
"""


@dataclass(frozen=True)
class Review:
    """The `mistakes` that the study had left after so many `checks`, and `expected` at its stop.

    `by_confidence` has them after each count of checks from 0, least confident first.
    """

    checks: list[int]
    mistakes: list[int]
    by_confidence: Floats
    expected: float
    reason: str


def run_review(
    parent: Path, runs: int, progress: Callable[[str, int], None]
) -> tuple[Path, list[Review]]:
    """Review so many models, each trained on other digits. The first study is kept in a folder."""
    with new_folder(parent) as folder:
        _predicted(0).to_csv(folder / "digits.csv", index=False)
        (path := folder / "review.toml").write_text(STUDY_FILE, encoding="utf-8")
    declared, found = read_study_file(path), []
    for run in range(runs):
        rows = _predicted(run)
        # The ledger is named here, since one named by the environment is some other study's.
        keys = {"data": declared["data"] | {"pool": rows}, "ledger": None} if run else {}
        with Study(**declared | {"ledger": path.with_suffix(".db")} | keys) as study:
            found.append(_reviewed(study, rows, partial(progress, "review", run)))
    return path, found


def _predicted(seed: int) -> pd.DataFrame:
    digits = load_digits(as_frame=True)
    order = np.random.default_rng(seed).permutation(len(digits.target))
    (x, y), known = (digits.data.take(order), digits.target.take(order)), slice(TRAINED_ON)
    model, rows = MultinomialNB().fit(x[known], y[known]), x[TRAINED_ON:]
    confidence = model.predict_proba(rows).max(axis=1)
    rows = rows.assign(prediction=model.predict(rows), confidence=confidence, digit=y[TRAINED_ON:])
    return rows.reset_index(drop=True)


def _reviewed(study: Study, rows: pd.DataFrame, step: Callable[[], None]) -> Review:
    truth, checks, mistakes = rows["digit"].astype(str).to_numpy(), [0], []
    while True:
        mistakes.append(int(np.sum(study.decide()["action"].to_numpy() != truth)))
        if not (queries := study.ask(BATCH)):
            break
        for query in queries:
            study.tell(query.id, truth[int(query.item or 0) - 1])
            step()
        checks.append(checks[-1] + len(queries))
    ranked, status = rows.sort_values("confidence", kind="stable"), study.status()
    is_wrong = (ranked["prediction"] != ranked["digit"]).to_numpy()
    left = is_wrong.sum() - np.append(0, is_wrong.cumsum())
    return Review(checks, mistakes, left, -status.expected_payoff / MISTAKE, status.reason)
