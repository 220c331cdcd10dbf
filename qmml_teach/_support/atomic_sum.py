"""What `LocalKernelRidge` and `AtomicNetwork` share: each learns a total as a sum over atoms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from ase import Atoms
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_array, check_is_fitted

from .cells import Sizes, labels_are_per_atom, require_size, safe_sizes
from .checks import require_choice
from .groups import copies
from .structures import as_structures, element_counts


class AtomicSum(ABC):
    """A mixin for a model with the parameters `environments` and `per_atom` that gives each atom a share."""

    environments: Any
    per_atom: bool | None = None
    safe_sizes_: Sizes | None = None

    @abstractmethod
    def predict_atoms(self, structures: Iterable[Any]) -> list[np.ndarray]:
        """The atoms' shares, as one array for each structure."""

    def predict(self, structures: Iterable[Any]) -> np.ndarray:
        """For each structure the sum of its atoms' shares, or with ``per_atom=True`` their mean."""
        return np.array([e.mean() if self.per_atom else e.sum() for e in self.predict_atoms(structures)])

    def _training_data(self, structures: Iterable[Any], y: ArrayLike) -> tuple[list[Atoms], np.ndarray]:
        """The structures, and the total of each."""
        require_choice("per_atom", self.per_atom, [None, True, False])
        structures = as_structures(structures)
        if np.shape(y) not in [(n := len(structures),), (n, 1)]:
            raise ValueError(
                f"There are {n} structures, and y has shape {np.shape(y)}. Give one number per structure, "
                "in a list or an array."
            )
        labels = check_array(np.ravel(y).astype(float), ensure_2d=False, input_name="y")
        self.safe_sizes_ = None
        if self.per_atom is None:
            per_atom, name = labels_are_per_atom(structures, labels), type(self).__name__
            if per_atom:
                raise ValueError(
                    "y does not grow with the number of atoms, as a total usually does. Say which it is: use "
                    f"{name}(per_atom=True) for a value per atom, or {name}(per_atom=False) for a total."
                )
            if per_atom is None and any(atoms.pbc.any() for atoms in structures):
                self.safe_sizes_ = safe_sizes(structures)
        return structures, labels * list(map(len, structures)) if self.per_atom else labels

    def _new_structures(self, structures: Iterable[Any]) -> list[Atoms]:
        check_is_fitted(self)
        structures = as_structures(structures)
        require_size(structures, self.safe_sizes_, type(self).__name__)
        return structures

    def _fit_environments(self, structures: list[Atoms], default: Any) -> list[np.ndarray]:
        """The vectors of each structure's atoms."""
        if not isinstance(self.environments, type(default) | None):
            raise ValueError(f"environments must be an AtomicEnvironments, but it is {self.environments!r}.")
        self.environments_ = clone(self.environments or default)
        return self.environments_.fit_transform(structures)


def element_baseline(
    structures: list[Atoms], elements: list[str], totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The constant for each element whose sums fit the totals best, and what those sums leave."""
    counts = element_counts(structures, elements)
    constants = np.linalg.lstsq(counts, totals, rcond=1e-12)[0]  # with no bias, which is no sum over atoms
    return constants, totals - counts @ constants


def same_environments(structures: list[Atoms], vectors: list[np.ndarray]) -> np.ndarray:
    """The grouping of structures whose average atom is the same, as it is in a copy or a supercell."""
    return copies(np.array([[a.numbers.mean(), *G.mean(axis=0)] for a, G in zip(structures, vectors)]))
