"""Gaussian process regression: kernel ridge regression with an error bar on each prediction."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from . import kernels
from ._support.checks import require_choice, require_positive
from ._support.columns import first_least
from ._support.estimator import Model, new_rows, training_data
from ._support.groups import merge_copies
from ._support.linalg import Inverse, Inverses, quadratic_forms
from ._support.runtime import in_blocks, require_memory
from .krr import alpha_and_bias

TUNING_POINTS = 1000
LAMS = np.logspace(-11, 1, 49).tolist()


def log_likelihoods(K: np.ndarray, y: np.ndarray, lams: ArrayLike, fit_intercept: bool = True) -> np.ndarray:
    """``log p(y)`` for each lam, if y is normal with covariance ``s^2 (K + lam I)`` at the likeliest s.

    With ``G = (K + lam I)^-1`` and ``s^2 = y' G y / n``, it is ``(log det G - n log(2 pi e s^2)) / 2``. A
    bias is integrated out, which uses up one of the n points. A lam lost in rounding gets minus infinity.

    >>> log_likelihoods(np.eye(2), np.array([1.0, -1.0]), [0.0], fit_intercept=False).round(3)
    array([-2.838])
    """
    G = Inverses(K, lams, fit_intercept)  # G = V diag(g) V', with a row of g for each lam
    n = len(y) - fit_intercept
    variance = np.maximum(G.g @ (y @ G.V) ** 2 / n, np.finfo(float).tiny)
    log_det = np.log(G.g).sum(axis=1) - fit_intercept * np.log(len(y))
    return np.where(G.singular, -np.inf, (log_det - n * np.log(2 * np.pi * np.e * variance)) / 2)


class GaussianProcess(RegressorMixin, Model):
    """The labels as one draw from a normal distribution with mean b and covariance ``s^2 (K + lam I)``.

    The mean prediction is `KernelRidge`'s. With k for a new point's kernel values, the variance of its
    label is ``s^2 (1 + lam - k' G k)``, plus ``s^2 (1 - 1' G k)^2 / 1' G 1`` for not knowing b.

    Rows of X that are copies of each other, exactly or to rounding, count as one row with their mean label.
    The scatter among those labels is noise, and it is the only part of the noise that their mean averages
    out. With under 20 different rows, replicates that differ are kept as they are.

    Parameters
    ----------
    kernel : "gaussian" or "laplacian"
    sigma, lam : float, optional
        By default, the likeliest on a grid, judged on at most 1,000 evenly spaced training rows.
    fit_intercept : bool
        Fit b, or else take it to be zero.

    Notes
    -----
    After `fit`, ``amplitude_`` is s and ``noise_`` is ``s sqrt(lam)``, both in the unit of y.

    Examples
    --------
    >>> model = GaussianProcess(sigma=1, lam=0.1).fit([[0], [1], [3]], [1, 2, 6])
    >>> mean, std = model.predict([[1], [5]], return_std=True)
    >>> mean.round(2), std.round(2)
    (array([2.05, 3.74]), array([1.05, 2.95]))
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        sigma: float | None = None,
        lam: float | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.kernel = kernel
        self.sigma = sigma
        self.lam = lam
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X of shape (n, d) and y of shape (n,)."""
        require_choice("kernel", self.kernel, list(kernels.WITH_WIDTH))
        if self.lam is not None:
            require_positive("lam", self.lam, or_zero=True)
        X, y = training_data(self, X, y, least=2, multi_output=False)
        require_memory(len(X), len(X))
        self.X_fit_, y, repeats, scatter = merge_copies(X, y)
        self.sigma_, self.lam_ = self._hyperparameters(self.X_fit_, y)
        self._solve(y, self.lam_)
        variance = (y - self.intercept_) @ self.dual_coef_ / (len(y) - self.fit_intercept)  # s^2
        if scatter:
            if self.lam == 0:
                raise ValueError(
                    "K + lam I is singular at lam=0, as repeated points differ in y. Leave lam out."
                )
            variance = max(variance, scatter / (self.lam or LAMS[-1]))
            averaged_out = scatter / variance * (1 - 1 / repeats)
            self.lam_ = self.lam or max(self.lam_ + averaged_out.mean(), scatter / variance)
            self._solve(y, self.lam_ - averaged_out)
        self.amplitude_, self.noise_ = np.sqrt(variance), np.sqrt(variance * self.lam_)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean for each row of X and, if asked, the standard deviation of its label, noise included."""
        if return_std:
            return tuple(in_blocks(self._mean_and_std, new_rows(self, X)).T)
        return in_blocks(lambda rows: self._k(rows) @ self.dual_coef_, new_rows(self, X)) + self.intercept_

    def _k(self, X: np.ndarray) -> np.ndarray:
        return kernels.kernel_matrix(self.kernel, X, self.X_fit_, self.sigma_)

    def _solve(self, y: np.ndarray, lam: float | np.ndarray) -> None:
        G = Inverse(self._k(self.X_fit_), lam)
        self.dual_coef_, self.intercept_ = alpha_and_bias(G, y, self.fit_intercept)
        self.L_, self.u_ = G.L, G @ np.ones(len(y))

    def _mean_and_std(self, X: np.ndarray) -> np.ndarray:
        k = self._k(X)
        variance = np.maximum(1 - quadratic_forms(self.L_, k), 0) + self.lam_
        if self.fit_intercept:
            variance += (1 - k @ self.u_) ** 2 / self.u_.sum()
        return np.column_stack([k @ self.dual_coef_ + self.intercept_, self.amplitude_ * np.sqrt(variance)])

    def _hyperparameters(self, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        if self.sigma is not None and self.lam is not None:
            return self.sigma, self.lam
        rows = np.linspace(0, len(X) - 1, min(len(X), TUNING_POINTS)).round().astype(int)
        widths = kernels.median_distance(X, self.kernel) * 2.0 ** np.arange(-5, 8)
        sigmas = widths.tolist() if self.sigma is None else [self.sigma]
        lams = LAMS if self.lam is None else [self.lam]
        matrices = kernels.for_each_sigma(self.kernel, X[rows], sigmas)
        scores = np.array([log_likelihoods(K, y[rows], lams, self.fit_intercept) for K in matrices])
        i, j = divmod(first_least(-scores, within=1e-9), len(lams))
        return sigmas[i], lams[j]
