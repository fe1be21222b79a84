"""What a study file keeps between commands saves work, and changes no result."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import STUDY_FILE, edit, loans

import worthwhile as ww
from worthwhile.beliefs.gp.classification import averaging
from worthwhile.beliefs.gp.classification.fitting import Fit
from worthwhile.beliefs.gp.classification.geometry import Geometry
from worthwhile.beliefs.tagging import posterior as learner
from worthwhile.simulation.grammar import simulated_corpus
from worthwhile.storage.cache import Cache

ROWS, CORPUS = loans(700), simulated_corpus(60)


def refuse(*_):
    raise AssertionError("worked out again")


def add(path, rows):
    with ww.Study.open(path) as study:
        study.add(rows[["loan", "risk"]].set_axis(["item", "answer"], axis=1))


def decided(path):
    with ww.Study.open(path) as study:
        return study.decide()


def assert_as_without_the_cache(path):
    found = decided(path)
    shutil.rmtree(path.with_suffix(".cache"))
    pd.testing.assert_frame_equal(found, decided(path), check_exact=True)


@pytest.fixture
def path(tmp_path):
    ROWS.to_csv(tmp_path / "loans.csv", index=False)
    (path := tmp_path / "loans.toml").write_text(STUDY_FILE)
    add(path, ROWS[:520])
    return path


@pytest.mark.parametrize("exact_answers", [2000, 300])
def test_a_second_command_fits_nothing(path, monkeypatch, exact_answers):
    monkeypatch.setattr(averaging, "EXACT_ANSWERS", exact_answers)
    first = decided(path)
    monkeypatch.setattr(Geometry, "_graph_directions", refuse)
    monkeypatch.setattr(averaging, "fit_kernel", refuse)
    monkeypatch.setattr(Fit, "exact", refuse)
    pd.testing.assert_frame_equal(decided(path), first, check_exact=True)


def test_a_new_answer_or_a_changed_pool_is_fitted(path):
    decided(path)
    add(path, ROWS[520:521])
    assert_as_without_the_cache(path)
    ROWS.assign(debt=ROWS["debt"].mask(ROWS.index == 699, 35)).to_csv(
        path.with_suffix(".csv"), index=False
    )
    assert_as_without_the_cache(path)


def test_a_corpus_keeps_its_held_out_taggers(cli, tmp_path, monkeypatch):
    Path("tales.conllu").write_bytes(CORPUS.content(own.lines for own in CORPUS.sentences))
    assert cli("init", "tales.conllu", "--source", "a").status == 0
    gold, path = {s.notes["sent_id"]: s.tags("upos") for s in CORPUS.sentences}, Path("tales.toml")
    with ww.Study.open(path) as study:
        for query in study.ask(55, force=True):
            study.tell(query.id, gold[query.item])
    first = decided(path)
    with monkeypatch.context() as patch:
        patch.setattr(learner, "_held_out", refuse)
        pd.testing.assert_frame_equal(decided(path), first, check_exact=True)
    edit(path, "seed = 0", "seed = 5")
    assert_as_without_the_cache(path)


def test_a_damaged_file_is_worked_out_again(tmp_path):
    right = np.arange(50.0)
    Cache(tmp_path).recall("step", 1000, [1], lambda: [right])
    whole = (file := tmp_path / "step.npz").read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 9]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            (found,) = Cache(tmp_path).recall("step", 1000, [1], lambda: [right])
            np.testing.assert_array_equal(found, right, strict=True)


def test_other_code_does_not_trust_the_file(tmp_path, monkeypatch):
    Cache(tmp_path).recall("step", 1000, [1], lambda: [np.zeros(1)])
    monkeypatch.setattr("worthwhile.storage.cache._code", lambda: "upgraded")
    assert Cache(tmp_path).recall("step", 1000, [1], lambda: [np.ones(1)]) == [1]


def test_a_cache_that_cannot_be_written_stops_nothing(path):
    path.with_suffix(".cache").write_text("a file of the user's")
    assert len(decided(path)) == len(ROWS)
    assert path.with_suffix(".cache").read_text() == "a file of the user's"


def test_a_copy_for_another_machine_writes_nothing(tmp_path):
    pickle.loads(pickle.dumps(Cache(tmp_path))).recall("step", 1000, [1], lambda: [np.ones(1)])
    assert not [*tmp_path.iterdir()]
