"""The commands of an optimize study, as they are typed."""

import itertools
import json
import os
import select
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread
from pins import kept
from support import BENCH_FILE, edit, experiment, make_bench, reaction

import worthwhile as ww
from worthwhile.demos import chemistry

LAB = """\
import json, math, sys
open("calls", "a").write(json.dumps(sys.argv[1:]) + "\\n")
print("warming up")
print(90 * math.exp(-((float(sys.argv[1].split("=")[-1]) - 80) / 30) ** 2))
"""
PYTHON = ["--", sys.executable, "-I", "-S"]


@pytest.fixture
def bench():
    Path("bench.toml").write_text(BENCH_FILE)
    Path("lab.py").write_text(LAB)
    return Path("bench.toml")


def calls():
    return [json.loads(line) for line in Path("calls").read_text().splitlines()]


def test_ask_tell_status_and_decide(cli, bench):
    assert "tell bench.toml q1" in cli("ask", bench).out
    assert cli("tell", bench, "q1", "-3.5", "--at", "heat=61").status == 0
    (row,) = cli("experiments", bench, "--json").json
    assert (row["heat"], row["y"], row["cost"]) == (61, -3.5, 5)
    status, (best,) = cli("status", bench, "--json").json, cli("decide", bench, "--json").json
    assert status["setting"] == {"heat": best["heat"], "solvent": best["solvent"]}
    assert best["payoff_low"] < best["expected_payoff"] < best["payoff_high"]
    chances = [row["chance_best"] for row in cli("decide", bench, "--optimum", "--json").json]
    assert sum(chances) == pytest.approx(1)


def test_run_goes_to_the_stop_and_a_pause_changes_nothing(cli, bench):
    edit(bench, "cost = 5", "cost = 25")
    Path("paused.toml").write_text(bench.read_text())
    status = cli("run", bench, "--json", *PYTHON, "lab.py").json
    assert (status["verdict"], status["observations"]) == ("stop", len(calls()))
    assert status["setting"]["heat"] == pytest.approx(80, abs=10)
    assert cli("run", "paused.toml", "--max-experiments", 2, *PYTHON, "lab.py").status == 0
    cli("ask", "paused.toml")
    assert cli("run", "paused.toml", "--json", *PYTHON, "lab.py").json == status


def test_run_passes_a_value_as_one_argument_and_to_no_shell(cli, bench):
    name = "a b; $(touch made) {heat}"
    edit(bench, '["water", "ethanol"]', f'["{name}"]')
    cli("run", bench, "--max-experiments", 1, *PYTHON, "lab.py")
    cli("run", bench, "--max-experiments", 1, *PYTHON, "lab.py", "{heat}", "in {solvent}")
    assert [call[1] for call in calls()] == [f"--solvent={name}", f"in {name}"]
    assert not Path("made").exists()


def test_run_gives_up_on_a_program_that_has_never_worked(cli, bench):
    result = cli("run", bench, *PYTHON, "-c", "raise SystemExit(3)")
    assert (result.status, result.out.count("exit status 3")) == (2, 3)
    assert "never worked" in result.err
    cli("undo", bench, "q1", "q2", "q3")
    status = cli("run", bench, "--json", "--max-experiments", 3, *PYTHON, "lab.py").json
    assert (status["observations"], status["spent"]) == (3, 15)


def test_run_fails_an_experiment_that_takes_too_long(cli, bench):
    limits = ["--timeout", 0.2, "--max-experiments", 1]
    cli("run", bench, *limits, *PYTHON, "-c", "import time; time.sleep(60)")
    assert cli("experiments", bench, "--json").json[0]["state"] == "failed"


@pytest.mark.parametrize("code", ["print('done')", "pass"])
def test_run_leaves_an_unreadable_result_pending_and_uncharged(cli, bench, code):
    assert cli("run", bench, *PYTHON, "-c", code).status == 2
    status = cli("status", bench, "--json").json
    assert (status["pending"], status["spent"]) == (1, 0)


def test_run_fails_an_experiment_that_diverges(cli, bench):
    cli("run", bench, "--max-experiments", 1, *PYTHON, "-c", "print('nan')")
    assert cli("experiments", bench, "--json").json[0]["state"] == "failed"


