import functools
import gc
import json
import os
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

# Test processes run side by side, and inherit this. It counts only if set before NumPy is loaded.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import psycopg
import pytest
import typer.main
from browsing import browser, visit  # noqa: F401
from chat_server import KEY, ChatServer
from hypothesis import settings
from serving import Server
from support import STUDY_FILE, loans

from worthwhile.cli import main

# Each process would otherwise compile the package's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# No test reaches the model hub, or finds a model that was downloaded before, unless this is set.
if not os.environ.get("WORTHWHILE_TEST_HUB"):
    os.environ |= {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(Path(__file__).with_name("no-models")),
    }
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WORTHWHILE_LEDGER", raising=False)
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):  # without both, `chat` asks no server
        monkeypatch.delenv(name, raising=False)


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


_command_of = functools.cache(typer.main.get_command)


@pytest.fixture
def cli(monkeypatch, capsys):
    monkeypatch.setattr(typer.main, "get_command", _command_of)  # or each call builds them all

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["worthwhile", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    """An empty ledger, which every study file then uses."""
    if request.param == "sqlite":
        monkeypatch.setenv("WORTHWHILE_LEDGER", url := f"sqlite:///{tmp_path}/shared.db")
        yield url
        return
    server = os.environ.get("WORTHWHILE_TEST_POSTGRES")
    if not server:
        pytest.skip("set WORTHWHILE_TEST_POSTGRES to the URL of a PostgreSQL database")
    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        monkeypatch.setenv("WORTHWHILE_LEDGER", url := f"{server}?options=-csearch_path%3D{schema}")
        yield url
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def chat_server(monkeypatch):
    """The server that every `chat` then asks."""
    server = ChatServer()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def serve():
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            assert "Traceback" not in server.stop()


def pytest_collection_finish():
    """The libraries that are loaded by now need not be searched for garbage again."""
    gc.freeze()
    gc.set_threshold(50_000)
