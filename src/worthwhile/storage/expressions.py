"""A number or a formula as a model's file holds it: its text, and the columns that it reads."""

from collections.abc import Collection
from typing import Any

from worthwhile.errors import InputError, WorthwhileError, quoted
from worthwhile.io.expressions import Expression, expression
from worthwhile.storage.fields import FieldError, Fields


def expression_to_fields(rule: Expression, what: str, own: Collection[str] = ()) -> dict[str, Any]:
    """The fields of a `rule` that messages call `what`. Its `own` words are not columns."""
    if rule.declared is None:
        raise not_savable(f"{what} is a Python function", "Write it as a formula")
    if isinstance(rule.declared, str):
        return {"formula": rule.declared, "columns": sorted(rule.names - {*own})}
    return {"number": rule.declared}


def expression_from_fields(fields: Fields, what: str, own: Collection[str] = ()) -> Expression:
    """The formula is checked again as a study file's is, so it can hold nothing but arithmetic."""
    place = f"the model's {what}"
    if fields.has("number"):
        return expression(fields.number("number"), (), place)
    try:
        return expression(fields.text("formula"), fields.texts("columns"), place, own)
    except InputError:
        raise FieldError(f"{what} cannot be {quoted(fields.text('formula'))}") from None


def not_savable(problem: str, mend: str) -> WorthwhileError:
    """The error for a part of a model that is the user's own code."""
    return InputError(
        f"The model cannot be saved: {problem}, and a model's file holds no code. {mend}, or use "
        "the model without saving it."
    )