def test_init_and_replay_on_a_table_whose_results_stay_hidden(cli):
    rows = itertools.product(range(20, 121, 5), ["water", "ethanol"])
    table = pd.DataFrame([(*x, reaction(*x), 1) for x in rows])
    table.set_axis(["heat", "solvent", "yield", "cost"], axis=1).to_csv("runs.csv", index=False)
    assert cli("init", "runs.csv", "--kind", "optimize", "--truth", "yield").status == 0
    with ww.Study.open("runs.toml") as study:
        assert list(study.ask()[0].x) == ["heat", "solvent"]
    result = kept(
        "replay experiments",
        cli("replay", "runs.toml", "--truth", "yield", "--seeds", 2, "--json").json,
    )
    first = result["policies"][0]
    assert (first["policy"], result["stopped"]) == ("evsi", 2)
    assert first["net"] == pytest.approx(first["payoff"] - first["spent"])
    assert first["spent"] == first["experiments"] < len(table)
    assert cli("status", "runs.toml", "--json").json["observations"] == 0


def test_the_chemistry_demo_spends_less_than_a_cost_blind_study(cli, monkeypatch):
    monkeypatch.setattr(chemistry, "BLIND_LIMIT", 8)
    result = kept("demo chemistry", cli("demo", "chemistry", "--runs", 1, "--json").json)
    aware, blind = result["policies"]
    assert aware["net"] > 70
    assert aware["total_error"] is None
    assert 5 * aware["spent"] < blind["spent"]
    assert cli("status", result["study"], "--json").json["verdict"] == "stop"


def test_plot_writes_a_picture_even_before_any_result(cli, bench):
    assert cli("plot", bench).status == 0
    assert imread("bench.png").std() > 0.05
    assert "heat" in cli("plot", bench, "--input", "haet").err


def test_a_plot_draws_names_as_text_and_every_result():
    study = make_bench(space={"heat": (20, 120), "solvent": [r"$\nosuch$", "ethanol"]})
    experiment(study, 3)
    figure = ww.plot(study, "bench.svg")
    (results,) = (axes for axes in figure.get_axes() if axes.get_title() == "Results")
    assert list(results.lines[0].get_ydata()) == study.experiments()["y"].tolist()


@pytest.mark.parametrize("command", [["plot"], ["experiments"], ["decide", "--optimum"]])
def test_a_label_study_says_that_these_are_for_experiments(cli, study_file, command):
    result = cli(*command, study_file)
    assert result.status == 2
    assert "optimize" in result.err


@pytest.mark.skipif(os.name != "posix", reason="it runs sh")
@pytest.mark.parametrize("parallel", [1, 2])
def test_a_timeout_ends_the_programs_children(cli, bench, parallel):
    os.mkfifo("alive")
    with open(os.open("alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        limits = "--timeout", 0.5, "--max-experiments", parallel, "--parallel", parallel
        cli("run", bench, *limits, "--", "sh", "-c", "(echo up; sleep 600) > alive & wait")
        os.set_blocking(pipe.fileno(), True)
        assert pipe.read(3 * parallel) == b"up\n" * parallel
        assert select.select([pipe], [], [], 30)[0]  # it has no writer left
        assert pipe.read() == b""


@pytest.mark.skipif(os.name != "posix", reason="Windows would run it")
def test_a_batch_file_is_given_no_value_that_its_shell_would_act_on(cli, bench):
    edit(bench, '["water", "ethanol"]', '["a & b", "c | d"]')
    Path("lab.bat").write_text("#!/bin/sh\necho 1\n")
    Path("lab.bat").chmod(0o755)
    assert "to a shell" in cli("run", bench, "--", "./lab.bat").err


def test_a_likely_slip_is_recorded_with_a_warning_and_a_failure_where_it_happened(cli, bench):
    cli("ask", bench, "-n", 2, "--force")
    warned = cli("tell", bench, "q1", 910, "--at", "heat=1200").err
    assert "heat is 1200, outside the expected 20 to 120" in warned
    assert "The result is 910, outside the expected 0 to 100" in warned
    assert cli("fail", bench, "q2", "--at", "heat=33").status == 0
    assert [row["heat"] for row in cli("experiments", bench, "--json").json] == [1200, 33]
