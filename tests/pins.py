"""Names that a release has promised. A new name passes these checks, and a missing one fails.

`released/names.json` lists them by what they belong to, with a dot between nested names.
"""

import json
from pathlib import Path

NAMES = json.loads((Path(__file__).parent / "released" / "names.json").read_text("utf-8"))


def names_in(value, prefix=""):
    """The path of every key in a JSON value. A list's members share its path."""
    if isinstance(value, list):
        return {name for member in value for name in names_in(member, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (names_in(own, f"{prefix}{name}.") for name, own in value.items())
    return {prefix + name for name in value}.union(*inner)


def kept(what, value):
    """Assert that `value` still has the names released for `what`, and return it."""
    missing = {*NAMES[what]} - names_in(value)
    assert not missing, f"{what} has lost {sorted(missing)}"
    return value
