"""All distances between the rows of two arrays: what the Gaussian and Laplacian kernels are made from."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ._support.checks import as_rows
from ._support.runtime import blocks, in_threads, require_memory

FEW = 4  # with so few features, the differences themselves are quicker than a matrix product


class Points:
    """The rows of Z, ready for many questions about their distances.

    ``|x - z|^2 = |x|^2 + |z|^2 - 2 x.z`` is a matrix product, which is fast, but cancels when x is near z.
    Wherever it does, the distance is computed again from the differences.

    >>> Points(np.eye(5)).squared_to(np.zeros((1, 5))).round(6)
    array([[1., 1., 1., 1., 1.]])
    """

    def __init__(self, Z: np.ndarray) -> None:
        self.Z, self.origin = Z, Z.mean(axis=0)
        self.shifted = Z - self.origin  # so that an offset costs no digits
        self.z2 = np.vecdot(self.shifted, self.shifted)

    def squared_to(self, X: np.ndarray) -> np.ndarray:
        """``cdist(X, Z, "sqeuclidean")``. No entry is negative, or loses more than four digits."""
        shifted = self.shifted if X is self.Z else X - self.origin
        x2, D = np.vecdot(shifted, shifted), shifted @ self.shifted.T
        for rows in blocks(len(X), 1 + 50_000 // len(self.Z)):  # what fits in the processor's cache
            D[rows] = x2[rows, None] + self.z2 - 2 * D[rows]
            i, j = divmod(np.flatnonzero(D[rows] <= 2e-4 * self.z2), len(self.Z))
            if len(i) > D[rows].size // 32:
                D[rows] = cdist(X[rows], self.Z, "sqeuclidean")
            else:
                D[rows][i, j] = ((X[rows][i] - self.Z[j]) ** 2).sum(axis=1)
        return D


def squared_euclidean(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
    """The matrix of ``|x - z|_2^2``, of shape (len(X), len(Z)). No entry loses more than four digits.

    >>> float(squared_euclidean([[0.0], [1e8], [1e8 + 1]])[1, 2])
    1.0
    """
    X, Z = as_rows(X, Z)
    require_memory(len(X), len(Z))
    return cdist(X, Z, "sqeuclidean") if X.shape[1] <= FEW else Points(Z).squared_to(X)


def manhattan(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
    """The matrix of ``|x - z|_1``, the sum of absolute differences, of shape (len(X), len(Z)).

    >>> manhattan([[0, 0]], [[3, -4]])
    array([[7.]])
    """
    X, Z = as_rows(X, Z)
    require_memory(len(X), len(Z))
    D = np.empty((len(X), len(Z)))

    def fill(rows: slice) -> None:
        if Z is X:  # half of the matrix mirrors the other
            D[rows, rows.start :] = cdist(X[rows], X[rows.start :], "cityblock")
            D[rows.stop :, rows] = D[rows, rows.stop :].T
        else:
            D[rows] = cdist(X[rows], Z, "cityblock")

    in_threads(fill, blocks(len(X), 128))
    return D
