"""The closest two atoms of each structure, which show whether it is possible at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from scipy.spatial import KDTree

from ..._support.atoms.seen import with_images
from ..._support.atoms.structures import for_each_size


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
        R, images = with_images(atoms.positions, atoms.cell.array[atoms.pbc])
        near = ((images > R.min(axis=0) - 3) & (images < R.max(axis=0) + 3)).all(axis=1)
        nearest = np.flatnonzero(near)[KDTree(images[near], balanced_tree=False).query(R, 2)[1]] % len(R)
        pairs.append(np.column_stack([np.repeat(np.arange(len(R)), 2), nearest.ravel()]))
    return np.concatenate(pairs).T
