"""An answer stays with its row, or the match is refused."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import PAYOFF, TRUTH, loans

import worthwhile as ww
from worthwhile.beliefs import Categorical
from worthwhile.io.spellings import is_same_cell, is_same_id

SAVERS = {
    "a.csv": lambda rows, name: rows.to_csv(name, index=False),
    "b.csv": lambda rows, name: rows.to_csv(
        name, index=False, sep=";", decimal=",", encoding="cp1252", date_format="%d.%m.%Y"
    ),
    "c.tsv": lambda rows, name: rows.to_csv(name, index=False, sep="\t", float_format="%.15g"),
    "d.xlsx": lambda rows, name: rows.to_excel(name, index=False),
    "e.parquet": lambda rows, name: rows.to_parquet(name),
}
COLUMNS = {
    "region": lambda rng, n: rng.choice(["north", "south", "Köln"], n),
    "metal": lambda rng, n: rng.choice(["CO", "Co"], n),
    "doors": lambda rng, n: rng.integers(2, 5, n),
    "amount": lambda rng, n: rng.normal(size=n) * 1e3,
    "opened": lambda rng, n: (
        pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9, size=n), "D")
    ),
    "clerk": lambda rng, n: rng.choice(["Ann", "Bo"], n),
    "pool": lambda rng, n: rng.integers(3, size=n),
}
HIDDEN = ("clerk", "pool")


@dataclass(frozen=True)
class Even:
    """A belief that costs nothing to fit."""

    outcomes: tuple = ("good", "bad")

    def update(self, observations):
        return self

    def predict(self, x):
        return Categorical(self.outcomes, np.full((len(x), 2), 0.5))


def study_of(pool, ledger="a.db", belief=None, decision=(), **data):
    return ww.Study(
        data={"pool": pool, **data},
        decision={"payoff": PAYOFF, **dict(decision)},
        belief=belief or Even(),
        sources={"me": {"cost": 1}},
        ledger=ledger,
    )


def settled(pool, **keys):
    """The answer that each position of the pool is decided on."""
    with study_of(pool, **keys) as study:
        decided = study.decide().reset_index(drop=True).query("labelled")
    return {row: "bad" if p else "good" for row, p in decided["p_bad"].items()}


def answer(pool, answers, **keys):
    """Give these positions of the pool these answers."""
    with study_of(pool, **keys) as study:
        items = study.decide().index[[*answers]]
        study.add(pd.DataFrame({"item": items, "answer": answers.values()}))


def changed(rows, data, rng):
    """The rows after a drawn mix of sorting, recasing and renaming, and each column's new name."""
    names = {name: name for name in rows}
    for step in data.draw(
        st.lists(
            st.sampled_from(["shuffle", "sort", "case", "header", "rename", "order"]), max_size=4
        )
    ):
        name = data.draw(st.sampled_from([*names]))
        if step == "shuffle":
            rows = rows.iloc[rng.permutation(len(rows))]
        elif step == "sort":
            rows = rows.sort_values(name, kind="stable", ascending=bool(rng.integers(2)))
        elif step == "order":
            rows = rows[[*rng.permutation([*rows])]]
        elif step == "case" and name in ("region", "clerk", "key"):
            rows = rows.assign(**{name: rows[name].str.upper()})
        elif step in ("header", "rename"):
            names[name] = name.upper() if step == "header" else f"{rng.choice(['a', 'z'])} {name}"
    return rows.rename(columns=names), names


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    data=st.data(), seed=st.integers(0, 999), has_id=st.booleans(), file=st.sampled_from([*SAVERS])
)
def test_an_answer_stays_with_its_row_or_the_pool_is_refused(data, seed, has_id, file):
    rng, count = np.random.default_rng(seed), data.draw(st.sampled_from([4, 12, 40]))
    names = data.draw(
        st.lists(st.sampled_from([*COLUMNS]), min_size=2, unique=True).filter(
            lambda own: {*own} - {*HIDDEN}
        )
    )
    rows = pd.DataFrame({name: COLUMNS[name](rng, count) for name in names})
    if has_id:
        rows.insert(0, "key", [f"k{n}" for n in range(count)])
    answers = {
        int(n): str(rng.choice(["good", "bad"]))
        for n in rng.choice(count, rng.integers(1, count), replace=False)
    }
    ledger = Path(tempfile.mkdtemp(dir="."), "a.db")

    def keys(name_of):
        hidden = [name_of[name] for name in names if name in HIDDEN]
        return {"id": name_of["key"] if has_id else None, "ignore": hidden, "ledger": ledger}

    answer(rows, answers, **keys({name: name for name in rows}))
    later, name_of = changed(rows, data, rng)
    SAVERS[file](later, file)
    try:
        found = settled(file, **keys(name_of), decimal="," if file == "b.csv" else ".")
    except ww.WorthwhileError:
        assert not has_id
        assert any(old != new.lower() for old, new in name_of.items())  # only a rename excuses it
    else:
        # Rows that were the same in every cell cannot be told apart, by anyone.
        cells = [*map(tuple, rows.astype(str).to_numpy())]
        expected = sorted((cells[row], own) for row, own in answers.items())
        assert sorted((cells[later.index[row]], own) for row, own in found.items()) == expected
    shutil.rmtree(ledger.parent)


