"""Awkward files are read as they are meant, with a word on whatever was guessed."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import edit, make_bench, make_study

import worthwhile as ww
from worthwhile.io.corpora import read_corpus, tidy
from worthwhile.io.tables import Layout, delimited, load_table, table
from worthwhile.study.file import read_study_file

WORD = "\t_\t_\t_\t_\t_\t_\t_\t_\n"


@pytest.fixture(params=["csv module", "pyarrow"])
def read(request, monkeypatch):
    """Reads text as rows under their header, and the notes, as a small file or as a large one."""
    if request.param == "pyarrow":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)

    def rows(content, name="t.csv", **layout):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = load_table(Path(name), Layout(**layout))
        cells = found.cells.fillna("").map(str.strip).to_numpy().tolist()
        return [[*found.cells], *cells], " ".join(found.notes)

    return rows


def pool_of(name, **data):
    """The inputs of each row, as a study shows them."""
    study = make_study(data={"pool": name, "id": None, "ignore": [], **data})
    return [query.x for query in sorted(study.ask(50, audit=True), key=lambda own: int(own.item))]


@pytest.mark.parametrize(
    ("name", "separator", "rows"),
    [
        (
            "t.tsv",
            "\t",
            [["name", "address"], ["Smith, J", "1 Main St, Town"], ["Doe, A", "2 High St, City"]],
        ),
        (
            "t.csv",
            ";",
            [["name", "address"], ["Smith, J", "1 Main St, Town"], ["Doe, A", "2 High St, City"]],
        ),
        ("t.csv", ",", [["name", "tags"], ["a", "x;y;z"], ["b", "u;v;w"], ["c", "p;q;r"]]),
        ("t.tsv", "\t", [["id", "text"], ["1", '"Go'], ["2", 'now"'], ["3", '5" disk']]),
        ("t.csv", ",", [["Name"], ["Smith, J"], ["Doe, A"], ["Roe"]]),
        (
            "t.csv",
            ",",
            [["id", "2019", "2020", "2021"], ["1", "5", "3", "9"], ["2", "1", "1", "4"]],
        ),
        ("t.csv", ",", [["0", "1", "2"], ["7", "5", "3"]]),
    ],
)
def test_a_valid_file_is_read_as_it_is(read, name, separator, rows):
    found, notes = read("".join(separator.join(row) + "\n" for row in rows), name)
    assert found == rows
    assert "skipped" not in notes


@pytest.mark.parametrize("mark", ["|", ";"])
def test_one_column_is_not_split_unless_the_user_says_so(read, mark):
    content = f"Headline\nRain due {mark} BBC\nCup final {mark} Sky\nVote {mark} CNN\n"
    rows, notes = read(content)
    assert (rows[0], len(rows), "read as one column" in notes) == (["Headline"], 4, True)
    assert read(content, separator=mark, header=2) == (
        [["Rain due", "BBC"], ["Cup final", "Sky"], ["Vote", "CNN"]],
        "",
    )


def test_an_unnamed_index_keeps_its_header(read):
    assert read(",text\n0,hello\n1,bye\n") == (
        [["column 1", "text"], ["0", "hello"], ["1", "bye"]],
        "",
    )


def test_a_header_of_numbers_is_taken_as_a_series_or_on_the_users_word(read):
    rows, notes = read("400,410,420\n0.5,0.1,0.3\n")
    assert (rows[0], "was taken as the header" in notes) == (["400", "410", "420"], True)
    with pytest.raises(ww.WorthwhileError, match="header = 1"):
        read("7,3,12\n0.5,0.1,0.3\n")
    assert read("7,3,12\n0.5,0.1,0.3\n", header=1) == (
        [["7", "3", "12"], ["0.5", "0.1", "0.3"]],
        "",
    )
    with pytest.raises(ww.WorthwhileError, match="no row starts on that line"):
        read("a,b\n1,2\n", header=9)


@pytest.mark.parametrize("note", ["", "Source: the bank\n"])
def test_every_skipped_line_is_named(read, note):
    content = f'Loans,,\nid,a,b\n1,2,"x\ny"\n\n,,\nid,a,b\n3,4,z\nTotal,6,\n{note}'
    rows, notes = read(content)
    assert rows == [["id", "a", "b"], ["1", "2", "x\ny"], ["3", "4", "z"]]
    for skipped in ("line 1 ('Loans') above", "line 7 as a repeat", "9 ('Total 6')"):
        assert skipped in notes
    assert ("10 ('Source: the bank')" in notes) == bool(note)
    assert [*load_table(Path("t.csv")).lines] == [3, 8]


def test_units_and_a_code_fence_are_skipped_and_named(read):
    rows, notes = read("```csv\nname,mass\n,kg\na,1\nb,2\n```\n")
    assert rows == [["name", "mass"], ["a", "1"], ["b", "2"]]
    assert ("line 3 ('kg') as a row of units" in notes, notes.count("skipped")) == (True, 3)


def test_a_stray_quotation_mark_swallows_no_rows(read):
    with pytest.raises(ww.WorthwhileError, match=r"line 2.*quotation"):
        read('id,a\n1,"x\n2,y\n3,"z\n4,w\n')
    assert read('id,a\n1, "x, y"\n2,5" disk\n')[0][1:] == [["1", "x, y"], ["2", '5" disk']]


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1250", "Łódź"), ("cp1251", "Москва"), ("shift_jis", "日本語")]
)
def test_another_encoding_is_named_until_it_is_declared(cli, encoding, word):
    Path("t.csv").write_bytes(f"id,city\n1,Rome\n2,{word}\n".encode(encoding))
    guessed = cli("init", "t.csv", "-o", "guessed.toml")
    assert "line 3 is not UTF-8" in guessed.err
    assert "encoding = " in guessed.err
    assert cli("init", "t.csv", "--encoding", encoding.upper()).err == ""
    for saved_as in (encoding, "utf-8"):
        Path("t.csv").write_bytes(f"id,city\n2,{word}\n".encode(saved_as))
        assert pool_of("t.csv", encoding=encoding)[0]["city"] == word


def test_one_stray_byte_is_placed(cli, study_file):
    Path("loans.csv").write_bytes("loan,city,risk\n1,Köln,\n".encode() + b"2,caf\xe9,\n")
    status = cli("status", study_file, "--json")
    assert "read as cp1252, since line 3 is not UTF-8" in status.json["warnings"][0]
    assert (status.err + cli("status", study_file).out).count("cp1252, since") == 1
    edit(study_file, "[data]", '[data]\nencoding = "utf-8"')
    assert "line 3 is not UTF-8" in cli("status", study_file).err


def test_a_folder_of_parquet_parts_as_spark_writes_it():
    for folder, ids in (
        ("region=007/jan.parquet", [1, 2]),
        ("region=north", [3]),
        ("_temporary/0", [1]),
    ):
        Path("parts", folder).mkdir(parents=True)
        pd.DataFrame({"n": ids}).to_parquet(Path("parts", folder, "part-0.parquet"))
    Path("parts/_SUCCESS").touch()
    Path("parts/README.md").write_text("not a part")
    assert load_table(Path("parts")).cells.to_numpy().tolist() == [
        [1, "007"],
        [2, "007"],
        [3, "north"],
    ]
    assert len(make_study(data={"pool": "parts", "id": "n", "ignore": []}).decide("parts")) == 3


@pytest.mark.parametrize("stored", [b"<v />", b"<v>0</v>"])
def test_formulas_that_no_spreadsheet_has_worked_out_are_named(stored):
    book = openpyxl.Workbook()
    for row in (["a", "twice"], [1, "=2*A2"], [2, "=2*A3"]):
        book.active.append(row)
    book.save("made.xlsx")
    with zipfile.ZipFile("made.xlsx") as made, zipfile.ZipFile("t.xlsx", "w") as copy:
        for name in made.namelist():
            copy.writestr(
                name, made.read(name).replace(b"<v></v>", b"<v />").replace(b"<v />", stored)
            )
    found = load_table(Path("t.xlsx"))
    assert found.cells["twice"].tolist() == [None, None]
    assert "the formulas in 'B2', 'B3' have no stored value" in found.notes[0]


def test_half_an_emoji_in_json_lines(caplog):
    Path("t.jsonl").write_text('{"t": "ok \\ud83d\\ude00"}\n{"t": "cut \\ud83d"}\n')
    assert pool_of("t.jsonl") == [{"t": "ok 😀"}, {"t": "cut \ufffd"}]
    assert "line 2: half of a character" in caplog.text


def test_a_year_of_two_digits_and_a_word_among_numbers_are_named(caplog):
    Path("t.csv").write_text("born,kg\n13/01/65,1.5\n14/02/05,#DIV/0!\n15/03/99,3\n")
    assert [x["born"] for x in pool_of("t.csv")] == ["1965-01-13", "2005-02-14", "1999-03-15"]
    assert "'13/01/65' was taken to be in 1965" in caplog.text
    assert "line 3, column 'kg': '#DIV/0!' is not a number" in caplog.text


def test_a_space_in_a_number_parts_only_thousands():
    study = make_bench()
    study.ask(force=True)
    with pytest.raises(ww.WorthwhileError, match="'8 9'"):
        study.tell("q1", "8 9")
    study.tell("q1", "1 234.5")
    assert study.answers()["answer"].item() == 1234.5


def test_too_many_rows_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    Path("t.csv").write_text('a,b\n1,"x\n\ny"\n\n2,y\n3,z\n')
    assert len(load_table(Path("t.csv"))) == 3
    monkeypatch.setattr(delimited, "gather", None)
    Path("t.csv").write_text("a,b\n" + "1,x\n" * 4)
    with pytest.raises(ww.WorthwhileError, match="more rows than the limit of 3"):
        load_table(Path("t.csv"))


@pytest.mark.parametrize("belief", [None, {"model": "bcmac"}])
def test_no_rows_of_text_are_decided(belief):
    rows = pd.DataFrame({"note": [f"called the client about payment {n}" for n in range(9)]})
    study = make_study(data={"pool": rows, "id": None, "ignore": []}, belief=belief)
    Path("none.csv").write_text("note\n")
    assert len(study.decide("none.csv")) == 0


def test_a_command_works_under_a_windows_code_page_and_with_nowhere_to_cache(study_file):
    Path("loans.csv").write_text("loan,x,risk\n東京,1,\n", "utf-8")
    # Numba finds no folder, as in a read-only install with no home.
    code = "import numba.core.caching as c; c.CacheImpl._locator_classes = []"
    code += "; import worthwhile.cli; worthwhile.cli.main()"
    command, env = (
        [sys.executable, "-c", code, "decide", study_file],
        {**os.environ, "PYTHONIOENCODING": "cp1252"},
    )
    done = subprocess.run(command, capture_output=True, env=env)
    assert "\n東京," in done.stdout.decode(), done.stderr


@pytest.mark.parametrize("name", ["loans", "bench", "tales"])
def test_an_export_with_any_key_missing_is_refused_or_usable(name):
    stored = Path(__file__).parent / "formats" / "2" / name
    lines = stored.with_suffix(".jsonl").read_text("utf-8").splitlines()
    keys = read_study_file(stored.with_suffix(".toml")) | {"ledger": None}
    refused = set()
    for number in (1, 2):
        event = json.loads(lines[number])
        for *outer, last in [[own] for own in event] + [
            [a, b] for a in ("forecast", "inputs") for b in event.get(a, ())
        ]:
            cut = json.loads(lines[number])
            del (cut[outer[0]] if outer else cut)[last]
            Path("cut.jsonl").write_text(
                "\n".join([*lines[:number], json.dumps(cut), *lines[number + 1 :]])
            )
            study = ww.Study(**keys)
            try:
                study.import_ledger("cut.jsonl")
                study.status()
            except ww.WorthwhileError:
                refused.add(last)
    assert {"cost", "answer", "value", "inputs", "source", "time"} <= refused


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budget": -1}, "budget is '-1', but must be 0 or more"),
        ({"budget": 1e16}, "must be at most 1e15"),
        ({"budget": "12 $"}, "must be a number, written without a unit"),
        ({"unit": "x" * 50}, "unit has 50 characters, and the limit is 40"),
        (
            {"data": {"pool": [["a"]], "tags": [*map(str, range(6000))]}},
            "has 6,000 entries, and the limit is 4,000",
        ),
        ({"data": {"pool": [["a"]], "encoding": "klingon"}}, "must name an encoding"),
    ],
)
def test_limits_are_worded_plainly(keys, message):
    usual = {
        "data": {"pool": [["a"]]},
        "decision": {"error_cost": 1},
        "sources": {"a": {"cost": 1}},
    }
    with pytest.raises(ww.WorthwhileError, match=message):
        ww.Study(kind="annotate", **(usual | keys))


def annotating(pool, **decision):
    return ww.Study(
        kind="annotate",
        data={"pool": pool},
        decision={"error_cost": 1, **decision},
        sources={"a": {"cost": 1}},
    )


def test_a_document_with_no_id_is_not_the_last_one():
    Path("c.conllu").write_text(f"# newdoc id = dear\n1\tone{WORD}\n# newdoc\n1\ttwo{WORD}\n")
    assert annotating("c.conllu", parts={"dear": 50}).status().expected_payoff == -51


def test_two_texts_have_ids_of_their_own():
    for name in "ab":
        Path(f"{name}.txt").write_text(f"{name} one\n{name} two\n")
    study = annotating(["a.txt", "b.txt"])
    study.add(pd.DataFrame({"item": [3], "answer": "X NUM"}))
    study.export("all.conllu")
    assert [own.notes["sent_id"] for own in read_corpus(Path("all.conllu")).sentences] == [*"1234"]


def test_a_features_values_have_one_order():
    assert tidy("noun|Number=Sing|Case=Dat,Acc", "upos+feats") == "NOUN|Case=Acc,Dat|Number=Sing"


@pytest.mark.parametrize("id_", ["3-2", "2-2", "1-2", "2-4", "5.1"])
def test_a_range_or_an_empty_node_must_fit_its_place(id_):
    Path("c.conllu").write_text(f"1\ta{WORD}{id_}\tbc{WORD}2\tb{WORD}3\tc{WORD}")
    with pytest.raises(ww.WorthwhileError, match="line 2"):
        read_corpus(Path("c.conllu"))


def test_a_row_with_too_few_cells_is_named(read):
    rows, notes = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert (rows[2], "too few cells on line 3" in notes) == (["4", "5", ""], True)
