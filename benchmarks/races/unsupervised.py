"""Unsupervised learning on arrays. Each race runs at a small size and at a large one."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import gaussian_kde
from sklearn import cluster, decomposition, feature_selection, mixture, neighbors, preprocessing

from qmml_teach import PCA, GaussianMixture, KernelDensity, KernelPCA, KMeans, anomaly, features

from .timing import blobs, race


def _size(X: np.ndarray) -> str:
    return f"{len(X):,} by {X.shape[1]:,}"


def columns(large: bool) -> None:
    X = blobs(50_000, 200) if large else blobs(500, 20)
    for ours, peer in [
        (features.Standardizer(), preprocessing.StandardScaler()),
        (features.VarianceSelector(), feature_selection.VarianceThreshold()),
    ]:
        theirs = {"scikit-learn": partial(peer.fit_transform, X)}
        got, expected = race(f"{type(ours).__name__}, {_size(X)}", partial(ours.fit_transform, X), theirs)
        assert_allclose(got, expected, 2e-3)
    selector = features.RedundancySelector()
    race(f"RedundancySelector, {_size(X)}", lambda: selector.fit(X), {"pandas' corr": pd.DataFrame(X).corr})


def pca(large: bool) -> None:
    for X in [blobs(2000, 3000), blobs(50_000, 200)] if large else [blobs(500, 20)]:
        ours, peer = PCA(2, standardize=False), decomposition.PCA(2, random_state=0)
        race(f"PCA(2), {_size(X)}", partial(ours.fit, X), {"scikit-learn": partial(peer.fit, X)})
        exact = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:2] ** 2 / (len(X) - 1)
        assert_allclose(ours.explained_variance_, exact, 1e-10)  # the peer's randomised answer is rougher


def kernel_pca(large: bool) -> None:
    X = blobs(5000 if large else 300, 10)
    peer = {"scikit-learn": lambda: decomposition.KernelPCA(2, kernel="rbf", gamma=1 / 32).fit_transform(X)}
    ours, theirs = race(f"KernelPCA(2), {_size(X)}", lambda: KernelPCA(2, sigma=4).fit_transform(X), peer)
    assert_allclose(ours, theirs, atol=1e-8)


def kmeans(large: bool) -> None:
    for X in [blobs(16_000, 80), blobs(50_000, 2)] if large else [blobs(500, 5)]:
        ours, peer = KMeans(10, init=X[:10]), cluster.KMeans(10, init=X[:10], n_init=1, tol=0)
        race(
            f"k-means, one given start, {_size(X)}",
            partial(ours.fit, X),
            {"scikit-learn": partial(peer.fit, X)},
        )
        assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-8)
        ours, peer = KMeans(10), cluster.KMeans(10, n_init=10, tol=0, random_state=0)
        race(f"k-means, ten starts, {_size(X)}", partial(ours.fit, X), {"scikit-learn": partial(peer.fit, X)})
        assert ours.inertia_ < 1.05 * peer.inertia_


def kde(large: bool) -> None:
    n = 16_000 if large else 400
    points = blobs(n + n // 4, 10)
    # SciPy shapes its kernel like the data's covariance. Whitened data make that the same round kernel.
    points = points @ np.linalg.inv(np.linalg.cholesky(np.cov(points[:n].T))).T
    X, queries = points[:n], points[n:]
    peers = {
        "SciPy": lambda: np.log(gaussian_kde(X.T, 0.6)(queries.T)),
        "scikit-learn": lambda: neighbors.KernelDensity(bandwidth=0.6).fit(X).score_samples(queries),
    }
    ours, *others = race(
        f"KDE, {_size(X)}, {len(queries):,} queries",
        lambda: KernelDensity(0.6).fit(X).score_samples(queries),
        peers,
    )
    for other in others:
        assert_allclose(other, ours, atol=1e-5)


def gmm(large: bool) -> None:
    X = blobs(16_000 if large else 1000, 10)
    weights, means, identities = np.full(10, 0.1), X[:10], np.tile(np.eye(10), (10, 1, 1))
    ours = GaussianMixture(10, max_iter=30, tol=0, init=(weights, means, identities))
    peer = mixture.GaussianMixture(
        10,
        max_iter=30,
        tol=0,
        reg_covar=0,
        init_params="random_from_data",  # the default would spend time on a k-means that is never used
        weights_init=weights,
        means_init=means,
        precisions_init=identities,
    )
    race(
        f"Mixture, 10 components, 30 steps, {_size(X)}",
        lambda: ours.fit(X),
        {"scikit-learn": lambda: peer.fit(X)},
    )
    assert_allclose(ours.means_, peer.means_, atol=1e-8)
    assert_allclose(ours.covariances_, peer.covariances_, atol=1e-8)


def by_distance(large: bool) -> None:
    for X in [blobs(20_000, 3), blobs(10_000, 100)] if large else [blobs(500, 3)]:
        peer = {"NearestNeighbors": partial(_fifth_neighbour, X)}
        assert_allclose(*race(f"by_distance, {_size(X)}", partial(anomaly.by_distance, X), peer))


def _fifth_neighbour(X: np.ndarray) -> np.ndarray:
    return neighbors.NearestNeighbors(n_neighbors=5).fit(X).kneighbors()[0][:, -1]


def other_scores(large: bool) -> None:
    X = blobs(5000 if large else 300, 20)

    def rebuilt() -> np.ndarray:
        peer = decomposition.PCA(0.95)
        return np.linalg.norm(X - peer.inverse_transform(peer.fit_transform(X)), axis=1)

    race(f"by_reconstruction, {_size(X)}", lambda: anomaly.by_reconstruction(X), {"scikit-learn": rebuilt})
    race(f"by_density, {_size(X)}", lambda: anomaly.by_density(X), {"SciPy": lambda: gaussian_kde(X.T)(X.T)})


RACES = [columns, pca, kernel_pca, kmeans, kde, gmm, by_distance, other_scores]