def test_a_renamed_column_is_followed_where_its_values_prove_it():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"shop": np.arange(300) // 2, "size": rng.choice(50, 300)}
    ).drop_duplicates()
    answers = dict.fromkeys(range(0, 40, 5), "bad")
    answer(rows, answers)
    later = rows.rename(columns={"size": "area"})[::-1]
    assert {len(rows) - 1 - row for row in settled(later)} == {*answers}


def test_a_renamed_column_that_alone_tells_rows_apart_is_refused_and_named():
    rows = pd.DataFrame({"region": [*"nnss"], "amount": [100, 9000, 200, 8000]})
    answer(rows, {0: "good", 1: "bad"})
    later = rows.iloc[[1, 3, 2, 0]].assign(amount=lambda own: own["amount"] * 1.1)
    with pytest.raises(ww.WorthwhileError, match="known by the column 'amount'"):
        settled(later.rename(columns={"amount": "euros"}))
    assert settled(rows[::-1], ignore=["amount"]) == {3: "good", 2: "bad"}


def test_the_only_column_can_be_renamed():
    rows = pd.DataFrame({"text": ["win a prize", "see you", "call me"]})
    answer(rows, {0: "bad"})
    assert settled(rows[::-1].rename(columns={"text": "message"})) == {2: "bad"}


def test_an_edited_ignored_cell_of_a_twin_is_taken_only_while_nothing_has_moved():
    rows = pd.DataFrame({"x": [0, *range(59)], "note": [f"n{n}" for n in range(60)]})
    answer(rows, answers := {1: "bad", 20: "good", 30: "good"}, ignore=["note"])
    rows.loc[1, "note"] = "checked"
    assert settled(rows, ignore=["note"]) == answers
    with pytest.raises(ww.WorthwhileError, match="could be any of the rows '59', '60'"):
        settled(rows[::-1], ignore=["note"])


def test_ids_that_a_spreadsheet_has_changed_match_in_a_pool_and_in_an_added_table():
    ids = ["007", "AbC", "1-2", "123456789012345678", "123456789012345999", "987654321098"]
    rows = pd.DataFrame({"id": ids, "x": [1.2345, 2, 3, 4, 5, 6]})
    saved = ["7", "abc", "02-Jan", "1.23457E+17", "123456789012345000", "9.87654E+11"]
    with study_of(rows, id="id") as study:
        with pytest.raises(ww.WorthwhileError, match="could be any of the ids"):
            study.add(pd.DataFrame({"id": saved[3:4], "answer": "bad"}))
        study.add(rows.assign(id=saved, x=rows["x"].round(2), answer="bad"))
        assert study.answers()["item"].tolist() == ids
        assert study.ask(force=True) == []
    assert len(settled(rows.assign(id=["7", "ABC", *ids[2:]]), id="id")) == 6


