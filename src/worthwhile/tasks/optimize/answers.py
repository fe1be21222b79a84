"""An experiment's results, from how people write them to how the ledger holds them, and back.

The ledger holds one result if the outcome is unnamed, and otherwise a mapping, with None for an
outcome that was not measured. A result is a number, or text such as "<0.5" if it is censored.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from worthwhile.arrays import Floats, Ints
from worthwhile.errors import InputError, listed, quoted, suggestion, warn
from worthwhile.io.cells import MISSING, key, text
from worthwhile.io.numbers import read_number
from worthwhile.tasks.optimize.outcomes import Outcomes

Result = float | str
PASSES = {"pass", "passed", "yes", "y", "true", "ok", "1"}
FAILURES = {"fail", "failed", "no", "n", "false", "0"}
NOT_DETECTED = {"not detected", "undetected", "bdl", "bld", "bql", "<lod", "<loq", "<dl"}
NOT_DETERMINED = {*MISSING, "not determined", "not measured", "n.a.", "nm", "n.m."}
EITHER = {"n.d.", "n.d", "nd", "n/d"}  # which chemists write for both
_BOUND = re.compile(r"(<=?|≤|＜)?(>=?|≥|＞)?\s*(.*)", re.DOTALL)
_PAIR = re.compile(r"\s*([^=]+?)\s*=\s*(\S+?)(?:\s*[,;]?\s+|[,;](?=[^\d=][^=]*=)|$)")


@dataclass(frozen=True)
class Answers:
    """Reads answers about these `outcomes`, whose earlier names have been `renamed`."""

    outcomes: Outcomes
    renamed: Mapping[str, str]

    def read(self, typed: Any, place: str) -> Result | dict[str, Result | None] | None:
        """From a result, a mapping, or text such as "yield=71 purity=<0.5"."""
        names = self.outcomes.names
        if isinstance(typed, str) and {"=", "{"} & set(typed) and not split_bound(typed)[0]:
            typed = _pairs(typed, place)
        if not isinstance(typed, Mapping | pd.Series):
            if self.says_failed(typed, names[0]):
                raise InputError(f"{place}: for an experiment that gave no result, use `fail`.")
            if len(names) > 1:
                example = " ".join(f"{name}=…" for name in names)
                raise InputError(f"{place}: give each outcome by name: {example}")
            typed = {names[0]: typed}
        given = {
            matching(self.renamed.get(key(name), name), names, "outcome", place): cell
            for name, cell in typed.items()
        }
        has_result = any(_word(cell) not in NOT_DETERMINED | EITHER for cell in given.values())
        results = {name: self._result(given.get(name), name, has_result, place) for name in names}
        if all(result is None for result in results.values()):
            raise InputError(
                f"{place}: there is no result in {listed(given.values()) or 'the answer'}. If the "
                "experiment gave none, use `fail`, or write failed in a sheet."
            )
        return results if self.outcomes.is_named else results[names[0]]

    def says_failed(self, cell: Any, name: str) -> bool:
        """Whether a cell says that the experiment gave no result. A failed test is a result."""
        is_binary = self.outcomes.is_binary[self.outcomes.names.index(name)]
        return _word(cell) == "no result" or (_word(cell) in ("fail", "failed") and not is_binary)

    def is_failure(self, typed: Any) -> bool:
        """Whether a result, or any of a mapping of them, says that the experiment failed."""
        names = self.outcomes.names
        cells = typed if isinstance(typed, Mapping) else {names[0]: typed}
        return any(self.says_failed(cells.get(name), name) for name in names)

    def stored(self, answers: Sequence[Any], places: Sequence[str]) -> tuple[Floats, Ints]:
        """Answers in the ledger as numbers, with NaN where there is none, and how each is
        censored: both are (outcomes, answers).
        """
        y = np.full((len(self.outcomes.names), len(answers)), np.nan)
        censored = np.zeros(y.shape, int)
        for column, (answer, place) in enumerate(zip(answers, places, strict=True)):
            for row, result in enumerate(self.results(answer, place)):
                if isinstance(result, str):
                    y[row, column], censored[row, column] = (
                        float(result[1:]),
                        split_bound(result)[0],
                    )
                elif result is not None:
                    y[row, column] = result
        return y, censored

    def results(self, answer: Any, place: str) -> list[Result | None]:
        """An answer in the ledger, under today's outcomes."""
        names, given = self.outcomes.names, self.by_name(answer)
        if len(given) == len(names) == 1:
            return list(given.values())
        by_key = {key(name): value for name, value in given.items()}
        is_covered = all(key(name) in by_key for name in names)
        found = [by_key.pop(key(name), None) for name in names]
        if by_key and not is_covered:
            raise InputError(
                f"{place} has the answer {quoted(answer)}, which does not cover the outcomes "
                f"{listed(names)}. Restore belief.outcomes, list a new name under "
                "decision.renamed, or `undo` it and tell it again."
            )
        return found

    def by_name(self, answer: Any) -> dict[str, Any]:
        """An answer from before outcomes had names is of the first, unless `y` has been renamed."""
        first = self.renamed.get("y", self.outcomes.names[0])
        return answer if isinstance(answer, dict) else {first: answer}

    def _result(self, cell: Any, name: str, has_result: bool, place: str) -> Result | None:
        """`has_result` says whether the same answer has one for some outcome."""
        n, word = self.outcomes.names.index(name), _word(cell)
        place = f"{place}: {name if self.outcomes.is_named else 'the result'}"
        if word in EITHER and has_result:
            warn(
                f"{place} is {quoted(cell)}, which was read as not determined. If it means not "
                "detected, `undo` it and give the detection limit, as in <0.5."
            )
        if word in NOT_DETERMINED or (word in EITHER and has_result):
            return None
        if self.outcomes.is_binary[n]:
            if word not in PASSES | FAILURES:
                raise InputError(f"{place} must be pass or fail, or 1 or 0, not {quoted(cell)}.")
            return float(word in PASSES)
        if word in NOT_DETECTED | EITHER:
            return self._undetected(cell, n, place)
        if isinstance(cell, str) and word in (PASSES | FAILURES) - {"0", "1", "fail", "failed"}:
            key_line = f'binary = ["{name}"]' if len(self.outcomes.names) > 1 else "binary = true"
            raise InputError(f"{place} is {quoted(cell)}. For that, put {key_line} under [belief].")
        sign, number = split_bound(cell)
        try:
            return bounded(sign, read_number(number, place))
        except InputError as error:
            raise InputError(
                f"{error} If the experiment gave no result, use `fail`, or write failed in a sheet."
            ) from None

    def _undetected(self, cell: Any, outcome: int, place: str) -> float:
        """With no detection limit given, it is the least that the outcome can be."""
        lows = self.outcomes.limits[outcome, 0], self.outcomes.ranges[outcome, 0]
        if (low := next(filter(np.isfinite, lows), None)) is None:
            raise InputError(
                f"{place} is {quoted(cell)}. Give the detection limit, as in <0.5, or declare the "
                "outcome's `limits` under [belief]."
            )
        warn(
            f"{place} is {quoted(cell)}, which was read as not detected, and recorded as {low:g}. "
            "A detection limit, as in <0.5, says more."
        )
        return float(low)


