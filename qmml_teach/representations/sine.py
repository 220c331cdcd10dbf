"""The sine matrix, a Coulomb matrix for crystals (Faber et al., Int. J. Quantum Chem. 115, 1094, 2015)."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from ase import Atoms
from ase.units import Bohr
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from .._support.atoms.seen import Representation
from .._support.atoms.structures import (
    CLOSEST,
    as_structures,
    describe,
    for_each_size,
    overlap_error,
)
from .._support.checks import require_count
from .._support.estimator import with_settings
from .._support.runtime import require_memory
from ._ordering import eigenvalues_by_size


def sine_matrix(atoms: Any) -> np.ndarray:
    """``M_ii = Z_i^2.4 / 2`` and ``M_ij = Z_i Z_j / |sum_k a_k sin^2(pi (s_ik - s_jk))|``.

    The ``a_k`` are the three cell vectors, in bohr, and ``s_i`` is atom i's fractional position.

    >>> pair = Atoms("H2", scaled_positions=[(0, 0, 0), (0.5, 0, 0)], cell=[4 * Bohr] * 3, pbc=True)
    >>> sine_matrix(pair).round(6)
    array([[0.5 , 0.25],
           [0.25, 0.5 ]])
    """
    return _stack(_as_crystals([atoms]), np.array([0]))[0]


def _stack(crystals: Sequence[Atoms], chosen: np.ndarray) -> np.ndarray:
    """The matrices of the chosen crystals, which all have n atoms, as one array (len(chosen), n, n)."""
    Z = np.array([crystals[k].numbers for k in chosen], dtype=float)
    cells = np.array([crystals[k].cell.array for k in chosen])
    count, n = Z.shape
    require_memory(n, n, copies=12)
    s = np.array([crystals[k].positions for k in chosen]) @ np.linalg.inv(cells)
    shift = (s[:, :, None] - s[:, None]).reshape(count, n * n, 3)

    def length(fractions: np.ndarray) -> np.ndarray:
        vectors = fractions @ cells
        lengths = np.sqrt(np.einsum("cpx,cpx->cp", vectors, vectors))
        lengths[:, :: n + 1] = np.inf  # from an atom to itself
        return lengths.reshape(count, n, n)

    for k, i, j in np.argwhere(length(shift - shift.round()) < CLOSEST)[:1]:
        raise overlap_error(chosen[k], crystals[chosen[k]], i, j)
    M = Z[:, :, None] * Z[:, None] / (length(np.sin(np.pi * shift) ** 2) / Bohr)
    M[:, range(n), range(n)] = 0.5 * Z**2.4
    return M


def _as_crystals(structures: Iterable[Any]) -> list[Atoms]:
    crystals = as_structures(structures)
    volumes = np.abs(np.linalg.det(np.nan_to_num([atoms.cell.array for atoms in crystals])))
    for index, atoms in enumerate(crystals):
        if not (all(atoms.pbc.tolist()) and volumes[index] > CLOSEST**3):
            raise ValueError(
                f"{describe(index, atoms)} needs a cell that is periodic in three directions. For a "
                "molecule use CoulombMatrix; for a surface or a wire, ManyBodyHistogram."
            )
    return crystals


@with_settings
class SineMatrix(ClassNamePrefixFeaturesOutMixin, Representation):
    """Crystals to vectors: the eigenvalues of `sine_matrix` by falling absolute value, padded with zeros.

    The vector depends on the choice of cell, so use one convention, such as primitive cells, throughout. A
    cell that is much larger than any in training is refused.

    Parameters
    ----------
    size : int, optional
        The most atoms that a cell may have. By default, as many as the largest seen by `fit`.
    elements : list of str, optional
        The elements that a crystal may hold. By default, those seen by `fit`.

    Examples
    --------
    >>> from ase.build import bulk
    >>> SineMatrix(size=3).fit_transform([bulk("NaCl", "rocksalt", a=5.64)]).round(1)
    array([[449.1, 157.5,   0. ]])
    """

    _as_structures = staticmethod(_as_crystals)
    largest_ = np.inf  # for a model that was saved without it

    size: int | None = None
    elements: Sequence[str] | None = None

    def fit(self, structures: Iterable[Any], y: Any = None) -> Self:
        """Fix ``size_`` and ``elements_``."""
        crystals = self._training_structures(structures, self.elements)
        self.largest_ = max(map(len, crystals))
        self.size_ = max(map(len, crystals)) if self.size is None else self.size
        require_count("size", self.size_)
        self._n_features_out = self.size_
        return self

    def transform(self, structures: Iterable[Any]) -> np.ndarray:
        """One row of ``size_`` eigenvalues per crystal."""
        crystals = self._new_structures(structures)
        index, largest = max(enumerate(crystals), key=lambda pair: len(pair[1]))
        if len(largest) > self.size_:
            raise ValueError(
                f"{describe(index, largest)} has {len(largest)} atoms, and there is room for {self.size_}. "
                f"Fit again with SineMatrix(size={len(largest)}), and retrain the model."
            )
        if len(largest) > 1.25 * self.largest_ + 1:
            raise ValueError(
                f"{describe(index, largest)} has {len(largest)} atoms, and no training cell had over "
                f"{self.largest_}. A supercell's sine matrix is unlike its cell's: give the primitive cell, "
                "train on cells of this size, or use ManyBodyHistogram."
            )
        X = np.zeros((len(crystals), self.size_))

        def fill(rows: np.ndarray) -> None:
            values = eigenvalues_by_size(_stack(crystals, rows))
            X[rows, : values.shape[1]] = values

        for_each_size(fill, crystals)
        return X
