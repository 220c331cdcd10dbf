"""Kernel ridge regression for a property that is a sum over atoms, such as an energy."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers, chemical_symbols
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from . import kernels
from ._support.atomic_sum import AtomicSum, element_baseline, same_environments
from ._support.checks import require_positive
from ._support.columns import first_least
from ._support.estimator import Model
from ._support.groups import together
from ._support.points import Points, add_sums_by_owner
from ._support.runtime import in_blocks, require_memory
from .krr import loo_residuals, solve_dual
from .representations.environments import AtomicEnvironments


class _Element(NamedTuple):
    """The atoms of one element: their vectors, and the structure that each belongs to, in rising order."""

    X: np.ndarray
    owner: np.ndarray


class LocalKernelRidge(AtomicSum, RegressorMixin, Model):
    """A sum of atomic contributions, learned from the totals alone.

    Atom i, with the environment ``x_i``, contributes::

        e_i = w[Z_i] + sum_B alpha_B sum_{j in B, Z_j = Z_i} exp(-|x_i - x_j|^2 / (2 sigma^2))

    where B runs over the training structures. The weights w are a least-squares fit to the counts of the
    elements. The alpha are kernel ridge regression on what that leaves, with the kernel ``K_AB`` that sums
    the Gaussian over all atoms i of A and j of B of the same element. There is no bias, so two structures
    that are further apart than the cutoff get the sum of their separate predictions.

    Parameters
    ----------
    sigma : float, optional
        By default, twice the root-mean-square distance between environments of the same element.
    lam : float, optional
        By default it is chosen by leave-one-out validation. Copies of a structure are left out together, and
        so are those that share a label in the `groups` given to `fit`.
    environments : AtomicEnvironments, optional
        How to describe an atom. By default, ``AtomicEnvironments(hydrogen_weight=1 / 3)``.
    per_atom : bool, optional
        Whether y is per atom, or else per structure. By default it is per structure, and `fit` refuses labels
        that are not. If crystals cannot tell, cells of other sizes are refused until this is set.

    Notes
    -----
    After `fit`, ``dual_coef_`` is alpha, ``element_weights_`` is w, and ``sigma_`` and ``lam_`` are the
    values used.

    Examples
    --------
    >>> lengths = np.linspace(0.9, 1.5, 13)
    >>> dimers = [Atoms("N2", positions=[(0, 0, 0), (0, 0, r)]) for r in lengths]
    >>> model = LocalKernelRidge().fit(dimers, 10 * (lengths - 1.1) ** 2 - 8)
    >>> two_dimers = Atoms("N4", positions=[(0, 0, 0), (0, 0, 1.1), (9, 0, 0), (9, 0, 1.1)])
    >>> model.predict([two_dimers]).round(2)
    array([-16.])
    >>> model.predict_atoms([two_dimers])[0].round(2)
    array([-4., -4., -4., -4.])
    """

    def __init__(
        self,
        sigma: float | None = None,
        lam: float | None = None,
        environments: AtomicEnvironments | None = None,
        per_atom: bool | None = None,
    ) -> None:
        self.sigma = sigma
        self.lam = lam
        self.environments = environments
        self.per_atom = per_atom

    def fit(self, structures: Iterable[Any], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from one number for each structure."""
        structures, totals = self._training_data(structures, y)
        n = len(structures)
        if self.sigma is not None:
            require_positive("sigma", self.sigma)
        if self.lam is not None:
            require_positive("lam", self.lam, or_zero=True)
        require_memory(n, n, copies=6 if self.lam is None else 2)
        vectors = self._fit_environments(structures, default=AtomicEnvironments(hydrogen_weight=1 / 3))
        groups = together(same_environments(structures, vectors), groups)
        self.atoms_ = _by_element(structures, vectors)
        del vectors
        w, rest = element_baseline(structures, list(self.atoms_), totals)
        self.element_weights_ = dict(zip(self.atoms_, w.tolist()))

        self.sigma_ = 2 * _typical_distance(self.atoms_.values()) if self.sigma is None else self.sigma
        K = np.zeros((n, n))
        for X, owner in self.atoms_.values():
            add_sums_by_owner(K, partial(kernels.gaussian, sigma=self.sigma_), X, owner)
        self.lam_ = _best_lam(K, rest, groups) if self.lam is None else self.lam
        self.dual_coef_, _ = solve_dual(K, rest, self.lam_, fit_intercept=False)
        return self

    def predict_atoms(self, structures: Iterable[Any]) -> list[np.ndarray]:
        """The contributions ``e_i``, as one array for each structure."""
        structures = self._new_structures(structures)
        numbers = np.concatenate([atoms.numbers for atoms in structures])
        e = np.zeros(len(numbers))
        for symbol, new in _by_element(structures, self.environments_.transform(structures)).items():
            if symbol in self.atoms_:  # else it was named in `elements`, but no training structure held it
                e[numbers == atomic_numbers[symbol]] = in_blocks(partial(self._e, symbol), new.X, size=256)
        return np.split(e, np.cumsum([len(atoms) for atoms in structures])[:-1])

    def _e(self, symbol: str, X: np.ndarray) -> np.ndarray:
        k = kernels.gaussian_of(self._known[symbol].squared_to(X), self.sigma_)
        return self.element_weights_[symbol] + k @ self.dual_coef_[self.atoms_[symbol].owner]

    @cached_property
    def _known(self) -> dict[str, Points]:
        return {symbol: Points(atoms.X, lasting=True) for symbol, atoms in self.atoms_.items()}


def _by_element(structures: Sequence[Atoms], vectors: list[np.ndarray]) -> dict[str, _Element]:
    X, Z = np.concatenate(vectors), np.concatenate([atoms.numbers for atoms in structures])
    owner = np.repeat(np.arange(len(structures)), [len(atoms) for atoms in structures])
    return {chemical_symbols[z]: _Element(X[z == Z], owner[z == Z]) for z in np.unique(Z)}


def _typical_distance(elements: Iterable[_Element]) -> float:
    """The root-mean-square distance from an atom to those of its element, or 1 if they are all alike."""
    variances, sizes = zip(*[(X.var(axis=0).sum(), len(X)) for X, _ in elements])
    distance = float(np.sqrt(2 * np.average(variances, weights=sizes)))
    return distance if distance > 1e-10 else 1.0


def _best_lam(K: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    lams = K.diagonal().mean() * 10.0 ** np.arange(-11, 0.1, 0.5)
    errors = np.abs(loo_residuals(K, y, lams, fit_intercept=False, groups=groups)).mean(axis=1)
    return float(lams[first_least(errors)])
