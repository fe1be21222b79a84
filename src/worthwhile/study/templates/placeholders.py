"""Whether a study file still has the money that `init` made up."""

import re
import tomllib
from typing import Any

_MARK = re.compile(r"#.*PLACEHOLDER")
_PER_UNIT = re.compile(r"1 \* `[^`]*`( \+ 1 \* `[^`]*`)*")


def has_placeholders(content: str) -> bool:
    """That is so while the file has `init`'s comment, and the stakes under it are as written."""
    if not _MARK.search(content):
        return False
    decision = tomllib.loads(content).get("decision", {})
    payoff, choices = decision.get("payoff"), decision.get("choose")
    if isinstance(payoff, str):
        return bool(_PER_UNIT.fullmatch(payoff))
    if isinstance(payoff, dict) and "mistake" not in decision:
        return all(_is_made_up(action, cells) for action, cells in payoff.items())
    if isinstance(choices, dict):
        return all(str(formula).startswith("-1 * ") for formula in choices.values())
    written = {"mistake": 100, "loss": {"absolute": 1}, "error_cost": 0.25}
    return any(decision.get(name) == own for name, own in written.items())


def _is_made_up(action: str, cells: Any) -> bool:
    return isinstance(cells, dict) and cells == {own: -100 * (own != action) for own in cells}
