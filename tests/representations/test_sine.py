import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, molecule
from ase.units import Bohr
from numpy.testing import assert_allclose
from pymatgen.io.ase import AseAtomsAdaptor

from qmml_teach.representations import SineMatrix
from qmml_teach.representations.sine import sine_matrix

CELL = np.array([[4.0, 0.3, 0], [1.0, 5.0, 0.2], [-0.5, 0.7, 6.0]])
SALT = bulk("NaCl", "rocksalt", a=5.64)


def triclinic():
    return Atoms("LiOF", scaled_positions=[(0, 0, 0), (0.25, 0.5, 0), (0.6, 0.1, 0.7)], cell=CELL, pbc=True)


def test_entries_by_hand():
    M = sine_matrix(triclinic())
    assert M[0, 1] == pytest.approx(3 * 8 * Bohr / np.linalg.norm(0.5 * CELL[0] + CELL[1]))
    assert_allclose(M.diagonal(), 0.5 * np.array([3, 8, 9]) ** 2.4)
    assert_allclose(M, M.T)


def test_any_periodic_image_of_an_atom_gives_the_same_matrix():
    moved = triclinic()
    moved.positions[1] += 2 * CELL[0] - CELL[2]
    assert_allclose(sine_matrix(moved), sine_matrix(triclinic()))


def test_the_vector_ignores_rotation_translation_order_and_package():
    other = triclinic()[[2, 0, 1]]
    other.rotate(40, (1, 2, 3), rotate_cell=True)
    other.translate((0.3, -7, 1))
    X = SineMatrix().fit_transform([triclinic(), other, AseAtomsAdaptor.get_structure(other)])
    assert_allclose(X[1:], X[[0, 0]])


def test_eigenvalues_are_ordered_and_padded_and_depend_on_the_cell():
    small, large = SineMatrix().fit_transform([SALT, SALT * (2, 1, 1)])
    assert small[0] > small[1] > 0 and not small[2:].any() and large.all()
    assert small.sum() == pytest.approx(0.5 * (11**2.4 + 17**2.4)) == large.sum() / 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (molecule("NaCl"), r"Structure 1 \(ClNa\) needs a cell.*CoulombMatrix"),
        (Atoms("Na", pbc=True), "needs a cell"),
        (Atoms("Na", cell=[3, 3, 3], pbc=[True, True, False]), "three directions"),
        (SALT * (2, 1, 1), r"Structure 1 .*SineMatrix\(size=4\)"),
        (bulk("Cu"), "Structure 1 .* holds Cu"),
        (Atoms("Na2", positions=[(0, 0, 0), (3, 0, 0)], cell=[3, 3, 3], pbc=True), "Structure 1 .*one spot"),
    ],
)
def test_refusals(bad, message):
    with pytest.raises(ValueError, match=message):
        SineMatrix().fit([SALT]).transform([SALT, bad])


def test_a_supercell_beyond_the_training_cells_is_refused_though_there_is_room():
    cells = [bulk("Cu"), bulk("Cu", cubic=True)]
    fitted = SineMatrix(size=48).fit(cells)
    assert fitted.transform([cells[0] * (5, 1, 1)]).shape == (1, 48)
    with pytest.raises(ValueError, match="8 atoms.*primitive cell"):
        fitted.transform([cells[1] * (2, 1, 1)])
