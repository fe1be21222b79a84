import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from support import STUDY_FILE, loans

from worthwhile.cli import main

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WORTHWHILE_LEDGER", raising=False)


@pytest.fixture
def study_file(tmp_path):
    """loans.toml beside loans.csv, whose `risk` column is hidden from the study."""
    loans().to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "loans.toml").write_text(STUDY_FILE)
    return tmp_path / "loans.toml"


@pytest.fixture
def tables():
    folder = os.environ.get("WORTHWHILE_TABLES")
    if not folder:
        pytest.skip("set WORTHWHILE_TABLES to a folder of the UCI tables")
    return Path(folder)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["worthwhile", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run
