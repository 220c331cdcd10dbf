import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from qmml_teach import KMeans
from qmml_teach.kmeans import kmeans_plus_plus, lloyd_steps

rng = np.random.default_rng(0)
X = rng.normal(size=(1500, 6)) + rng.normal(size=(4, 6))[rng.integers(4, size=1500)]


def test_estimator_checks():
    check_estimator(KMeans(2, n_init=2), on_skip=None)


@pytest.mark.parametrize("d", [1, 2, 6])
def test_matches_scikit_learn_from_the_same_start(d):
    points = X[:, :d]
    ours, theirs = (
        KMeans(5, init=points[:5]).fit(points),
        cluster.KMeans(5, init=points[:5], tol=0).fit(points),
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(points + 1), theirs.predict(points + 1))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_allclose([ours.inertia_, ours.score(points + 1)], [theirs.inertia_, theirs.score(points + 1)])


def test_inertia_never_rises_and_no_cluster_ends_empty():
    for seed in range(20):
        draw = np.random.default_rng(seed)
        points = draw.integers(0, 6, (60, 2)).astype(float)  # with many repeats and ties
        steps = list(lloyd_steps(points, draw.normal(3, 10, (7, 2))))
        assert np.diff([step.inertia for step in steps]).max() <= 1e-9
        assert set(steps[-1].labels) == set(range(7))
        for centers, labels, inertia in steps:
            assert_allclose(((points - centers[labels]) ** 2).sum(), inertia)


def test_seeding_draws_in_proportion_to_the_squared_distance():
    draw = np.random.default_rng(1)
    pairs = np.array([kmeans_plus_plus(np.array([[0.0], [1], [3]]), 2, draw).ravel() for _ in range(1500)])
    assert (pairs[pairs[:, 0] == 0, 1] == 3).mean() == pytest.approx(0.9, abs=0.05)


def test_more_starts_find_a_lower_inertia():
    assert KMeans(12, n_init=10).fit(X[:300]).inertia_ < KMeans(12, n_init=1).fit(X[:300]).inertia_


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e9, 0), (1, 1e8)])
@pytest.mark.parametrize("points", [X[:300], X[:300].round()], ids=["real", "whole"])
def test_unit_and_offset_change_nothing(unit, offset, points):
    moved, plain = KMeans(4).fit(points * unit + offset), KMeans(4).fit(points)
    assert_array_equal(moved.labels_, plain.labels_)
    assert_array_equal(moved.predict(points * unit + offset), plain.labels_)
    assert_allclose(moved.inertia_, plain.inertia_ * unit**2, rtol=1e-6)


def test_fine_structure_survives_beside_a_distant_cluster():
    model = KMeans(4).fit([[0], [0.25], [2], [2.25], [1e9], [1e9 + 0.25], [1e9 + 2], [1e9 + 2.25]])
    assert_allclose(model.inertia_, 8 / 64)


@pytest.mark.parametrize("init", [None, [[0], [1], [2]]])
def test_too_few_distinct_points(init):
    with pytest.raises(ValueError, match="only 2 distinct points"):
        KMeans(3, init=init).fit([[0], [0], [0], [5], [5]])


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert KMeans(5, max_iter=1, init=X[:5]).fit(X).n_iter_ == 1


@pytest.mark.parametrize("bad", [{"n_clusters": 0}, {"n_init": 0}, {"max_iter": 1.5}, {"init": "random"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        KMeans(**bad).fit(X)


@pytest.mark.parametrize("seed", range(4))
def test_many_clusters_are_found_as_well_as_by_scikit_learn(seed):
    points, _ = make_blobs(1500, 2 + seed, centers=50, center_box=(-50, 50), random_state=seed)
    theirs = cluster.KMeans(50, n_init=10, random_state=0).fit(points)
    assert KMeans(50).fit(points).inertia_ < 1.05 * theirs.inertia_
