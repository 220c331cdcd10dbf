"""The forms in which a learner's own data arrive, tried on every estimator of a kind alike."""

import pickle

import numpy as np
import pandas as pd
import pytest
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from numpy.testing import assert_allclose
from pymatgen.core import Molecule
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import qmml_teach as q
from qmml_teach import anomaly, kernels, plots, validation
from qmml_teach import representations as r
from qmml_teach.datasets import Dataset

X = np.random.default_rng(0).integers(0, 20, (30, 3))
y = X @ [1, 2, 3] + X[:, 0] ** 2 // 5
TABLE = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(30)[::-1] + 7)
MOLECULES = [molecule(name) for name in ["H2O", "CH4", "NH3", "C2H6"]]
CRYSTALS = [bulk("NaCl", "rocksalt", a=a) for a in (5.0, 5.5)]
ENERGIES = np.array([-10.0, -18.0, -13.0, -31.0])


def each(name, *values):
    return pytest.mark.parametrize(name, values, ids=lambda v: getattr(v, "__name__", type(v).__name__))


regressors = each(
    "model",
    *(q.LinearRegression(), q.RidgeRegression(), q.Lasso(), q.KernelRidge(), q.KernelRidgeCV()),
    *(q.GaussianProcess(), q.NystromRidge(), q.NeuralNetwork(epochs=3)),
)
atomic_sums = each("model", q.LocalKernelRidge(), q.AtomicNetwork(epochs=2))


@regressors
def test_the_container_changes_no_prediction(model):
    expected = clone(model).fit(X.astype(float), y.astype(float)).predict(X)
    for points, labels in [
        (X.tolist(), y.tolist()),
        (X.astype(np.uint8), y.astype(np.uint8)),
        (TABLE, pd.Series(y, index=TABLE.index)),
        (TABLE.astype("Int64"), pd.Series(y, dtype=object)),
    ]:
        fitted = pickle.loads(pickle.dumps(clone(model).fit(points, labels)))
        assert_allclose(fitted.predict(points), expected, atol=1e-3)


@regressors
@pytest.mark.parametrize("gap", [None, "nan", "inf"])
def test_a_missing_label_is_refused_however_it_is_written(model, gap):
    with pytest.raises(ValueError, match="Row 2 of y"):
        clone(model).fit(X, [*y[:2], gap, *y[3:]])


@regressors
def test_what_is_not_yet_a_vector_is_sent_to_a_representation(model):
    for raw in MOLECULES, pd.Series(["NaCl"] * 4), [Molecule(["He"], [[0, 0, 0]])] * 4:
        with pytest.raises(TypeError, match="qmml_teach.representations"):
            clone(model).fit(raw, ENERGIES)
    with pytest.raises(ValueError, match="LocalKernelRidge"):
        make_pipeline(r.AtomicEnvironments(), clone(model)).fit(MOLECULES, ENERGIES)


@each(
    "transformer",
    r.CoulombMatrix(),
    r.BagOfBonds(),
    r.SineMatrix(),
    r.ManyBodyHistogram(),
    r.AtomicEnvironments(),
)
def test_structures_may_come_from_a_generator_or_a_table(transformer):
    expected = np.vstack(clone(transformer).fit_transform(given := _structures_for(transformer)))
    column = pd.Series(given, index=range(9, 9 - len(given), -1))
    for structures in iter(given), column, column.to_frame():
        assert_allclose(np.vstack(clone(transformer).fit_transform(structures)), expected)


def _structures_for(transformer):
    return CRYSTALS if isinstance(transformer, r.SineMatrix) else MOLECULES


def test_what_holds_structures_is_not_taken_for_them():
    data = Dataset(pd.DataFrame({"energy": ENERGIES}), MOLECULES, {}, "")
    for wrong in data, None, "molecules.xyz":
        with pytest.raises(TypeError, match=r"\.structures"):
            r.BagOfBonds().fit(wrong)
    with pytest.raises(TypeError, match=r"\.table\['formula'\]"):
        r.CompositionFeatures().fit_transform(data)
    with pytest.raises(ValueError, match="one column of structures"):
        r.BagOfBonds().fit(data.table.assign(structure=MOLECULES))
    once = iter(MOLECULES)
    with pytest.raises(ValueError, match="read only once"):
        r.BagOfBonds().fit(once).transform(once)


@pytest.mark.parametrize(
    ("transformer", "data"),
    [
        (q.PolynomialBasis(), TABLE),
        (q.GaussianBasis(), TABLE),
        (r.SineMatrix(), pd.Series(CRYSTALS, [5, 3])),
        (r.CompositionFeatures(), pd.Series(["NaCl", "Fe2O3"], [1, 0])),
    ],
)
def test_a_pipeline_can_return_a_table(transformer, data):
    table = make_pipeline(clone(transformer)).set_output(transform="pandas").fit_transform(data)
    assert table.index.equals(data.index)
    assert_allclose(table, clone(transformer).fit_transform(data))


