"""The pairs and angles within a cutoff, and sums over them, for many structures at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from ase import Atoms
from scipy.sparse import coo_array

from .._support.atoms.neighbours import neighbours_of
from .._support.runtime import blocks


def sum_by(slots: np.ndarray, n_slots: int, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Row s of the result is the sum of ``weights[p] * rows[p]`` over all p with ``slots[p] == s``.

    >>> sum_by(np.array([1, 1]), 2, np.array([1.0, 10.0]), np.array([[2.0], [3.0]])).ravel()
    array([ 0., 32.])
    """
    if rows.size < 20_000:  # for one small molecule, setting up a sparse matrix would take longest
        places = slots[:, None] * rows.shape[1] + np.arange(rows.shape[1])
        sums = np.bincount(places.ravel(), (weights[:, None] * rows).ravel(), n_slots * rows.shape[1])
        return sums.reshape(n_slots, -1).astype(float, copy=False)
    return coo_array((weights, (slots, np.arange(len(slots)))), shape=(n_slots, len(slots))) @ rows


def unordered(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
    """The place of the pair (a, b), in either order, in the list (0, 0), (0, 1), ..., (n - 1, n - 1).

    >>> unordered(np.array([0, 2, 1, 2]), np.array([0, 0, 1, 2]), n=3)
    array([0, 2, 3, 5])
    """
    low, high = np.minimum(a, b), np.maximum(a, b)
    return low * (2 * n - low - 1) // 2 + high


@dataclass
class Pairs:
    """Atom ``i[p]`` has the neighbour ``j[p]`` at the distance ``r[p]``, along the unit vector ``u[p]``.

    The atoms of several structures are numbered straight through: `numbers` holds their nuclear charges and
    `owner` the structure of each. Every pair is listed from both ends, and ``i`` never falls.

    >>> (pairs,) = pairs_in_batches([Atoms("OH2", positions=[(0, 0, 0), (1, 0, 0), (0, 1, 0)])], cutoff=2)
    >>> bonds = pairs.within(1.2)
    >>> bonds.i, [cosine for p, q, cosine in bonds.angles()]
    (array([0, 0, 1, 2]), [array([0.])])
    """

    numbers: np.ndarray
    owner: np.ndarray
    i: np.ndarray
    j: np.ndarray
    r: np.ndarray
    u: np.ndarray

    def within(self, cutoff: float) -> "Pairs":
        """The pairs that a shorter cutoff keeps."""
        near = self.r < cutoff
        return Pairs(self.numbers, self.owner, self.i[near], self.j[near], self.r[near], self.u[near])

    def angles(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """``(p, q, cosine)`` for every two pairs p < q with the same atom i, in blocks of a bounded size."""
        later = np.searchsorted(self.i, self.i, side="right") - np.arange(len(self.i)) - 1
        for block in blocks(len(later), 1 + 400_000 // (1 + later.max(initial=0))):
            p = np.repeat(np.arange(block.start, block.stop), later[block])
            starts = np.cumsum(later[block]) - later[block]
            q = p + 1 + np.arange(len(p)) - np.repeat(starts, later[block])
            yield p, q, np.einsum("px,px->p", self.u[p], self.u[q]).clip(-1, 1)


def pairs_in_batches(structures: Sequence[Atoms], cutoff: float) -> Iterator[Pairs]:
    """The `Pairs` of one run of structures after another, each run small enough to stay in the cache.

    >>> (pairs,) = pairs_in_batches([Atoms("Po", cell=[3, 3, 3], pbc=True)], cutoff=3.5)
    >>> pairs.r
    array([3., 3., 3., 3., 3., 3.])
    """
    batch: list[tuple[np.ndarray, ...]] = []
    n_atoms = 0
    for index, atoms in enumerate(structures):
        i, j, vectors = neighbours_of(index, atoms, cutoff)
        batch.append((atoms.numbers, np.full(len(atoms), len(batch)), i + n_atoms, j + n_atoms, vectors))
        n_atoms += len(atoms)
        if n_atoms > 500 or index == len(structures) - 1:
            numbers, owner, i, j, vectors = map(np.concatenate, zip(*batch))
            r = np.linalg.norm(vectors, axis=1)
            yield Pairs(numbers, owner, i, j, r, vectors / r[:, None])
            batch, n_atoms = [], 0
