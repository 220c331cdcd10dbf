"""Telling from the atoms themselves that positions are not in angstrom, or are impossible.

An atom's stretch is the distance to its nearest neighbour over the sum of their covalent radii. In a bond it
is near 1. A structure with no bond is suspect if another unit would bring its median stretch near 1.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from ase.geometry import minkowski_reduce
from ase.units import Bohr
from scipy.spatial import KDTree

from .structures import describe, for_each_size

BOND = 1.2  # the greatest stretch of an ordinary bond, and the greatest ratio between two steps of a scan
UNITS = {"bohr": Bohr, "nanometres": 10.0, "picometres": 0.01}  # in angstrom
RARE_GASES = {2, 10, 18, 36, 54, 86}


def require_angstrom(structures: Sequence[Atoms], reach: float = BOND) -> float:
    """Raise if a structure seems to be in another unit. Return the stretch that the structures reach.

    Free atoms, dimers, rare gases and chains of hydrogen may have any length. So may the rest, if a scan
    leads there in small steps from ordinary bonds, or from the `reach` of the training structures.
    """
    found, reach = wrong_units(structures, reach)
    for index, unit in found.items():
        raise ValueError(
            f"{describe(index, structures[index])} seems to be in {unit}: its atoms are "
            f"{stretch(structures[index]):.2g} times as far apart as bonded ones. Multiply its positions and "
            f"cell by {UNITS[unit]:.6g}, to get angstrom. If it really is stretched so, include the steps "
            "that lead there, at most a fifth apart."
        )
    return reach


def wrong_units(structures: Sequence[Atoms], reach: float = BOND) -> tuple[dict[int, str], float]:
    """The numbers of the structures that `require_angstrom` would refuse, with their units; and the reach."""
    stretches = {
        k: stretch(structures[k]) for k in np.flatnonzero(~_first_atom_is_bonded(structures)).tolist()
    }
    found = {}
    for index, value in sorted(stretches.items(), key=lambda item: item[1]):
        if 0.5 < value <= BOND * reach:
            reach = max(reach, value)
        elif unit := unit_for(value):
            found[index] = unit
    return dict(sorted(found.items())), reach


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


def _with_images(R: np.ndarray, periodic: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions within one cell, and those in it and in the cells around it."""
    if not len(periodic):
        return R, R
    R = R - np.floor(R @ np.linalg.pinv(periodic)) @ periodic
    shifts = np.array(list(product([0, -1, 1], repeat=len(periodic)))) @ periodic
    return R, (shifts[:, None] + R).reshape(-1, 3)


def _stretch(R: np.ndarray, numbers: np.ndarray, periodic: np.ndarray) -> float:
    R, images = _with_images(R, periodic)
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


class Pair(NamedTuple):
    """Two atoms, or with ``i == j`` an atom and its image."""

    i: int
    j: int
    distance: float
    stretch: float


def closest_pairs(structures: Sequence[Atoms]) -> list[Pair]:
    """For each structure, the pair of atoms with the least stretch. It is exact within half a cell."""
    found = [Pair(0, 0, np.inf, np.inf)] * len(structures)

    def fill(rows: np.ndarray) -> None:
        chosen = [structures[row] for row in rows]
        R, radii = (
            np.array([a.positions for a in chosen]),
            covalent_radii[np.array([a.numbers for a in chosen])],
        )
        cells = np.array([atoms.cell.array * atoms.pbc[:, None] for atoms in chosen])
        i, j = np.triu_indices(R.shape[1]) if R.shape[1] <= 150 else _near_pairs(chosen)
        vectors = R[:, i] - R[:, j]
        if cells.any():
            vectors -= (vectors @ np.linalg.pinv(cells)).round() @ cells
        r, edges = np.sqrt(np.einsum("spx,spx->sp", vectors, vectors)), np.linalg.norm(cells, axis=2)
        r[:, i == j] = np.where(edges > 0, edges, np.inf).min(axis=1, keepdims=True)
        stretches = r / (radii[:, i] + radii[:, j])
        for k, (row, p) in enumerate(zip(rows, stretches.argmin(axis=1))):
            found[row] = Pair(int(i[p]), int(j[p]), float(r[k, p]), float(stretches[k, p]))

    if structures:
        for_each_size(fill, structures)
    return found


def _near_pairs(structures: Sequence[Atoms]) -> np.ndarray:
    """The pairs in which one atom is the other's nearest neighbour, in any of the structures."""
    pairs = []
    for atoms in structures:
        R, images = _with_images(atoms.positions, atoms.cell.array[atoms.pbc])
        near = ((images > R.min(axis=0) - 3) & (images < R.max(axis=0) + 3)).all(axis=1)
        nearest = np.flatnonzero(near)[KDTree(images[near], balanced_tree=False).query(R, 2)[1]] % len(R)
        pairs.append(np.column_stack([np.repeat(np.arange(len(R)), 2), nearest.ravel()]))
    return np.concatenate(pairs).T
