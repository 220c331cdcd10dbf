"""Gaussian mixtures, p(x) = sum_j pi_j N(x | mu_j, Sigma_j), fitted by expectation-maximisation (EM)."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ._support.checks import require_choice, require_counts, require_positive
from ._support.columns import first_least, mean_and_std
from ._support.estimator import Model, last, new_rows, training_rows, warn_unfinished, with_settings
from .kmeans import KMeans


class Mixture(NamedTuple):
    """The pi_j, mu_j and Sigma_j, of shapes (k,), (k, d) and (k, d, d); or (k, d) for diagonal Sigma_j.

    >>> Mixture(weights=np.ones(1), means=np.zeros((1, 2)), covariances=np.eye(2)[None]).covariances.shape
    (1, 2, 2)
    """

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


class Step(NamedTuple):
    """A mixture, its (n, k) responsibilities for the points, and their mean log-likelihood.

    >>> step = next(em_steps(np.zeros((1, 1)), Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))))
    >>> step.responsibilities, round(step.log_likelihood, 3)  # -ln(2 pi) / 2
    (array([[1.]]), -0.919)
    """

    mixture: Mixture
    responsibilities: np.ndarray
    log_likelihood: float


def log_normal(X: np.ndarray, mu: np.ndarray, Sigma: np.ndarray) -> np.ndarray:
    """``ln N(x | mu, Sigma) = -((x - mu)' Sigma^-1 (x - mu) + ln det Sigma + d ln 2 pi) / 2`` for each row x.

    >>> np.exp(log_normal(np.array([[0.0], [1]]), np.zeros(1), np.eye(1))).round(3)
    array([0.399, 0.242])
    """
    L = _cholesky(Sigma)  # Sigma = L L'
    whitened = (X - mu) / L.diagonal() if Sigma.ndim == 1 else (X - mu) @ np.linalg.inv(L).T
    mahalanobis = np.einsum("ia,ia->i", whitened, whitened)  # the squared length of each row
    log_det = 2 * np.log(L.diagonal()).sum()
    return -0.5 * (mahalanobis + (log_det + len(mu) * np.log(2 * np.pi)))


def e_step(X: np.ndarray, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """The responsibilities ``q_ij = pi_j N(x_i | mu_j, Sigma_j) / p(x_i)``, and each ``ln p(x_i)``.

    >>> pair = Mixture(np.array([0.75, 0.25]), np.array([[-1.0], [1]]), np.ones((2, 1)))
    >>> e_step(np.zeros((1, 1)), pair)[0]
    array([[0.75, 0.25]])
    """
    components = zip(mixture.weights, mixture.means, mixture.covariances)
    log_joint = np.array([np.log(pi) + log_normal(X, mu, Sigma) for pi, mu, Sigma in components])
    largest = log_joint.max(axis=0)  # taken out, so that the terms cannot all underflow
    terms = np.exp(np.maximum(log_joint - largest, -300))  # and no responsibility is ever exactly nothing
    total = terms.sum(axis=0)
    return (terms / total).T, largest + np.log(total)


def m_step(X: np.ndarray, q: np.ndarray, floor: np.ndarray, diagonal: bool = False) -> Mixture:
    """Each component's share, mean and covariance, with point i counted ``q_ij`` times.

    `floor` holds the least variance allowed along each column.

    >>> m_step(np.array([[0.0], [2], [9]]), np.array([[1.0, 0], [1, 0], [0, 1]]), np.array([0.1]), True)[1:]
    (array([[1.], [9.]]), array([[1. ], [0.1]]))
    """
    counts = q.sum(axis=0)
    means = q.T @ X / counts[:, None]
    covariances = []
    for q_j, n_j, mu in zip(q.T, counts, means):
        deviations = X - mu
        weighted = q_j * deviations.T / n_j
        covariances.append((weighted * deviations.T).sum(axis=1) if diagonal else weighted @ deviations)
    return Mixture(counts / len(X), means, _at_least(np.array(covariances), floor))


def em_steps(
    X: np.ndarray, mixture: Mixture, variance_floor: float = 1e-6, max_iter: int = 500, tol: float = 1e-4
) -> Iterator[Step]:
    """Alternate `e_step` and `m_step` until the mean log-likelihood changes by less than `tol`.

    The first step holds the starting mixture.

    >>> start = Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    >>> [round(step.log_likelihood, 2) for step in em_steps(np.array([[1.0], [3]]), start)]
    [-3.42, -1.42, -1.42]
    """
    X = np.asfortranarray(X)  # the same numbers, in the order that is quickest to read
    floor = variance_floor * _variances(X)
    diagonal = mixture.covariances.ndim == 2  # of shape (k, d), and not (k, d, d)
    previous = -np.inf
    for _ in range(max_iter + 1):
        q, log_p = e_step(X, mixture)
        log_likelihood = float(log_p.mean())
        yield Step(mixture, q, log_likelihood)
        if abs(log_likelihood - previous) < tol:
            return
        mixture, previous = m_step(X, q, floor, diagonal), log_likelihood
    warn_unfinished(f"EM had not reached tol={tol:g} after max_iter={max_iter} steps. Raise one of them.")


@with_settings
class GaussianMixture(DensityMixin, Model):
    """Maximise ``sum_i ln sum_j pi_j N(x_i | mu_j, Sigma_j)`` by `em_steps`, from several starts.

    Parameters
    ----------
    n_components : int
        The number of Gaussians, k.
    covariance_type : "full" or "diag"
        With "diag", each Gaussian keeps its axes parallel to the columns.
    n_init : int
        The number of starts, each from one run of k-means on columns that are scaled to have no unit.
    max_iter, tol
        Stop after this many steps, or when the mean log-likelihood changes by less than `tol`.
    variance_floor : float
        No component may have less than this share of the data's variance along a column, or in any
        direction among the standardised columns. It stops a component collapsing onto repeated points.
    init : (weights, means, covariances), optional
        Start once, from this `Mixture`.
    random_state : int or None
        Seeds the starts.

    Notes
    -----
    After `fit` there are ``weights_``, ``means_``, ``covariances_``, ``log_likelihood_`` and ``n_iter_``.

    Examples
    --------
    >>> model = GaussianMixture(2).fit([[0], [2], [20], [22]])
    >>> model.predict_proba([[11]]).round(3), model.covariances_.ravel()
    (array([[0.5, 0.5]]), array([1., 1.]))
    """

    n_components: int = 1
    covariance_type: str = "full"
    n_init: int = 3
    max_iter: int = 500
    tol: float = 1e-4
    variance_floor: float = 1e-6
    init: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the mixture to the rows of X, of shape (n, d)."""
        require_counts(n_components=self.n_components, n_init=self.n_init, max_iter=self.max_iter)
        require_positive("tol", self.tol, or_zero=True)
        require_positive("variance_floor", self.variance_floor)
        require_choice("covariance_type", self.covariance_type, ["full", "diag"])
        X = training_rows(self, X)
        settings = self.variance_floor, self.max_iter, self.tol
        ends = [last(em_steps(X, start, *settings)) for start in self._starts(X)]
        best = first_least([-step.log_likelihood for _, step in ends], within=1e-7)  # the most likely run
        self.n_iter_, step = ends[best]
        self.weights_, self.means_, self.covariances_ = step.mixture
        self.log_likelihood_ = step.log_likelihood
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The responsibilities: for each row of X, the probability that it came from each component."""
        return self._e_step(X)[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable component, for each row of X."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """`fit`, then `predict` on the same rows."""
        return self.fit(X).predict(X)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """``ln p(x)`` for each row of X."""
        return self._e_step(X)[1]

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean of ``ln p(x)`` over the rows of X."""
        return float(self.score_samples(X).mean())

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion, ``m ln n - 2 sum_i ln p(x_i)``, for m parameters."""
        log_p = self.score_samples(X)
        k, d = self.means_.shape
        in_covariance = d if self.covariances_.ndim == 2 else d * (d + 1) // 2
        m = (k - 1) + k * d + k * in_covariance  # the weights, the means and the covariances
        return float(m * np.log(len(log_p)) - 2 * log_p.sum())

    def sample(self, n_samples: int = 1, random_state: int | None = 0) -> tuple[np.ndarray, np.ndarray]:
        """Points drawn from p, and the component that each came from."""
        check_is_fitted(self)
        require_counts(n_samples=n_samples)
        rng = np.random.default_rng(random_state)
        labels = rng.choice(len(self.weights_), n_samples, p=self.weights_)
        noise = rng.standard_normal((n_samples, self.n_features_in_))
        for j, Sigma in enumerate(self.covariances_):
            noise[labels == j] = noise[labels == j] @ _cholesky(Sigma).T  # now its covariance is Sigma
        return self.means_[labels] + noise, labels

    def _e_step(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return e_step(new_rows(self, X), Mixture(self.weights_, self.means_, self.covariances_))

    def _starts(self, X: np.ndarray) -> list[Mixture]:
        k, diagonal = self.n_components, self.covariance_type == "diag"
        if self.init is not None:
            return [Mixture(*_as_mixture(self.init, k, X.shape[1], diagonal))]
        scaled = X / _occupied_widths(X)  # so that no column's unit decides the clusters
        seeds = np.random.default_rng(self.random_state).integers(2**32, size=self.n_init)
        clusterings = [KMeans(k, n_init=1, random_state=seed).fit_predict(scaled) for seed in seeds]
        floor = self.variance_floor * _variances(X)
        return [m_step(X, np.eye(k)[labels], floor, diagonal) for labels in clusterings]  # each q is 0 or 1


def _cholesky(Sigma: np.ndarray) -> np.ndarray:
    """``np.linalg.cholesky(Sigma)``. A diagonal Sigma may be a vector."""
    return np.linalg.cholesky(np.diag(Sigma) if Sigma.ndim == 1 else Sigma)


def _at_least(covariances: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Each covariance, with any variance below the `floor` lifted to it, along a column or between columns.

    Adding the floor instead could lower the likelihood.
    """
    if covariances.ndim == 2:
        return np.maximum(covariances, floor)
    unit = np.outer(np.sqrt(floor), np.sqrt(floor))
    values, V = np.linalg.eigh(covariances / unit)
    return covariances + unit * ((V * np.maximum(1 - values, 0)[:, None, :]) @ V.transpose(0, 2, 1))


def _variances(X: np.ndarray) -> np.ndarray:
    """``X.var(axis=0, ddof=1)``, with the mean of them all for a constant column, so that none is 0."""
    squares = mean_and_std(X)[1] ** 2
    return np.where(squares > 0, squares, squares.mean() or 1.0)


def _occupied_widths(X: np.ndarray) -> np.ndarray:
    """Each column's width: nearly four standard deviations for one hump, and about one for groups far apart.

    It is the geometric mean of one over the density, which is taken from the spacing of the sorted values and
    is not allowed below the standard deviation.
    """
    std, step = np.sqrt(_variances(X)), int(np.sqrt(len(X)))
    ordered = np.sort(X, axis=0)
    spacings = (ordered[step:] - ordered[:-step]) * len(X) / step
    return np.exp(np.log(np.maximum(spacings, std)).mean(axis=0)) if len(spacings) else std


def _as_mixture(init: Any, k: int, d: int, diagonal: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A user's starting weights, means and covariances, with the weights scaled to add up to 1."""
    parts = [np.array(part, dtype=float) for part in init]
    shapes = [(k,), (k, d), (k, d) if diagonal else (k, d, d)]
    if [part.shape for part in parts] == shapes and all(np.isfinite(part).all() for part in parts):
        weights, means, covariances = parts
        variances = covariances if diagonal else np.linalg.eigvalsh(covariances)
        if weights.min() > 0 and variances.min() > 0:
            return weights / weights.sum(), means, covariances
    raise ValueError(f"init must be positive weights, means and positive covariances, of shapes {shapes}.")
