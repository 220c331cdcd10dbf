"""Copies of a row, and the user's groups, are held out together wherever something is held out."""

import numpy as np
import pandas as pd
import pytest
from ase.build import molecule
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import qmml_teach as q
from qmml_teach import anomaly, kernels
from qmml_teach._support.atoms.labels import same_structures
from qmml_teach._support.groups import copies, hold_out, together
from qmml_teach.datasets import load_qm7
from qmml_teach.krr import loo_residuals
from qmml_teach.representations import CompositionFeatures
from qmml_teach.validation import cross_validate, mae

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(120, 4)), rng.normal(size=(500, 4))
y, Y_NEW = (np.sin(A[:, 0]) + A[:, 1] + rng.normal(0, 0.3, len(A)) for A in (X, NEW))
TWICE = np.tile(np.arange(120), 2)
COPIES = {"exact": X, "single precision": X.astype(np.float32), "three decimals": X.round(3)}
copied = pytest.mark.parametrize("X2", [np.vstack([X, copy]) for copy in COPIES.values()], ids=COPIES)


@copied
@pytest.mark.parametrize(("units", "offset"), [(1, 0), ([1e-3, 1, 1, 1e2], 0), (1e-19, 0), (1, 1e8)])
def test_copies_are_found_in_any_unit(X2, units, offset):
    assert_array_equal(copies(np.column_stack([X2 * units + offset, np.ones(240)])), TWICE)


def test_what_is_merely_close_is_no_copy():
    scan = np.linspace(0, 1, 5000)[:, None]
    pressures = np.array([[p, x] for p in (1e5, 2e5, 3e5) for x in np.linspace(0, 1, 9)])
    for rows in scan, pressures, X, np.eye(30):
        assert_array_equal(copies(rows), np.arange(len(rows)))


def test_groups_that_share_a_copy_are_joined_unless_none_would_be_left():
    same = np.array([0, 1, 1, 2, 3, 4])
    assert together(same, list("aabbcc")).tolist() == [0, 0, 0, 0, 1, 1]
    assert together(same, list("aabbbb")).tolist() == [0, 0, 1, 1, 1, 1]


def test_structures_are_copies_however_they_are_turned_or_listed():
    ethane, twisted = molecule("C2H6"), molecule("C2H6")
    twisted.rotate_dihedral(2, 0, 1, 5, 20, indices=[5, 6, 7])
    turned = ethane[::-1]
    turned.rotate(40, (1, 2, 3))
    turned.positions = turned.positions.round(4)
    assert same_structures([ethane, molecule("CH4"), twisted, turned]).tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("bias", [True, False])
def test_leaving_out_a_group_equals_refitting(bias):
    groups, Y = rng.choice(list("abcdefghijklmnop"), 40), np.column_stack([y, X[:, 0]])[:40]
    (quick,) = loo_residuals(kernels.gaussian(X[:40]), Y, [0.01], bias, groups)
    for label in set(groups):
        out = groups == label
        model = q.KernelRidge(sigma=1, lam=0.01, fit_intercept=bias).fit(X[:40][~out], Y[~out])
        assert_allclose(quick[out], Y[out] - model.predict(X[:40][out]), atol=1e-9)


@copied
@pytest.mark.parametrize("scatter", [0, 0.02])
def test_tuning_promises_what_it_delivers(X2, scatter):
    labels = y[TWICE] + scatter * np.random.default_rng(1).normal(size=240)
    once, twice = q.KernelRidgeCV().fit(X, y), q.KernelRidgeCV().fit(X2, labels)
    assert twice.loo_errors_.min() == pytest.approx(once.loo_errors_.min(), rel=0.05)
    assert mae(Y_NEW, twice.predict(NEW)) < 1.05 * mae(Y_NEW, once.predict(NEW))
    given = q.KernelRidgeCV("precomputed").fit(kernels.gaussian(X2, sigma=once.sigma_), labels)
    assert given.loo_errors_.min() == pytest.approx(once.loo_errors_.min(), rel=0.05)


@copied
@pytest.mark.parametrize("rows", [140, 240])
def test_a_gaussian_process_counts_a_copy_once(X2, rows):
    once, twice = q.GaussianProcess().fit(X, y), q.GaussianProcess().fit(X2[:rows], y[TWICE][:rows])
    assert_allclose(twice.predict(NEW, return_std=True), once.predict(NEW, return_std=True), atol=5e-3)


def test_replicates_that_differ_are_noise_and_their_mean_is_better_known():
    draw, x = np.random.default_rng(2), np.repeat(np.linspace(0, 6, 12), 10)[:, None]
    model = q.GaussianProcess().fit(x, np.sin(x[:, 0]) + draw.normal(0, 0.3, 120))
    new = draw.uniform(0, 6, (2000, 1))
    mean, std = model.predict(new, return_std=True)
    assert model.noise_ == pytest.approx(0.3, rel=0.15) and mae(np.sin(new), mean) < 0.1
    assert 0.92 < np.mean(abs(np.sin(new[:, 0]) + draw.normal(0, 0.3, 2000) - mean) < 1.96 * std) < 0.98


@copied
def test_densities_and_distances_ignore_a_rows_own_copies(X2):
    once, twice = (q.KernelDensity("held-out").fit(rows).bandwidth_ for rows in (X, X2))
    assert twice == pytest.approx(once, rel=0.03)
    assert_allclose(anomaly.by_distance(X2, k=1), anomaly.by_distance(X, k=1)[TWICE], atol=2e-3)
    assert_allclose(anomaly.by_density(X2, bandwidth=1), anomaly.by_density(X, bandwidth=1)[TWICE], atol=5e-3)
    assert_array_equal(anomaly.outside_domain(X2, NEW), anomaly.outside_domain(X, NEW))


