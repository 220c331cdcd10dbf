import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from qmml_teach import LocalKernelRidge, local
from qmml_teach.datasets import load_qm7
from qmml_teach.representations import AtomicEnvironments
from qmml_teach.validation import mae


@pytest.fixture(scope="module")
def qm7():
    train, _ = load_qm7().split(400)
    return train.structures, train.table["energy"].to_numpy()


@pytest.fixture(scope="module")
def model(qm7):
    return LocalKernelRidge().fit(qm7[0][:300], qm7[1][:300])


@pytest.mark.parametrize("block", [23, 1024])
def test_equals_the_double_sum_written_out(qm7, monkeypatch, block):
    monkeypatch.setattr(local, "BLOCK", block)  # 23 cuts through the middle of molecules
    structures, y = qm7[0][:20], qm7[1][:16]
    G = AtomicEnvironments().fit_transform(structures)

    def k(a, b):
        same = structures[a].numbers[:, None] == structures[b].numbers
        return same * np.exp(-((G[a][:, None] - G[b]) ** 2).sum(axis=2) / (2 * 1.5**2))

    K = np.array([[k(a, b).sum() for b in range(16)] for a in range(16)])
    one_hot = [atoms.numbers[:, None] == np.arange(17) for atoms in structures]
    counts = np.array([rows.sum(axis=0) for rows in one_hot[:16]])
    w = np.linalg.lstsq(counts, y)[0]
    alpha = np.linalg.solve(K + 0.01 * np.eye(16), y - counts @ w)
    fitted = LocalKernelRidge(1.5, 0.01, AtomicEnvironments(elements=list("HCNOS"))).fit(structures[:16], y)
    assert_allclose(fitted.dual_coef_, alpha, rtol=1e-6)
    for a, e in enumerate(fitted.predict_atoms(structures)):
        assert_allclose(e, one_hot[a] @ w + sum(alpha[b] * k(a, b).sum(axis=1) for b in range(16)), atol=1e-6)


def test_default_settings_learn_qm7_from_few_molecules(qm7, model):
    assert mae(qm7[1][300:], model.predict(qm7[0][300:])) < 2.5


def test_predictions_are_size_consistent_and_contributions_follow_their_atoms(qm7, model):
    a, b = qm7[0][300], qm7[0][301].copy()
    b.rotate(40, (1, 2, 3))
    b.translate((50, 0, 0))
    e_a, e_b, both = model.predict_atoms([a, qm7[0][301], (a + b)[::-1]])
    assert_allclose(both[::-1], np.concatenate([e_a, e_b]), atol=1e-5)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict([a + b]), both.sum(), atol=1e-5)


def test_the_zero_of_each_element_and_the_unit_do_not_matter(qm7):
    structures, y = qm7[0][:60], qm7[1][:60]
    offset = np.array([-1e3 * (atoms.numbers**2.4).sum() for atoms in structures])
    plain = LocalKernelRidge().fit(structures[:50], y[:50]).predict(structures[50:])
    total = LocalKernelRidge().fit(structures[:50], (y + offset)[:50] / 627.5).predict(structures[50:])
    assert_allclose(total * 627.5 - offset[50:], plain, atol=1e-3)


def test_noisy_labels_get_a_larger_penalty(qm7):
    structures, y = qm7[0][:120], qm7[1][:120]
    noisy = y + np.random.default_rng(0).normal(0, 30, 120)
    assert LocalKernelRidge().fit(structures, noisy).lam_ > 30 * LocalKernelRidge().fit(structures, y).lam_


def test_small_cells_teach_it_a_large_one():
    def copper(repeat, seed):
        atoms = bulk("Cu", cubic=True) * repeat
        atoms.rattle(0.08, seed=seed)
        return atoms, EMT().get_potential_energy(atoms)

    fitted = LocalKernelRidge(per_atom=False).fit(*zip(*[copper((2, 1, 1), seed) for seed in range(30)]))
    large, energy = copper(3, seed=30)
    assert abs(fitted.predict([large])[0] - energy) < 0.03 * energy


def test_identical_structures_give_their_mean():
    assert_allclose(
        LocalKernelRidge().fit([molecule("N2")] * 2, [1, 3]).predict([molecule("N2")]), [2], atol=1e-3
    )


def test_works_in_a_grid_search(qm7):
    search = GridSearchCV(LocalKernelRidge(), {"sigma": [0.01, 3.0]}, cv=2).fit(qm7[0][:80], qm7[1][:80])
    assert search.best_params_ == {"sigma": 3.0}


@pytest.mark.parametrize(
    "settings, y, message",
    [
        ({}, [1, 2, 3], r"2 structures, and y has shape \(3,\)"),
        ({}, [[1, 2], [3, 4]], "one number per structure"),
        ({}, [1, np.nan], "Structure 1 .* no label but NaN"),
        ({"sigma": 0}, [1, 2], "sigma must be a positive number"),
        ({"lam": -1}, [1, 2], "lam must be zero or a positive number"),
        ({"lam": 0}, [1, 2], "singular"),
        ({"environments": "soap"}, [1, 2], "environments must be an AtomicEnvironments"),
    ],
)
def test_bad_input(settings, y, message):
    with pytest.raises(ValueError, match=message):
        LocalKernelRidge(**settings).fit([molecule("H2O")] * 2, y)


def test_other_refusals(model, monkeypatch):
    with pytest.raises(ValueError, match=r"Structure 1 .* holds Cl"):
        model.predict([molecule("CH4"), molecule("HCl")])
    with pytest.raises(NotFittedError):
        LocalKernelRidge().predict([molecule("CH4")])
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=5e8))
    with pytest.raises(MemoryError, match="needs 1.2 GB"):
        LocalKernelRidge().fit([Atoms("H")] * 5000, np.zeros(5000))
