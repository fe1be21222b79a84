"""What a study declares, whether in a TOML file or in Python, checked key by key."""

import datetime
import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from worthwhile.core.source import Source
from worthwhile.errors import InputError, quoted, suggestion
from worthwhile.io.files import encoding_name
from worthwhile.io.inputs import MAX_AMOUNT
from worthwhile.io.tables import Layout, Table, as_table
from worthwhile.io.tables.separator import NAMES, ONE_COLUMN
from worthwhile.tasks.problems import problem_of

HOUR = 3600.0
_CONNECTION = re.compile("key|url|address|endpoint|host|secret", re.IGNORECASE)
_SEPARATORS = {name: mark for mark, name in NAMES.items()} | {"\\t": "\t", "none": ONE_COLUMN}


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _per_row(value: Any) -> Any:
    if callable(value) or isinstance(value, str | Source):
        return value
    if not pd.api.types.is_number(_not_a_flag(value)) or not 0 <= value <= MAX_AMOUNT:
        raise ValueError("must be a finite number of 0 or more, or a formula in quotation marks")
    return float(value)


def _table(value: Any) -> Any:
    if not isinstance(value, str | Path | pd.DataFrame | Table):
        raise ValueError("must be a file name in quotation marks (in Python, also a DataFrame)")
    return value


def _encoder(value: Any) -> Any:
    is_named = isinstance(value, str | Path) and str(value).strip()
    if not (value is None or is_named or callable(value)):
        raise ValueError(
            "must be a model's name or folder in quotation marks (in Python, also a function)"
        )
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


def _half_life(value: Any) -> Any:
    if pd.api.types.is_number(value):
        raise ValueError('must have its unit, as in "30 days"')
    if long := re.fullmatch(r"(\d{1,4}(?:\.\d+)?) *(month|year)s?", str(value).strip().lower()):
        return f"{float(long[1]) * (365.25 if long[2] == 'year' else 30.4375)} days"
    return value