def test_a_new_id_that_only_resembles_one_in_the_pool_is_a_new_row():
    with study_of(pd.DataFrame({"id": ["007"], "x": [1]}), id="id") as study:
        study.add(pd.DataFrame({"id": ["7"], "x": [2], "answer": "bad"}))
        assert (study.answers()["item"].item(), study.decide()["labelled"].item()) == ("7", False)


@pytest.mark.parametrize(
    ("written", "item"),
    [
        ("8", "007"),
        ("100000000000", "100000000001"),
        ("2024-05-01", "2024-01-05"),
        ("1.2E+17", "9" * 18),
    ],
)
def test_other_ids_are_not_the_same(written, item):
    assert not is_same_id(written, item)


@pytest.mark.parametrize(
    ("written", "cell", "is_same"),
    [
        ("1.250,50 €", 1250.5, True),
        ("0.33", 1 / 3, True),
        ("12%", 0.12, True),
        ("2/1/2024 9:30", "2024-02-01 09:30:00", True),
        ("'=1+1", "=1+1", True),
        ("S?o Paulo", "São Paulo", True),
        ("0", 0.4, False),
        ("2024-01-02", "2024-02-01", False),
        ("да?", "нет?", False),
        ("???", "нет", True),
        ("", "north", False),
    ],
)
def test_what_saving_again_can_do_to_a_cell(written, cell, is_same):
    assert is_same_cell(written, cell) is is_same


@pytest.mark.parametrize("id_", ["loan", None])
@pytest.mark.parametrize("accuracy", [1.0, 0.95])
def test_in_a_rolling_pool_rows_may_leave_and_are_still_learned_from(id_, accuracy):
    def opened(rows, **data):
        return ww.Study(
            data={"pool": rows.drop(columns=["risk", *["loan"] * (not id_)]), "id": id_, **data},
            decision={"payoff": PAYOFF, "uses": 1000},
            sources={"me": {"cost": 1, "accuracy": accuracy}},
            ledger="a.db",
        )

    old, new = loans()[:40], loans()[38:]
    known = old.drop(columns=[] if id_ else "loan").rename(columns={"risk": "answer"})
    with opened(old) as study:
        (query,) = study.ask(force=True)
        known = known.drop(index=int(query.item) - 1).assign(source="me")
        study.add(known)
    with opened(new) as study, pytest.raises(ww.WorthwhileError, match="rolling = true"):
        study.decide()
    with opened(new, rolling=True) as study:
        assert [own.id for own in study.pending()] == [query.id]
        study.tell(query.id, TRUTH[f"{int(query.item):03}"])
        study.add(known)  # again, which is harmless
        decided = study.decide()
        assert (study.status().observations, study.ask(force=True)[0].id) == (40, "q41")
    assert decided["labelled"].tolist() == [True] * 2 + [False] * 80
    assert ((decided["p_bad"] > 0.5).to_numpy() == (new["risk"] == "bad")).mean() > 0.8


def test_rows_from_outside_follow_a_recased_header_and_warn_of_a_renamed_one():
    def opened(rows):
        keys = {"pool": rows, "id": "loan", "ignore": "risk"}
        return ww.Study(
            data=keys, decision={"payoff": PAYOFF}, sources={"me": {"cost": 1}}, ledger="a.db"
        )

    with opened(loans()) as study:
        study.add(loans(30, seed=5).drop(columns="loan").rename(columns={"risk": "answer"}))
        before = study.decide()
    with opened(loans().rename(columns=str.upper)) as study:
        pd.testing.assert_frame_equal(study.decide(), before)
    with opened(loans().rename(columns={"debt": "owed"})) as study:
        assert any("'debt'" in warning for warning in study.status().warnings)


