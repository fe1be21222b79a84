"""The files of a pretrained model, in a folder or from the Hugging Face hub."""

import hashlib
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import filter as matching
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from worthwhile.encoders.progress import is_watched
from worthwhile.errors import InputError, WorthwhileError, needs, quoted
from worthwhile.io.files import MEGABYTE, opened, read_bytes

HUB_SECONDS = 10
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_SETTINGS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "*_Pooling/config.json",
)
_SAFETENSORS = ("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)


@dataclass(frozen=True)
class ModelFiles:
    """The `folder` of the model that messages call `name`, and its commit if it is from the hub."""

    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def used(self) -> list[str]:
        """The files that decide the vectors. No code and no pickled weights are among them."""
        found = (own for pattern in ("*", "*/*") for own in self.folder.glob(pattern))
        return _used([own.relative_to(self.folder).as_posix() for own in found if own.is_file()])

    @property
    def onnx(self) -> Path | None:
        return next((self.folder / own for own in ONNX_FILES if own in self.used), None)

    @property
    def has_weights(self) -> bool:
        return _has_weights(self.used)

    @cached_property
    def stamp(self) -> str:
        """A digest of the files' sizes and times, which is quick and changes when they do."""
        found = ((name, (self.folder / name).stat()) for name in self.used)
        stamps = [(name, own.st_size, own.st_mtime_ns) for name, own in found]
        return hashlib.sha256(ascii(stamps).encode()).hexdigest()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 digest of the weights, the tokenizer and the settings."""
        whole = hashlib.sha256()
        for name in self.used:
            with opened(self.folder / name) as file:
                whole.update(hashlib.file_digest(cast(Any, file), "sha256").digest())
        return whole.hexdigest()

    def settings(self, name: str, kind: type = dict) -> Any:
        """The content of one of the model's JSON files, which is empty if there is no such file."""
        if name not in self.used:
            return kind()
        content = read_bytes(self.folder / name, 16 * MEGABYTE)
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(content), kind):
                return found
        raise self.refusal(f"its {name} is damaged")

    def refusal(self, reason: str) -> InputError:
        return _refusal(self.name, reason)


def is_hub_name(name: str) -> bool:
    """Whether it has the form of `owner/model`, perhaps followed by `@revision`."""
    return _HUB_NAME.fullmatch(name) is not None


def model_place(given: str | os.PathLike[str], base: Path = Path()) -> str | Path:
    """A hub's name as a string, or a folder as an absolute path. A folder in `base` comes first."""
    name = os.fspath(given).strip()
    folder = Path(os.path.abspath(base / os.path.expanduser(name)))
    is_named = isinstance(given, str) and is_hub_name(name) and not os.path.isdir(folder)
    return name if is_named else folder


def locate(place: str | Path, revision: str | None = None, digest: str | None = None) -> ModelFiles:
    """The files of a model, which are downloaded if need be.

    A `revision` and `digest` that were recorded are preferred, and need no network once they are on
    this machine. If the hub no longer has them, the files are those that the name stands for today.
    """
    if isinstance(place, Path):
        if not os.path.isdir(place):
            raise _refusal(str(place), "there is no such folder")
        files = ModelFiles(str(place), place)
    else:
        name, _, asked = place.partition("@")
        if revision and (kept := _downloaded(name, revision)) and kept.digest == digest:
            return kept
        if revision:
            with suppress(InputError):
                return _download(name, revision)
        files = _download(name, asked or None)
    if not files.has_weights:
        raise files.refusal(_NO_WEIGHTS)
    return files


_NO_WEIGHTS = "it has no onnx/model.onnx, model.onnx or model.safetensors. Pickles are never loaded"


def _download(name: str, revision: str | None) -> ModelFiles:
    hub = _hub()
    try:
        listing = hub.model_info(name, revision=revision, timeout=HUB_SECONDS)
        wanted = _used([own.rfilename for own in listing.siblings or ()])
        if not _has_weights(wanted):
            raise _refusal(name, _NO_WEIGHTS)
        was_quiet = hub.utils.are_progress_bars_disabled()
        is_there = (kept := _downloaded(name, listing.sha)) and kept.used == wanted
        if hushed := not was_quiet and (is_there or not is_watched()):
            hub.utils.disable_progress_bars()
        try:
            # The first file records which commit the name stands for, and the rest keep to that.
            first = Path(hub.hf_hub_download(name, wanted[0], revision=revision))
            folder = first.parents[wanted[0].count("/")]
            for file in wanted[1:]:
                hub.hf_hub_download(name, file, revision=folder.name)
        finally:
            if hushed:
                hub.utils.enable_progress_bars()
        return ModelFiles(name, folder, folder.name)
    except InputError:
        raise
    except Exception as error:  # which errors the client's HTTP library raises varies by version
        if (kept := _downloaded(name, revision)) and kept.has_weights:
            return kept
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(error, hub.errors.HFValidationError):
            raise _refusal(
                name + (f"@{revision}" if revision else ""),
                "there is no such folder, and the Hugging Face hub has no such model for you. "
                "Check the name. A private or gated model needs HF_TOKEN",
            ) from None
        raise WorthwhileError(
            f"The encoder {quoted(name, 200)} is not on this machine, and could not be downloaded "
            f"from the Hugging Face hub ({quoted(error, 120)}). Try again with a network, or name "
            "a folder that holds the model."
        ) from None


def _downloaded(name: str, revision: str | None) -> ModelFiles | None:
    hub = _hub()
    with suppress(ValueError, OSError):
        found = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(found, str):
            return ModelFiles(name, Path(found).parent, Path(found).parent.name)
    return None


def _hub() -> Any:
    try:
        import huggingface_hub
        import huggingface_hub.errors
        import huggingface_hub.utils
    except ImportError:
        raise needs("embed", "A model from the hub") from None
    return huggingface_hub


def _used(names: Collection[str]) -> list[str]:
    """An ONNX file may keep its weights beside it, and is preferred to safetensors."""
    onnx = next((own for own in ONNX_FILES if own in names), None)
    weights = (onnx, f"{onnx}[._]data*") if onnx else _SAFETENSORS
    return sorted({own for pattern in (*_SETTINGS, *weights) for own in matching(names, pattern)})


def _has_weights(names: Collection[str]) -> bool:
    return any(own.endswith((".onnx", ".safetensors")) for own in names)


def _refusal(name: str, reason: str) -> InputError:
    return InputError(f"The encoder {quoted(name, 200)} cannot be used: {reason}.")
