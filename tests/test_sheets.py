"""A sheet is recorded only for its own queries, and nobody's work is written over."""

import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from support import loans, make_bench, make_study

import worthwhile as ww


def sheet(study, name="s.csv", count=4, **options):
    study.write_sheet(name, study.ask(count, force=True, **options))
    return pd.read_csv(name, dtype=str) if name.endswith("csv") else openpyxl.load_workbook(name)


def tell(study, rows):
    rows.to_csv("filled.csv", index=False)
    return study.tell_sheet("filled.csv")


WORK = {
    "a column": lambda book: (book.active.cell(1, 9, "mine"), book.active.cell(2, 9, "good")),
    "a tab": lambda book: book.copy_worksheet(book.active).cell(2, 4, "good"),
    "a formula": lambda book: book.active.cell(2, 4, '=IF(E2>50,"good","bad")'),
    "a comment": lambda book: setattr(book.active["A2"], "comment", Comment("good", "me")),
    "a colour": lambda book: setattr(book.active["A2"], "fill", PatternFill("solid", "FF0000")),
    "another cell": lambda book: book.active.cell(2, 3, "good"),
    "a note below": lambda book: book.active.cell(9, 1, "q1 is good"),
}


@pytest.mark.parametrize("work", WORK)
def test_a_workbook_with_work_in_it_is_not_written_over(work):
    study = make_study()
    book = sheet(study, "s.xlsx")
    book.save("s.xlsx")
    study.write_sheet("s.xlsx", [])  # saving it again is no work
    WORK[work](book)
    book.save("s.xlsx")
    before = Path("s.xlsx").read_bytes()
    with pytest.raises(ww.WorthwhileError, match="another file"):
        study.write_sheet("s.xlsx", study.pending())
    assert Path("s.xlsx").read_bytes() == before


def test_a_changed_setting_with_no_result_yet_is_not_written_over():
    study = make_bench()
    sheet(study).assign(heat="20.25").to_csv("s.csv", index=False)
    with pytest.raises(ww.WorthwhileError, match="changes on line 2"):
        study.write_sheet("s.csv", [])


@pytest.mark.parametrize(
    "theirs",
    [
        lambda: make_study(data={"pool": loans(seed=3)}),
        lambda: make_study(
            data={"pool": loans().set_axis(["loan", "note", "name", "date", "risk"], axis=1)}
        ),
    ],
)
@pytest.mark.parametrize("count", [1, 4])
def test_another_label_studys_sheet_is_refused_without_its_items(theirs, count):
    study = make_study()
    study.ask(4, force=True)
    with pytest.raises(ww.WorthwhileError, match="another study's"):
        tell(study, sheet(theirs(), count=count).drop(columns="item").assign(answer="good"))
    assert study.status().spent == 0


@pytest.mark.parametrize(
    "space",
    [
        {"pressure": (20, 120)},
        {"heat": (20, 120), "time": (1, 9)},
        {"heat": (200, 300), "solvent": ["ethanol", "water"]},
    ],
)
def test_another_optimize_studys_sheet_is_refused(space):
    study = make_bench()
    study.ask(4, force=True)
    with pytest.raises(ww.WorthwhileError, match="another study's"):
        tell(study, sheet(make_bench(space=space, seed=1)).assign(answer=55))


@pytest.mark.parametrize(("make", "answer"), [(make_study, "good"), (make_bench, 5)])
def test_inputs_that_were_sorted_without_their_ids_are_refused(make, answer):
    rows = sheet(study := make()).assign(answer=answer)
    inputs = rows.columns[rows.columns.get_loc("answer") + 1 :]
    rows[inputs] = rows[inputs].to_numpy()[::-1]
    with pytest.raises(ww.WorthwhileError, match="sorted without the others"):
        tell(study, rows)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[["id", "answer"]],
        lambda rows: rows[["id", "answer"]].assign(**{"Labelled by": "Ann", "notes": "ok"}),
        lambda rows: rows[["id", "item", "answer"]].assign(batch="A"),
        lambda rows: rows.drop(columns=["item", "debt"]).assign(batch="A"),
        lambda rows: rows.drop(columns="item").assign(income=rows["income"].astype(float).round(1)),
        lambda rows: rows.assign(debt=["0", *rows["debt"][1:]]).rename(columns=str.upper),
    ],
)
def test_a_sheet_that_was_cut_down_or_added_to_is_recorded(change):
    study = make_study()
    assert tell(study, change(sheet(study).assign(answer="good"))).new == 4


def test_experiments_that_all_ran_a_little_off_are_recorded_there_failures_too():
    rows = sheet(study := make_bench())
    heats = rows["heat"].astype(float) + 8
    assert len(tell(study, rows.assign(heat=heats, answer=[1, 2, 3, "failed"])).moved) == 4
    assert study.experiments()["heat"].tolist() == heats.tolist()


