"""What is wrong with a key's value, in plain words in place of pydantic's."""

from collections.abc import Mapping
from typing import Any

from worthwhile.errors import quoted

# By pydantic's names for what went wrong.
_PROBLEMS = {
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be {ge} or more",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "finite_number": "must be a finite number",
    "float": "must be a number, written without a unit or separators",
    "int": "must be a whole number",
    "int_from_float": "must be a whole number",
    "int_parsing_size": "must be a smaller number",
    "bool": "must be true or false",
    "string": "must be text in quotation marks",
    "string_unicode": "must be text in quotation marks",
    "list": 'must be a list, such as ["a", "b"]',
    "too_short": "must not be empty",
}


def problem_of(error: Mapping[str, Any]) -> str:
    """The rest of a sentence that starts with the key's name, for one of pydantic's errors."""
    kind, value = error["type"], error["input"]
    limits = {name: _readable(limit) for name, limit in error.get("ctx", {}).items()}
    if kind in ("too_long", "string_too_long"):
        size = f"{len(value):,} {'entries' if kind == 'too_long' else 'characters'}"
        return f"has {size}, and the limit is {limits['max_length']}"
    if template := _PROBLEMS.get(kind.removesuffix("_parsing").removesuffix("_type")):
        return f"is {quoted(value)}, but {template.format_map(limits)}"
    own = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"is {quoted(value)}, but {own}"


def _readable(limit: Any) -> str:
    if isinstance(limit, float) or (isinstance(limit, int) and limit > 10**9):
        return f"{limit:g}".replace("e+", "e")
    return f"{limit:,}" if isinstance(limit, int) else str(limit)