@atomic_sums
def test_sums_over_atoms_take_and_refuse_the_same_input(model):
    expected = clone(model).fit(MOLECULES, ENERGIES).predict(MOLECULES)
    for totals in (
        ENERGIES[:, None],
        pd.DataFrame(ENERGIES, index=[3, 1, 2, 0]),
        ENERGIES.astype(int),
        iter(ENERGIES),
    ):
        assert_allclose(clone(model).fit(iter(MOLECULES), totals).predict(MOLECULES), expected)
    for totals in ENERGIES[:3], np.ones((4, 2)), None:
        with pytest.raises(ValueError, match="one number per structure"):
            clone(model).fit(MOLECULES, totals)
    with pytest.raises(ValueError, match="Structure 1 .* no label but NaN"):
        clone(model).fit(MOLECULES, [1, None, 3, 4])
    with pytest.raises(ValueError, match="must be an AtomicEnvironments"):
        clone(model).set_params(environments=r.BagOfBonds()).fit(MOLECULES, ENERGIES)


def test_a_force_field_takes_a_column_of_energies_and_can_be_tuned():
    frames = [molecule("H2O") for _ in range(12)]
    for seed, atoms in enumerate(frames):
        atoms.rattle(0.03, seed=seed)
    forces = np.array([EMT().get_forces(atoms) for atoms in frames])
    energies = np.array([EMT().get_potential_energy(atoms) for atoms in frames])
    for column in energies[:, None], pd.DataFrame({"energy": energies}):
        model = q.ForceField().fit(frames, forces, column)
        assert_allclose(model.predict(frames), energies, atol=0.01)
    assert model.score(frames, model.predict_forces(frames) + 2) == pytest.approx(-2)
    search = GridSearchCV(q.ForceField(), {"lam": [10, 1e-7]}, cv=2).fit(frames, forces)
    assert search.best_params_ == {"lam": 1e-7}


@each(
    "compare",
    *(anomaly.by_distance, anomaly.by_density, anomaly.by_reconstruction, anomaly.outside_domain),
    *(kernels.gaussian, kernels.laplacian, kernels.linear, kernels.polynomial),
)
def test_tables_with_their_columns_in_another_order_are_refused(compare):
    assert_allclose(compare(TABLE, TABLE.copy()), compare(X, X.copy()), atol=1e-9)
    with pytest.raises(ValueError, match="column 'b' where .* has 'c'"):
        compare(TABLE, TABLE[["a", "c", "b"]])


def test_reconstruction_by_default_leaves_a_component_out():
    cross = [[3, 0], [-3, 0], [0, 2], [0, -2]]  # 95% of the variance needs both components
    assert_allclose(anomaly.by_reconstruction(cross, new=[[1, 0], [1, 50]]), [0, 50], atol=1e-12)


@each("metric", r2_score, validation.squared_correlation, lambda y, f: -validation.mae(y, f))
def test_a_search_refuses_any_score_that_it_would_minimise(metric):
    with pytest.raises(ValueError, match="no error"):
        validation.grid_search(q.RidgeRegression(), {"lam": [1, 1e9]}, X, y, metric=metric)


def test_the_loops_take_a_splitter():
    by_hand = validation.cross_validate(q.LinearRegression(), X, y, list(KFold(3).split(X)))
    assert_allclose(validation.cross_validate(q.LinearRegression(), TABLE, y, KFold(3)), by_hand)


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: validation.cross_validate(q.Lasso, X, y), r"Lasso\(\)"),
        (lambda: validation.cross_validate(q.Lasso(), X, y, metric="mae"), "must be a function"),
        (lambda: validation.learning_curve(q.Lasso(), X, y, [0.5], validation.holdout(30)), "whole number"),
        (lambda: validation.stratified_sample([1, np.nan, 3], 2), "Row 1"),
        (lambda: kernels.median_distance([]), "empty"),
        (lambda: plots.learning_curve([10, 100], np.array([4.0, 2.0])), "a name"),
        (lambda: Dataset(TABLE, MOLECULES, {}, ""), "4 structures and 30 rows"),
    ],
)
def test_common_slips_are_named(slip, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        slip()


def test_a_subset_holds_the_rows_that_were_meant():
    data = Dataset(pd.DataFrame({"energy": ENERGIES}), MOLECULES, {}, "")
    weak = data.table.sort_values("energy")["energy"] > -15
    for rows, meant in (weak, [0, 2]), (3, [3]), ([], []), (pd.Series([3, 2, 1, 0]), [3, 2, 1, 0]):
        part = data.subset(rows)
        assert part.table["energy"].tolist() == ENERGIES[meant].tolist()
        assert part.structures == [MOLECULES[i] for i in meant]


@each("model", q.features.Standardizer(), q.PCA(), q.features.VarianceSelector())
def test_columns_are_matched_by_name_on_the_way_back(model):
    table = clone(model).set_output(transform="pandas").fit(TABLE)
    there = table.transform(TABLE)
    assert_allclose(table.inverse_transform(there[there.columns[::-1]]), X, atol=1e-9)
    with pytest.raises(ValueError, match="must have"):
        table.inverse_transform(there.rename(columns={there.columns[0]: "other"}))


def test_centres_and_predictions_are_matched_by_name():
    some, turned = TABLE.iloc[:3], TABLE.iloc[:3, ::-1]
    assert_allclose(q.GaussianBasis(turned).fit(TABLE).centers_, some)
    assert q.KMeans(3, init=turned).fit(TABLE).inertia_ == q.KMeans(3, init=some).fit(TABLE).inertia_
    assert validation.mae(some, turned) == 0