def test_a_sheet_written_after_the_pool_was_sorted_is_recorded():
    rows = loans().drop(columns="loan")
    with make_study(data={"pool": rows, "id": None}, ledger="a.db") as study:
        before = sheet(study)
    with make_study(data={"pool": rows[::-1], "id": None}, ledger="a.db") as study:
        study.write_sheet("again.csv", study.pending()[2:])
        assert tell(study, pd.read_csv("again.csv").assign(answer="bad")).new == 2
        assert tell(study, before[:2].assign(answer="bad")).new == 2


def test_a_workbook_holds_any_text_and_every_digit(caplog):
    cells = {
        "id": ["a"],
        "t": ["x\uffffy\ufffe\x01"],
        "long": ["😀" * 20_000],
        "n": ["12345678901234567"],
    }
    study = make_study(data={"pool": pd.DataFrame(cells), "id": "id", "ignore": []})
    book = sheet(study, "s.xlsx", audit=True)
    odd, long, number = (cell.value for cell in book.active[2][4:])
    assert (odd, number) == ("x\ufffdy\ufffd\ufffd", "12345678901234567")
    assert (long[-3:], len(long.encode("utf-16-le")) <= 2 * 32_767) == ("[…]", True)
    assert "'F2' is cut short" in caplog.text
    book.active["D2"] = "good"
    book.save("s.xlsx")
    assert study.tell_sheet("s.xlsx").new == 1


def corpus_study(text, **sources):
    Path("c.txt").write_text(text, "utf-8")
    sources = sources or {"a": {"cost": 0.1, "accuracy": 0.9}}
    return ww.Study(
        kind="annotate", data={"pool": "c.txt"}, decision={"error_cost": 1}, sources=sources
    )


def corrected(study, queries, keep_comments=False):
    """The sentences of a sheet, with every word tagged NOUN."""
    study.write_sheet("s.conllu", queries)
    lines = Path("s.conllu").read_text("utf-8").splitlines(True)
    kept = (line for line in lines if keep_comments or line[0] != "#")
    return "".join(line.replace("\t_\t_\t", "\t_\tNOUN\t", 1) for line in kept).split("\n\n")[:-1]


def tell_sentences(study, sentences):
    Path("filled.conllu").write_text("\n\n".join(sentences) + "\n\n", "utf-8")
    told = study.tell_sheet("filled.conllu")
    return told.new, told.repeated


def test_equal_sentences_without_comments_answer_a_query_each():
    study = corpus_study("Thanks .\nThanks .\n")
    first, second = corrected(study, study.ask(2, force=True))
    with pytest.raises(ww.WorthwhileError, match="is open as 'q1', 'q2'"):
        tell_sentences(study, [first])
    both = [first, second.replace("NOUN", "INTJ")]
    assert (tell_sentences(study, both), tell_sentences(study, both)) == ((2, 0), (0, 2))
    assert study.answers()["answer"].tolist() == ["NOUN NOUN", "INTJ INTJ"]


def test_an_old_sheet_without_comments_is_no_second_opinion():
    fallible = {"cost": 0.1, "accuracy": 0.9}
    study = corpus_study("one\ntwo\n", a=fallible, b=fallible)
    old = corrected(study, study.ask(2, force=True, source="a"))
    tell_sentences(study, old)
    study.ask(force=True, source="b")
    assert tell_sentences(study, old) == (0, 2)


def test_a_sheet_whose_editor_decomposed_the_accents_is_recorded():
    study = corpus_study("café crème\n")
    (sentence,) = corrected(study, study.ask(force=True), keep_comments=True)
    assert tell_sentences(study, [unicodedata.normalize("NFD", sentence)]) == (1, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# text", "# checked = yes\n# text"),
        ("# text", "# odd word?\n# text"),
        ("fox\t_", "fox\tfox"),
    ],
)
def test_a_corpus_sheet_with_marks_or_lemmas_is_not_written_over(old, new):
    study, path = corpus_study("the fox\n"), Path("s.conllu")
    study.write_sheet(path, study.ask(force=True))
    study.write_sheet(path, [])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ww.WorthwhileError, match="another file"):
        study.write_sheet(path, [])


def test_decisions_are_not_written_over_a_workbook_with_another_tab(cli, study_file):
    assert [cli("decide", study_file, "--out", "d.xlsx").status for _ in range(2)] == [0, 0]
    book = openpyxl.load_workbook("d.xlsx")
    book.create_sheet("mine")["A1"] = "notes"
    book.save("d.xlsx")
    assert "holds more than decisions" in cli("decide", study_file, "--out", "d.xlsx").err


def test_answers_in_another_column_are_pointed_out(caplog):
    rows = sheet(study := make_study())
    with pytest.raises(ww.WorthwhileError, match="several columns could be 'answer'"):
        tell(study, rows.assign(answer="good", Answer="bad"))
    assert tell(study, rows.assign(label="good")).blank == 4
    assert "have text in 'label', which is not read" in caplog.text
    assert tell(study, rows.assign(answer="good").rename(columns=str.title)).new == 4
