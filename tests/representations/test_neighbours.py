from itertools import combinations

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, molecule
from ase.neighborlist import neighbor_list
from numpy.testing import assert_allclose

from qmml_teach.representations._pairs import pairs_in_batches
from qmml_teach.representations.neighbours import cutoff_function

SKEWED = Atoms("SiO", [(0, 0, 0), (1, 1, 1)], cell=[(3, 0, 0), (8, 3, 0), (-5, 7, 3)], pbc=True)
WIRE = Atoms("C2", [(0, 0, 0), (0, 1, 0.8)], cell=[(0, 0, 0), (0, 0, 0), (0.3, 0, 2.4)], pbc=[0, 0, 1])


@pytest.mark.parametrize("atoms", [molecule("C60"), bulk("Mg"), fcc111("Al", (1, 2, 4)), SKEWED, WIRE])
def test_pairs_are_those_of_ase(atoms):
    (pairs,) = pairs_in_batches([atoms], 5.3)

    def rows(i, j, vectors):
        return sorted(np.column_stack([i, j, vectors]).round(9).tolist())

    assert_allclose(
        rows(pairs.i, pairs.j, pairs.u * pairs.r[:, None]), rows(*neighbor_list("ijD", atoms, 5.3))
    )


def test_each_angle_comes_once_even_across_blocks():
    (pairs,) = pairs_in_batches([bulk("C", cubic=True)], 7.2)
    parts = list(pairs.angles())
    p, q, _ = map(np.concatenate, zip(*parts))
    expected = [list(combinations(np.flatnonzero(pairs.i == i).tolist(), 2)) for i in range(8)]
    assert len(parts) > 1 and np.array_equal(np.column_stack([p, q]), np.concatenate(expected))


def test_atoms_far_apart_cost_nothing():
    (pairs,) = pairs_in_batches([Atoms("H3", [(0, 0, 0), (0, 0, 1), (1e7, 1e7, 1e7)])], 5.0)
    assert pairs.r.tolist() == [1, 1]


def test_the_cutoff_function_and_its_slope_end_at_zero():
    assert cutoff_function(5 - 1e-4, 5) < 1e-8 and not cutoff_function([5, 7, 10], 5).any()


@pytest.mark.parametrize(
    "atoms, message",
    [
        (Atoms("H", pbc=True), "cell is missing or flat"),
        (Atoms("H", cell=[(1, 0, 0), (0, 1, 0), (1, 1, 0)], pbc=True), "cell is missing or flat"),
        (bulk("Cu", a=0.361), "Check that its cell is in angstrom"),
        (Atoms("H2", [(0, 0, 0), (3, 0, 0)], cell=[3, 3, 3], pbc=True), "atoms 0 and 1 on one spot"),
    ],
)
def test_bad_cells_are_refused(atoms, message):
    with pytest.raises(ValueError, match=f"Structure 1 .*{message}"):
        list(pairs_in_batches([bulk("Cu"), atoms], 5.0))
