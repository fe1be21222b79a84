"""Annotate studies, and the CoNLL-U that goes in and out of them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pins import kept
from support import edit

import worthwhile as ww
from worthwhile.acquisition.sentences.policies import BASELINES
from worthwhile.io.corpora import read_corpus
from worthwhile.simulation.grammar import simulated_corpus

CORPUS = simulated_corpus(150)
GOLD = {own.notes["sent_id"]: own.tags("upos") for own in CORPUS.sentences}
ODD = (
    "# a free comment, with no equals sign\n# newdoc id = Odd\n# sent_id = a\n"
    "1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\t#\tl\tSYM\tx\tB=2|A=1\t0\troot\t_\tSpaceAfter=No\n"
    "2\t_\tl\tNOUN\tx\t_\t1\tdep\t_\t_\n"
    "2.1\tgone\tl\tVERB\tx\t_\t_\t_\t1:dep\t_\n"
    "3\t10 000\u2028\tl\tNUM\tx\t_\t1\tdep\t_\t_\n\n\n"
    "# sent_id = b\n1\tܒܪܐ\tl\tVERB\tx\t_\t0\troot\t_\t_\n\n# the end"
)


def study_of(sources=None, decision=(), **keys):
    return ww.Study(
        kind="annotate",
        data={"pool": [own.words for own in CORPUS.sentences]},
        decision={"error_cost": 1, **dict(decision)},
        sources=sources or {"a": {"cost": 20, "per": "hour"}},
        **keys,
    )


def annotate(study, count, **options):
    queries = study.ask(count, force=True, **options)
    for query in queries:
        study.tell(query.id, GOLD[query.item])
    return queries


def corrected(path):
    sheet = read_corpus(path)
    path.write_bytes(
        sheet.content(own.tagged("upos", GOLD[own.notes["sent_id"]]) for own in sheet.sentences)
    )


@pytest.fixture
def corpus_file(cli, tmp_path):
    (tmp_path / "tales.conllu.gz").write_bytes(
        gzip.compress(CORPUS.content(own.lines for own in CORPUS.sentences))
    )
    assert (
        cli("init", "tales.conllu.gz", "--print", "1?", "--source", "a", "--source", "b").status
        == 0
    )
    return tmp_path / "tales.toml"


@pytest.mark.parametrize("layer", ["upos", "xpos", "upos+feats"])
@pytest.mark.parametrize("content", [ODD, "\ufeff" + ODD.replace("\n", "\r\n") + "\r\n"])
def test_an_export_keeps_every_byte_that_is_not_a_tag(tmp_path, layer, content):
    (path := tmp_path / "odd.conllu").write_bytes(content.encode())
    data = {"pool": path, "known": True, "layer": layer}
    study = ww.Study(
        kind="annotate", data=data, decision={"error_cost": 1}, sources={"a": {"cost": 1}}
    )
    study.export("same.conllu")
    assert Path("same.conllu").read_bytes() == path.read_bytes()
    study.export("same.conllu", probabilities=True)
    assert "SpaceAfter=No|TagProbs=" in Path("same.conllu").read_text()
    assert study.decide()["form"].tolist() == ["#", "_", "10 000\u2028", "ܒܪܐ"]
    Path("same.conllu").write_bytes(path.read_bytes())
    with pytest.raises(ww.WorthwhileError, match="not as `export` left it"):
        study.export("same.conllu")
    with pytest.raises(ww.WorthwhileError, match="never written over"):
        study.export(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\t_\tl\tNOUN\t", "2 _ l NOUN ", "line 6: CoNLL-U has 10 columns"),
        ("3\t10", "4\t10", "line 8: word 3"),
        ("\n\n\n# sent_id = b", "", "line 9: word 4"),
    ],
)
def test_a_malformed_line_is_placed(cli, old, new, message):
    Path("odd.conllu").write_text(ODD.replace(old, new))
    assert f"odd.conllu, {message}" in cli("init", "odd.conllu").err


def test_from_init_to_both_editions(cli, corpus_file):
    for name in "abab":
        sheet = Path(f"{name}.conllu")
        assert cli("ask", corpus_file, "-n", 6, "--source", name, "--out", sheet).status == 0
        if cli("status", corpus_file, "--json").json["observations"]:
            assert cli("tell", corpus_file, "--file", sheet, "--json").json["blank"] == 6
        corrected(sheet)
        assert "not told yet" in cli("ask", corpus_file, "--out", sheet).err
        assert cli("tell", corpus_file, "--file", sheet, "--json").json["new"] == 6
    status = cli("status", corpus_file, "--json").json
    assert status["sources"]["b"]["answers"] == 12
    assert cli("export", corpus_file, "--out", "best.conllu").status == 0
    best = np.concatenate([own.tags("upos") for own in read_corpus(Path("best.conllu")).sentences])
    assert np.mean(best == np.concatenate([*GOLD.values()])) == pytest.approx(
        status["accuracy"], abs=0.08
    )
    assert [row["action"] for row in cli("decide", corpus_file, "--json").json] == best.tolist()
    assert cli("forecast", corpus_file, "--json").json["queries"]["median"] > 0
    edit(corpus_file, 'layer = "upos"', 'layer = "xpos"')
    assert "Put `layer` back" in cli("status", corpus_file).err


def test_a_sheet_with_a_mistake_records_nothing_and_comments_are_read(cli, corpus_file):
    cli("ask", corpus_file, "-n", 3, "--out", sheet := Path("todo.conllu"))
    corrected(sheet)
    good = sheet.read_text()
    sheet.write_text(good[::-1].replace("NUON", "NOUN", 1)[::-1])
    assert "Did you mean 'NOUN'" in cli("tell", corpus_file, "--file", sheet).err
    marked = good.replace("q1\n", "q1\n# seconds = 2:24\n").replace("q2\n", "q2\n# checked = no\n")
    sheet.write_text(marked.replace("# query = q3\n", "").replace("NOUN", "noun"))
    assert cli("tell", corpus_file, "--file", sheet, "--json").json["new"] == 2
    status = cli("status", corpus_file, "--json").json
    assert (status["pending"], status["sources"]["a"]["seconds"]) == (1, 144)
    sheet.write_text(marked)
    assert "not told yet" in cli("ask", corpus_file, "--out", sheet).err


@pytest.mark.parametrize(
    ("per", "seconds", "bill"),
    [
        ("sentence", None, lambda n: 2),
        ("word", None, lambda n: 2 * n),
        ("correction", None, lambda n: 2 * n),
        ("hour", None, lambda n: 2 * (3.795 * n + 5.387 * n + 12.57) / 3600),
        ("hour", 900, lambda n: 0.5),
    ],
)
def test_pay(per, seconds, bill):
    study = study_of({"a": {"cost": 2, "per": per}})
    (query,) = study.ask(force=True)
    study.tell(query.id, tags := GOLD[query.item], seconds=seconds)
    study.undo(query.id)
    study.tell(query.id, " ".join(tags))
    assert study.status().spent == pytest.approx(bill(len(tags)))


def test_a_quick_annotator_comes_to_get_the_work():
    study = study_of({name: {"cost": 20, "per": "hour"} for name in ("slow", "quick")})
    for name, each in (("slow", 12), ("quick", 2)):
        for query in study.ask(4, source=name):
            study.tell(query.id, GOLD[query.item], seconds=each * len(query.x["words"]))
    assert {query.source for query in study.ask(5)} == {"quick"}


def test_the_print_part_gets_more_of_the_work_and_dear_work_stops_sooner():
    study = study_of(decision={"error_cost": "where(number <= 30, 30, 1)"})
    assert np.mean([int(query.item) <= 30 for _ in range(3) for query in annotate(study, 5)]) > 0.7
    counts = []
    for rate in (150, 900):
        study = study_of({"a": {"cost": rate, "per": "hour"}})
        while queries := study.ask(12):
            for query in queries:
                study.tell(query.id, GOLD[query.item])
        counts.append(study.status().observations)
    assert 0 < counts[1] < counts[0] < len(GOLD)


def test_a_careless_annotator_is_found_out_and_overruled():
    rng, names = np.random.default_rng(0), ("careful", "steady", "careless")
    study = study_of({name: {"cost": 1, "accuracy": "learn"} for name in names})
    rows = [
        (
            item,
            name,
            [tag if name != "careless" or rng.random() < 0.7 else "ADJ" for tag in GOLD[item]],
        )
        for item in [*GOLD][:40]
        for name in (names[int(item) % 2], "careless")
    ]
    frame = pd.DataFrame(rows, columns=["item", "source", "answer"])
    assert study.add(frame) == study.add(frame)
    found = study.status().sources
    assert found["careless"].low < 0.73 < found["careless"].high + 0.02 < found["careful"].low
    decided = study.decide().loc[[*GOLD][:40], "action"]
    assert np.mean(decided == np.concatenate([*GOLD.values()][:40])) > 0.96


def test_a_second_tag_posterior_goes_to_another_annotator_without_the_first():
    study = study_of({n: {"cost": 1, "accuracy": 0.9} for n in "ab"}, {"parts": {"7": 1000}})
    study.add(pd.DataFrame({"item": [*GOLD][10:60], "answer": [*GOLD.values()][10:60]}))
    (first,) = study.ask()
    study.tell(first.id, ["X"] * len(first.x["words"]))
    (second,) = study.ask()
    assert (first.item, second.item, second.source) == ("7", "7", "b")
    assert "X" not in second.x["tags"]


@pytest.mark.parametrize("policy", ["roi", *BASELINES])
def test_a_resumed_study_asks_what_an_unbroken_one_does(policy, tmp_path):
    whole = study_of(policy=policy)
    for _ in range(3):
        with study_of(policy=policy, ledger=tmp_path / "study.db") as resumed:
            assert annotate(resumed, 4) == annotate(whole, 4)


def test_answers_follow_their_sentences_when_the_text_changes(cli):
    Path("tales.txt").write_text("the fox ran\n\na dog sat\n")
    cli("init", "tales.txt", "--kind", "annotate")
    query = cli("ask", "tales.toml", "--json").json[0]
    assert "one tag for each" in cli("tell", "tales.toml", "q1", "DET").err
    cli("tell", "tales.toml", "q1", "det", "NOUN", "VERB")
    Path("tales.txt").write_text("new words\n" + " ".join(query["x"]["words"]))
    assert [row["probability"] for row in cli("decide", "tales.toml", "--json").json][2:] == [1] * 3
    Path("tales.txt").write_text("new words\n")
    assert "no longer in the corpus" in cli("status", "tales.toml").out


def test_a_replay_beats_random_sentences(cli, corpus_file):
    options = "--seeds", 1, "--max-labels", 40, "--policies", "roi,random", "--accuracy", "b=0.9"
    ours, random = kept("replay corpus", cli("replay", corpus_file, *options, "--json").json)[
        "policies"
    ]
    assert ours["loss"] < random["loss"]


def test_figure_9_5_has_long_sentences_win_when_pay_is_by_the_sentence(cli):
    Path("few.conllu").write_bytes(CORPUS.content(own.lines for own in CORPUS.sentences[:40]))
    figure = kept(
        "reproduce annotation",
        cli("reproduce", "9.5", "--corpus", "few.conllu", "--runs", 1, "--json").json,
    )
    assert figure["accuracy"]["sentence"]["longest"] > figure["accuracy"]["sentence"]["normalised"]


def test_pending_sentences_leave_a_second_annotator_the_rest_of_the_same_batch():
    sources = {"a": {"cost": 0.001}, "b": {"cost": 0.001}}
    whole, study = study_of(sources).ask(12, source="a"), study_of(sources)
    parts = [*study.ask(8, source="a"), *study.ask(4, source="b")]
    assert [own.item for own in parts] == [own.item for own in whole]
    assert [own.value for own in parts] == pytest.approx([own.value for own in whole])
