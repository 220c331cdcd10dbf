"""Bayesian optimisation: which experiment to do next, if a high result is wanted and each one is costly."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from .._support.checks import require_choice, require_count, require_positive
from .._support.columns import first_least, ranges
from .._support.groups import first_rows
from ..distances import squared_euclidean
from ..gp import GaussianProcess
from ._conditions import encode, results


def expected_improvement(mean: ArrayLike, std: ArrayLike, best: float) -> np.ndarray:
    """The average of ``max(f - best, 0)``, if f is normal with this mean and standard deviation.

    With ``z = (mean - best) / std`` it is ``(mean - best) Phi(z) + std phi(z)``, where phi is the standard
    normal density and Phi its integral. Where std is 0, it is ``max(mean - best, 0)``.

    >>> expected_improvement(mean=[80, 70, 85], std=[1, 20, 0], best=80).round(2)
    array([0.4 , 3.96, 5.  ])
    """
    gain, std = np.asarray(mean, dtype=float) - best, _as_std(std)
    z = gain / np.where(std > 0, std, 1)
    phi = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return np.maximum(np.where(std > 0, gain * ndtr(z) + std * phi, gain), 0)


def upper_confidence_bound(mean: ArrayLike, std: ArrayLike, kappa: float = 2.0) -> np.ndarray:
    """``mean + kappa std``: an optimist's prediction.

    >>> upper_confidence_bound(mean=[80, 70], std=[1, 20])
    array([ 82., 110.])
    """
    require_positive("kappa", kappa, or_zero=True)
    return np.asarray(mean, dtype=float) + kappa * _as_std(std)


def suggest(
    X: ArrayLike, y: ArrayLike, candidates: ArrayLike, n: int = 1, acquisition: str = "ei", kappa: float = 2.0
) -> np.ndarray:
    """The row numbers of the n candidates to try next, for a high y. For a low one, pass -y.

    A `GaussianProcess` with a length scale for each column is fitted to the results, and the candidate with
    the highest score is chosen. Each further one is chosen as if those before it had given their predicted
    results, which is called the kriging believer. Until two different experiments have given different
    results, the candidate farthest from all that were tried is chosen. Nothing is random.

    Parameters
    ----------
    X : array or DataFrame, with a row for each experiment so far
        Numbers may be in any unit. Text, and pandas' category type, are categories. Rows may be repeated.
    y : a result for each row
        NaN marks an experiment that is still running or was lost. It counts as a member of the batch.
    candidates : array or DataFrame, with a row for each experiment that is allowed
        Two DataFrames' columns are matched by name. A row that equals one of X, or an earlier candidate, to
        seven digits is never suggested. The numbers returned are positions, for ``candidates.iloc``.
    acquisition : "ei" or "ucb"
        The score: `expected_improvement` over the highest fitted value among the experiments so far, or the
        `upper_confidence_bound` with this `kappa`. Both use the error of the mean, without the noise.

    Examples
    --------
    >>> grid = np.arange(20, 130, 10).reshape(-1, 1)
    >>> grid[suggest([[20], [50], [90], [120]], [5, 55, 70, 20], grid)]
    array([[80]])
    """
    require_count("n", n)
    require_choice("acquisition", acquisition, ["ei", "ucb"])
    require_positive("kappa", kappa, or_zero=True)
    Z, setting = encode(X, candidates)  # the rows of X, then the candidates
    y = results(y, np.shape(X)[0])
    free = np.zeros(len(Z), dtype=bool)
    free[first_rows(setting)] = True
    free[: len(y)] = False
    if n > free.sum():
        raise ValueError(
            f"n is {n}, but only {free.sum()} different candidates have not been tried. Lower n or add some."
        )
    Z, known = Z / first_guess(Z), np.flatnonzero(~np.isnan(y))
    if len(set(setting[known])) < 2 or not ranges(y[known, None]).any():
        rows = _farthest(Z, len(y), free)
    else:
        rows = _believer(Z, y, free, acquisition, kappa)
    return np.array(list(islice(rows, n))) - len(y)


def first_guess(Z: np.ndarray) -> np.ndarray:
    """A length scale for each of d columns that run from 0 to 1: ``d / 8``, but at most ``0.6 sqrt(d)``.

    This is a rule of thumb. Few experiments can map fine detail in one dimension, but only trends in twenty.
    A column with over three levels may hide a peak, so its d counts only such columns, and three of the rest.

    >>> first_guess(np.eye(4))
    array([0.5, 0.5, 0.5, 0.5])
    """
    fine = np.array([len(np.unique(column)) > 3 for column in Z.T])
    d = np.where(fine, min(len(fine), fine.sum() + 3), len(fine))
    return np.minimum(d / 8, 0.6 * np.sqrt(d))


def _believer(
    Z: np.ndarray, y: np.ndarray, free: np.ndarray, acquisition: str, kappa: float
) -> Iterator[int]:
    known, pending = np.flatnonzero(~np.isnan(y)), np.flatnonzero(np.isnan(y)).tolist()
    # The more length scales there are to learn from the same results, the less each may stray from its guess.
    model = GaussianProcess(sigma=1, per_column=True, spread=np.sqrt(2 / Z.shape[1]))
    model.fit(Z[known], (y[known] - y[known].mean()) / np.ptp(y[known]))
    mean, std = model.predict(Z, return_std=True)
    variance, best = std**2 - model.noise_**2, mean[known].max()
    updates: list[np.ndarray] = []
    while True:
        if pending:
            i = int(pending.pop())
        else:
            i = _choose(mean, np.sqrt(np.maximum(variance, 0)), best, free, acquisition, kappa)
            yield i
        # A result equal to the prediction leaves the mean as it is, and takes u u' from the covariance.
        covariance = model.covariance(Z, Z[[i]])[:, 0] - sum(u * u[i] for u in updates)
        updates.append(covariance / np.sqrt(max(covariance[i], 0) + model.noise_**2))
        variance, best, free[i] = variance - updates[-1] ** 2, max(best, mean[i]), False


def _choose(
    mean: np.ndarray, std: np.ndarray, best: float, free: np.ndarray, acquisition: str, kappa: float
) -> int:
    ei = acquisition == "ei"
    score = expected_improvement(mean, std, best) if ei else upper_confidence_bound(mean, std, kappa)
    if ei and not score[free].any():  # every improvement has underflowed, and z decides
        score = (mean - best) / np.maximum(std, 1e-12)
    return first_least(np.where(free, -score, np.inf))


def _farthest(Z: np.ndarray, tried: int, free: np.ndarray) -> Iterator[int]:
    nearest = squared_euclidean(Z, Z[:tried]).min(axis=1)
    while True:
        i = first_least(np.where(free, -nearest, np.inf))
        yield i
        nearest, free[i] = np.minimum(nearest, ((Z - Z[i]) ** 2).sum(axis=1)), False


def _as_std(std: ArrayLike) -> np.ndarray:
    values = np.asarray(std, dtype=float)
    if not (values >= 0).all():
        raise ValueError(f"std must be zero or positive, but it holds {values.min()}.")
    return values
