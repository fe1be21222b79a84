"""The keys of an annotate study."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, StrictBool, field_validator

from worthwhile.beliefs.tagging.tagger import MAX_TAGS
from worthwhile.tasks.settings import (
    Amount,
    Encoding,
    FallibleSource,
    Names,
    PerRow,
    Renames,
    Seconds,
    Section,
    Settings,
    Word,
)


def _unit(typed: Any) -> Any:
    return typed.strip().lower().removesuffix("s") if isinstance(typed, str) else typed


def _layer(typed: Any) -> Any:
    name = "".join(typed.lower().split()) if isinstance(typed, str) else typed
    return "upos+feats" if name == "feats" else name


class CorpusData(Section):
    pool: Any
    layer: Annotated[Literal["upos", "xpos", "upos+feats"], BeforeValidator(_layer)] = "upos"
    known: StrictBool = False
    tags: Names = Field(default=[], max_length=MAX_TAGS)
    encoding: Encoding | None = None


class Errors(Renames):
    error_cost: PerRow
    parts: dict[str, Amount] = Field(default={}, max_length=1000)


class Annotator(FallibleSource):
    per: Annotated[Literal["sentence", "word", "correction", "hour"], BeforeValidator(_unit)] = (
        "sentence"
    )
    expires: Seconds = math.inf

    @field_validator("accuracy")
    @classmethod
    def _is_one_number(cls, accuracy: Any) -> Any:
        if isinstance(accuracy, Mapping) or (accuracy != "learn" and accuracy < 0.5):
            raise ValueError('must be the share of words tagged right, from 0.5 to 1, or "learn"')
        return accuracy


class AnnotateSettings(Settings):
    examples: ClassVar = {
        "data": 'a [data] section with pool = "corpus.conllu"',
        "decision": "a [decision] section with error_cost = 0.5, the cost of one wrong tag",
    }
    kind: Word = "annotate"
    policy: Word = "roi"
    data: CorpusData
    decision: Errors
    sources: Mapping[str, Annotator] = Field(min_length=1, max_length=100)
