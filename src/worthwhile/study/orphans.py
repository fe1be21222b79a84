"""Signs that a study has lost its ledger, which would have paid rows asked about again."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from worthwhile.errors import WorthwhileError
from worthwhile.study.file import read_study_file

MOST_FILES = 200  # of each kind, that are looked at in the study's folder


def lost_ledger(study: Path | None, ledger: Path | None, kind: str) -> list[str]:
    """Warnings about an emptied ledger, and about longer ones beside it that belong to no study."""
    if ledger is None:
        return []
    found = []
    if os.path.isfile(ledger) and not ledger.stat().st_size:
        found.append(
            f"The ledger {ledger} is an empty file. If it held answers, restore it from a copy, or "
            "`import` an export, before you ask for more."
        )
    if study is None or ledger != study.absolute().with_suffix(".db"):
        return found
    for orphan in _orphans(ledger):
        if (count := _answers_in(orphan, kind)) and count > _answers_in(ledger, kind):
            found.append(
                f"{orphan} holds {count:,} answers and belongs to no study file. If it is this "
                f'study\'s, add ledger = "{orphan.name}" at the top of {study.name}, or its rows '
                "will be bought again. If not, move it to another folder."
            )
    return found


def _orphans(ledger: Path) -> Iterator[Path]:
    """The databases in the ledger's folder that no study file there uses."""
    others = (own for own in ledger.parent.glob("*.db") if own != ledger)
    unpaired = [own for own in others if not own.with_suffix(".toml").exists()][:MOST_FILES]
    named = set()
    for study in sorted(ledger.parent.glob("*.toml"))[: MOST_FILES if unpaired else 0]:
        with contextlib.suppress(WorthwhileError):
            named.add(
                Path(
                    str(read_study_file(study, is_main=False)["ledger"]).removeprefix("sqlite:///")
                ).name
            )
    return (own for own in sorted(unpaired) if own.name not in named)


def _answers_in(database: Path, kind: str) -> int:
    """How many answers a ledger of this kind holds, or 0 if it is none. It is not migrated."""
    count = (
        "SELECT count(*) FROM events WHERE kind IN ('told', 'added') "
        "AND ? = (SELECT value FROM about WHERE name = 'kind')"
    )
    with contextlib.suppress(sqlite3.Error, OSError):
        if database.stat().st_size:
            with contextlib.closing(sqlite3.connect(database, timeout=1)) as connection:
                return int(connection.execute(count, [kind]).fetchone()[0])
    return 0
