import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as peer
from sklearn.base import BaseEstimator

from qmml_teach import KernelRidge, RidgeRegression, kernels, validation

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 6))
y = X[:, 0] + rng.normal(size=40)
FOLDS, GRID, MAE = validation.kfold(40, 4), {"lam": [0.01, 10, 1000]}, "neg_mean_absolute_error"


def test_cross_validation_agrees_with_scikit_learn():
    model = RidgeRegression()
    assert_allclose(
        validation.cross_validate(model, X, y, 4), -peer.cross_val_score(model, X, y, cv=FOLDS, scoring=MAE)
    )
    assert_allclose(validation.cross_predict(model, X, y, 4), peer.cross_val_predict(model, X, y, cv=FOLDS))
    assert not hasattr(model, "coef_")


def test_grid_search_agrees_with_scikit_learn():
    theirs = peer.GridSearchCV(RidgeRegression(), GRID, cv=FOLDS, scoring=MAE).fit(X, y)
    best, error = validation.grid_search(RidgeRegression(), GRID, X, y, FOLDS)
    assert best == theirs.best_params_ and error == pytest.approx(-theirs.best_score_)


def test_nested_agrees_with_scikit_learn():
    inner = peer.GridSearchCV(RidgeRegression(), GRID, cv=validation.kfold(30, 3), scoring=MAE)
    ours = validation.nested_cross_validate(RidgeRegression(), GRID, X, y, outer=4, inner=3)
    assert_allclose(ours, -peer.cross_val_score(inner, X, y, cv=FOLDS, scoring=MAE))


class GroupSpy(BaseEstimator):
    """Predicts 1 for a row whose group it was trained on, else 0."""

    def __init__(self, lam=0):
        self.lam = lam

    def fit(self, X, y):
        self.seen_ = X[:, 0]

    def predict(self, X):
        return np.isin(X[:, 0], self.seen_).astype(float)


def test_nested_groups_stay_together_at_both_levels():
    groups, leaks = np.arange(40) % 10, []
    rows = np.column_stack([groups, np.arange(40)])  # all different, or they would stay together as copies

    def metric(y, predicted):
        if np.isin(predicted, [0, 1]).all():  # the spy's answers, not the search's trial of the metric on y
            leaks.append(predicted.sum())
        return 0.0

    validation.nested_cross_validate(GroupSpy(), {"lam": [0]}, rows, y, 2, 2, groups, metric)
    assert leaks == [0] * 6
    validation.nested_cross_validate(GroupSpy(), {"lam": [0]}, rows, y, 2, 2, None, metric)
    assert min(leaks[6:]) > 0


def test_learning_curve_trains_on_the_first_rows():
    train, held = validation.holdout(40)
    right = [
        validation.mae(y[held], RidgeRegression().fit(X[train[:n]], y[train[:n]]).predict(X[held]))
        for n in (5, 32)
    ]
    assert_allclose(validation.learning_curve(RidgeRegression(), X, y, [5, 32], (train, held)), right)


def test_tables_kernel_matrices_and_workers_change_nothing():
    right = validation.cross_validate(KernelRidge(sigma=2), X, y)
    table = pd.DataFrame(X, index=range(40, 0, -1))
    assert_allclose(
        validation.cross_validate(KernelRidge(sigma=2), table, pd.Series(y, table.index), n_jobs=2), right
    )
    assert_allclose(
        validation.cross_validate(KernelRidge("precomputed"), kernels.gaussian(X, sigma=2), y), right
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: validation.cross_validate(m, X, y[:-1]), "inconsistent numbers"),
        (lambda m: validation.cross_validate(m, X, y, [([0, 1, 2], [2, 3])]), "holds out row 2"),
        (lambda m: validation.cross_validate(m, X, y, validation.holdout(40)), "single split"),
        (lambda m: validation.cross_predict(m, X, y, FOLDS[:2]), "every row exactly once"),
        (lambda m: validation.learning_curve(m, X, y, [99], FOLDS[0]), "30 training rows"),
        (lambda m: validation.grid_search(m, GRID, X, y, metric=validation.determination), "is no error"),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(RidgeRegression())
