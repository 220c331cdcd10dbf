"""Tables as a laboratory has them: without formulas, with SMILES, classes, conditions and units."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from qmml_teach import RidgeRegression
from qmml_teach.datasets import read_table
from qmml_teach.representations import CompositionFeatures, parse_formula


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, *arguments, **options):
        (tmp_path / "lab.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "lab.csv", *arguments, **options)

    return write_and_read


def test_a_table_needs_no_formula(read):
    text = "Runs of May\nT (K);solvent;yield\n300;water;0,5\n350;ethanol;0,75\n"
    with pytest.raises(ValueError, match="formula=None"):
        read(text, "yield")
    table = read(text, "yield", formula=None).table
    assert table.to_dict("list") == {
        "yield": [0.5, 0.75],
        "T (K)": [300, 350],
        "solvent": ["water", "ethanol"],
    }


def test_smiles_are_molecules_and_never_formulas(read):
    text = "molecule,bp\nCO,338\nC1CCCCC1,354\nc1ccccc1,353\nCC(=O)O,391\n"
    assert read(text, "bp", smiles="molecule").table["formula"].tolist() == [
        "CH4O",
        "C6H12",
        "C6H6",
        "C2H4O2",
    ]
    with pytest.raises(ValueError, match="holds SMILES"):
        read(text, "bp", formula="molecule", skip_bad=True)
    assert read("formula,y\nCO,1\nPdD0.8,2\n", "y").table["formula"].tolist() == ["CO", "PdD0.8"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("BCC FCC BCC bcc", ["BCC", "FCC", "BCC", "BCC"]), ("TRUE FALSE true TRUE", [True, False, True, True])],
)
def test_a_target_may_be_a_class(read, cells, labels):
    text = "formula,phase\n" + "".join(f"Fe,{cell}\n" for cell in cells.split())
    assert read(text, "phase").table["phase"].tolist() == labels


def test_a_word_among_numbers_makes_no_classes(read):
    with pytest.raises(ValueError, match="row 3.*'metal'"):
        read("formula,gap\nSi,1.1\nFe,metal\n", "gap")


@pytest.mark.parametrize(("header", "name"), [("Eg/eV", "Eg"), ("gap （eV）", "gap")])
def test_a_unit_in_the_header(read, header, name):
    assert read(f"formula,{header}\nSi,1.1\n", name).units == {name: "eV"}


def test_a_column_of_units_brings_the_values_to_one(read):
    data = read("formula,gap,unit\nSi,1.12,eV\nGe,670,meV\nGaAs,1.42,eV\n", "gap")
    assert data.table["gap"].tolist() == pytest.approx([1.12, 0.67, 1.42]) and data.units == {"gap": "eV"}
    with pytest.raises(ValueError, match="eV.*nm|nm.*eV"):
        read("formula,gap,unit\nSi,1.12,eV\nGe,1850,nm\n", "gap")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Y Ba 2 Cu 3 O 7", "YBa2Cu3O7"),
        ("Ba 0.6 K 0.4 Fe 2 As 2", "Ba0.6K0.4Fe2As2"),
        ("Fe(III)2O3", "Fe2O3"),
    ],
)
def test_a_formula_is_read_as_meant(typed, meant):
    assert parse_formula(typed) == parse_formula(meant)


@pytest.mark.parametrize(
    "typed", ["ITO", "Al2O3.2SiO2", "C1CCCCC1", "Fe (BCC)", "Al 6061", "SS316", "CsPbBr3 NCs"]
)
def test_what_only_looks_like_a_formula_is_refused(typed):
    with pytest.raises(ValueError, match=re.escape(typed)):
        parse_formula(typed)


def test_conditions_and_categories_reach_a_model(read):
    rng = np.random.default_rng(0)
    x, T, film = rng.integers(1, 10, 40), rng.integers(4, 300, 40), rng.random(40) < 0.5
    columns = {"formula": [f"Si{n}Ge{10 - n}" for n in x], "T": T, "form": np.where(film, "film", "bulk")}
    table = read(pd.DataFrame(columns | {"y": x / 20 - T / 1000 + film / 5}).to_csv(index=False), "y").table
    with pytest.raises((ValueError, TypeError), match="ColumnTransformer"):
        CompositionFeatures().fit_transform(table[["formula", "T"]])
    parts = [
        ("what", CompositionFeatures("fractions"), "formula"),
        ("how", OneHotEncoder(), ["form"]),
        ("when", "passthrough", ["T"]),
    ]
    model = make_pipeline(ColumnTransformer(parts), RidgeRegression(1e-9)).fit(table[:30], table["y"][:30])
    assert model.predict(table[30:]) == pytest.approx(table["y"][30:].to_numpy(), abs=1e-5)


def test_a_unit_reaches_past_an_error_bar_but_not_past_another_quantity(read):
    table = read("formula,gap,error,unit\nSi,1.12,0.01,eV\nGe,670,10,meV\n", "gap").table
    assert table[["gap", "error"]].to_numpy() == pytest.approx(np.array([[1.12, 0.01], [0.67, 0.01]]))
    with pytest.raises(ValueError, match="those of 'gap' or of 'T'"):
        read("formula,gap,T,unit\nSi,1.12,300,eV\nGe,670,4,meV\n", "gap")


def test_concentrations_are_no_lengths(read):
    data = read(
        "smiles,Standard Value,Standard Units\nCCO,10,nM\nCCN,2,uM\nCC,500,pM\n",
        "Standard Value",
        smiles="smiles",
    )
    assert data.table["Standard Value"].tolist() == [10, 2000, 0.5] and data.units == {"Standard Value": "nM"}


@pytest.mark.parametrize(
    "last", [["Average", "SD"], ["Mean", "Min", "Max"], ["Avg"], ["SD"], ["Total", "St. dev."]]
)
def test_rows_that_sum_up_are_no_data(read, last):
    text = "run,T,yield\n1,80,40\n2,90,60\n" + "".join(f"{name},85,50\n" for name in last)
    assert read(text, "yield", formula=None, skip_bad=True).table["yield"].tolist() == [40, 60]


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_table_reads_alike_with_and_without_quotes(read, seed):
    rng = np.random.default_rng(seed)
    kinds = [["0.25", "-1.5e-3", "1.234"], ["0.1", "", " 2.5 "], ["007", "12"], ["1", "2"], ["1.0", "3.0"]]
    kinds += [["0.5", "n/a"], ["0.5", "inf"], ["12E3", "5"], ["a b", "NA", ""], ["True", "False"], [""]]
    columns = [rng.choice(kinds[k], 12) for k in rng.integers(len(kinds), size=14)]
    rows = zip(rng.choice(["Si", "GaAs", "Qq"], 12), rng.choice(["1.5", "0.25", "?"], 12), *columns)
    text = "formula,y," + ",".join(f"x{k}" for k in range(14)) + "\n\n" + "\n".join(map(",".join, rows))
    quick, plain = (read(f"{text}\n{end}", "y", skip_bad=True) for end in ("", '""'))
    pd.testing.assert_frame_equal(quick.table, plain.table)
    assert quick.skipped == plain.skipped


@pytest.mark.parametrize(("long", "short"), [(0, 1), (1, 0), (1, 2)])
def test_a_long_row_does_not_hide_a_short_one_in_a_wide_table(read, long, short):
    rows = ["Si" + ",0.25" * (11 + (k == long) - (k == short)) for k in range(4)]
    data = read("\n".join(["formula," + ",".join("abcdefghijk"), *rows]), "a", skip_bad=True)
    assert len(data) == len(data.skipped) == 2


@pytest.mark.parametrize("space", ["", " ", "\xa0"])
def test_a_blank_row_in_a_wide_table_is_ignored(read, space):
    rows = ["formula," + ",".join("abcdefghij"), "Si" + ",0.5" * 10, f"{space}," * 10, "Ge" + ",0.25" * 10]
    assert read("\n".join(rows), "a").table["j"].tolist() == [0.5, 0.25]
