"""Distances between rows, in tiles that fit in the processor's cache.

``|x - z|^2 = |x|^2 + |z|^2 - 2 x.z`` makes them a matrix product, which is fast but cancels when x is close
to z. Wherever it does, the distance is computed again from the differences.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .columns import EPSILON
from .runtime import blocks, cores, in_threads, progress, require_memory

TILE = 256
BLOCK = 1024  # atoms; the kernel between all of them would take 15 GB for the hydrogens of QM7 alone
FEW = 4  # with so few features, the differences themselves are quicker than a matrix product
Tile = Callable[[slice, slice], np.ndarray]


class Points:
    """The rows of X, ready for questions about distances. If `lasting`, for very many small ones."""

    def __init__(self, X: np.ndarray, lasting: bool = False) -> None:
        self.X, self.by_columns = X, lasting or X.shape[1] <= FEW

    @cached_property
    def origin(self) -> np.ndarray:
        return self.X.mean(axis=0)

    @cached_property
    def padded(self) -> np.ndarray:
        """The rows about their mean, where an offset costs no digits, and then a column of ones."""
        n, d = self.X.shape
        padded = np.empty((n, d + 1), order="F" if self.by_columns else "C")
        np.subtract(self.X, self.origin, out=padded[:, :-1])
        padded[:, -1] = 1
        return padded

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.padded[:, :-1], self.padded[:, :-1])

    def squared_to(self, Z: np.ndarray) -> np.ndarray:
        """``cdist(Z, X, "sqeuclidean")``. No entry is negative, or loses more than four digits."""
        X = self.X
        if X.shape[1] <= FEW:
            return _tiled(Z, X, lambda i, j: cdist(Z[i], X[j], "sqeuclidean"))
        shifted = self.padded[:, :-1] if Z is X else Z - self.origin
        lengths = self.lengths if Z is X else np.einsum("ij,ij->i", shifted, shifted)

        def tile(i: slice, j: slice) -> np.ndarray:
            A, B = np.column_stack([-2 * shifted[i], lengths[i]]), self.padded[j]
            D = (
                A @ B.T if len(A) > 32 else np.ascontiguousarray((B @ A.T).T)
            )  # BLAS likes the long side first
            D += self.lengths[j]
            cancelled = 2e-4 * self.lengths[j] >= D  # if z is that near to x, its length is the same
            count = np.count_nonzero(cancelled)
            if count > D.size // 32:
                return cdist(Z[i], X[j], "sqeuclidean")
            if count:
                rows, columns = np.nonzero(cancelled)
                D[rows, columns] = ((Z[i][rows] - X[j][columns]) ** 2).sum(axis=1)
            return D

        return _tiled(Z, X, tile)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``D.argmin(axis=1), D.min(axis=1)`` for ``D = cdist(X, centers, "sqeuclidean")``."""
        n, k = len(self.X), len(centers)
        shifted = centers - self.origin
        offsets = np.einsum("ij,ij->i", shifted, shifted)
        # The slight handicap gives a tie to the first centre, whichever way the products were rounded.
        reach = np.sqrt(offsets.max())
        handicap = EPSILON * reach * (50 * reach + 4 * np.linalg.norm(self.origin)) * np.arange(k)
        weights = np.column_stack([-2 * shifted, offsets + handicap])
        countdown = np.arange(k, 0, -1, dtype=np.min_scalar_type(k))[:, None]
        labels, squared = np.empty(n, dtype=int), np.empty(n)
        for rows in blocks(n, 1 + 100_000 // k):
            D = weights @ self.padded[rows].T  # a row for each centre: NumPy is quickest along long rows
            least = D.min(axis=0, out=squared[rows])
            labels[rows] = k - ((least == D) * countdown).max(axis=0)  # argmin is slow down a column
        squared -= handicap[labels]
        squared += self.lengths
        cancelled = np.flatnonzero(squared < 4e-6 * offsets.max())
        for rows in blocks(len(cancelled), 1024):
            D = cdist(self.X[cancelled[rows]], centers, "sqeuclidean")
            labels[cancelled[rows]], squared[cancelled[rows]] = D.argmin(axis=1), D.min(axis=1)
        return labels, squared

    def means(self, labels: np.ndarray, k: int) -> np.ndarray:
        """``np.array([X[labels == j].mean(axis=0) for j in range(k)])``: NaN for a j with no rows."""
        n, d = self.X.shape
        if d <= FEW:
            sums = np.column_stack([np.bincount(labels, column, k) for column in self.padded.T])
        else:
            sums = csc_array((np.ones(n), labels, np.arange(n + 1)), shape=(k, n)) @ self.padded
        return self.origin + sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)


def absolute_differences(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """``cdist(X, Z, "cityblock")``"""
    return _tiled(X, Z, lambda i, j: cdist(X[i], Z[j], "cityblock"), threads=cores())


def _tiled(A: np.ndarray, B: np.ndarray, tile: Tile, threads: int = 1) -> np.ndarray:
    """The matrix of A against B. If they are the same, half of the tiles are computed and then mirrored."""
    require_memory(len(A), len(B))
    rows, columns = blocks(len(A), TILE), blocks(len(B), TILE * max(1, TILE // len(A)))
    if len(rows) == len(columns) == 1:
        return tile(rows[0], columns[0])
    out = np.empty((len(A), len(B)))

    def fill(place: tuple[slice, slice]) -> None:
        i, j = place
        out[i, j] = values = tile(i, j)
        if B is A and i != j:
            out[j, i] = values.T

    in_threads(fill, [(i, j) for i, j in product(rows, columns) if B is not A or i.start <= j.start], threads)
    return out


def kth_distance(Z: np.ndarray, X: np.ndarray, k: int, groups: np.ndarray | None = None) -> np.ndarray:
    """``np.sort(cdist(Z, X), axis=1)[:, k - 1]``. With `groups`, Z is X and a row's own group is left out."""
    own = np.zeros(len(Z), dtype=int) if groups is None else np.bincount(groups)[groups]
    few = X.shape[1] <= 8 and own.max() <= 200  # a tree is no help in many dimensions, or for many neighbours
    tree, points, result = KDTree(X, balanced_tree=False) if few else None, Points(X), np.empty(len(Z))
    for rows in blocks(len(Z), 32_768 if few else TILE):
        if tree is not None:
            D, found = tree.query(Z[rows], range(1, k + own[rows].max() + 1), workers=cores())
        else:
            D, found = points.squared_to(Z[rows]), slice(None)
        if groups is not None:
            D[groups[found] == groups[rows, None]] = np.inf
        D.partition(k - 1, axis=1)
        result[rows] = D[:, k - 1]
    return result if few else np.sqrt(result)


def add_sums_by_owner(
    K: np.ndarray, kernel: Callable[..., np.ndarray], X: np.ndarray, owner: np.ndarray
) -> None:
    """Add ``kernel(X[owner == A], X[owner == B]).sum()`` to each ``K[A, B]``. `owner` must never fall."""
    for i, j in progress(list(combinations_with_replacement(blocks(len(X), BLOCK), 2)), "kernel"):
        k = kernel(X[i], None if i == j else X[j])
        A, first_rows = np.unique(owner[i], return_index=True)
        B, first_columns = np.unique(owner[j], return_index=True)
        sums = np.add.reduceat(np.add.reduceat(k, first_columns, axis=1), first_rows, axis=0)
        K[np.ix_(A, B)] += sums
        if i != j:
            K[np.ix_(B, A)] += sums.T
