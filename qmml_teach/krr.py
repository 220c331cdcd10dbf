"""Kernel ridge regression, f(x) = sum_i alpha_i k(x_i, x) + b, and its tuning by leave-one-out."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import kernels
from ._support.checks import require_positive
from ._support.columns import first_least, weighted_mean
from ._support.estimator import Regressor, new_rows, training_data, with_settings
from ._support.groups import members, ways_to_leave_out
from ._support.linalg import Inverse, Inverses
from ._support.runtime import in_blocks, require_memory


def solve_dual(K: np.ndarray, y: np.ndarray, lam: float, fit_intercept: bool = True) -> tuple[Any, Any]:
    """Solve ``(K + lam I) alpha + b 1 = y`` with ``sum(alpha) = 0``, or with ``b = 0``. Overwrites K.

    >>> alpha, b = solve_dual(np.eye(2), np.array([1.0, 5.0]), lam=3.0)
    >>> alpha, float(b)
    (array([-0.5,  0.5]), 3.0)
    """
    require_positive("lam", lam, or_zero=True)
    return alpha_and_bias(Inverse(K, lam), y, fit_intercept)


def alpha_and_bias(G: Inverse | np.ndarray, y: np.ndarray, fit_intercept: bool = True) -> tuple[Any, Any]:
    """``alpha = G (y - b 1)`` and ``b = u.y / u.1``, where ``G = (K + lam I)^-1`` and ``u = G 1``.

    >>> alpha_and_bias(np.eye(2) / 4, np.array([1.0, 5.0]))[0]
    array([-0.5,  0.5])
    """
    b = weighted_mean(y, G @ np.ones(len(y))) if fit_intercept else 0.0
    return G @ (y - b), b


def loo_residuals(
    K: np.ndarray, y: np.ndarray, lams: ArrayLike, fit_intercept: bool = True, groups: ArrayLike | None = None
) -> np.ndarray:
    """``y_i`` minus its prediction by a model trained on all other points, for each lam, with no refit.

    With ``G = (K + lam I)^-1`` the residual is ``alpha_i / G_ii``. A bias replaces G by
    ``G - u u' / sum(u)``, where ``u = G 1``. Rows S that share a label in `groups` are left out together, and
    their residuals e solve ``G_SS e = alpha_S``. The result has shape ``(len(lams), *y.shape)``, and is
    infinite for a lam so small that rounding would decide it.

    >>> loo_residuals(np.eye(3), np.array([1.0, 2.0, 6.0]), [0.1]).round(6)
    array([[-3. , -1.5,  4.5]])
    """
    G = Inverses(K, lams, fit_intercept)  # one for each lam
    alpha = G @ y.reshape(len(y), -1)
    residuals = alpha / G.diagonal()
    for S in members(groups, len(y)):
        residuals[:, S] = np.linalg.solve(G.block(S), alpha[:, S])
    residuals[G.singular] = np.inf
    return residuals.reshape(-1, *y.shape)


class _KernelModel(Regressor):
    """What the two estimators share: a kernel that is named, or whose matrix is given."""

    kernel: str
    degree: int
    coef0: float

    def _matrix(self, X: np.ndarray, Z: np.ndarray | None = None, sigma: float = 1.0) -> np.ndarray:
        if self.kernel == "precomputed":
            require_memory(*X.shape)
            return X.copy()
        return kernels.kernel_matrix(self.kernel, X, Z, sigma, self.degree, self.coef0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"  # cross-validation then cuts columns too
        return tags


@with_settings
class KernelRidge(_KernelModel):
    """Kernel ridge regression: minimises ``|y - K alpha - b 1|^2 + lam alpha' K alpha``.

    Parameters
    ----------
    kernel : "gaussian", "laplacian", "linear", "polynomial" or "precomputed"
        With "precomputed", `fit` takes the (n, n) kernel matrix and `predict` an (m, n) one.
    sigma : float, optional
        Width of the Gaussian or Laplacian kernel. By default, the median distance between training points.
    lam : float
        Strength of the penalty: the variance of the noise over that of the signal.
    fit_intercept : bool
        Fit an unpenalised bias b, which is the same as centring in feature space.
    degree, coef0
        The polynomial kernel's parameters.

    Notes
    -----
    After `fit`, ``dual_coef_`` is alpha, ``intercept_`` is b, and ``sigma_`` is the width used.

    Examples
    --------
    >>> model = KernelRidge(sigma=1, lam=0.1).fit([[0], [1], [3]], [1, 2, 6])
    >>> model.predict([[5]]).round(4)
    array([3.7352])
    """

    kernel: str = "gaussian"
    sigma: float | None = None
    lam: float = 1e-3
    fit_intercept: bool = True
    degree: int = 2
    coef0: float = 1.0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X of shape (n, d) and y of shape (n,) or (n, targets)."""
        X, y = training_data(self, X, y)
        self.sigma_ = kernels.width(self.kernel, X, self.sigma)
        K = self._matrix(X, sigma=self.sigma_)
        self.dual_coef_, self.intercept_ = solve_dual(K, y, self.lam, self.fit_intercept)
        self.X_fit_ = None if self.kernel == "precomputed" else X.copy()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """``f(x) = sum_i alpha_i k(x_i, x) + b`` for each row of X."""
        return in_blocks(self._f, new_rows(self, X))

    def _f(self, X: np.ndarray) -> np.ndarray:
        return self._matrix(X, self.X_fit_, self.sigma_) @ self.dual_coef_ + self.intercept_


