"""The LASSO: a linear model whose penalty sets most weights to exactly zero."""

import numpy as np
from numpy.typing import ArrayLike

from ._support.checks import require_positive
from .regression import LinearRegression

MOST_SWEEPS = 10_000


def soft_threshold(value: ArrayLike, threshold: float) -> np.ndarray:
    """``S(v, t) = sign(v) max(|v| - t, 0)``: move towards zero by t, and stop there.

    >>> soft_threshold([-3.0, 0.5, 2.0], 1.0)
    array([-2.,  0.,  1.])
    """
    return np.asarray(value) - np.clip(value, -threshold, threshold)


def lasso_weights(X: np.ndarray, y: np.ndarray, lam: float) -> np.ndarray:
    """The w that minimises ``|y - Xw|^2 + lam |w|_1``, by coordinate descent.

    With the others held still, the best ``w_j`` is ``S(x_j . r_j, lam / 2) / |x_j|^2``, where ``r_j`` is
    the residual without feature j.

    >>> lasso_weights(np.eye(2), np.array([3.0, 0.5]), lam=2.0)
    array([2., 0.])
    """
    w, squares = np.zeros(X.shape[1]), (X**2).sum(axis=0)
    squares[squares == 0] = 1  # a column of zeros keeps its weight of zero
    for _ in range(MOST_SWEEPS):
        residual = y - X[:, w != 0] @ w[w != 0]
        best = soft_threshold(X.T @ residual + squares * w, lam / 2) / squares
        moves = np.abs(best - w) * np.sqrt(squares)  # how far each update would shift the predictions
        if moves.max() <= 1e-10 * np.linalg.norm(y):
            return w
        for j in np.union1d(np.flatnonzero(w), np.argsort(moves)[-10:]):  # those in use, and the keenest
            residual += X[:, j] * w[j]
            w[j] = soft_threshold(X[:, j] @ residual, lam / 2) / squares[j]
            residual -= X[:, j] * w[j]
        _jump(X, y, lam, w)
    raise ValueError(f"The weights did not settle at lam={lam:g}. Raise lam, or drop near-duplicate columns.")


def _jump(X: np.ndarray, y: np.ndarray, lam: float, w: np.ndarray) -> None:
    """Move w, in place, to the least loss that its present signs allow.

    Coordinate descent zigzags between correlated columns. But while no sign changes the loss is quadratic,
    so one linear solve finds its minimum. A weight that reaches zero on the way stays there.
    """
    used = np.flatnonzero(w)
    lengths = np.linalg.norm(X[:, used], axis=0)
    U = X[:, used] / lengths
    gram, overlap, v = U.T @ U, U.T @ y, w[used] * lengths
    while (k := np.flatnonzero(v)).size:
        A = gram[np.ix_(k, k)]
        downhill = overlap[k] - A @ v[k] - lam / 2 * np.sign(v[k]) / lengths[k]
        step = np.linalg.solve(A + 1e-12 * np.eye(len(k)), downhill)  # A is singular if columns repeat
        closing = -step / v[k]  # above 1, the whole step would carry that weight through zero
        v[k] += step / max(closing.max(), 1)
        if closing.max() < 1:
            break
        v[k[closing.argmax()]] = 0
    w[used] = v / lengths


class Lasso(LinearRegression):
    """The LASSO: minimises ``sum_i (y_i - w.x_i - b)^2 + lam sum_j |w_j|``.

    scikit-learn's ``alpha`` is ``lam / (2 n)``. The penalty depends on the columns' units, so standardise
    them first. After `fit`, ``coef_`` is w and ``intercept_`` is b. Several targets are fitted one by one.

    >>> Lasso(lam=2).fit([[0, 1], [1, 0], [2, 1]], [1, 3, 5]).coef_.round(6)
    array([1.5, 0. ])
    """

    def __init__(self, lam: float = 1.0, fit_intercept: bool = True) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept

    def _weights(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        require_positive("lam", self.lam, or_zero=True)
        if not self.lam:
            return super()._weights(X, y)
        X = np.asfortranarray(X)  # coordinate descent reads it a column at a time
        return np.apply_along_axis(lambda target: lasso_weights(X, target, self.lam), 0, y)
