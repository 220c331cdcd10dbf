"""Kernels: inner products in a feature space, computed without going there.

Each function takes X of shape (n, d) and Z of shape (m, d), and returns the (n, m) matrix of k(x, z).
Leave Z out for the square matrix of X with itself.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ._support.checks import as_rows, require_choice, require_count, require_positive
from ._support.columns import sample_of
from ._support.runtime import require_memory
from .distances import manhattan, squared_euclidean

NAMES = ("gaussian", "laplacian", "linear", "polynomial")


def linear(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
    """``k(x, z) = x.z``

    >>> linear([[1, 2]], [[3, 4]])
    array([[11.]])
    """
    X, Z = as_rows(X, Z)
    require_memory(len(X), len(Z))
    return X @ Z.T


def polynomial(X: ArrayLike, Z: ArrayLike | None = None, degree: int = 2, coef0: float = 1.0) -> np.ndarray:
    """``k(x, z) = (x.z + coef0)^degree``

    >>> polynomial([[1, 2]], [[3, 4]])
    array([[144.]])
    """
    require_count("degree", degree)
    require_positive("coef0", coef0, or_zero=True)
    K = linear(X, Z)
    K += coef0
    return np.power(K, degree, out=K)


def gaussian(X: ArrayLike, Z: ArrayLike | None = None, sigma: float = 1.0) -> np.ndarray:
    """``k(x, z) = exp(-|x - z|_2^2 / (2 sigma^2))``

    >>> gaussian([[0]], [[0], [1], [2]]).round(3)
    array([[1.   , 0.607, 0.135]])
    """
    return gaussian_of(squared_euclidean(X, Z), sigma)


def gaussian_of(D: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian kernel from the squared distances D, which it overwrites.

    >>> gaussian_of(np.array([0.0, 1, 4]), sigma=1).round(3)
    array([1.   , 0.607, 0.135])
    """
    require_positive("sigma", sigma)
    D /= -2 * float(sigma) ** 2
    return np.exp(D, out=D)  # in place: a second matrix would double the memory


def laplacian(X: ArrayLike, Z: ArrayLike | None = None, sigma: float = 1.0) -> np.ndarray:
    """``k(x, z) = exp(-|x - z|_1 / sigma)``

    >>> laplacian([[0]], [[0], [1], [2]]).round(3)
    array([[1.   , 0.368, 0.135]])
    """
    return laplacian_of(manhattan(X, Z), sigma)


def laplacian_of(D: np.ndarray, sigma: float) -> np.ndarray:
    """The Laplacian kernel from the Manhattan distances D, which it overwrites.

    >>> laplacian_of(np.array([0.0, 1, 2]), sigma=1).round(3)
    array([1.   , 0.368, 0.135])
    """
    require_positive("sigma", sigma)
    D /= -float(sigma)
    return np.exp(D, out=D)


# The kernels that have a width: the distances that each is made from, and its function of them.
WITH_WIDTH = {"gaussian": (squared_euclidean, gaussian_of), "laplacian": (manhattan, laplacian_of)}


def for_each_sigma(kernel: str, X: np.ndarray, sigmas: Iterable[float]) -> Iterator[np.ndarray]:
    """The matrix of X with itself for each width in turn, from distances that are computed once.

    >>> [float(K[0, 1].round(3)) for K in for_each_sigma("laplacian", np.array([[0], [1]]), [1, 2])]
    [0.368, 0.607]
    """
    distances, kernel_of = WITH_WIDTH[kernel]
    D = distances(X)
    return (kernel_of(D.copy(), sigma) for sigma in sigmas)


def kernel_matrix(
    kernel: str, X: ArrayLike, Z: ArrayLike | None = None, sigma: float = 1, degree: int = 2, coef0: float = 1
) -> np.ndarray:
    """The matrix of the kernel with this name. Each kernel takes the parameters that it has.

    >>> kernel_matrix("linear", [[1], [2]])
    array([[1., 2.],
           [2., 4.]])
    """
    require_choice("kernel", kernel, NAMES)
    if kernel in WITH_WIDTH:
        distances, kernel_of = WITH_WIDTH[kernel]
        return kernel_of(distances(X, Z), sigma)
    return linear(X, Z) if kernel == "linear" else polynomial(X, Z, degree, coef0)


def median_distance(X: ArrayLike, kernel: str = "gaussian") -> float:
    """The median distance between distinct rows, in the norm that the kernel uses: a first guess at sigma.

    At most 500 evenly spaced rows are compared. If all rows are the same, any sigma serves, and this is 1.

    >>> median_distance([[0], [1], [3]])
    2.0
    """
    X = np.asarray(X, dtype=float)
    if not X.size:
        raise ValueError(f"X is empty: its shape is {X.shape}. Give at least one point.")
    sample = sample_of(X)
    D = manhattan(sample) if kernel == "laplacian" else np.sqrt(squared_euclidean(sample))
    return float(np.median(D[D > 0])) if D.any() else 1.0


def width(kernel: str, X: np.ndarray, sigma: float | None = None) -> float:
    """`sigma` if it is given, or else the `median_distance`. For a kernel that has no width, 1.

    >>> width("gaussian", np.array([[0], [1], [3]]))
    2.0
    """
    default = median_distance(X, kernel) if sigma is None and kernel in WITH_WIDTH else 1.0
    return default if sigma is None else sigma


def center(K: ArrayLike, K_train: ArrayLike | None = None) -> np.ndarray:
    """The kernel matrix after moving the origin of feature space to the mean of the training points.

    With 1 for the n by n matrix of ones, ``center(K) = K - 1K/n - K1/n + 1K1/n^2``. For test points, K
    has one row per test point and one column per training point; pass the uncentred training matrix too,
    because the means are always the training set's.

    >>> center(linear([[1], [3]]))
    array([[ 1., -1.],
           [-1.,  1.]])
    >>> center(linear([[5]], [[1], [3]]), linear([[1], [3]]))
    array([[-3.,  3.]])
    """
    K = np.asarray(K, dtype=float)
    train = K if K_train is None else np.asarray(K_train, dtype=float)
    if K.ndim != 2 or train.shape != (K.shape[1], K.shape[1]):
        raise ValueError(
            f"Cannot centre a matrix of shape {K.shape} with a training matrix of shape {train.shape}. "
            "For test points call center(K_test, K_train), with one column per training point in both."
        )
    return K - train.mean(axis=0) - K.mean(axis=1, keepdims=True) + train.mean()
