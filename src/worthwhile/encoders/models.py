"""Which model an encoder is: a pretrained one that is loaded when needed, or a user's function."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from worthwhile.encoders.files import ModelFiles, locate
from worthwhile.encoders.pictures import PictureModel
from worthwhile.encoders.text import TextModel
from worthwhile.errors import InputError, WorthwhileError, quoted, warn
from worthwhile.io.files import replacing

Kind = Literal["text", "picture"]
Description = dict[str, Any]
Encode = Callable[[list[str]], Any]
MAX_DIMENSIONS = 10_000
_FIELDS = {"kind": str, "model": str, "digest": str, "pooling": str, "dimensions": int}
_loading = threading.Lock()


class PretrainedEncoder:
    """The model at `place`, which is a hub's name or a folder.

    Once its `description` has been read, it gives that model's vectors or none. The description is
    kept in the `cache` folder, so that the next process need not load the model to know it.
    """

    def __init__(
        self, kind: Kind, place: str | Path, cache: Path | None, required: Description | None = None
    ) -> None:
        self.kind, self.name, self._place = kind, str(place), place
        self._record = cache and cache / f"{kind}-encoder.json"
        self._description, self._is_required = required, required is not None
        self._model: TextModel | PictureModel | None = None

    @property
    def description(self) -> Description:
        if self._description is None:
            recorded, stamp = self._recorded()
            is_folder = isinstance(self._place, Path) and os.path.isdir(self._place)
            if recorded and not (is_folder and ModelFiles("", Path(self.name)).stamp != stamp):
                self._description = recorded
            else:
                self._model, self._description = self._load(recorded)
                if recorded and recorded["digest"] != self._description["digest"]:
                    warn(f"{_change(recorded, self._description)} Every row is embedded again.")
        return self._description

    def __call__(self, cells: Sequence[str]) -> np.ndarray:
        return self.loaded()(cells)

    def loaded(self) -> TextModel | PictureModel:
        """The model, which must be the one described."""
        expected = self.description
        if self._model is None:
            model, found = self._load(expected)
            if found["digest"] != expected["digest"]:
                mend = (
                    "Its vectors would not fit. Supply the model that was used."
                    if self._is_required
                    else "No answer is lost. Start again, and every row will be embedded anew."
                )
                raise WorthwhileError(f"{_change(expected, found)} {mend}")
            self._model = model
        return self._model

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has no model loaded, and requires the same one if that is known yet."""
        return PretrainedEncoder, (self.kind, self._place, None, self._description)

    def _load(self, wanted: Description | None) -> tuple[TextModel | PictureModel, Description]:
        with _loading:
            known = wanted or {}
            files = _located(self._place, known.get("revision"), known.get("digest"))
            model, digest = _loaded(self.kind, files, files.stamp)
        found = {
            "kind": self.kind,
            "model": self.name,
            "revision": files.revision,
            "digest": digest,
            "pooling": model.pooling,
            "dimensions": model.dimensions,
        }
        if self._record:
            with suppress(OSError, InputError):
                self._record.parent.mkdir(exist_ok=True)
                with replacing(self._record) as draft:
                    draft.write_text(json.dumps({**found, "stamp": files.stamp}, indent=1))
        return model, found

    def _recorded(self) -> tuple[Description | None, str | None]:
        """The description in the cache, if it is of this name, and the stamp of its files."""
        with suppress(OSError, ValueError, RecursionError):
            found = json.loads(self._record.read_bytes()) if self._record else {}
            if is_description(found) and (found["kind"], found["model"]) == (self.kind, self.name):
                return found, found.pop("stamp", None)
        return None, None


class FunctionEncoder:
    """A user's function from a list of texts, or of pictures' paths, to an array of vectors."""

    def __init__(self, kind: Kind, function: Encode, dimensions: int | None = None) -> None:
        self.kind, self._function, self.dimensions = kind, function, dimensions
        self.name = getattr(function, "__qualname__", type(function).__qualname__)

    @property
    def description(self) -> Description:
        if self.dimensions is None and self.kind == "text":
            self(["text"])
        if self.dimensions is None:
            raise InputError(f"The encoder {quoted(self.name)} has not been given any picture.")
        return {"kind": self.kind, "function": self.name, "dimensions": self.dimensions}

    def __call__(self, cells: Sequence[str]) -> np.ndarray:
        given = self._function([*cells])
        try:
            with np.errstate(over="ignore"):
                found = np.asarray(given, np.float32)
        except (TypeError, ValueError, RuntimeError):
            found = np.zeros((), np.float32)
        wanted = len(cells), self.dimensions or (found.shape[-1] if found.ndim == 2 else -1)
        if found.shape != wanted or not 0 < wanted[1] <= MAX_DIMENSIONS:
            got = f"the shape {found.shape}" if found.ndim else f"a {type(given).__name__}"
            raise InputError(
                f"The encoder {quoted(self.name)} must return an array of numbers with the shape "
                f"({len(cells)}, {self.dimensions or f'1 to {MAX_DIMENSIONS:,}'}), a row for each "
                f"{self.kind}. It returned {got}."
            )
        self.dimensions = wanted[1]
        return found


def is_description(found: Any) -> bool:
    """Whether it has the fields that describe a pretrained model."""
    return (
        isinstance(found, Mapping)
        and all(isinstance(found.get(name), kind) for name, kind in _FIELDS.items())
        and isinstance(found.get("revision"), str | None)
        and found["digest"].isalnum()
        and 0 < found["dimensions"] <= MAX_DIMENSIONS
    )


def _located(place: str | Path, revision: str | None, digest: str | None) -> ModelFiles:
    """The hub is asked about a name once in a process. A folder is looked at every time."""
    return locate(place) if isinstance(place, Path) else _on_hub(place, revision, digest)


_on_hub = lru_cache(16)(locate)


@lru_cache(4)
def _loaded(kind: Kind, files: ModelFiles, stamp: str) -> tuple[TextModel | PictureModel, str]:
    """The model in these files and their digest, once in a process for each `stamp`."""
    try:
        return (TextModel if kind == "text" else PictureModel)(files), files.digest
    except WorthwhileError:
        raise
    except Exception as error:  # the runtimes and the tokenizer raise classes of their own
        raise files.refusal(f"its files could not be loaded ({quoted(error, 300)})") from None


def _change(before: Description, now: Description) -> str:
    return (
        f"The encoder {quoted(now['model'], 200)} is not the model that was used before: its files "
        f"have the digest {now['digest'][:12]}, not {before['digest'][:12]}."
    )
