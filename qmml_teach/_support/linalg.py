"""Linear systems: each routine gives what its docstring's plain expression does, sooner or more precisely."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, cho_solve, cholesky, eigh, lstsq, solve_triangular

from .columns import EPSILON
from .runtime import alone_if_small


def noise_floor(K: np.ndarray) -> float:
    """The size below which an eigenvalue of K cannot be told from rounding error."""
    return float(len(K) * EPSILON * np.abs(K.diagonal()).max())


class Inverse:
    """Acts as ``G = inv(K + lam I)`` in ``G @ y``, through the Cholesky factor L, which overwrites K."""

    def __init__(self, K: np.ndarray, lam: float | np.ndarray) -> None:
        floor = noise_floor(K)
        K[np.diag_indices_from(K)] += lam
        try:
            with alone_if_small(K):  # K.T is K, in LAPACK's order
                self.L = cholesky(K.T, lower=True, overwrite_a=True, check_finite=False)
            if self.L.diagonal().min() ** 2 > floor:
                return
        except LinAlgError:
            pass
        least = float(np.min(lam))
        raise ValueError(
            f"K + lam I is singular or not positive definite at lam={least:g}. Either some training points "
            "are the same, or nearly so for this kernel, or K is not a kernel matrix. "
            f"Try lam={100 * max(floor, least, 1e-16):.0e}."
        )

    def __matmul__(self, y: np.ndarray) -> np.ndarray:
        return cho_solve((self.L, True), y, check_finite=False)


def quadratic_forms(L: np.ndarray, k: np.ndarray) -> np.ndarray:
    """``k' inv(L L') k`` for each row of k."""
    with alone_if_small(L):
        v = solve_triangular(L, k.T, lower=True, check_finite=False)
    return np.einsum("ij,ij->j", v, v)


class Inverses:
    """``G = inv(K + lam I)`` for each lam, as ``V diag(g) V'`` from one eigendecomposition of K.

    With a bias it is ``G - u u' / sum(u)``, where ``u = G 1``. That is the same inverse taken among the
    vectors that add up to zero, so V then has n - 1 columns. `singular` marks each lam that rounding would
    decide.
    """

    def __init__(self, K: np.ndarray, lams: ArrayLike, bias: bool) -> None:
        e, self.V = _eigh_without_ones(K) if bias else np.linalg.eigh(K)
        shifted = e + np.asarray(lams, dtype=float)[:, None]
        self.singular = shifted[:, 0] <= noise_floor(K)
        self.g = 1 / np.where(self.singular[:, None], 1.0, shifted)

    def __matmul__(self, Y: np.ndarray) -> np.ndarray:
        """Of shape (lams, n, targets), for Y of shape (n, targets)."""
        return np.stack([(self.g * column) @ self.V.T for column in Y.T @ self.V], axis=2)

    def diagonal(self) -> np.ndarray:
        """``G[i, i]``, of shape (lams, n, 1)."""
        return (self.g @ self.V.T**2)[:, :, None]

    def block(self, rows: np.ndarray) -> np.ndarray:
        """``G[rows][:, rows]``, of shape (lams, rows, rows)."""
        V = self.V[rows]
        if len(rows) > 32:  # one lam at a time, to save memory
            return np.array([(V * g) @ V.T for g in self.g])
        return (V * self.g[:, None, :]) @ V.T


def _eigh_without_ones(K: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reflection ``I - h h'`` turns the vector of ones onto the first axis, which is then left out."""
    h = np.full(len(K), len(K) ** -0.5)
    h[0] += 1
    h /= np.sqrt(h[0])
    p = K @ h
    p -= h * (h @ p) / 2
    turned = np.column_stack([h, p])[1:] @ np.array([p, h])[:, 1:]
    np.subtract(K[1:, 1:], turned, out=turned)
    # SciPy's works in place, which saves memory. For a small matrix, waking its own threads costs more.
    large = len(K) > 2000
    e, U = (
        eigh(turned.T, overwrite_a=True, check_finite=False, driver="evd")
        if large
        else np.linalg.eigh(turned)
    )
    del turned
    V = np.outer(-h, h[1:] @ U)
    V[1:] += U
    return e, V


def solve_normal_equations(X: np.ndarray, y: np.ndarray, lam: float) -> np.ndarray | None:
    """``np.linalg.solve(X.T @ X + lam I, X.T @ y)``, or None if X is too near collinear for that.

    Forming X'X squares the condition number. Solving once more, for the residual, wins those digits back.
    """
    tall = len(X) >= X.shape[1]
    A = X.T @ X if tall else X @ X.T
    A[np.diag_indices_from(A)] += lam
    scale = np.sqrt(A.diagonal())
    if not 0 < scale.min() <= scale.max() < np.inf:
        return None
    A /= np.outer(scale, scale)
    try:
        G = np.linalg.inv(A)
    except LinAlgError:
        return None
    condition = np.linalg.norm(A, 1) * np.linalg.norm(G, 1)
    if not condition < 1e11:
        return None
    G /= np.outer(scale, scale)
    v = G @ (X.T @ y if tall else y)
    for _ in range(1 if condition < 1e7 else 3):
        v += G @ ((X.T @ (y - X @ v) if tall else y - X @ (X.T @ v)) - lam * v)
    return v if tall else X.T @ v


def boosts(X: np.ndarray) -> np.ndarray:
    """A factor for each column: 1, but for one so small beside the others that it would pass for rounding."""
    size = np.maximum(X.max(axis=0), -X.min(axis=0))
    return np.maximum(1, 1e-4 * size.max() / np.where(size > 0, size, np.inf))


def solve_singular(A: np.ndarray, c: np.ndarray) -> np.ndarray:
    """``np.linalg.lstsq(A, c)[0]``, for a symmetric A whose diagonal spans many decades."""
    scale = np.sqrt(np.where(A.diagonal() > 0, A.diagonal(), 1))
    with alone_if_small(A):
        w = lstsq(A / np.outer(scale, scale), (c.T / scale).T, cond=1e-13, lapack_driver="gelsy")[0]
    return (w.T / scale).T
