"""Tables of experimental conditions as numbers, and which of their rows are the same."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from .._support.columns import ranges

NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def encode(X: Any, candidates: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows of X and then the candidates, with columns from 0 to 1; and a number that equal rows share.

    A column of categories becomes one column for each category. A constant column is left out.
    """
    done, offered = _table(X, "X"), _table(candidates, "candidates")
    if isinstance(X, pd.DataFrame) and isinstance(candidates, pd.DataFrame):
        if set(done) != set(offered):
            raise ValueError(
                f"X has the columns {list(done)} and candidates has {list(offered)}. Give both the same "
                "columns: the conditions, without the result."
            )
        offered = offered[done.columns]
    elif done.shape[1] != offered.shape[1]:
        raise ValueError(f"X has {done.shape[1]} columns and candidates {offered.shape[1]}. Give the same.")
    setting = np.zeros(len(done) + len(offered), dtype=int)
    columns = [np.empty((len(setting), 0))]
    for (name, ours), (_, theirs) in zip(done.items(), offered.items()):
        level, values = _levels(name, ours, theirs)
        if len(values) > 1:
            setting = pd.factorize(setting * len(values) + level)[0]
            columns.append(values[level])
    return np.hstack(columns), setting


def results(y: Any, n: int) -> np.ndarray:
    """y as n floats, with NaN for each that is missing."""
    if np.shape(y) not in [(n,), (n, 1)]:
        raise ValueError(f"X has {n} rows, but y has the shape {np.shape(y)}. Give one result for each row.")
    given = pd.Series(np.asarray(y, dtype=object).ravel())
    values = pd.to_numeric(given, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := given.notna() & ~np.isfinite(values)).any():
        raise ValueError(
            f"Row {bad.argmax()} of y is {given[bad.argmax()]!r}. Give a finite number, or NaN for no result."
        )
    return values


def _table(rows: Any, name: str) -> pd.DataFrame:
    if np.ndim(rows) != 2 or 0 in np.shape(rows):
        way_out = "Give a DataFrame, or use reshape(-1, 1)." if np.size(rows) else "Give at least one row."
        raise ValueError(
            f"{name} must have a row for each experiment and a column for each input, but its shape is "
            f"{np.shape(rows)}. {way_out}"
        )
    table = pd.DataFrame(rows).infer_objects()
    if not table.columns.is_unique:
        raise ValueError(f"{name} has two columns of one name, among {list(table)}. Rename or drop one.")
    for label, column in table.items():
        bad = (
            ~np.isfinite(column.to_numpy(float, na_value=np.nan))
            if is_numeric_dtype(column)
            else column.isna()
        )
        if bad.any():
            raise ValueError(
                f"Row {bad.argmax()} of {name} has a missing or infinite value in column {label!r}. Fill it "
                "in, or leave the row out. If it means that nothing was added, write 'none' or 0."
            )
    return table


def _levels(name: Any, ours: pd.Series, theirs: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number among the column's different values, and a row of numbers for each such value."""
    if is_numeric_dtype(ours) and is_numeric_dtype(theirs):
        return _numbers(np.concatenate([ours.to_numpy(dtype=float), theirs.to_numpy(dtype=float)]))
    level, names = pd.factorize(np.concatenate([ours.to_numpy(dtype=object), theirs.to_numpy(dtype=object)]))
    if not any(isinstance(column.dtype, pd.CategoricalDtype) for column in (ours, theirs)):
        for value in names:
            if not isinstance(value, str) or NUMBER.fullmatch(value):
                raise ValueError(
                    f"Column {name!r} is neither all numbers nor all names: it holds {value!r}, among "
                    f"{list(names[-4:])}. In both tables, use pd.to_numeric or astype('category')."
                )
    merged, names = pd.factorize(np.array([str(value).strip() for value in names]), sort=True)
    return merged[level], np.eye(len(names))


def _numbers(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that differ as 0.1 + 0.2 and 0.3 do, or as single and double precision do, are one level."""
    values, level = np.unique(column, return_inverse=True)
    width, size = ranges(values[:, None])[0], np.abs(values[1:])
    # A column such as 1e9, 1e9 + 1, 1e9 + 2 has steps that are small beside its values, but not its range.
    rounding = np.minimum(2e-7 * size, 1e-4 * width if len(values) > 2 else np.inf) + 1e-15 * width
    new = np.append(True, (np.diff(values) > rounding) & (width > 0))
    return (np.cumsum(new) - 1)[level], (values[new, None] - values[0]) / (width or 1)
