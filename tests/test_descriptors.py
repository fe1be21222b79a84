"""Categories with descriptors, and molecules."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import worthwhile as ww
from worthwhile.io.descriptors import Descriptors

ALCOHOLS = {f"C{n}": "C" * n + "O" for n in range(1, 9)}
SUGARS = {
    "glycol": "OCCO",
    "glycerol": "OCC(O)CO",
    "erythritol": "OCC(O)C(O)CO",
    "xylitol": "OCC(O)C(O)C(O)CO",
}
MOLECULES = pd.DataFrame((ALCOHOLS | SUGARS).items(), columns=["name", "smiles"])
LIGANDS = pd.DataFrame({"ligand": [*"ABCDEFGH"], "angle": np.linspace(110, 180, 8)})


def study(**keys):
    return ww.Study(
        kind="optimize", belief={"range": [0, 100]}, sources={"lab": {"cost": 1}}, **keys
    )


@pytest.mark.parametrize("columns", [1, 5, 30])
def test_levels_are_as_far_apart_on_average_as_plain_ones_in_any_units(columns):
    numbers, codes = np.random.default_rng(0).normal(size=(20, columns)), np.arange(20.0)
    found = Descriptors.of(numbers, [np.eye(4)[np.arange(20) % 4]])
    gaps = found.gaps(codes, codes).sum(axis=0)
    assert gaps.sum() / (20 * 19) + found.identity == pytest.approx(1)
    rescaled = Descriptors.of(1e6 * numbers + 3, [np.eye(4)[np.arange(20) % 4]])
    assert rescaled.gaps(codes, codes).sum(axis=0) == pytest.approx(gaps)


def test_an_untried_level_is_judged_by_those_like_it():
    def forecasts(entry):
        own = study(space={"ligand": entry})
        own.add(pd.DataFrame({"ligand": [*"ACDEFH"], "y": [10, 30, 40, 50, 60, 80]}))
        return own.decide(pd.DataFrame({"ligand": ["B", "G"]}))["y_mean"].tolist()

    assert forecasts({"table": LIGANDS}) == pytest.approx([20, 70], abs=10)
    assert np.ptp(forecasts([*LIGANDS["ligand"]])) < 1e-6


@pytest.mark.parametrize(
    ("keys", "column"),
    [
        ({"space": {"name": {"table": MOLECULES}}}, "name"),
        ({"data": {"pool": MOLECULES, "smiles": "SMILES", "ignore": "name"}}, "smiles"),
        (
            {"data": {"pool": MOLECULES[["name"]][::-1]}, "space": {"name": {"table": MOLECULES}}},
            "name",
        ),
    ],
)
def test_an_untried_molecule_is_judged_by_those_like_it(keys, column):
    own, held_out = study(**keys), [4, 10]
    own.add(MOLECULES[[column]].assign(y=[*[20] * 8, 50, 65, 75, 85]).drop(held_out))
    pentanol, erythritol = own.decide(MOLECULES.loc[held_out, [column]])["y_mean"]
    assert pentanol < 30 < 55 < erythritol


def test_the_sheet_shows_names_and_no_hidden_results(cli):
    MOLECULES.assign(truth=range(12)).to_csv("pool.csv", index=False)
    data = '[data]\npool = "pool.csv"\nsmiles = ["smiles"]\nignore = ["name", "truth"]'
    Path("s.toml").write_text(f'kind = "optimize"\n{data}\n[sources.lab]\ncost = 1')
    cli("ask", "s.toml", "-n", 2, "--out", "todo.csv")
    sheet = pd.read_csv("todo.csv")
    assert [*sheet] == ["id", "item", "source", "answer", "name", "smiles"]
    assert sheet["name"].map(ALCOHOLS | SUGARS).tolist() == sheet["smiles"].tolist()
    sheet.assign(answer=[1, 2]).to_csv("todo.csv", index=False)
    assert cli("tell", "s.toml", "--file", "todo.csv").out == "Recorded 2 answers.\n"


def test_a_table_of_levels_is_found_beside_the_study_file_as_people_save_it():
    Path("lab").mkdir()
    Path("lab/ligands.csv").write_text("Our ligands\n\nLigand;Angle\nA;110,5\nB;150,5\n\nC;180\n")
    Path("lab/s.toml").write_text(
        '[space]\nligand = { table = "ligands.csv" }\n[sources.a]\ncost = 1'
    )
    assert {query.x["ligand"] for query in ww.Study.open("lab/s.toml").ask(5)} == {*"ABC"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"table": MOLECULES.replace("CCO", "C(C")},
            "row 2, column 'smiles': 'C\\(C' is not a SMILES",
        ),
        ({"table": MOLECULES.replace("CCO", "CC O")}, "'CC O' is not a SMILES"),
        ({"table": LIGANDS.replace(120.0, np.nan)}, "row 2: 'B' has no 'angle'"),
        ({"table": LIGANDS.replace("B", "A")}, "row 2: 'A' is listed twice"),
        ({"table": LIGANDS[["ligand"]]}, "needs descriptors"),
        ({"table": "none.csv"}, "none.csv"),
    ],
)
def test_a_bad_table_of_levels_is_refused(keys, message):
    with pytest.raises(ww.WorthwhileError, match=message):
        study(space={"ligand": keys})


def test_a_pools_bad_molecules_and_levels_are_refused(monkeypatch):
    with pytest.raises(
        ww.WorthwhileError, match="the ligand 'Z' has no row, and so no descriptors"
    ):
        study(
            data={"pool": pd.DataFrame({"ligand": [*"AZ"]})}, space={"ligand": {"table": LIGANDS}}
        )
    with pytest.raises(ww.WorthwhileError, match="row 3, column 'm': 'c1cc' is not a SMILES"):
        study(data={"pool": pd.DataFrame({"m": ["C", "C", "c1cc"]}), "smiles": "m"})
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(ww.WorthwhileError, match="needs the extra `chem`"):
        study(space={"name": {"table": MOLECULES}})


def test_the_levels_are_in_the_inputs_column_wherever_that_is():
    own = study(space={"ligand": {"table": LIGANDS[["angle", "ligand"]]}})
    assert own.ask(force=True)[0].x["ligand"] in {*LIGANDS["ligand"]}


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 120"])
def test_text_among_a_descriptors_numbers_is_refused(cell):
    Path("ligands.csv").write_text(f"ligand,angle\nA,110\nB,{cell}\nC,130\nD,145\n")
    with pytest.raises(ww.WorthwhileError, match=r"line 3.*is not a number"):
        study(space={"ligand": {"table": "ligands.csv"}})


def test_a_campaigns_other_levels_are_named():
    belief = {"range": [0, 100], "start_from": pd.DataFrame({"ligand": ["A", "B."], "y": [1, 2]})}
    own = ww.Study(space={"ligand": [*"AB"]}, belief=belief, sources={"lab": {"cost": 1}})
    assert "has the ligand 'B.', which this study lacks" in own.status().warnings[0]
