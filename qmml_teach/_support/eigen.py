"""The few largest eigenvalues of a large matrix, by Lanczos' method, without the cost of finding them all.

The products use SciPy's BLAS, as ARPACK does. NumPy has its own, whose threads would compete with those.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import blas
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

Pairs = tuple[np.ndarray, np.ndarray]


def leading_eigenpairs(A: np.ndarray, m: int) -> Pairs:
    """The last m eigenvalues and eigenvectors (columns) of ``np.linalg.eigh(A)``, the largest first."""
    if len(A) > 200 + 20 * m:
        with suppress(ArpackError):
            e, V = _lanczos(S := _by_columns(A), m, tol=1e-14)
            if _none_missed(S, e, V):
                return e, V
    e, V = np.linalg.eigh(A)  # all of them: asked for a few of many equal eigenvalues, LAPACK may give none
    return e[::-1][:m], V[:, ::-1][:, :m]


def covariance_eigenpairs(X: np.ndarray, m: int) -> Pairs:
    """The m largest eigenvalues of ``X.T @ X / (n - 1)``, and their eigenvectors as rows.

    That product loses the eigenvalues far below the first. If any is wanted, the SVD of X gives them.
    """
    tall = len(X) >= X.shape[1]
    A = X.T if tall else X
    e, V = (len(A) > 800 + 100 * m and _from_half_the_digits(A, m)) or leading_eigenpairs(A @ A.T, m)
    if e[-1] > 1e-3 * e[0]:
        return e / (len(X) - 1), V.T if tall else V.T @ X / np.sqrt(e)[:, None]
    _, s, Vt = np.linalg.svd(np.linalg.qr(X, mode="r") if tall else X, full_matrices=False)
    return s[:m] ** 2 / (len(X) - 1), Vt[:m]


def _from_half_the_digits(A: np.ndarray, m: int) -> Pairs | None:
    """`leading_eigenpairs` of ``A @ A.T``, or None if they fail a check.

    The product takes half the time in single precision. It is then made exact along the eigenvectors that
    this gives, which squares their error.
    """
    F, flipped = (A, 0) if A.flags.f_contiguous else (A.T, 1)

    def exact(V: np.ndarray) -> np.ndarray:
        return blas.dgemm(1.0, F, blas.dgemm(1.0, F, V, trans_a=1 - flipped), trans_a=flipped)

    with suppress(ArpackError), np.errstate(over="ignore"):
        rough = blas.ssyrk(1.0, F.astype(np.float32), trans=flipped)
        if not 1e-25 < rough.diagonal().max() < 1e25:
            return None
        e, V = _lanczos(rough, m, tol=1e-7)
        if not _none_missed(rough, e, V):
            return None
        V, S = np.linalg.qr(V.astype(float))[0], rough.astype(float)
        for _ in range(4):
            image = exact(V)
            if np.linalg.norm(image - e * V, axis=0).max() < 1e-12 * e[-1]:
                return e, V
            R = image - blas.dsymm(1.0, S, V)
            S = blas.dsyr2k(1.0, R - V @ (V.T @ R) / 2, V, 1.0, S, overwrite_c=True)
            e, V = _lanczos(S, m, tol=1e-13, v0=V.sum(axis=1))
    return None


def _by_columns(A: np.ndarray) -> np.ndarray:
    return A if A.flags.f_contiguous else A.T


def _lanczos(S: np.ndarray, m: int, outside: np.ndarray | None = None, **options: Any) -> Pairs:
    """From the upper triangle of S, among the vectors at right angles to the columns of `outside`."""
    symv: Callable[..., np.ndarray] = blas.get_blas_funcs("symv", [S])
    scale = float(np.abs(S.diagonal()).max()) or 1.0  # ARPACK's tolerance is absolute for tiny eigenvalues

    def times(v: np.ndarray) -> np.ndarray:
        w = symv(1 / scale, S, v)
        return w if outside is None else w - np.einsum("im,m", outside, np.einsum("im,i", outside, w))

    options.setdefault("v0", np.random.default_rng(int(outside is None)).normal(size=len(S)).astype(S.dtype))
    e, V = eigsh(LinearOperator(S.shape, times, dtype=S.dtype), m, which="LA", maxiter=50, **options)
    return scale * e[::-1], V[:, ::-1]


def _none_missed(S: np.ndarray, e: np.ndarray, V: np.ndarray) -> bool:
    """Lanczos' method can miss one of two equal eigenvalues, so a second run looks at what the first left."""
    (following,), _ = _lanczos(S, 1, outside=V, tol=0.05, ncv=8)
    return bool(following <= e[-1] + 1e-12 * e[0])
