import joblib
import numpy as np
import pandas as pd
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from qmml_teach import GaussianProcess, KernelRidgeCV, RidgeRegression, predict_with_checks
from qmml_teach.datasets import read_structures, read_table
from qmml_teach.representations import CompositionFeatures, ManyBodyHistogram, MoleculeFeatures

ALLOYS, GAPS = [f"Si{n}Ge{20 - n}" for n in range(4, 16)], np.arange(4, 16) / 20


def alloy_model(repeats=1):
    return make_pipeline(CompositionFeatures("fractions"), RidgeRegression(1e-9)).fit(
        ALLOYS * repeats, np.tile(GAPS, repeats)
    )


@pytest.mark.parametrize("key", ["inputs", "formulas"])  # the second is in models saved with format 1
@pytest.mark.parametrize("repeats", [1, 8])
def test_only_strangers_are_flagged_even_with_replicates(key, repeats):
    saved = {"model": alloy_model(repeats), key: ALLOYS * repeats}
    table = predict_with_checks(saved, ["Si21Ge19", "Si", "SiC", "Qq2"])
    assert table["predicted"][:2].tolist() == pytest.approx([0.525, 1], abs=1e-5)
    assert table["far"].tolist() == [False, True, True, True]
    assert table["unseen"].tolist() == ["", "", "C", ""]
    assert table["refused"].astype(bool).tolist() == [False, False, False, True] and np.isnan(
        table["predicted"][3]
    )


def test_a_colleague_predicts_total_energies_for_a_folder(tmp_path):
    crystals = [bulk("Cu", a=a, cubic=k % 2 == 1) for k, a in enumerate(np.linspace(3.45, 3.8, 16))]
    per_atom = [EMT().get_potential_energy(atoms) / len(atoms) for atoms in crystals]
    model = make_pipeline(ManyBodyHistogram(per_atom=True), KernelRidgeCV()).fit(crystals, per_atom)
    joblib.dump({"model": model, "inputs": crystals, "per atom": True}, tmp_path / "model.joblib")
    (folder := tmp_path / "new").mkdir()
    new = {"big": bulk("Cu", a=3.7).repeat(3), "gold": bulk("Au"), "small": bulk("Cu", a=3.7)}
    for name, atoms in new.items():
        atoms.write(folder / f"{name}.cif")

    saved = joblib.load(tmp_path / "model.joblib")
    table = predict_with_checks(saved, read_structures(folder, None)).set_index("name")
    assert table["total"]["big"] == pytest.approx(27 * table["total"]["small"], rel=1e-4)
    assert table["predicted"]["small"] == pytest.approx(EMT().get_potential_energy(new["small"]), abs=2e-3)
    assert table["far"].to_dict() == {"big": False, "gold": True, "small": False}
    assert table["unseen"]["gold"] == "Au"


def test_a_condition_out_of_range_is_far():
    known = pd.DataFrame({"formula": ALLOYS * 3, "T": np.repeat([0.1, 0.2, 0.3], len(ALLOYS))})
    parts = ColumnTransformer(
        [("what", CompositionFeatures("fractions"), "formula")], remainder="passthrough"
    )
    saved = {"model": make_pipeline(parts, RidgeRegression()).fit(known, known["T"]), "inputs": known}
    new = pd.DataFrame({"T": [0.2, 3.0], "formula": ["SiGe", "SiGe"]})
    assert predict_with_checks(saved, new)["far"].tolist() == [False, True]
    with pytest.raises(ValueError, match=r"lack \['T'\]"):
        predict_with_checks(saved, new[["formula"]])


@pytest.mark.parametrize(("new", "cause"), [("SiGe", "single one"), ([], "nothing to predict")])
def test_bad_input_is_named(new, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        predict_with_checks({"model": alloy_model(), "inputs": ALLOYS}, new)
    with pytest.raises(ValueError, match="must be a dict"):
        predict_with_checks(alloy_model(), ALLOYS)


@pytest.mark.parametrize("container", [list, lambda smiles: pd.Series(smiles, name="smiles")])
def test_a_model_of_smiles_is_given_smiles(tmp_path, container):
    smiles = ["C" * n + end for n in range(1, 6) for end in ("O", "N")]
    model = make_pipeline(CountVectorizer(analyzer="char"), Ridge()).fit(smiles, list(map(len, smiles)))
    (tmp_path / "new.csv").write_text("smiles\nCCCO\nCCS\n")
    new = read_table(tmp_path / "new.csv", None, smiles="smiles")
    table = predict_with_checks({"model": model, "inputs": container(smiles)}, new)
    assert table["predicted"].tolist() == pytest.approx(model.predict(["CCCO", "CCS"]))
    assert table["unseen"].tolist() == ["", "S"]


def test_a_new_category_is_unseen():
    known = pd.DataFrame({"formula": ALLOYS, "form": ["film", "bulk"] * 6})
    parts = [
        ("what", CompositionFeatures("fractions"), "formula"),
        ("how", OneHotEncoder(handle_unknown="ignore"), ["form"]),
    ]
    model = TransformedTargetRegressor(make_pipeline(ColumnTransformer(parts), RidgeRegression())).fit(
        known, GAPS
    )
    new = pd.DataFrame({"formula": ["SiGe"] * 2, "form": ["film", "wire"]})
    assert predict_with_checks({"model": model, "inputs": known}, new)["unseen"].tolist() == ["", "form=wire"]


@pytest.mark.parametrize("as_table", [True, False])
def test_a_column_in_pascals_does_not_hide_a_fraction(as_table):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(0, 0.1, 200), rng.uniform(1e5, 1e9, 200), np.full(200, 300.0)])
    new = np.array([[0.05, 5e8, 300], [0.95, 5e8, 300], [0.05, 5e9, 300], [0.05, 5e8, 310]])
    X, new = (pd.DataFrame(rows, columns=["x", "p", "T"]) if as_table else rows for rows in (X, new))
    for model in (
        RidgeRegression(),
        GaussianProcess(per_column=True),
        HistGradientBoostingRegressor(max_iter=3),
    ):
        saved = {"model": model.fit(X, rng.normal(size=200)), "inputs": X}
        assert predict_with_checks(saved, new)["far"].tolist() == [False, True, True, True]


