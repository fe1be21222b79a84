"""Whatever a file holds and whatever the disk does, the result is an answer or a clear refusal."""

import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import BENCH_FILE, STUDY_FILE, label, loans
from test_corpora import ODD

import worthwhile as ww
from worthwhile.io.corpora import read_corpus
from worthwhile.io.tables import read_table

ANNOTATE_FILE = """\
kind = "annotate"
data = { pool = "odd.conllu", layer = "upos", known = false, tags = ["X"] }
decision = { error_cost = 1, parts = { a = 2 } }
sources.a = { cost = 1, per = "hour", accuracy = "learn", expires = "1 day" }
"""
FALLIBLE_FILE = STUDY_FILE + "accuracy = 0.9\nrepeats = true\n"
ODDITIES = st.recursive(
    st.sampled_from([0, -1, 0.5, 1e300, float("nan"), True, "", "learn", "y", "1/0", "loan", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["good", "low", "a"]), inner, max_size=2)
    ),
    max_leaves=3,
)
many = settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])


def places(keys):
    for name, own in keys.items():
        yield keys, name
        yield from places(own) if isinstance(own, dict) else ()


def mangled(content):
    """With a few stretches replaced by bytes that mean something."""
    pieces = st.sampled_from(
        [b"", b"\t", b"\n", b"\r", b",", b";", b'"', b"#", b"\0", b"\xff", b"1e999", b"-", b"1"]
    )
    change = st.tuples(st.integers(0, len(content)), st.integers(0, 12), pieces)

    def apply(changes):
        found = bytearray(content)
        for at, length, piece in changes:
            found[at : at + length] = piece
        return bytes(found)

    return st.lists(change, min_size=1, max_size=4).map(apply)


@pytest.mark.parametrize(
    "content", [STUDY_FILE, FALLIBLE_FILE, BENCH_FILE, ANNOTATE_FILE], ids=range(4)
)
@many
@given(data=st.data())
def test_study_files(content, data):
    loans(12).to_csv("loans.csv", index=False)
    Path("odd.conllu").write_text(ODD)
    keys = tomllib.loads(content)
    found = [*places(keys)]
    section, name = found[data.draw(st.integers(0, len(found) - 1))]
    section[name] = data.draw(ODDITIES)
    with contextlib.suppress(ww.WorthwhileError):
        assert ww.Study(**keys).status().verdict in ("continue", "stop")


@settings(many, max_examples=50)
@given(mangled(loans(6).to_csv(index=False).encode()))
def test_tables(content):
    (path := Path("rows.csv")).write_bytes(content)
    with contextlib.suppress(ww.WorthwhileError):
        keys = tomllib.loads(STUDY_FILE) | {"data": {"pool": path}}
        assert len(ww.Study(**keys).decide()) == len(read_table(path))


@many
@given(mangled(ODD.encode()))
def test_corpora_are_refused_or_kept_whole(content):
    (path := Path("odd.conllu")).write_bytes(content)
    with contextlib.suppress(ww.WorthwhileError):
        corpus = read_corpus(path)
        again = corpus.content(own.tagged("upos", own.tags("upos")) for own in corpus.sentences)
        assert again == content or content.decode(errors="replace").encode() != content


def test_a_full_disk_loses_nothing(study_file, monkeypatch):
    # Python 3.11 would keep a cut-off .pyc of a module first imported under the limit.
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    with ww.Study.open(study_file) as study:
        label(study, 2)
        (query,) = study.ask(force=True)
        limits, handler = (
            resource.getrlimit(resource.RLIMIT_FSIZE),
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
        )
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
        try:
            with pytest.raises(ww.WorthwhileError, match="disk has room"):
                study.tell(query.id, "good")
            with pytest.raises(ww.WorthwhileError, match="cannot write"):
                study.write_sheet("todo.csv", [query])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
        assert (study.status().observations, study.status().pending) == (2, 1)
        study.tell(query.id, "good")
    assert not [*Path().glob("*todo*")]


def test_a_read_only_folder_is_refused(study_file, tmp_path):
    with ww.Study.open(study_file) as study:
        study.status()
        tmp_path.chmod(0o555)
        if is_root := os.geteuid() == 0:
            os.seteuid(65534)
        try:
            with pytest.raises(ww.WorthwhileError, match="cannot use the ledger"):
                study.ask()
        finally:
            if is_root:
                os.seteuid(0)
            tmp_path.chmod(0o755)


@pytest.mark.parametrize(
    ("name", "answers", "pending"), [("loans", 7, 1), ("bench", 3, 1), ("tales", 3, 1)]
)
def test_a_study_stored_in_format_2_opens_whole(tmp_path, name, answers, pending):
    shutil.copytree(Path(__file__).parent / "formats" / "2", tmp_path, dirs_exist_ok=True)
    with contextlib.closing(sqlite3.connect(f"{name}.db")) as connection:
        connection.executescript(Path(f"{name}.sql").read_text("utf-8"))
    with ww.Study.open(f"{name}.toml") as study:
        status = study.status()
        assert (status.observations, status.pending) == (answers, pending)
        assert 30 in [own.seconds for own in status.sources.values()]
        assert study.import_ledger(f"{name}.jsonl") == 0
        assert study.ask(force=True)
