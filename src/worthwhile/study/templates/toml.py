"""Names and values as a study file spells them."""

import json
import re


def toml_line(name: str, value: object, example: str, comment: str) -> str:
    setting = f"# {name} = {example}" if value is None else f"{name} = {toml_value(value)}"
    return f"{setting:<24} # {comment}"


def toml_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_value(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the delete character."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