@with_settings
class KernelRidgeCV(_KernelModel):
    """Kernel ridge regression with sigma and lam chosen by exact leave-one-out validation.

    By default `sigmas` runs from 1/32 to 128 times the median distance, and `lams` from 1e-11 to 10 times
    the mean of k(x, x). Kernels without a width ignore `sigmas`. Each sigma costs one eigendecomposition,
    so beyond about 2,000 points tune on a subset and refit a `KernelRidge` on them all.

    Rows of X that are copies of each other, exactly or to rounding, are left out together, whatever their
    labels. So are those that share a label in the `groups` given to `fit`. With under 20 different rows
    whose replicates differ, that error is averaged with the error of leaving out single replicates.

    After `fit`, ``sigma_`` and ``lam_`` are the winners, ``best_estimator_`` is the `KernelRidge` that uses
    them, and ``loo_errors_`` is the mean absolute error on the grid ``sigmas_`` by ``lams_`` (averaged over
    the targets, if there are several).

    >>> x = np.linspace(0, 6, 30).reshape(-1, 1)
    >>> model = KernelRidgeCV().fit(x, np.sin(x).ravel())
    >>> model.predict([[np.pi / 2]]).round(3)
    array([1.])
    """

    kernel: str = "gaussian"
    sigmas: ArrayLike | None = None
    lams: ArrayLike | None = None
    fit_intercept: bool = True
    degree: int = 2
    coef0: float = 1.0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Score every pair on the grid, then fit the best on all of X and y."""
        X, y = training_data(self, X, y, least=2)
        require_memory(len(X), len(X), copies=6)  # distances, K, eigenvectors, and three for LAPACK
        ways = ways_to_leave_out(X, y, groups)
        if self.kernel in kernels.WITH_WIDTH:
            default = kernels.median_distance(X, self.kernel) * 2.0 ** np.arange(-5, 8)
            self.sigmas_ = _as_grid("sigmas", self.sigmas, default)
            matrices = kernels.for_each_sigma(self.kernel, X, self.sigmas_)
        else:
            self.sigmas_, matrices = np.ones(1), iter([self._matrix(X)])
        errors = []
        for K in matrices:
            default = (K.diagonal().mean() or 1.0) * 10.0 ** np.arange(-11, 2)
            self.lams_ = _as_grid("lams", self.lams, default, or_zero=True)
            residuals = np.hstack([loo_residuals(K, y, self.lams_, self.fit_intercept, way) for way in ways])
            errors.append([np.abs(e).mean() for e in residuals])
        self.loo_errors_ = np.array(errors)
        if np.isinf(self.loo_errors_).all():
            raise ValueError(f"K + lam I is singular for every lam in {self.lams_}. Add larger ones to lams.")
        i, j = divmod(first_least(self.loo_errors_), len(self.lams_))
        self.sigma_, self.lam_ = float(self.sigmas_[i]), float(self.lams_[j])
        best = KernelRidge(self.kernel, self.sigma_, self.lam_, self.fit_intercept, self.degree, self.coef0)
        self.best_estimator_ = best.fit(X, y)
        self.dual_coef_, self.intercept_ = best.dual_coef_, best.intercept_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The predictions of ``best_estimator_``."""
        points = new_rows(self, X)
        return self.best_estimator_.predict(points)


def _as_grid(name: str, given: ArrayLike | None, default: np.ndarray, or_zero: bool = False) -> np.ndarray:
    """The values to try for a hyperparameter: those given, if they are positive, or else the default."""
    values = default if given is None else np.array(given, dtype=float).ravel()
    if not values.size:
        raise ValueError(f"{name} is empty. Give at least one value, or None for a default grid.")
    for value in values:
        require_positive(f"Each of {name}", float(value), or_zero=or_zero)
    return values
