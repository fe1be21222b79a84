"""A real Dask cluster of separate processes gives what one process does."""

import os
import pickle
import sys
from pathlib import Path

import dask
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from forking import fork_server
from support import BENCH_FILE, TRUTH, label, loans
from tiny_models import text_model

import worthwhile as ww
from worthwhile.encoders.embedder import CachedEmbedder
from worthwhile.study.cluster import connected, mapped

# The first call kills the worker that made it.
PROGRAM = """\
import os, signal, sys
if sys.argv[1] != "-" and not os.path.exists(sys.argv[1]):
    open(sys.argv[1], "x")
    os.kill(os.getppid(), signal.SIGKILL)
print(90 - (float(sys.argv[2]) - 80) ** 2 / 50 - 9 * (sys.argv[3] == "water"))
"""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    method = {"distributed.worker.multiprocessing-method": fork_server().get_start_method()}
    with dask.config.set(method), LocalCluster(n_workers=2, threads_per_worker=1, **options) as own:
        yield own


def test_parquet_parts_are_decided_and_chosen_among(cluster, study_file, cli):
    rows = loans(3000, seed=1).assign(loan=lambda own: "far" + own["loan"])
    Path("parts").mkdir()
    for n in range(3):
        rows[1000 * n : 1000 * (n + 1)].to_parquet(f"parts/{n}.parquet")
    asked = []
    with Client(cluster, set_as_default=False) as client:
        for own in (None, client):
            for file in Path().glob("loans.db*"):
                file.unlink()
            with ww.Study.open(study_file) as study:
                label(study, 8)
                pd.testing.assert_frame_equal(
                    study.decide("parts", client=own).reset_index(drop=True), study.decide(rows)
                )
                pd.testing.assert_frame_equal(
                    study.model().decide("parts", client=own), study.decide("parts")
                )
                asked.append(study.ask(3, among="parts", client=own))
    assert asked[0] == asked[1]
    assert all(query.value > query.cost and query.x["loan"] not in TRUTH for query in asked[0])
    cli("tell", study_file, asked[0][0].id, "bad")
    more = cli(
        "ask",
        study_file,
        "-n",
        3,
        "--among",
        "parts",
        "--scheduler",
        cluster.scheduler_address,
        "--json",
    )
    assert (
        len({query["x"]["loan"] for query in more.json} - {query.x["loan"] for query in asked[0]})
        == 3
    )


def test_replays(cluster, study_file, cli):
    replay = "replay", study_file, "--truth", "risk", "--seeds", 2, "--max-labels", 5, "--json"
    assert cli(*replay, "--scheduler", cluster.scheduler_address).json == cli(*replay).json


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGKILL")
def test_a_run_in_parallel_survives_a_killed_worker(cluster, cli, tmp_path):
    (program := tmp_path / "lab.py").write_text(PROGRAM)
    found = []
    for name, mark, options in (
        ("here", "-", ["--parallel", 2]),
        ("there", tmp_path / "killed", ["--scheduler", cluster.scheduler_address]),
    ):
        Path(f"{name}.toml").write_text(BENCH_FILE)
        command = sys.executable, program, mark, "{heat}", "{solvent}"
        assert (
            cli("run", f"{name}.toml", "--max-experiments", 4, *options, "--", *command).status == 0
        )
        found.append(cli("experiments", f"{name}.toml", "--json").json)
    assert (tmp_path / "killed").exists()
    assert found[0] == found[1]
    assert [row["state"] for row in found[1]] == ["answered"] * 4


def test_a_scheduler_that_dies_is_one_message(monkeypatch):
    monkeypatch.setattr("worthwhile.study.cluster.CONNECT_SECONDS", 2)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=0, **options) as own:

        def work():
            with connected(own.scheduler_address) as client:
                own.close()
                return [*mapped(abs, [1], client)]

        with pytest.raises(ww.WorthwhileError, match=r"scheduler|cluster gave up"):
            work()


def test_a_worker_embeds_with_the_studys_model_and_shares_its_cache(cluster):
    text_model("words")
    embed = CachedEmbedder("text", "words", Path("study.cache"))
    embed(["card"])
    parts = [["my card", "top up"], ["lost", "card"]]
    with Client(cluster, set_as_default=False) as client:
        found = [*mapped(embed, parts, client)]
    Path("words/onnx/model.onnx").unlink()
    copy = pickle.loads(pickle.dumps(embed))  # it has no model left to load
    for cells, vectors in zip(parts, found, strict=True):
        assert copy(cells) == pytest.approx(vectors)
