"""Read a study file into settings, with its paths and its ledger's place resolved."""

import os
import tomllib
from pathlib import Path
from typing import Any

from worthwhile.encoders.files import model_place
from worthwhile.errors import InputError
from worthwhile.io.files import MEGABYTE, read_text

MAX_BYTES = 2 * MEGABYTE
_OTHER_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".db", ".conllu", ".gz")
_SQLITE = "sqlite:///"
_FILES = ("data", "pool"), ("data", "targets"), ("belief", "start_from"), ("decision", "outcomes")


def read_study_file(path: Path, is_main: bool = True) -> dict[str, Any]:
    """The file's keys, as `Study` takes them. The environment names only a main study's ledger."""
    check_study_path(path)
    return _placed(read_toml(path), path, is_main)


def check_study_path(path: Path) -> None:
    if path.suffix.lower() in _OTHER_ENDINGS:
        raise InputError(f"{path}: give the study's .toml file. `worthwhile init` writes one.")


def read_study_text(path: Path) -> str:
    return read_text(path, MAX_BYTES)


def named_files(declared: Any) -> list[Path]:
    """The files that a study's keys name, once they have been placed, but for its ledger."""
    if isinstance(declared, dict):
        return named_files([own for name, own in declared.items() if name != "ledger"])
    if isinstance(declared, list):
        return [path for own in declared for path in named_files(own)]
    return [declared] if isinstance(declared, Path) else []


def parse_study_file(content: str, path: Path) -> dict[str, Any]:
    """The keys in `content`, for a study file at `path`."""
    return _placed(_parsed(content, path), path, is_main=True)


def read_toml(path: Path) -> dict[str, Any]:
    return _parsed(read_study_text(path), path)


def _parsed(content: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not valid TOML: {error}. Text needs straight quotation marks, and "
            "numbers a decimal point and no separators."
        ) from None


def _placed(declared: dict[str, Any], path: Path, is_main: bool) -> dict[str, Any]:
    for section, name in _FILES:
        keys = declared.get(section)
        if isinstance(keys, dict) and isinstance(keys.get(name), str):
            keys[name] = path.parent / os.path.expanduser(keys[name])
        elif (
            isinstance(keys, dict)
            and name in ("pool", "start_from")
            and isinstance(keys.get(name), list)
        ):
            keys[name] = [path.parent / os.path.expanduser(str(own)) for own in keys[name]]
    for entry in declared["space"].values() if isinstance(declared.get("space"), dict) else ():
        if isinstance(entry, dict) and isinstance(entry.get("table"), str):
            entry["table"] = path.parent / os.path.expanduser(entry["table"])
    for name in ("encoder", "picture_encoder"):
        keys = declared.get("data")
        if isinstance(keys, dict) and isinstance(keys.get(name), str) and keys[name].strip():
            keys[name] = model_place(keys[name], path.parent)
    declared["ledger"] = _ledger_place(declared.get("ledger"), path, is_main)
    return declared


def _ledger_place(named: Any, study: Path, is_main: bool) -> Any:
    if named is None:
        return (is_main and os.environ.get("WORTHWHILE_LEDGER")) or study.with_suffix(".db")
    if not isinstance(named, str):
        return named
    location = named.removeprefix(_SQLITE)
    return named if "://" in location else study.parent / os.path.expanduser(location)
