"""Ways to divide rows. A split is a pair of index arrays: the rows to train on, and the rows held out."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._support.checks import require_count
from .._support.groups import numbered

Split = tuple[np.ndarray, np.ndarray]


def holdout(n: int, fraction: float = 0.2, random_state: int | None = 0) -> Split:
    """Hold out a random `fraction` of n rows.

    >>> train, held_out = holdout(10)
    >>> len(train), len(held_out)
    (8, 2)
    """
    require_count("n", n, least=2)
    size = round(fraction * n)
    if not 0 < size < n:
        raise ValueError(f"fraction={fraction} of {n} rows leaves one side empty. Choose one nearer to 0.5.")
    order = np.random.default_rng(random_state).permutation(n)
    return order[size:], order[:size]


def kfold(n: int, k: int = 5, random_state: int | None = 0) -> list[Split]:
    """Shuffle n rows into k folds, and hold out each fold in turn.

    >>> [len(held_out) for train, held_out in kfold(10, k=3)]
    [4, 3, 3]
    """
    require_count("n", n, least=2)
    _require_folds(k, n, "rows")
    return _splits(np.random.default_rng(random_state).permutation(n) % k, k)


def grouped_kfold(groups: ArrayLike, k: int = 5, random_state: int | None = 0) -> list[Split]:
    """k folds of about equal size, in which rows with the same label in `groups` stay together.

    >>> sorted(held_out.tolist() for train, held_out in grouped_kfold(["CH4", "H2O", "CH4", "H2O"], k=2))
    [[0, 2], [1, 3]]
    """
    group_of_row = numbered(groups)
    sizes = np.bincount(group_of_row)
    _require_folds(k, len(sizes), "groups")
    order = np.random.default_rng(random_state).permutation(len(sizes))
    # A group of over a fifth of a fold goes first, while there are small ones left to even things out.
    large = np.where(sizes > sizes.sum() / (5 * k), sizes, 0)
    fold_of_group, filled = np.empty(len(sizes), dtype=int), np.zeros(k)
    for group in order[np.argsort(-large[order], kind="stable")]:
        fold_of_group[group] = fold = filled.argmin()
        filled[fold] += sizes[group]
    return _splits(fold_of_group[group_of_row], k)


def stratified_sample(values: ArrayLike, size: int, random_state: int | None = 0) -> np.ndarray:
    """Indices of `size` rows that cover `values` in proportion: sort by value, then take evenly spaced rows.

    >>> atoms = np.array([5, 9, 9, 5, 9, 9])
    >>> np.sort(atoms[stratified_sample(atoms, 3)])
    array([5, 9, 9])
    """
    values = np.asarray(values)
    require_count("size", size)
    if values.ndim != 1 or size > len(values):
        raise ValueError(f"Cannot draw size={size} rows from values of shape {values.shape}.")
    if (missing := pd.isna(values)).any():
        raise ValueError(f"Row {missing.argmax()} of values is missing. Mend that row or leave it out.")
    rng = np.random.default_rng(random_state)
    order = rng.permutation(len(values))  # so that equal values come in random order
    order = order[np.argsort(values[order], kind="stable")]
    return rng.permutation(order[((np.arange(size) + 0.5) * len(values) / size).astype(int)])


def _require_folds(k: int, available: int, what: str) -> None:
    require_count("k", k, least=2)
    if k > available:
        raise ValueError(f"k={k} folds need at least {k} {what}, but there are {available}. Lower k.")


def _splits(fold_of_row: np.ndarray, k: int) -> list[Split]:
    return [(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(k)]
