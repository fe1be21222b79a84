"""Tables as people save them."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import worthwhile as ww
from worthwhile.io.columns import type_columns
from worthwhile.io.tables import as_table, delimited, table
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import Data

CLEAN = """\
id,amount,opened,city
007,1250.5,2024-02-01,Köln
008,-3.25,2024-03-25,"São Paulo, SP"
010,,2023-12-31,Zürich
"""
EXPECTED = [
    ("007", {"amount": 1250.5, "opened": "2024-02-01", "city": "Köln"}),
    ("008", {"amount": -3.25, "opened": "2024-03-25", "city": "São Paulo, SP"}),
    ("010", {"amount": None, "opened": "2023-12-31", "city": "Zürich"}),
]
GERMAN = """\
id;amount;opened;city
007;1.250,50 €;01.02.2024;Köln
008;-3,25 €;25.03.2024;São Paulo, SP
010;;31.12.2023;Zürich
"""
AMERICAN = """\
ID , amount, opened, city
007, "$1,250.50", 2/1/2024, Köln
008, ($3.25), 3/25/2024, "São Paulo, SP"
010, N/A, 12/31/2023, Zürich
"""
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "semicolons and decimal commas": GERMAN.encode("cp1252"),
    "Excel's hint": f"sep=;\n{GERMAN}".encode(),
    "typed by hand": AMERICAN.encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "a title": f"Loans, spring\nExported today,,,\n\n{CLEAN}".encode(),
    "totals and a note": f"{CLEAN}Total,1247.25,,\n\nSource: the bank\n".encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
}


def read(content, name="t.csv", **data):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    pool = Pool(Data(pool=name, **{"id": "id", **data}))
    return [(item, pool.x(row)) for row, item in enumerate(pool.items)]


@pytest.mark.parametrize("large", [0, delimited.LARGE_BYTES])
@pytest.mark.parametrize("form", SAVED)
def test_every_spelling_reads_as_the_clean_one(form, large, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_BYTES", large)
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "jsonl"])
def test_other_formats(ending):
    frame = pd.DataFrame([{"id": item, **x} for item, x in EXPECTED])
    if ending == "jsonl":
        frame.to_json("t.jsonl", orient="records", lines=True)
    frame["opened"] = pd.to_datetime(frame["opened"])
    if ending == "parquet":
        frame.to_parquet("t.parquet")
    if ending == "xlsx":
        frame.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
        book = openpyxl.load_workbook("t.xlsx")
        book.active["A1"] = "Loans"
        book.create_sheet("Notes", 0)["A1"] = "See the next sheet"
        book.save("t.xlsx")
    assert read(None, f"t.{ending}") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_short_file_keeps_its_signs(encoding):
    rows = read("id,note\n7,plain text here\n1,Köln\n2,€5\n".encode(encoding))
    assert [x["note"] for _, x in rows[1:]] == ["Köln", "€5"]


def test_one_column_of_text_with_commas():
    rows = read('text\n"Hi, you"\nsee you; soon\nok then\n', id=None)
    assert [x["text"] for _, x in rows] == ["Hi, you", "see you; soon", "ok then"]


def test_categories_are_suggested_only_for_a_column_that_need_not_hold_numbers():
    typos = as_table(pd.DataFrame({"yield": [*map(str, range(30)), "no reaction"]}), "plate")
    with pytest.raises(ww.WorthwhileError, match="list it under `categories`"):
        type_columns(typos, {"yield": None})
    with pytest.raises(ww.WorthwhileError, match=r"not a number\. Correct it or leave it blank\.$"):
        type_columns(typos, {"yield": "number"})


def test_a_few_levels_such_as_3_plus_are_categories():
    rows = "".join(f"{n},{n % 3 if n else '3+'}\n" for n in range(30))
    assert read("id,doors\n" + rows)[0] == ("0", {"doors": "3+"})


@pytest.mark.parametrize(
    ("content", "message", "settled_by", "value"),
    [
        ("id;a\n1;1.234\n2;2.500\n", "line 2, column 'a'.*decimal", {"decimal": ","}, 1234),
        (
            "id,a\n1,01/02/2024\n2,03/04/2024\n",
            "line 2.*day_first",
            {"day_first": True},
            "2024-02-01",
        ),
    ],
)
def test_an_ambiguous_spelling_is_refused_until_it_is_settled(content, message, settled_by, value):
    with pytest.raises(ww.WorthwhileError, match=message):
        read(content)
    assert read(content, **settled_by)[0][1]["a"] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,a\n", "no rows"),
        ("id,a\n1,x\n\n1,y\n", "line 4, column 'id': the id '1' is also on line 2"),
        ("id,a\n1,x\n,y\n", "line 3, column 'id': the id is blank"),
        ("ids,a\n1,x\n", "no column 'id'.*Did you mean 'ids'"),
        ("id,a,a\n1,2,3\n", "2 columns are named 'a'"),
        ("id,a\n1,x\n2,y,z\n3,x\n4,x\n5,x\n", "line 3: 3 cells under 2"),
        ('id,a\n1,x\n2,"y\n3,x\n', "line 3.*quotation"),
        ("1,2.5\n2,3.5\n", "header"),
        (
            "id,a\n" + "".join(f"{n},{n}\n" for n in range(30)) + "x,1O\n",
            "line 32.*'1O' is not a number",
        ),
    ],
)
def test_a_bad_table_names_the_place(content, message):
    with pytest.raises(ww.WorthwhileError, match=f"t.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.jsonl", "t.xls"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(ww.WorthwhileError, match=name):
        read(CLEAN, name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(table, limit, 2)
    with pytest.raises(ww.WorthwhileError, match="limit"):
        read(CLEAN)
