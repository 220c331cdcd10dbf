"""Means, spreads and choices that rounding must not decide."""

import numpy as np
from numpy.typing import ArrayLike

EPSILON = np.finfo(float).eps


def centred(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``X - mean``, the columns' means, and their standard deviations. A constant column is exactly 0."""
    deviations = X - X[0]  # three times 0.1, over 3, is not 0.1; but the mean of zeros is zero
    deviations -= (shift := deviations.mean(axis=0))
    mean = X[0] + shift
    std = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / max(len(X) - 1, 1))
    constant = std <= 4 * EPSILON * np.abs(mean)
    deviations[:, constant] = 0
    return deviations, mean, np.where(constant, 0.0, std)


def mean_and_std(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and ``s = sqrt(sum_i (x_i - mean)^2 / (n - 1))``, exactly 0 if it is constant."""
    return centred(X)[1:]


def ranges(X: np.ndarray) -> np.ndarray:
    """``np.ptp(X, axis=0)``, exactly 0 for a column that is constant but for rounding."""
    widths = np.ptp(X, axis=0)
    return np.where(widths > 16 * EPSILON * np.abs(X[0]), widths, 0.0)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``weights.T @ values / sum(weights)``, for each column of weights. An offset costs no digits."""
    mean = values.mean(axis=0)
    return mean + ((weights.T @ (values - mean)).T / weights.sum(axis=0)).T


def first_least(values: ArrayLike, within: float | None = None) -> int:
    """``np.argmin(values)``. Of those `within` the least, by default a relative 1e-7, it takes the first."""
    flat = np.ravel(values)
    least = flat.min()
    return int((flat <= least + (1e-7 * abs(least) if within is None else within)).argmax())


def fix_signs(V: np.ndarray) -> np.ndarray:
    """Flip each row so that its entry of largest size is positive. Of several as large, the first counts."""
    size = np.abs(V)
    largest = (size >= (1 - 1e-6) * size.max(axis=1, keepdims=True)).argmax(axis=1)
    return V * np.sign(V[np.arange(len(V)), largest])[:, None]


def sample_of(X: np.ndarray, most: int = 500) -> np.ndarray:
    """At most so many evenly spaced rows, of which two differ if any two rows of X do."""
    sample = X[:: -(-len(X) // most)]
    if (sample == sample[0]).all():  # the few rows that differ may have been stepped over
        return np.concatenate([X[:1], X[(X[0] != X).any(axis=-1)][: most - 1]])
    return sample
