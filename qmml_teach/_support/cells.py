"""Refusals about periodic cells: molecules among crystals, and a value per cell taken for one per atom."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from ase import Atoms

from .structures import describe, element_counts, elements_of

Sizes = Collection[int]


def kinds_of(structures: Sequence[Atoms], cutoff: float | None = None) -> list[str]:
    """ "periodic" or "not periodic" for each. One whose images are beyond the `cutoff` is "boxed"."""
    return [
        "not periodic" if not any(atoms.pbc.tolist()) else "boxed" if _is_boxed(atoms, cutoff) else "periodic"
        for atoms in structures
    ]


def _is_boxed(atoms: Atoms, cutoff: float | None) -> bool:
    if cutoff is None or not np.isfinite(cell := atoms.cell.array[atoms.pbc]).all():
        return False
    normals = np.linalg.pinv(cell)
    return bool(
        (np.ptp(atoms.positions @ normals, axis=0) + cutoff * np.linalg.norm(normals, axis=0) < 1).all()
    )


def require_one_kind(structures: Sequence[Atoms], kinds: list[str], way_out: str) -> None:
    """Raise if some structures are periodic and others are not, naming one of the rarer kind."""
    if "periodic" in kinds and "not periodic" in kinds:
        odd, usual = sorted(["periodic", "not periodic"], key=kinds.count)
        index = kinds.index(odd)
        raise ValueError(
            f"{describe(index, structures[index])} is {odd}, and {kinds.count(usual):,} of the structures "
            f"are {usual}. {_MEND[odd]} To mix molecules and crystals on purpose, {way_out}."
        )


def require_seen_kind(structures: Sequence[Atoms], kinds: list[str], seen: Any, way_out: str) -> None:
    """Raise if a structure is of a kind that is not among those `seen` in training."""
    for index, kind in enumerate(kinds):
        if kind not in seen:
            trained = "molecules" if kind == "periodic" else "crystals"
            raise ValueError(
                f"{describe(index, structures[index])} is {kind}, and the representation was fitted on "
                f"{trained}. {_MEND[kind]} To go ahead regardless, {way_out}."
            )


_MEND = {
    "periodic": "If it is a molecule in a box, set its pbc to False.",
    "not periodic": "If it is a crystal, it has lost its cell: set its cell and pbc.",
}


def labels_are_per_atom(structures: Sequence[Atoms], y: Any) -> bool | None:
    """True if y is the same for a cell and its supercell, False if it grows with them, None if y cannot tell.

    The elements' fractions are fitted to y, and to y over the number of atoms. One must leave clearly less.
    """
    counts = element_counts(structures, elements_of(structures))
    N = counts.sum(axis=1, keepdims=True)
    try:
        Y = np.asarray(y, dtype=float).reshape(len(N), -1)
    except (TypeError, ValueError):  # class labels, or a fault that the model will name
        return None
    if np.ptp(N) == 0 or not Y.size or not np.isfinite(Y).all():
        return None
    weights, _, rank, _ = np.linalg.lstsq(counts / N, both := np.hstack([Y, Y / N]))
    left = np.abs(both - counts / N @ weights).sum(axis=0) + 1e-9 * np.abs(both).sum(axis=0) + 1e-300
    as_it_is, divided = np.split(np.log(left), 2)
    gain = divided + np.log(N).mean() - as_it_is  # in log-likelihood, for each structure
    clear = (np.abs(gain) > np.log(1.5)) & (np.abs(gain) * (len(N) - rank) > 6 + rank / 4)
    unexplained = left / (np.abs(both).sum(axis=0) + 1e-300) * len(N) / max(len(N) - rank, 1)
    clear &= np.where(gain > 0, *np.split(unexplained, 2)) < 0.6  # or the spread alone would decide
    if (clear & (gain < 0)).any():
        return False
    return True if clear.all() else None


def safe_sizes(structures: Sequence[Atoms], labelled: bool = True) -> Sizes:
    """The numbers of atoms to allow when it is not known whether the labels are per cell or per atom.

    Those are the training cells' own. A representation that sees no labels, and cells of many sizes, allows
    the sizes around them too.
    """
    sizes = sorted(set(map(len, structures)))
    return sizes if labelled or sizes[-1] < 2 * sizes[0] else range(sizes[0] * 2 // 3, sizes[-1] * 3 // 2)


def require_size(structures: Sequence[Atoms], sizes: Sizes | None, name: str) -> None:
    """Raise if a structure's number of atoms is not among the `sizes`."""
    for index, atoms in enumerate(structures):
        if sizes and len(atoms) not in sizes:
            raise ValueError(
                f"{describe(index, atoms)} has {len(atoms)} atoms, unlike the training cells, and those do "
                f"not show whether the labels are per cell or per atom. Fit again with {name}(per_atom=True) "
                "if a supercell has the same label as its cell, as with a band gap or an energy per atom. "
                "For total energies, use LocalKernelRidge(per_atom=False) or AtomicNetwork(per_atom=False)."
            )
