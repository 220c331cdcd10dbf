"""Finding a structure's forces and stress, under whatever names its file gives them."""

import re
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.stress import full_3x3_to_voigt_6_stress

from .cells import matching
from .record import Refusal

_QUANTITY = re.compile(
    r"energy|energies|forces?|gradients?|grads?|stress(?:es)?|virials?|total|[\W_]", re.IGNORECASE
)
_FORCES = re.compile(r"force|grad|^f$|^frc$", re.IGNORECASE)
_STRESS = re.compile("stress|virial", re.IGNORECASE)


def take_arrays(
    atoms: Atoms, energies: list[str], others: list[str], forces: str | None, length: float
) -> dict[str, Any]:
    """``forces`` and ``stress`` for the table, per angstrom. The atoms are made to give the same.

    `energies` are the file's names for the targets that are energies, and `others` its other energies. The
    file's positions were multiplied by `length`.
    """
    results = dict(getattr(atoms.calc, "results", {}))
    shaped = {
        name: a for name, a in (atoms.arrays | results).items() if getattr(a, "shape", ()) == (len(atoms), 3)
    }
    if forces and not matching(forces, list(shaped)):
        raise Refusal(
            f"it has no forces called {forces!r}, only the columns {list(shaped)}. Name one of those."
        )
    names = (
        [list(shaped)[matching(forces, list(shaped))[0]]] if forces else list(filter(_FORCES.search, shaped))
    )
    found: dict[str, Any] = {}
    if name := names[0] if forces else _partner(names, energies, others):
        found["forces"] = shaped[name] * ((-1.0 if "grad" in name.lower() else 1.0) / length)
    else:  # none is known to go with the energy, so each keeps its name
        found |= {f"{name} (given)" if name == "forces" else name: shaped[name] for name in names}

    tensors = {n: v for n, v in (atoms.info | results).items() if _STRESS.search(n) and np.size(v) in (6, 9)}
    sources = [name] if name else energies
    for kind in "stress", "virial":
        if chosen := _partner([n for n in tensors if kind in n.lower()], sources, others):
            tensor = np.asarray(tensors[chosen], dtype=float)
            voigt = tensor.ravel() if tensor.size == 6 else full_3x3_to_voigt_6_stress(tensor.reshape(3, 3))
            if atoms.cell.rank == 3:
                found["stress"] = voigt / length**3 if kind == "stress" else -voigt / atoms.get_volume()
                break

    known = {key: found[key] for key in ("forces", "stress") if key in found}
    if length != 1 or any(
        key not in results or not np.array_equal(results[key], known[key]) for key in known
    ):
        atoms.calc = SinglePointCalculator(atoms)
        atoms.calc.results = results | {key: value.copy() for key, value in known.items()}
    if "forces" in known and atoms.constraints:  # or get_forces would give zeros for the fixed atoms
        atoms.info["constraints"] = [constraint.todict() for constraint in atoms.constraints]
        atoms.set_constraint()
    return found


def _partner(names: list[str], sources: list[str], others: list[str]) -> str | None:
    """The name that goes with the sources, as REF_forces does with REF_energy; or else the only one."""
    if len(names) < 2 and not others:
        return names[0] if names else None
    own = [name for name in names if _method(name) in map(_method, sources)]
    unclaimed = [name for name in names if not (sources and _method(name) in map(_method, others))]
    for found in own, unclaimed:
        if len(found) == 1:
            return found[0]
    return "forces" if not sources and "forces" in names else None


def _method(name: str) -> str:
    return re.sub("^free$|^f$|^e$", "", _QUANTITY.sub("", name).lower())
