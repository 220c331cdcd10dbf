"""Refusals that several methods share: a bad setting, and arrays that cannot be used or compared."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def require_positive(name: str, value: Any, *, or_zero: bool = False) -> None:
    """Raise unless `value` is a finite number above zero (or zero itself, if allowed)."""
    if not (isinstance(value, Real) and (0 < float(value) < math.inf or (or_zero and value == 0))):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise ValueError(f"{name} must be {wanted}, but it is {value!r}.")


def require_count(name: str, value: Any, least: int = 1) -> None:
    """Raise unless `value` is a whole number of at least `least`."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, but it is {value!r}.")


def require_counts(**settings: Any) -> None:
    """Raise unless each setting is a whole number of at least 1."""
    for name, value in settings.items():
        require_count(name, value)


def require_share(name: str, value: Any) -> None:
    """Raise unless `value` is a number from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise ValueError(f"{name} must be a number from 0 to 1, but it is {value!r}.")


def require_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    """Raise unless `value` is one of the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, but it is {value!r}.")


def require_same_columns(X: Any, other: Any, name: str) -> None:
    """Raise if two tables of equal width name their columns differently. Arrays have no names to compare."""
    for ours, theirs in zip(getattr(X, "columns", ()), getattr(other, "columns", ())):
        if ours != theirs:
            raise ValueError(
                f"X has the column {ours!r} where {name} has {theirs!r}. Give both the same columns in the "
                f"same order, as {name}[X.columns] does."
            )


def in_order(table: Any, names: Any) -> Any:
    """A table with its columns in the order of `names`. An array, or a table without them, is unchanged."""
    have, wanted = list(getattr(table, "columns", ())), [] if names is None else list(names)
    if have == wanted or not set(have) & set(wanted):
        return table
    if set(have) != set(wanted):
        raise ValueError(f"The table has the columns {have}, but it must have {wanted}.")
    return table[wanted]


def as_rows(X: ArrayLike, Z: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Both arguments as finite float arrays with one point per row. ``Z=None`` means X again."""
    A = np.ascontiguousarray(X, dtype=float)
    B = A if Z is None or Z is X else np.ascontiguousarray(Z, dtype=float)
    for name, points in [("X", A)] if B is A else [("X", A), ("Z", B)]:
        if points.ndim != 2 or not points.size:
            raise ValueError(
                f"{name} must have one row per point and one column per feature, but its shape is "
                f"{points.shape}. For a single feature, pass {name}.reshape(-1, 1)."
            )
        if not np.isfinite(points).all():
            row = np.flatnonzero(~np.isfinite(points).all(axis=1))[0]
            raise ValueError(f"Row {row} of {name} holds NaN or infinity. Mend that row or leave it out.")
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"X has {A.shape[1]} features and Z has {B.shape[1]}. They must have the same.")
    require_same_columns(X, Z, "Z")
    return A, B
