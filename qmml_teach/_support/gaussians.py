"""Sums of Gaussians, for densities and mixtures: safe from underflow, and in pieces that fit in the cache."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from .runtime import blocks, in_threads

BLOCK = 16_384  # rows at a time: few enough for the cache, and enough to keep NumPy busy


def shares_and_log_sum(exponents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``(E / E.sum(axis=0)).T`` and ``np.log(E.sum(axis=0))``, for ``E = np.exp(exponents)``."""
    largest = exponents.max(axis=0)  # taken out, so that the terms cannot all underflow
    terms = exponents - largest
    np.exp(np.maximum(terms, -300, out=terms), out=terms)  # and no share is ever exactly nothing
    total = terms.sum(axis=0)
    terms /= total
    return terms.T, largest + np.log(total)


def log_sum_of_bumps(
    Z: np.ndarray, X: np.ndarray, h: float, apart: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """``np.log(np.exp(-cdist(Z, X, "sqeuclidean") / (2 * h**2)).sum(axis=1))``

    `apart` gives each row of Z and of X a group, and leaves out the pairs that share one.
    """
    sums = _sums_of_bumps(Z, X, h, apart)
    log_sums = np.log(np.maximum(sums, 1e-250))
    doubtful = np.flatnonzero(sums <= 1e-250)  # far from all data, every term underflows
    for block in blocks(len(doubtful), 1 + 100_000 // len(X)):
        rows = doubtful[block]
        exponents = cdist(Z[rows], X, "sqeuclidean") / (-2 * h**2)
        if apart:
            exponents[apart[0][rows, None] == apart[1]] = -np.inf
        log_sums[rows] = shares_and_log_sum(exponents.T)[1]
    return log_sums


def _sums_of_bumps(
    Z: np.ndarray, X: np.ndarray, h: float, apart: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """The sums, from matrix products, or 0 where those would be imprecise."""
    origin = np.median(X[:: 1 + len(X) // 1000], axis=0)
    Z, X = (Z - origin) / h, (X - origin) / h
    z2, x2 = (Z**2).sum(axis=1), (X**2).sum(axis=1)
    safe = z2 < 1e6  # -|z - x|^2 / 2 = z.x - |z|^2 / 2 - |x|^2 / 2 has a rounding error of 1e-16 |z|^2
    if not safe.any():
        return np.zeros(len(Z))
    A = np.column_stack([Z, -z2 / 2, np.ones(len(Z))]) * safe[:, None]
    B = np.array([*X.T, np.ones(len(X)), -x2 / 2])
    # Stacks of 20 rows keep each product so small that BLAS starts no threads to compete with ours.
    A = np.pad(A, ((0, -len(A) % 20), (0, 0))).reshape(-1, 20, len(B))
    group = np.resize(apart[0] if apart else 0, (len(A), 20, 1))
    may_underflow = (np.sqrt(z2.max()) + np.sqrt(x2.max())) ** 2 / 2 > 700
    sums = np.zeros(A.shape[:2])

    def add_up(i: slice) -> None:
        for j in blocks(len(X), 1024):
            tile = A[i] @ B[:, j]
            if may_underflow and tile.min() < -700:  # exp is very slow where it underflows
                np.maximum(tile, -700, out=tile)
            np.exp(tile, out=tile)
            if apart:
                tile[group[i] == apart[1][j]] = 0
            sums[i] += tile.sum(axis=2)

    in_threads(add_up, blocks(len(A), 4), most=1 + len(Z) * len(X) // 500_000)  # exp uses only one core
    return np.where(safe, sums.ravel()[: len(Z)], 0.0)


def mahalanobis(X: np.ndarray, mu: np.ndarray, Sigma: np.ndarray) -> np.ndarray:
    """``(x - mu) @ np.linalg.inv(Sigma) @ (x - mu)`` for each row x. A diagonal Sigma may be a vector."""
    whiten = Sigma[:, None] ** -0.5 if Sigma.ndim == 1 else np.linalg.inv(np.linalg.cholesky(Sigma))
    squared = np.empty(len(X))
    for rows, D, spare in _deviations(X, mu):
        (np.multiply if Sigma.ndim == 1 else np.matmul)(whiten, D, out=spare)
        np.einsum("ai,ai->i", spare, spare, out=squared[rows])
    return squared


def _deviations(X: np.ndarray, mu: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """``(X[rows] - mu).T`` for one block after another, and room for as much again. Fresh memory is slow."""
    room = np.empty((2, X.shape[1], min(len(X), BLOCK)))
    for rows in blocks(len(X), BLOCK):
        D, spare = room[:, :, : rows.stop - rows.start]
        yield rows, np.subtract(X[rows].T, mu[:, None], out=D), spare


def log_det(Sigma: np.ndarray) -> float:
    """``np.log(np.linalg.det(Sigma))``, which cannot overflow. A diagonal Sigma may be a vector."""
    return float(np.log(Sigma if Sigma.ndim == 1 else np.linalg.cholesky(Sigma).diagonal() ** 2).sum())


def scatter(X: np.ndarray, mu: np.ndarray, weights: np.ndarray, diagonal: bool = False) -> np.ndarray:
    """``sum(w * np.outer(x - mu, x - mu) for w, x in zip(weights, X))``, or only its diagonal."""
    total = np.zeros(len(mu) if diagonal else (len(mu), len(mu)))
    for rows, D, spare in _deviations(X, mu):
        np.multiply(D, weights[rows], out=spare)
        total += np.einsum("ai,ai->a", spare, D) if diagonal else spare @ D.T
    return total


def at_least(covariances: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Each covariance, with any variance below the `floor` lifted to it, along a column or between columns.

    Adding the floor instead could lower the likelihood.
    """
    if covariances.ndim == 2:
        return np.maximum(covariances, floor)
    unit = np.outer(np.sqrt(floor), np.sqrt(floor))
    values, V = np.linalg.eigh(covariances / unit)
    return covariances + unit * ((V * np.maximum(1 - values, 0)[:, None, :]) @ V.transpose(0, 2, 1))


def by_columns(X: np.ndarray) -> np.ndarray:
    """X itself, laid out in memory as `mahalanobis` and `scatter` read it quickest."""
    return np.asfortranarray(X)


def cholesky(Sigma: np.ndarray) -> np.ndarray:
    """``np.linalg.cholesky(Sigma)``. A diagonal Sigma may be a vector."""
    return np.linalg.cholesky(np.diag(Sigma) if Sigma.ndim == 1 else Sigma)
