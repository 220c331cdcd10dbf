import joblib
import numpy as np
import pandas as pd
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from qmml_teach import KernelRidgeCV, RidgeRegression, predict_with_checks
from qmml_teach.datasets import read_structures, read_table
from qmml_teach.representations import CompositionFeatures, ManyBodyHistogram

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
