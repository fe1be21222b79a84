"""A model's file: a zip archive of one JSON manifest and the NumPy arrays that it names.

Where the saved fields hold an array, the manifest has {"$array": "its/member.npy"}. Nothing is
pickled, and nothing is unpacked to disk.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from worthwhile.errors import InputError
from worthwhile.io.files import MEGABYTE, opened, replacing

KIND, FORMAT, ENDING = "worthwhile-model", 1, ".model"
MANIFEST = "manifest.json"
MAX_BYTES, MAX_MANIFEST, MAX_MEMBERS = 4096 * MEGABYTE, 64 * MEGABYTE, 100_000
MAX_RATIO, ANY_RATIO_BYTES = 100, 64 * MEGABYTE  # of the unpacked size to the file's
_ZIP_START = b"PK\x03\x04"
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, KeyError, OverflowError, MemoryError, SyntaxError, TokenError),
)


def is_model(path: Path) -> bool:
    """Whether a file is meant as a model, by its ending or else by its manifest."""
    return path.suffix.lower() == ENDING or _has_manifest(path)


def write(path: Path, fields: Mapping[str, Any]) -> None:
    """Write the file whole or not at all. Only an earlier model, or an empty file, is replaced."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _has_manifest(path))):
        raise InputError(f"{path} exists and is not a model. Name another file.")
    arrays: dict[str, np.ndarray] = {}
    manifest = _without_arrays({"kind": KIND, "format": FORMAT, **fields}, "", arrays)
    content = json.dumps(manifest, allow_nan=False, indent=1).encode()
    with replacing(path) as draft, draft.open("w+b") as file:
        for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
            file.seek(0)
            file.truncate()
            members = _pack(file, content, arrays, method)
            if not (excess := _excess(members, file.tell())):
                break  # a model that packs too well to be read back is stored as it is
        else:
            raise InputError(f"{path}: the model cannot be saved, since it {excess}.")
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> dict[str, Any]:
    """The fields that `write` was given."""
    with opened(path) as file:
        try:
            with _archive(file, path) as archive:
                manifest = _manifest(archive, path)
                if type(version := manifest["format"]) is not int or version < 1:
                    raise ValueError("its format is not a whole number")
                if version > FORMAT:
                    raise newer(path, f"its format is {version}, and this release reads {FORMAT}")
                return _with_arrays(manifest, archive, set())
        except InputError:
            raise
        except _UNREADABLE as error:
            raise damaged(path, error) from None


def damaged(path: Path, reason: object) -> InputError:
    return InputError(
        f"{path}: the model is damaged or incomplete ({str(reason)[:200]}). Copy or export it "
        "again."
    )


def newer(path: Path, reason: object) -> InputError:
    return InputError(f"{path} was saved by a newer Worthwhile ({reason}). Upgrade to open it.")


def _pack(
    file: IO[bytes], manifest: bytes, arrays: Mapping[str, np.ndarray], method: int
) -> list[zipfile.ZipInfo]:
    """Members carry no date, so that the same model gives the same bytes."""
    with zipfile.ZipFile(file, "w", method) as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(manifest)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        return archive.infolist()


def _excess(members: list[zipfile.ZipInfo], size: int) -> str:
    """Which limit an archive of `size` bytes is past, if any."""
    unpacked = sum(own.file_size for own in members)
    if unpacked > (most := min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * size))):
        return f"unpacks to {unpacked // MEGABYTE:,} MB, past the limit of {most // MEGABYTE:,} MB"
    if any(own.filename == MANIFEST and own.file_size > MAX_MANIFEST for own in members):
        return f"has a manifest past the limit of {MAX_MANIFEST // MEGABYTE} MB"
    return f"has more than {MAX_MEMBERS:,} members" if len(members) > MAX_MEMBERS else ""


def _archive(file: IO[bytes], path: Path) -> zipfile.ZipFile:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES // MEGABYTE:,} MB for a model.")
    if file.read(len(_ZIP_START)) != _ZIP_START:
        raise _not_a_model(path)
    archive = zipfile.ZipFile(file)
    if excess := _excess(archive.infolist(), size):
        raise InputError(f"{path} is not opened as a model, since it {excess}.")
    methods = {own.compress_type for own in archive.infolist()}
    if not methods <= {zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED}:  # others unpack without a bound
        raise ValueError("it is packed by a method other than deflate")
    return archive


def _manifest(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if MANIFEST not in archive.namelist():
        raise _not_a_model(path)
    with archive.open(MANIFEST) as member:
        manifest = json.loads(member.read(MAX_MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
        raise _not_a_model(path)
    return manifest


def _has_manifest(path: Path) -> bool:
    if not path.is_file():  # a pipe could be read only once
        return False
    try:
        with opened(path) as file, _archive(file, path) as archive:
            return bool(_manifest(archive, path))
    except _UNREADABLE:
        return False


def _not_a_model(path: Path) -> InputError:
    return InputError(
        f"{path} is not a Worthwhile model. Make one with `export STUDY --out NAME{ENDING}`."
    )


def _without_arrays(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """The value with each array moved into `arrays`, under the path of its field."""
    if isinstance(value, np.ndarray):
        arrays[member := f"{name[1:]}.npy"] = value
        return {"$array": member}
    if isinstance(value, Mapping):
        return {key: _without_arrays(own, f"{name}/{key}", arrays) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(own, f"{name}/{n}", arrays) for n, own in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any, archive: zipfile.ZipFile, seen: set[str]) -> Any:
    if isinstance(value, list):
        return [_with_arrays(own, archive, seen) for own in value]
    if not isinstance(value, dict):
        return value
    if "$array" not in value:
        return {key: _with_arrays(own, archive, seen) for key, own in value.items()}
    if (name := value["$array"]) in seen:  # or the limit on the unpacked size would not hold
        raise ValueError(f"{name} is named twice")
    seen.add(name)
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise ValueError(f"{name} is longer than its shape")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
