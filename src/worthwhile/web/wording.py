"""Refusals in the words of someone who works on the page, and has never seen the command line."""

import re

_REWORDINGS = [
    (r"^q\d+[:,] ", ""),
    (
        r"^q\d+ (already has the answer .*?)\. To change it, `undo`.*",
        r"This one \1. Press Undo to change it.",
    ),
    (r"must be a finite number within ±1e100", "must be a number"),
    (
        r"for an experiment that gave no result, use `fail`",
        "If it gave no result, press “It failed”",
    ),
    (r"use `fail`, or write failed in a sheet", "press “It failed”"),
    (r"If there is none, use `fail`", "If there is none, press Skip"),
    (r"is not an outcome in the payoff table", "is not one of the possible answers"),
    (r" For that, put .* under \[belief\]\.", " This study takes a number."),
    (r", or declare the outcome's `limits` under \[belief\]", ""),
    (r"(?<=[.?]) [^.?]*(`tags`|\[data\]|\[decision\]|decision\.renamed).*", ""),
]


def for_labeller(message: str) -> str:
    for pattern, words in _REWORDINGS:
        message = re.sub(pattern, words, message)
    return re.sub(r"^(the|word|there|a|give) ", lambda found: found[0].capitalize(), message)
