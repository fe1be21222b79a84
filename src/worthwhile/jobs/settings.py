"""What a study declares, whether in a TOML file or in Python, checked key by key."""

import datetime
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.inputs.tables import Table

HOUR = 3600.0
MAX_AMOUNT = 1e15


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _per_row(value: Any) -> Any:
    if callable(value) or isinstance(value, str):
        return value
    if not pd.api.types.is_number(_not_a_flag(value)) or not 0 <= value <= MAX_AMOUNT:
        raise ValueError("must be a finite number of 0 or more, or a formula in quotation marks")
    return float(value)


def _table(value: Any) -> Any:
    if not isinstance(value, str | Path | pd.DataFrame | Table):
        raise ValueError("must be a file name in quotation marks (in Python, also a DataFrame)")
    return value


def _seconds(value: Any) -> float:
    if value is None or (isinstance(value, str) and value.strip().lower() == "never"):
        return math.inf
    try:
        if isinstance(value, datetime.timedelta) or str(value).strip()[-1:].isalpha():
            seconds = float(pd.Timedelta(value).total_seconds())
        else:
            seconds = float(value) * HOUR
    except (ValueError, TypeError, OverflowError):
        seconds = math.nan
    if not seconds > 0:
        raise ValueError('must be a time such as "30 minutes", "24 hours", "3 days" or "never"')
    return seconds


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Amount = Annotated[
    float, BeforeValidator(_not_a_flag), Field(ge=0, le=MAX_AMOUNT, allow_inf_nan=False)
]
PerRow = Annotated[Any, AfterValidator(_per_row)]  # a number, a formula, or a function of the rows
TableSource = Annotated[Any, AfterValidator(_table)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Data(Section):
    pool: TableSource
    targets: TableSource | None = None
    id: str | None = None
    known: str | None = None
    ignore: Names = []
    categories: Names = []
    text: Names = []
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None


class Scenario(Section):
    weight: Amount
    payoff: Any


class Decision(Section):
    payoff: Any = None
    scenarios: list[Scenario] = []
    uses: Amount | None = None
    importance: PerRow = 1.0
    strategy: Annotated[Literal["pure", "mixed"] | None, BeforeValidator(_lower)] = None


class Source(Section):
    cost: PerRow
    accuracy: Any = 1.0
    expires: Annotated[float, BeforeValidator(_seconds)] = 24 * HOUR  # held in seconds

    @field_validator("accuracy")
    @classmethod
    def _is_exact(cls, accuracy: Any) -> Any:
        if accuracy != 1:
            raise ValueError("this version takes every answer as right, so it must be 1.0")
        return accuracy


class Settings(Section):
    kind: Annotated[Literal["label"], BeforeValidator(_lower)] = "label"
    seed: int = Field(default=0, ge=0, lt=2**63)
    budget: Amount | None = None
    unit: str = Field(default="$", max_length=40)
    policy: Annotated[str, BeforeValidator(_lower)] = "evsi"
    ledger: str | Path | None = None
    data: Data
    decision: Decision
    sources: dict[str, Source] = Field(min_length=1)
    belief: Any = None


def check_settings(declared: Mapping[str, Any], origin: str) -> Settings:
    """The settings, or one message about the first thing wrong with them in `origin`."""
    try:
        return Settings.model_validate(declared)
    except ValidationError as invalid:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        error = min(invalid.errors(), key=lambda e: e["type"] != "extra_forbidden")
    *section, last = map(str, error["loc"])
    path = ".".join([*section, last])
    if error["type"] == "extra_forbidden":
        raise InputError(f"{origin}: unknown key {quoted(path)}. {_instead(section, last)}")
    if error["type"] == "missing" or (path == "sources" and error["type"] == "too_short"):
        example = _EXAMPLES.get(last, f"{last} = ...")
        raise InputError(f"{origin}: {path} is missing. Add {example}.")
    if error["type"] in ("model_type", "dict_type"):
        raise InputError(f"{origin}: {path} must be a section, such as [{path}], not a value.")
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    raise InputError(f"{origin}: {path} is {quoted(error['input'])}, but {problem}.")


_EXAMPLES = {
    "data": 'a [data] section with pool = "rows.csv"',
    "decision": "a [decision.payoff] section with a line for each action",
    "sources": "a section such as [sources.analyst] with cost = 12",
}


def _instead(section: list[str], unknown: str) -> str:
    """What the user may have meant by the key `unknown` in `section`."""
    homes: dict[type[Section], str] = {
        Settings: "at the top, above the first [section]",
        Data: "under [data]",
        Decision: "under [decision]",
        Source: "under [sources.NAME]",
    }
    for model, home in homes.items():
        if unknown in model.model_fields:
            return f"It belongs {home}."
    here: Any = Settings
    for name in section:
        if name in here.model_fields:
            annotation = here.model_fields[name].annotation
            here = (get_args(annotation) or [annotation])[-1]
    return suggestion(unknown, here.model_fields)