def test_the_domain_of_a_table_of_replicates():
    assert anomaly.outside_domain(np.repeat(np.arange(20.0), 6)[:, None], [[7.001], [40]]).tolist() == [0, 1]


def test_groups_keep_near_copies_out_of_every_score():
    frames = np.repeat(X[:60], 8, axis=0) + np.random.default_rng(3).normal(0, 0.02, (480, 4))
    labels, runs = np.repeat(y[:60], 8), pd.Series(np.repeat(np.arange(60), 8)).map("run {}".format)
    blind, told = (q.KernelRidgeCV().fit(frames, labels, groups=g).loo_errors_.min() for g in (None, runs))
    assert blind < 0.1 and told == pytest.approx(
        q.KernelRidgeCV().fit(X[:60], y[:60]).loo_errors_.min(), rel=0.2
    )
    blind, told = (q.KernelDensity("held-out").fit(frames, groups=g).bandwidth_ for g in (None, runs))
    assert blind < 0.05 and told == pytest.approx(q.KernelDensity("held-out").fit(X[:60]).bandwidth_, rel=0.1)
    blind, told = (anomaly.outside_domain(frames, NEW, 0.9, groups=g).mean() for g in (None, runs))
    assert blind > 0.9 and told < 0.25


@pytest.mark.parametrize("model", [q.KernelRidgeCV(), q.NeuralNetwork(epochs=1), q.KernelDensity("held-out")])
def test_bad_groups_are_named(model):
    for groups, message in (
        ([1, 2], "120 rows"),
        ([None] + [1, 2] * 59 + [1], "Row 0"),
        ([1] * 120, "at least 2"),
    ):
        with pytest.raises(ValueError, match=message):
            clone(model).fit(X, y, groups=groups)


def test_early_stopping_holds_out_whole_groups():
    held_out, train = hold_out(TWICE, 0.1, np.random.default_rng(0))
    assert len(held_out) == 24 and len(train) == 216 and not set(TWICE[held_out]) & set(TWICE[train])
    noise = np.random.default_rng(4).normal(size=120)[TWICE]  # which can be memorised, and not learned
    model = q.NeuralNetwork(activation="relu", lam=0, validation_fraction=0.3).fit(X[TWICE], noise)
    assert model.history_.training[-1] < 0.3 and min(model.history_.validation) > 0.7


def test_sums_over_atoms_leave_out_a_molecule_with_its_turned_copy():
    train, _ = load_qm7().split(80)
    energies, turned = train.table["energy"].to_numpy(), [atoms[::-1] for atoms in train.structures]
    noisy = energies + np.random.default_rng(0).normal(0, 30, 80)
    once = q.LocalKernelRidge().fit(train.structures, noisy)
    twice = q.LocalKernelRidge().fit(train.structures + turned, np.tile(noisy, 2))
    assert 0.5 < twice.lam_ / once.lam_ < 4
    settings = {"epochs": 1, "validation_fraction": 0.5, "learning_rate": 1e-12}
    found = q.AtomicNetwork(**settings).fit(train.structures + turned, np.tile(noisy, 2))
    told = clone(found).fit(train.structures + turned, np.tile(noisy, 2), groups=np.tile(np.arange(80), 2))
    assert found.history_.validation == told.history_.validation


@pytest.mark.parametrize("model", [q.KernelRidgeCV(), q.GaussianProcess()], ids=repr)
def test_a_few_settings_that_are_well_measured_are_well_fitted(model):
    x, means = np.repeat(np.arange(4.0), 8)[:, None], [0, 3, 1, 4]
    labels = np.repeat(means, 8) + np.random.default_rng(0).normal(0, 0.1, 32)
    assert_allclose(model.fit(x, labels).predict(x[::8]), means, atol=0.15)


def test_a_fine_scan_inside_a_coarse_one_is_not_merged():
    x = np.concatenate([np.arange(0, 301, 10.0), np.linspace(92, 92.2, 21)])[:, None]
    model = q.GaussianProcess("laplacian").fit(x, np.tanh((x[:, 0] - 92.1) / 0.04))
    assert_allclose(model.predict([[92.02], [92.18]]), np.tanh([-2, 2]), atol=0.01)


@pytest.mark.parametrize(("d", "decimals"), [(1, 3), (2, 2)])
def test_an_equal_label_gives_away_a_coarsely_rounded_copy(d, decimals):
    rows = np.random.default_rng(d).uniform(size=(200, d))
    both = np.vstack([rows, rows.round(decimals)])
    grouping = copies(both, np.tile(np.random.default_rng(0).normal(size=200), 2))
    assert_array_equal(grouping[:200], grouping[200:])
    assert grouping.max() + 1 >= len(np.unique(both[200:], axis=0)) - 2  # some became equal by rounding


def test_a_composition_is_held_out_under_all_its_spellings():
    spellings = [[f"Si{n}Ge{30 - n}", f"Ge{30 - n}Si{n}", f"Si{2 * n}Ge{60 - 2 * n}"] for n in range(1, 30)]
    noise = np.repeat(np.random.default_rng(0).normal(size=29), 3)
    model = make_pipeline(CompositionFeatures("fractions"), KNeighborsRegressor(1))
    assert cross_validate(model, np.ravel(spellings).tolist(), noise).mean() > 0.5