def _separator(value: str) -> str:
    mark = _SEPARATORS.get(value.lower(), value)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\n\r\0':
        raise ValueError('must be one character, such as ";", or "tab", or "none" for one column')
    return mark


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Amount = Annotated[
    float, BeforeValidator(_not_a_flag), Field(ge=0, le=MAX_AMOUNT, allow_inf_nan=False)
]
Count = Annotated[int, BeforeValidator(_not_a_flag)]
PerRow = Annotated[Any, AfterValidator(_per_row)]  # a number, a formula, or a function of the rows
TableSource = Annotated[Any, AfterValidator(_table)]
Seconds = Annotated[float, BeforeValidator(_seconds)]
Finite = Annotated[
    float, BeforeValidator(_not_a_flag), Field(ge=-1e100, le=1e100, allow_inf_nan=False)
]
Encoding = Annotated[str, AfterValidator(encoding_name)]
Word = Annotated[str, BeforeValidator(_lower)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
    examples: ClassVar[Mapping[str, str]] = {}  # of the keys that must be given, for messages


Model = TypeVar("Model", bound=Section)


class TableFile(Section):
    """The keys that settle what a table's file leaves open."""

    encoding: Encoding | None = None
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    header: Annotated[Count, Field(ge=1, le=10**6)] | None = None

    @property
    def layout(self) -> Layout:
        return Layout(self.encoding, self.separator, self.header)


class Rows(TableFile):
    pool: Any
    id: str | None = None
    ignore: Names = []
    categories: Names = []
    decimal: Literal[".", ","] | None = None

    def read_pool(self) -> Table:
        return as_table(self.pool, "the pool", self.layout)


class Data(Rows):
    pool: TableSource
    known: str | None = None
    targets: TableSource | None = None
    text: Names = []
    day_first: bool | None = None
    rolling: StrictBool = False
    encoder: Annotated[Any, AfterValidator(_encoder)] = None
    pictures: Names = []
    picture_encoder: Annotated[Any, AfterValidator(_encoder)] = None
    vectors: Names = []
    show: Names | None = None


class Scenario(Section):
    weight: Amount
    payoff: Any


class Renames(Section):
    renamed: dict[str, str] = Field(default={}, max_length=4000)


class DecisionKeys(Renames):
    payoff: Any = None
    scenarios: list[Scenario] = []
    loss: Any = None
    outcomes: Any = None
    mistake: Amount | None = None
    estimate: Any = None
    within: Annotated[Amount, Field(gt=0)] | None = None
    level: Annotated[Finite, Field(ge=0.5, le=0.9999)] = 0.95
    among: Any = None
    choose: Any = None
    uses: Amount | None = None
    importance: PerRow = 1.0
    strategy: Annotated[Literal["pure", "mixed"] | None, BeforeValidator(_lower)] = None


class Tiles(Section):
    """The keys of a CMAC, which checks them itself."""

    model: Word | None = None
    layers: Any = None
    tiles: Any = None
    groups: Any = None
    prior: Any = None
    expert: Any = None
    expert_sd: Any = None


class LabelBelief(Tiles):
    bounds: Any = None
    noise: Any = None
    range: Any = None
    half_life: Annotated[Seconds | None, BeforeValidator(_half_life)] = None
    components: Any = None
    start_from: Any = None
    prediction: str | None = None
    confidence: str | None = None
    probabilities: Any = None


class SourceKeys(Section):
    cost: PerRow
    accuracy: Any = 1.0
    expires: Seconds = 24 * HOUR

    @model_validator(mode="before")
    @classmethod
    def _of_object(cls, given: Any) -> Any:
        """A `Source` stands for the section, or for its `cost`, and brings the keys that it has."""
        keys = {"cost": given} if isinstance(given, Source) else given
        if isinstance(given, type) or not isinstance(
            keys, Mapping | Section | Sequence | Real | None
        ):
            raise ValueError("must be a section, or an instance of a subclass of `Source`")
        if not isinstance(keys, Mapping) or not isinstance(source := keys.get("cost"), Source):
            return given
        own = {"noise": source.noise, "repeats": source.repeats}
        return {**keys, "accuracy": source.accuracy, **{n: v for n, v in own.items() if v}}

    @field_validator("accuracy")
    @classmethod
    def _is_exact(cls, accuracy: Any) -> Any:
        if accuracy != 1:
            raise ValueError("must be 1.0: the belief learns how noisy measurements are")
        return accuracy


class FallibleSource(SourceKeys):
    repeats: StrictBool = False

    @field_validator("accuracy")
    @classmethod
    def _is_exact(cls, accuracy: Any) -> Any:
        if isinstance(accuracy, Mapping) or str(accuracy := _lower(accuracy)) == "learn":
            return accuracy
        if not (pd.api.types.is_number(_not_a_flag(accuracy)) and 0 < accuracy <= 1):
            raise ValueError('must be the share of answers that are right, such as 0.9, or "learn"')
        return float(accuracy)


class ChatKeys(Section):
    """A chat model that answers for a source. Its prices are for a million tokens."""

    model: str = Field(min_length=1, max_length=500)
    prompt: str = Field(max_length=10**6)
    input_price: Amount | None = None
    output_price: Amount | None = None
    max_tokens: Annotated[Count, Field(ge=1, le=10**6)] | None = None


class LabelSource(FallibleSource):
    noise: Annotated[Finite, Field(ge=0)] | None = None
    chat: ChatKeys | None = None


class Settings(Section):
    """The keys that every kind of study has."""

    kind: Word
    seed: int = Field(default=0, ge=0, lt=2**63)
    budget: Amount | None = None
    unit: str = Field(default="$", max_length=40)
    policy: Word = "evsi"
    ledger: str | Path | None = None
    question: str | None = Field(default=None, max_length=500)
    instructions: str | None = Field(default=None, max_length=20_000)
    units: dict[str, Annotated[str, Field(max_length=40)]] = Field(default={}, max_length=10_000)
    sources: Mapping[str, SourceKeys] = Field(min_length=1)


class LabelSettings(Settings):
    kind: Word = "label"
    max_labels: int | None = Field(default=None, ge=0)
    data: Data
    decision: DecisionKeys
    belief: Any = None
    sources: Mapping[str, LabelSource] = Field(min_length=1)


def model_name(typed: str | None, models: Sequence[str], place: str) -> str | None:
    """Which of the `models` a [belief] section names, however its words were joined."""
    name = typed and "_".join(typed.replace("-", " ").split())
    if name is not None and name not in models:
        hint = suggestion(name, models)
        raise InputError(f"{place}.model: this study has no model {quoted(typed)}. {hint}")
    return name


def checked(model: type[Model], declared: Any, origin: str, within: str = "") -> Model:
    """`declared` as a `model`, or one message about the first thing wrong with it in `origin`.

    `within` is the section that it came from, if it is not the whole study.
    """
    try:
        return model.model_validate(declared)
    except ValidationError as invalid:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        error = min(
            invalid.errors(),
            key=lambda e: (e["type"] != "extra_forbidden", e["loc"][:1] == ("sources",)),
        )
    *section, last = [*map(str, error["loc"])] or [""]
    path = ".".join(filter(None, [within, *section, last]))
    if error["type"] == "extra_forbidden":
        raise InputError(f"{origin}: unknown key {quoted(path)}. {_instead(model, section, last)}")
    if error["type"] == "missing" or (path == "sources" and error["type"] == "too_short"):
        example = model.examples.get(last) or _EXAMPLES.get(last, f"{last} = ...")
        raise InputError(f"{origin}: {path} is missing. Add {example}.")
    if error["type"] in ("model_type", "dict_type"):
        raise InputError(f"{origin}: {path} must be a section, such as [{path}], not a value.")
    raise InputError(f"{origin}: {path} {problem_of(error)}.")


_EXAMPLES = {
    "model": 'model = "gpt-4o-mini"',
    "prompt": 'prompt = "Is this spam? {text}"',
    "data": 'a [data] section with pool = "rows.csv"',
    "decision": "a [decision.payoff] section with a line for each action",
    "sources": "a section such as [sources.analyst] with cost = 12",
}
_HOMES = {
    "data": "[data]",
    "decision": "[decision]",
    "belief": "[belief]",
    "sources": "[sources.NAME]",
}


def _instead(model: type[Section], section: list[str], unknown: str) -> str:
    """What the user may have meant by the key `unknown` in `section`."""
    if section[-1:] == ["chat"] and _CONNECTION.search(unknown):
        return "The address and the key come from OPENAI_BASE_URL and OPENAI_API_KEY."
    if unknown in model.model_fields:
        return "It belongs at the top, above the first [section]."
    for name, home in _HOMES.items():
        if unknown in _inner(model, name).model_fields:
            return f"It belongs under {home}."
    for name in section:
        model = _inner(model, name) if name in model.model_fields else model
    return suggestion(unknown, model.model_fields)


def _inner(model: type[Section], name: str) -> type[Section]:
    """The kind of section that a key holds, or holds several of."""
    if (model, name) == (LabelSettings, "belief"):
        return LabelBelief
    annotation = model.model_fields[name].annotation if name in model.model_fields else None
    kinds = [kind for kind in (annotation, *get_args(annotation)) if not get_args(kind)]
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Section)), Section)