def bench_of(rows, **keys):
    keys = {"sources": {"lab": {"cost": 1}}, "belief": {"range": [0, 100]}, **keys}
    return ww.Study(kind="optimize", data={"pool": rows}, ledger="b.db", **keys)


def test_results_follow_their_candidates_through_sorting_and_recasing():
    rows = pd.DataFrame(
        {"solvent": ["water", "ethanol", "acetone"] * 2, "heat": [40.0] * 3 + [60.0] * 3}
    )
    log = rows[1:3].assign(y=[10, 20])
    with bench_of(rows) as study:
        study.add(log)
    later = (
        rows[::-1].assign(solvent=lambda own: own["solvent"].str.title()).rename(columns=str.upper)
    )
    with bench_of(later) as study:
        assert study.answers()[["item", "answer"]].to_numpy().tolist() == [["5", 10], ["4", 20]]
        assert study.add(log) == ["q1", "q2"]
        assert {query.item for query in study.ask(6, force=True)} == {"1", "2", "3", "6"}


def test_levels_that_differ_only_in_letter_case_stay_apart(caplog):
    rows = pd.DataFrame(
        {"solvent": ["c1ccccc1", "C1CCCCC1", "water", "Water"], "heat": [1, 2, 3, 4]}
    )
    with bench_of(rows) as study:
        asked = {query.item: query.x["solvent"] for query in study.ask(4, force=True)}
    assert asked == {"1": "c1ccccc1", "2": "C1CCCCC1", "3": "water", "4": "water"}
    assert "'c1ccccc1', 'C1CCCCC1' differ only in letter case" in caplog.text

    lab = {"lab": {"cost": 'where(metal == "Co", 9, 1)'}}
    study = ww.Study(space={"metal": ["CO", "Co"]}, belief={"range": [0, 1]}, sources=lab)
    assert {query.x["metal"]: query.cost for query in study.ask(2, force=True)} == {
        "CO": 1,
        "Co": 9,
    }
    with pytest.raises(ww.WorthwhileError, match="Choose from 'CO', 'Co'"):
        study.tell("q1", 1, at={"metal": "co"})


def test_equal_sentences_keep_an_answer_each_when_the_text_is_reordered():
    def opened(*lines):
        Path("c.txt").write_text("\n".join(lines))
        keys = {"decision": {"error_cost": 1}, "sources": {"a": {"cost": 0}}, "ledger": "c.db"}
        return ww.Study(kind="annotate", data={"pool": "c.txt"}, **keys)

    with opened("go", "go", "stop") as study:
        study.add(pd.DataFrame({"item": [1, 2], "answer": ["VERB", "NOUN"]}))
    with opened("new", "stop", "go", "go") as study:
        assert study.answers()["item"].tolist() == ["3", "4"]
        assert study.decide().query("labelled")["action"].tolist() == ["VERB", "NOUN"]


def test_a_recoded_column_is_named_and_a_rolling_pool_warns_of_it():
    rows = loans(30).drop(columns=["loan", "risk"])
    answer(rows, dict.fromkeys(range(4), "bad"))
    recoded = rows.assign(region=rows["region"].str[0])
    with pytest.raises(ww.WorthwhileError, match="differs from it only in 'region'"):
        settled(recoded)
    for pool, count in ((recoded, 1), (rows[4:], 0)):
        warnings = study_of(pool, rolling=True).status().warnings
        assert sum("only in 'region'" in own for own in warnings) == count


def test_the_same_rows_under_other_ids_are_warned_of(caplog):
    rows = loans(30).drop(columns="risk")
    answer(rows, dict.fromkeys(range(4), "bad"), id="loan")
    renumbered = rows.assign(loan="L" + rows["loan"])
    assert "only in 'loan'" in study_of(renumbered, id="loan", rolling=True).status().warnings[0]
    study_of(rows, id="loan").add(renumbered[:4].assign(answer="bad"))
    assert "4 rows have ids that the pool lacks" in caplog.text