def test_a_classifier_gives_its_probabilities():
    classes = np.where(GAPS > 0.5, "wide", "narrow")
    model = make_pipeline(CompositionFeatures("fractions"), LogisticRegression(C=100)).fit(ALLOYS, classes)
    table = predict_with_checks({"model": model, "inputs": ALLOYS}, ["Si3Ge", "Qq", "SiGe3"])
    assert table["predicted"][[0, 2]].tolist() == ["wide", "narrow"]
    found = table[["probability narrow", "probability wide"]].to_numpy()
    assert (
        found[[0, 2]] == pytest.approx(model.predict_proba(["Si3Ge", "SiGe3"])) and np.isnan(found[1]).all()
    )


@pytest.mark.parametrize("bad", [None, np.nan, 7, "", "Qq2", ["Si"]], ids=repr)
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_formula_costs_no_good_one(bad, place):
    new = ["SiGe", "Si3Ge"]
    new.insert(place, bad)
    table = predict_with_checks({"model": alloy_model(), "inputs": ALLOYS}, new)
    assert table["predicted"].drop(place).tolist() == pytest.approx([0.5, 0.75], abs=1e-5)
    assert table["refused"].astype(bool).tolist() == table["far"].tolist() == [k == place for k in range(3)]


def test_a_bad_cell_of_a_table_costs_no_good_row():
    known = pd.DataFrame({"x": np.linspace(0, 1, 20), "T": np.linspace(1, 2, 20) ** 2})
    new = pd.DataFrame({"x": [0.5, "n/a", np.nan, np.inf, 0.2], "T": [2.25, 2, 2, 2, 1.44]})
    table = predict_with_checks({"model": RidgeRegression(1e-9).fit(known, known["x"]), "inputs": known}, new)
    assert table["predicted"][[0, 4]].tolist() == pytest.approx([0.5, 0.2], abs=1e-5)
    assert table["far"].tolist() == [False, True, True, True, False] and not any(table["unseen"][[0, 4]])


def test_a_model_that_takes_gaps():
    known = pd.DataFrame({"x": np.linspace(0, 1, 40), "T": [1, 2, np.nan, 3] * 10})
    saved = {"model": HistGradientBoostingRegressor(max_iter=3).fit(known, known["x"]), "inputs": known}
    new = pd.DataFrame({"x": [0.5, np.nan], "T": [np.nan, 2]})
    assert predict_with_checks(saved, new)["far"].tolist() == [False, True]


def test_an_ensemble_of_pipelines_and_a_search_on_three_rows():
    members = [(f"m{lam}", make_pipeline(CompositionFeatures("fractions"), Ridge(lam))) for lam in (1, 2)]
    saved = {"model": VotingRegressor(members).fit(ALLOYS, GAPS), "inputs": ALLOYS}
    assert predict_with_checks(saved, ["SiGe", "Si", "SiC"])["far"].tolist() == [False, True, True]
    search = GridSearchCV(members[0][1], {"ridge__alpha": [1]}, cv=3, scoring="neg_mean_absolute_error")
    saved = {"model": search.fit(ALLOYS[:3], GAPS[:3]), "inputs": ALLOYS[:3]}
    assert predict_with_checks(saved, ["Si9Ge31", "Si"])["far"].tolist() == [False, True]


@pytest.mark.parametrize("bad", [None, np.nan, "C1CC"], ids=repr)
def test_a_bad_smiles_costs_no_good_one(bad):
    smiles = ["C" * n + "O" for n in range(1, 9)]
    model = make_pipeline(MoleculeFeatures(), RidgeRegression()).fit(smiles, np.arange(8.0))
    table = predict_with_checks({"model": model, "inputs": smiles}, [bad, "CCCO"])
    assert table["refused"].astype(bool).tolist() == [True, False]
    assert table["predicted"][1] == pytest.approx(model.predict(["CCCO"])[0])
