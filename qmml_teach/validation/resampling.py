"""How much would a statistic change with another sample? Estimate that from the one sample at hand.

`statistic` is any function of one or more arrays that have a row per point, such as ``np.mean`` or `mae`.
Rows are drawn from all the arrays together, so a prediction stays with its reference value. Both methods
assume that the rows are independent. `n_jobs` goes to joblib.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from .._support.checks import require_count
from .splits import Split

Statistic = Callable[..., Any]


def bootstrap(
    statistic: Statistic,
    *arrays: ArrayLike,
    repeats: int = 1000,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> np.ndarray:
    """The statistic on each of `repeats` samples of n rows, drawn with replacement from the n at hand.

    The standard deviation of the result is the statistic's standard error, and its 2.5th and 97.5th
    percentiles bound a 95% interval.

    >>> means = bootstrap(np.mean, [0, 1] * 50)
    >>> round(float(means.std()), 2)  # 0.5 / sqrt(100)
    0.05
    """
    require_count("repeats", repeats)
    columns, n = _as_columns(arrays)
    rng = np.random.default_rng(random_state)
    return _on_samples(statistic, columns, (rng.integers(n, size=n) for _ in range(repeats)), n_jobs)


def jackknife(statistic: Statistic, *arrays: ArrayLike, n_jobs: int | None = None) -> tuple[Any, Any]:
    """The statistic's bias and standard error, from its n values t_i with row i left out.

    With t for its value on all rows, the bias is ``(n - 1) (mean t_i - t)`` and the standard error is
    ``sqrt((n - 1) / n sum (t_i - mean t_i)^2)``. For a median or a maximum, they are not to be trusted.

    >>> bias, standard_error = jackknife(np.var, [1, 2, 6])
    >>> round(float(np.var([1, 2, 6]) - bias), 6)  # the variance with n - 1 in place of n
    7.0
    """
    columns, n = _as_columns(arrays)
    t = _on_samples(statistic, columns, (np.delete(np.arange(n), i) for i in range(n)), n_jobs)
    bias = (n - 1) * (t.mean(axis=0) - statistic(*columns))
    return bias, np.sqrt((n - 1) * t.var(axis=0))


def bootstrap_splits(n: int, repeats: int = 100, random_state: int | None = 0) -> list[Split]:
    """Splits that train on n rows drawn with replacement, and hold out the rows that were never drawn.

    A share ``(1 - 1/n)^n`` of the rows, about 37%, is held out. A draw that leaves none is made again.

    >>> train, out_of_bag = bootstrap_splits(10_000, repeats=1)[0]
    >>> len(train), round(len(out_of_bag) / 10_000, 1)
    (10000, 0.4)
    """
    require_count("n", n, least=2)
    require_count("repeats", repeats)
    rng = np.random.default_rng(random_state)
    splits: list[Split] = []
    while len(splits) < repeats:
        train = rng.integers(n, size=n)
        if (out_of_bag := np.setdiff1d(np.arange(n), train)).size:
            splits.append((train, out_of_bag))
    return splits


def _as_columns(arrays: tuple[ArrayLike, ...]) -> tuple[list[np.ndarray], int]:
    columns = [np.asarray(array) for array in arrays]
    if not columns or any(column.ndim == 0 or len(column) < 2 for column in columns):
        raise ValueError(
            "After the statistic, give one or more arrays of at least two rows, as in (mae, y, predicted). "
            f"Give any option by its name. The shapes here are {[column.shape for column in columns]}."
        )
    check_consistent_length(*columns)
    return columns, len(columns[0])


def _on_samples(
    statistic: Statistic, columns: list[np.ndarray], samples: Iterable[np.ndarray], n_jobs: int | None
) -> np.ndarray:
    calls = (delayed(statistic)(*(column[rows] for column in columns)) for rows in samples)
    return np.array(Parallel(n_jobs)(calls))
