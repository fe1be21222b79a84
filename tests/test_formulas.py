import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import worthwhile as ww
from worthwhile.io.formulas import parse_formula

COLUMNS = {
    "a": np.array([1.0, 4.0]),
    "P3HT content (%)": np.array([10.0, 20.0]),
    "y": np.array([2.0, 3.0]),
    "note": np.array(["Two words", ""], dtype=object),
}


def value(source):
    return parse_formula(source, COLUMNS, "cost")(COLUMNS, 2).tolist()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("1 + 2 * a ^ 2", [3, 33]),
        ("=sqrt(A)", [1, 2]),
        ("`P3HT content (%)` / `y`", [5, 20 / 3]),
        ("where(0 < a < 2 or not a, 7, max(a, 1, 5))", [7, 5]),
        ("words(note) + length(note) + 100 * missing(note)", [11, 100]),
        ("(note == 'two WORDS') + (note != 'a^b')", [2, 1]),
        ("9 ^ 9 ^ 9 ^ 9", [np.inf, np.inf]),
    ],
)
def test_values(source, expected):
    assert value(source) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a.tofile('written')", "may hold only"),
        ("open('written', 'w')", "no function 'open'"),
        ("[x for x in a]", "may hold only"),
        ("a[0]", "may hold only"),
        ("(lambda: 1)()", "may hold only"),
        ("exp(a, out=a)", "may hold only"),
        ("exp(a, a)", "cannot work out"),
        ("'x' * 10 ^ 9", "cannot work out"),
        ("a; a", "cannot read"),
        ("y + 1", "write `y`"),
        ("notes", "Did you mean 'note'"),
        ("-" * 500 + "a", "nest"),
        ("a + " * 900 + "a", "2,000 characters"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(ww.WorthwhileError, match=f"^cost: .*{message}"):
        value(source)
    assert not Path("written").exists()
    assert COLUMNS["a"].tolist() == [1, 4]


PIECES = ["a", "note", "`y`", "2", "1e999", "'x'", "(", ")", ",", "-", "^", "==", "round(", "min("]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join))
def test_any_formula_gives_a_number_for_each_row_or_a_clear_error(source):
    with contextlib.suppress(ww.WorthwhileError):
        assert np.shape(value(source)) == (2,)