def is_word(cell: Any) -> bool:
    """Whether a cell is one of the words that can stand for a result."""
    words = (PASSES | FAILURES) - {"0", "1"}, NOT_DETECTED, NOT_DETERMINED, EITHER
    return any(_word(cell) in own for own in words)


def split_bound(cell: Any) -> tuple[int, Any]:
    """−1 for "<0.5", 1 for ">0.5" and otherwise 0, and the rest of the cell."""
    if not (isinstance(cell, str) and (found := _BOUND.fullmatch(cell.strip()))):
        return 0, cell
    sign = bool(found[2]) - bool(found[1])
    return (sign, found[3]) if sign else (0, cell)


def bounded(sign: int, value: float) -> Result:
    """The inverse of `split_bound`."""
    return f"{'<' if sign < 0 else '>'}{text(float(value))}" if sign else value


def matching(name: Any, known: Sequence[str], noun: str, place: str) -> str:
    """The one of the `known` names that is meant, in any letter case."""
    found = name if name in known else next((k for k in known if key(k) == key(name)), None)
    if found is None:
        raise InputError(f"{place}: there is no {noun} {quoted(name)}. {suggestion(name, known)}")
    return str(found)


def _word(cell: Any) -> str:
    return key(cell).replace("< ", "<") if np.ndim(cell) == 0 else "a list"


def _pairs(typed: str, place: str) -> Mapping[str, Any]:
    typed = typed.strip()
    try:
        if len(typed) < 5000 and typed.startswith("{"):
            return dict(json.loads(typed))
    except (ValueError, RecursionError):
        pass
    if len(typed) < 1000 and not _PAIR.sub("", typed):
        return dict(_PAIR.findall(typed))
    raise InputError(f"{place}: cannot read {quoted(typed)}. Write it as in yield=71 purity=0.9")
