import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from qmml_teach import GaussianProcess, KernelRidge, kernels
from qmml_teach.gp import log_likelihood_and_slopes, log_likelihoods


def draw(n, seed=0, sigma=1.0, lam=0.01):
    """Points, and labels from the model itself, with amplitude 3 and bias 50."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 8, (n, 2))
    L = np.linalg.cholesky(kernels.gaussian(X, sigma=sigma) + lam * np.eye(n))
    return X, 50 + 3 * L @ rng.normal(size=n)


@parametrize_with_checks([GaussianProcess(), GaussianProcess(per_column=True)])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("bias", [True, False])
def test_mean_is_kernel_ridge(kernel, bias):
    X, y = draw(40)
    gp, krr = (model(kernel, 1.5, 0.02, bias).fit(X, y) for model in (GaussianProcess, KernelRidge))
    np.testing.assert_allclose(gp.predict(X + 0.3), krr.predict(X + 0.3))


@pytest.mark.parametrize("bias", [True, False])
def test_std_matches_scikit_learn(bias):
    X, y = draw(40)
    new = np.random.default_rng(1).uniform(-3, 11, (1100, 2))
    ours = GaussianProcess(sigma=1.5, lam=0.02, fit_intercept=bias).fit(X, y)
    kernel = ours.amplitude_**2 * RBF(1.5) + WhiteKernel(ours.noise_**2)
    theirs = GaussianProcessRegressor(kernel + 1e9 if bias else kernel, optimizer=None).fit(X, y)
    np.testing.assert_allclose(ours.predict(new, return_std=True), theirs.predict(new, True), 1e-4, 1e-6)


def test_log_likelihood_is_the_normal_density():
    X, y = draw(20)
    K = kernels.gaussian(X)
    s = GaussianProcess(sigma=1, lam=0.1, fit_intercept=False).fit(X, y).amplitude_
    low, best, high = (
        multivariate_normal(cov=(f * s) ** 2 * (K + 0.1 * np.eye(20))).logpdf(y) for f in (0.99, 1, 1.01)
    )
    assert log_likelihoods(K, y, [0.1], False)[0] == pytest.approx(best) and best > max(low, high)


def test_log_likelihood_with_a_bias_is_the_density_of_differences():
    X, y = draw(20)
    K, D = kernels.gaussian(X), np.diff(np.eye(20), axis=0)
    s = GaussianProcess(sigma=1, lam=0.1).fit(X, y).amplitude_
    right = multivariate_normal(cov=s**2 * D @ (K + 0.1 * np.eye(20)) @ D.T).logpdf(D @ y)
    assert log_likelihoods(K, y, [0.1])[0] == pytest.approx(right)


def test_intervals_cover_when_the_model_is_true():
    X, y = draw(1200)
    model = GaussianProcess().fit(X[:200], y[:200])
    mean, std = model.predict(X[200:], return_std=True)
    assert 0.7 < model.sigma_ < 1.45 and 0.22 < model.noise_ < 0.4
    assert 0.91 < np.mean(abs(y[200:] - mean) < 1.96 * std) < 0.98


def test_a_given_hyperparameter_is_kept_and_tuning_uses_a_subset(monkeypatch):
    monkeypatch.setattr("qmml_teach.gp.TUNING_POINTS", 50)
    X, y = draw(99)
    assert GaussianProcess(lam=0.123).fit(X, y).lam_ == 0.123
    model, subset = GaussianProcess(sigma=1.1).fit(X, y), GaussianProcess(sigma=1.1).fit(X[::2], y[::2])
    assert (model.sigma_, model.lam_, len(model.dual_coef_)) == (1.1, subset.lam_, 99)


def test_constant_labels_and_repeated_points():
    mean, std = GaussianProcess().fit([[0], [1], [2]], [0.1] * 3).predict([[0.5]], return_std=True)
    assert mean == pytest.approx(0.1) and std < 1e-9
    assert GaussianProcess().fit([[0], [0], [1]], [1, 3, 5]).noise_ > 1


def test_bad_input_is_refused():
    for settings, message in [
        ({"kernel": "linear"}, "kernel must be"),
        ({"sigma": -1}, "sigma must be"),
        ({"lam": -1}, "lam must be"),
        ({"lam": 0}, "singular"),
    ]:
        with pytest.raises(ValueError, match=message):
            GaussianProcess(**settings).fit([[0], [0], [1]], [1, 3, 5])
    with pytest.raises(MemoryError, match="NystromRidge"):
        GaussianProcess().fit(np.zeros((10**6, 1)), np.zeros(10**6))


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("bias", [True, False])
def test_slopes_are_those_of_the_likelihood(kernel, bias):
    X, y = draw(25)

    def plain(logs):
        K = kernels.kernel_matrix(kernel, X / np.exp(logs[:2]))
        return log_likelihoods(K, y, np.exp(logs[2:]), bias)[0]

    logs = np.log([1, 1, 0.1])
    value, slopes = log_likelihood_and_slopes(X, y, 0.1, kernel, bias)
    assert value == pytest.approx(plain(logs))
    differences = [(plain(logs + step) - plain(logs - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(slopes, differences, rtol=1e-5)


def test_without_a_prior_the_scales_are_scikit_learns():
    X, y = draw(120)
    X, y = X * [1, 5], y - 50
    ours = GaussianProcess(lam=0.01, fit_intercept=False, per_column=True, spread=1e3).fit(X, y)
    kernel = 9 * (RBF([1.0, 5.0]) + WhiteKernel(0.01, "fixed"))
    theirs = GaussianProcessRegressor(kernel).fit(X, y)
    np.testing.assert_allclose(ours.sigma_, theirs.kernel_.k2.k1.length_scale, rtol=2e-3)
    np.testing.assert_allclose(ours.sigma_, [1, 5], rtol=0.15)
    np.testing.assert_allclose(ours.predict(X + 0.3, True), theirs.predict(X + 0.3, True), atol=0.01)


@pytest.mark.parametrize("bias", [True, False])
def test_covariance_matches_scikit_learn(bias):
    X, y = draw(30)
    ours, new = GaussianProcess(fit_intercept=bias, per_column=True).fit(X, y), X[:8] + 0.5
    kernel = ours.amplitude_**2 * RBF(ours.sigma_)
    theirs = GaussianProcessRegressor(kernel + 1e8 if bias else kernel, alpha=ours.noise_**2, optimizer=None)
    expected = theirs.fit(X, y).predict(new, return_cov=True)[1]
    np.testing.assert_allclose(ours.covariance(new, new[:3]), expected[:, :3], atol=1e-4)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
def test_scales_follow_each_columns_unit_and_nothing_is_known_along_a_constant_column(kernel):
    X, y = draw(40)
    plain = GaussianProcess(kernel, per_column=True).fit(X, y)

    def converted(rows, constant):
        return np.column_stack([rows * [1e-12, 1e6] + [0, 1e9], np.full(len(rows), constant)])

    other = GaussianProcess(kernel, per_column=True).fit(converted(X, 0.1), 1e-9 * y)
    np.testing.assert_allclose(other.sigma_, [*plain.sigma_ * [1e-12, 1e6], np.inf], rtol=1e-3)
    found = other.predict(converted(X + 0.2, 0.1), return_std=True)
    np.testing.assert_allclose(1e9 * np.array(found), plain.predict(X + 0.2, return_std=True), rtol=1e-3)
    moved = converted(X + 0.2, 7)
    mean, std = other.predict(moved, return_std=True)
    np.testing.assert_allclose([mean, std**2], [found[0], found[1] ** 2 + other.amplitude_**2])
    np.testing.assert_allclose(other.covariance(moved, moved).diagonal(), std**2 - other.noise_**2)


def test_columns_of_noise_get_long_scales_and_cost_little():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(60, 6)), rng.uniform(size=(300, 6))
    shared, each = (GaussianProcess(per_column=flag).fit(X, np.sin(9 * X[:, 0])) for flag in (False, True))
    assert each.sigma_[1:].min() > 20 * each.sigma_[0]
    assert shared.score(new, np.sin(9 * new[:, 0])) < 0.9 < 0.999 < each.score(new, np.sin(9 * new[:, 0]))


@pytest.mark.parametrize("settings", [10, 40])
def test_replicates_give_the_noise_with_a_scale_for_each_column(settings):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.uniform(0, 4, (settings, 2)), 8, axis=0)
    model = GaussianProcess(per_column=True).fit(X, np.sin(X[:, 0]) + rng.normal(0, 0.2, len(X)))
    assert model.noise_ == pytest.approx(0.2, rel=0.2) and model.score(X, np.sin(X[:, 0])) > 0.97


def test_constant_labels_with_a_scale_for_each_column():
    X, _ = draw(10)
    mean, std = GaussianProcess(per_column=True).fit(X, np.full(10, 3.0)).predict(X + 1, return_std=True)
    np.testing.assert_allclose([mean - 3, std], 0, atol=1e-5)


@pytest.mark.parametrize("name", ["lam", "sigma", "spread"])
def test_a_scale_for_each_column_refuses_a_setting_of_zero(name):
    with pytest.raises(ValueError, match=f"{name} must be a positive number"):
        GaussianProcess(per_column=True, **{name: 0}).fit(*draw(10))
