"""Telling from the atoms themselves that positions are not in angstrom.

An atom's stretch is the distance to its nearest neighbour over the sum of their covalent radii. In a bond it
is near 1. A structure with no bond is suspect if another unit would bring its median stretch near 1.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from ase.geometry import minkowski_reduce
from ase.units import Bohr
from scipy.spatial import KDTree

from .structures import describe

BOND = 1.2  # the greatest stretch of an ordinary bond, and the greatest ratio between two steps of a scan
UNITS = {"bohr": Bohr, "nanometres": 10.0, "picometres": 0.01}  # in angstrom
RARE_GASES = {2, 10, 18, 36, 54, 86}


def require_angstrom(structures: Sequence[Atoms], reach: float = BOND) -> float:
    """Raise if a structure seems to be in another unit. Return the stretch that the structures reach.

    Free atoms, dimers, rare gases and chains of hydrogen may have any length. So may the rest, if a scan
    leads there in small steps from ordinary bonds, or from the `reach` of the training structures.
    """
    stretches = {
        k: stretch(structures[k]) for k in np.flatnonzero(~_first_atom_is_bonded(structures)).tolist()
    }
    for index in sorted(stretches, key=stretches.__getitem__):
        value = stretches[index]
        if 0.5 < value <= BOND * reach:
            reach = max(reach, value)
        elif unit := unit_for(value):
            raise ValueError(
                f"{describe(index, structures[index])} seems to be in {unit}: its atoms are {value:.2g} "
                f"times as far apart as bonded ones. Multiply its positions and cell by {UNITS[unit]:.6g}, "
                "to get angstrom. If it really is stretched so, include the steps that lead there, at most "
                "a fifth apart."
            )
    return reach


def unit_for(value: float) -> str | None:
    """The unit in which a structure of this stretch would have ordinary bonds."""
    return next((unit for unit, length in UNITS.items() if 0.7 < value * length < 1.35), None)


def stretch(atoms: Atoms) -> float:
    """The median stretch of the atoms, or 1 if the structure has a bond or says nothing about its unit."""
    periodic = atoms.cell.array[atoms.pbc]
    if (
        len(atoms) < (1 if len(periodic) else 3)
        or atoms.numbers.max() == 1
        or RARE_GASES & set(atoms.numbers)
    ):
        return 1.0
    if len(periodic) and not (np.isfinite(periodic).all() and np.linalg.det(periodic @ periodic.T) > 0):
        return 1.0  # the search for neighbours names this fault
    if len(atoms) == 1 and np.allclose(atoms.cell.angles(), 90, atol=1):
        return 1.0  # a free atom in a box
    value = _stretch(atoms.positions, atoms.numbers, periodic)
    if value != 1 and len(periodic):  # in a very skewed cell, the nearest image may be several cells away
        periodic = minkowski_reduce(atoms.cell.complete(), atoms.pbc)[0][atoms.pbc]
        value = _stretch(atoms.positions, atoms.numbers, np.array(periodic))
    return value


def _stretch(R: np.ndarray, numbers: np.ndarray, periodic: np.ndarray) -> float:
    images = R
    if len(periodic):
        R = R - np.floor(R @ np.linalg.pinv(periodic)) @ periodic
        shifts = np.array(list(product([0, -1, 1], repeat=len(periodic)))) @ periodic
        images = (shifts[:, None] + R).reshape(-1, 3)
    r, j = KDTree(images, balanced_tree=False).query(R, range(2, min(len(images), 7) + 1))
    radii = covalent_radii[numbers]
    each = (r / (radii[:, None] + radii[j % len(R)])).min(axis=1)
    boxed_dimer = len(R) == 2 and r[:, 1].min() > 1.6 * r[:, 0].max()
    return 1.0 if boxed_dimer or ((each > 0.5) & (each < BOND)).any() else float(np.median(each))


def _first_atom_is_bonded(structures: Sequence[Atoms]) -> np.ndarray:
    """A test on all the structures at once, which spares most of them a search for neighbours."""
    numbers = [atoms.numbers for atoms in structures]
    sizes = np.array(list(map(len, numbers)))
    first = np.cumsum(sizes) - sizes
    R, radii = (
        np.concatenate([atoms.positions for atoms in structures]),
        covalent_radii[np.concatenate(numbers)],
    )
    R -= np.repeat(R[first], sizes, axis=0)
    squared = np.einsum("ij,ij->i", R, R) / (radii + np.repeat(radii[first], sizes)) ** 2
    squared[first] = np.inf
    least = np.minimum.reduceat(squared, first)
    return (least > 0.5**2) & (least < BOND**2)
