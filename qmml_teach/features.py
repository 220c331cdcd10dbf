"""Looking at the columns of X: their spreads and correlations, and which of them are worth keeping."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ._support.checks import in_order, require_positive, require_share
from ._support.columns import centred, mean_and_std
from ._support.estimator import Transformer, new_rows, training_rows, transformed_rows, with_settings
from ._support.runtime import require_memory


def standardize(X: ArrayLike) -> np.ndarray:
    """``(x - mean) / s`` for each column, and zeros for a constant one. For new data, use `Standardizer`.

    >>> standardize([[0.1, 1], [0.1, 2], [0.1, 3]]).T
    array([[ 0.,  0.,  0.],
           [-1.,  0.,  1.]])
    """
    deviations, _, std = centred(check_array(X, dtype=float))
    return deviations / np.where(std > 0, std, 1.0)


def covariance(X: ArrayLike) -> np.ndarray:
    """The d by d matrix ``C_jk = sum_i (x_ij - mean_j)(x_ik - mean_k) / (n - 1)``.

    >>> covariance([[0, 4], [1, 2], [2, 0]])
    array([[ 1., -2.],
           [-2.,  4.]])
    """
    points = check_array(X, dtype=float, ensure_min_samples=2)
    require_memory(points.shape[1], points.shape[1])
    deviations = centred(points)[0]
    return deviations.T @ deviations / (len(points) - 1)


def correlation(X: ArrayLike) -> np.ndarray:
    """``r_jk = C_jk / (s_j s_k)``: the covariance of the standardised columns. A constant column gets 0.

    >>> correlation([[0, 4], [1, 2], [2, 0]])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return covariance(standardize(X)).clip(-1, 1)


class Standardizer(OneToOneFeatureMixin, Transformer):
    """``(x - mean_) / scale_``, with the training set's means and standard deviations (1 if constant).

    >>> Standardizer().fit([[1], [2], [3]]).transform([[5]])
    array([[3.]])
    """

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Measure each column of X."""
        self.mean_, std = mean_and_std(training_rows(self, X))
        self.scale_ = np.where(std > 0, std, 1.0)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """From the original units to standard deviations."""
        return (new_rows(self, X) - self.mean_) / self.scale_

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Back to the original units. A table's columns are matched by name."""
        return transformed_rows(self, X) * self.scale_ + self.mean_


class _Selector(SelectorMixin, Transformer):
    support_: np.ndarray

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """X with zeros in place of the columns that were dropped. A table's columns are matched by name."""
        return super().inverse_transform(in_order(X, self.get_feature_names_out()))

    def _keep(self, support: np.ndarray) -> Self:
        if not support.any():
            raise ValueError(f"{self!r} keeps no column of X. Check that X varies, or relax the limits.")
        self.support_ = support
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


@with_settings
class VarianceSelector(_Selector):
    """Keep the columns that vary. ``support_`` is the mask of those kept.

    Parameters
    ----------
    min_variance : float
        Keep a column if ``s^2 > min_variance``. Any value but 0 suits only columns that share a unit.
    min_share : float
        Also require that this share of the rows differs from the column's median, whatever the unit.

    Examples
    --------
    >>> VarianceSelector(min_share=0.3).fit([[0.1, 0, 1], [0.1, 0, 2], [0.1, 0, 3], [0.1, 9, 4]]).support_
    array([False, False,  True])
    """

    min_variance: float = 0.0
    min_share: float = 0.0

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Choose the columns. The targets play no part."""
        require_positive("min_variance", self.min_variance, or_zero=True)
        require_share("min_share", self.min_share)
        points = training_rows(self, X, least=2)
        share = (points != np.median(points, axis=0)).mean(axis=0) if self.min_share else 0
        return self._keep((mean_and_std(points)[1] ** 2 > self.min_variance) & (share >= self.min_share))


@with_settings
class RedundancySelector(_Selector):
    """From left to right, keep each varying column that has ``|r| <= max_correlation`` with all those kept.

    >>> RedundancySelector().fit([[1, -2, 5], [2, -4, 0], [3, -6, 5]]).support_
    array([ True, False,  True])
    """

    max_correlation: float = 0.95

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Choose the columns. The targets play no part."""
        require_share("max_correlation", self.max_correlation)
        r = np.abs(correlation(training_rows(self, X, least=2)))
        keep = np.zeros(len(r), dtype=bool)
        for j in np.flatnonzero(r.diagonal()):
            keep[j] = (r[j, keep] <= self.max_correlation).all()
        return self._keep(keep)
