"""Measuring a model on data that it has not seen: error statistics, splits, and the loops over them."""

from .loops import cross_predict, cross_validate, grid_search, learning_curve, nested_cross_validate
from .metrics import (
    determination,
    error_rate,
    error_statistics,
    mae,
    max_error,
    residuals,
    rmse,
    squared_correlation,
)
from .resampling import bootstrap, bootstrap_splits, jackknife
from .splits import grouped_kfold, holdout, kfold, stratified_sample

__all__ = [
    "bootstrap",
    "bootstrap_splits",
    "cross_predict",
    "cross_validate",
    "determination",
    "error_rate",
    "error_statistics",
    "grid_search",
    "grouped_kfold",
    "holdout",
    "jackknife",
    "kfold",
    "learning_curve",
    "mae",
    "max_error",
    "nested_cross_validate",
    "residuals",
    "rmse",
    "squared_correlation",
    "stratified_sample",
]
