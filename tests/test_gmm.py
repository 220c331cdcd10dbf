import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from qmml_teach import GaussianMixture
from qmml_teach.gmm import Mixture, em_steps

rng = np.random.default_rng(0)
X = rng.normal(size=(900, 3)) @ rng.normal(size=(3, 3)) + rng.normal(0, 3, (3, 3))[rng.integers(3, size=900)]
both = pytest.mark.parametrize("kind", ["full", "diag"])


def start(points, kind, k=3):
    d = points.shape[1]
    return Mixture(
        np.ones(k) / k, points[:k], np.ones((k, d)) if kind == "diag" else np.array([np.eye(d)] * k)
    )


@both
def test_estimator_checks(kind):
    check_estimator(GaussianMixture(2, kind, n_init=1), on_skip=None)


@both
@pytest.mark.parametrize("d", [1, 3])
def test_matches_scikit_learn_from_the_same_start(kind, d, monkeypatch):
    points = X[:, :d]
    weights, means, identity = init = start(points, kind)
    given = {"weights_init": weights, "means_init": means, "precisions_init": identity, "reg_covar": 0}
    with pytest.warns(ConvergenceWarning, match="max_iter=12"):
        ours = GaussianMixture(3, kind, max_iter=12, tol=0, init=init).fit(points)
    with pytest.warns(ConvergenceWarning):
        theirs = mixture.GaussianMixture(3, covariance_type=kind, max_iter=12, tol=0, **given).fit(points)
    for name in "weights_", "means_", "covariances_", "n_iter_":
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    for method in "score_samples", "predict_proba", "predict", "bic", "score":
        assert_allclose(getattr(ours, method)(points + 1), getattr(theirs, method)(points + 1), atol=1e-12)


@both
@pytest.mark.parametrize("floor", [1e-6, 0.05])
def test_the_likelihood_never_falls_even_at_the_floor(kind, floor):
    for seed in range(8):
        points = np.random.default_rng(seed).integers(0, 3, (40, 2)).astype(float)
        steps = list(em_steps(points, start(points + X[:40, :2] / 9, kind, 4), floor))
        assert np.diff([step.log_likelihood for step in steps]).min() > -1e-9
        assert_allclose(steps[-1].responsibilities.sum(axis=1), 1)


@both
def test_the_density_integrates_to_one(kind):
    grid = np.stack(np.meshgrid(*[np.arange(-25, 25, 0.2)] * 2), axis=-1).reshape(-1, 2)
    assert_allclose(
        np.exp(GaussianMixture(3, kind).fit(X[:300, :2]).score_samples(grid)).sum() * 0.04, 1, 1e-5
    )


@both
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_repeated_points_meet_a_floor_that_scales_with_the_data(kind, unit):
    points = unit * np.array([[0.0], [0], [0], [5], [5]])
    model = GaussianMixture(2, kind).fit(points)
    assert_allclose(model.covariances_.ravel(), 1e-6 * 7.5 * unit**2)
    assert np.isfinite(model.score_samples(points + 1e6 * unit)).all()
    assert np.isfinite(GaussianMixture(1, kind).fit(points[3:]).log_likelihood_)


@both
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e9, 0), (1, 1e8)])
def test_unit_and_offset_change_nothing(kind, unit, offset):
    points = np.column_stack([X[:300], np.zeros(300)])  # with a constant column
    moved, plain = GaussianMixture(3, kind).fit(points * unit + offset), GaussianMixture(3, kind).fit(points)
    assert_allclose(moved.predict_proba(points * unit + offset), plain.predict_proba(points), atol=1e-5)
    assert_allclose(moved.log_likelihood_ + 4 * np.log(unit), plain.log_likelihood_, atol=1e-6)


def test_a_distant_cluster_keeps_its_covariance():
    model = GaussianMixture(2, variance_floor=1e-24).fit(np.vstack([X[:200], X[:200] + 1e8]))
    assert_allclose(model.covariances_, [np.cov(X[:200].T, ddof=0)] * 2, atol=1e-6)


def test_a_component_that_starts_far_from_every_point_gives_no_nan():
    model = GaussianMixture(2, "diag", init=([1, 1], [[0], [1e6]], [[1], [1]])).fit(X[:100, :1])
    assert np.isfinite(model.means_).all() and np.isfinite(model.log_likelihood_)


@both
def test_samples_follow_the_components(kind):
    model = GaussianMixture(2, kind).fit(X[:300])
    points, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / 60_000, model.weights_, atol=0.01)
    for j, Sigma in enumerate(model.covariances_):
        assert_allclose(points[labels == j].mean(axis=0), model.means_[j], atol=0.1)
        assert_allclose(
            np.cov(points[labels == j].T), Sigma if kind == "full" else np.diag(Sigma), 0.05, 0.15
        )


def test_bic_finds_the_three_components():
    humps = np.random.default_rng(1).normal(size=(450, 2)) + np.repeat([[0, 0], [6, 0], [0, 6]], 150, axis=0)
    assert np.argmin([GaussianMixture(k).fit(humps).bic(humps) for k in range(1, 6)]) == 2


@pytest.mark.parametrize(
    "bad",
    [
        {"n_components": 0},
        {"covariance_type": "tied"},
        {"tol": -1},
        {"variance_floor": 0},
        {"init": ([1], [[0, 0]], [np.eye(2)])},
        {"init": ([1], [[0, 0, 0]], [-np.eye(3)])},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        GaussianMixture(**bad).fit(X)


@both
@pytest.mark.parametrize("seed", range(4))
def test_a_column_in_another_unit_gives_the_same_mixture(kind, seed):
    draw = np.random.default_rng(seed)
    truth = draw.integers(3, size=450)
    points = draw.normal(size=(450, 3)) + np.outer(truth, [8, 0, 0])  # one column tells them apart
    plain = GaussianMixture(3, kind).fit(points)
    assert adjusted_rand_score(truth, plain.predict(points)) > 0.98
    for units in [1, 1000, 1], [1e-3, 1, 1]:
        other = GaussianMixture(3, kind).fit(points * units)
        assert_allclose(other.means_ / units, plain.means_, atol=1e-6)
