"""All distances between the rows of two arrays: what the Gaussian and Laplacian kernels are made from."""

import numpy as np
from numpy.typing import ArrayLike

from ._support.checks import as_rows
from ._support.points import Points, absolute_differences


def squared_euclidean(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
    """The matrix of ``|x - z|_2^2``, of shape (len(X), len(Z)). No entry loses more than four digits.

    >>> float(squared_euclidean([[0.0], [1e8], [1e8 + 1]])[1, 2])
    1.0
    """
    X, Z = as_rows(X, Z)
    return Points(Z).squared_to(X)


def manhattan(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
    """The matrix of ``|x - z|_1``, the sum of absolute differences, of shape (len(X), len(Z)).

    >>> manhattan([[0, 0]], [[3, -4]])
    array([[7.]])
    """
    X, Z = as_rows(X, Z)
    return absolute_differences(X, Z)
