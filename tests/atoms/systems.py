"""Generated training sets labelled by ASE's cheap calculators: right ones of many kinds, and wrong ones."""

from functools import cache
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.build import add_adsorbate, bulk, fcc100, fcc110, fcc111, molecule
from ase.calculators.emt import EMT
from ase.calculators.lj import LennardJones
from ase.cluster import Icosahedron, Octahedron
from ase.collections import g2
from ase.units import Bohr


class Data(NamedTuple):
    structures: list
    y: np.ndarray
    forces: list

    def __add__(self, other):
        return Data(
            self.structures + other.structures, np.append(self.y, other.y), self.forces + other.forces
        )


def argon():
    return LennardJones(sigma=3.4, epsilon=0.01, rc=7, smooth=True)


def labelled(structures, calculator=EMT):
    y = np.array([calculator().get_potential_energy(atoms) for atoms in structures])
    return Data(list(structures), y, [calculator().get_forces(atoms) for atoms in structures])


def shaken(atoms, n, seed=0, size=0.06, strain=0.0, calculator=EMT):
    """Rattled copies of a structure, or of each of several in turn."""
    rng, shapes = np.random.default_rng(seed), atoms if isinstance(atoms, list) else [atoms]
    frames = [shapes[k % len(shapes)].copy() for k in range(n)]
    for frame in frames:
        if strain:
            frame.set_cell(frame.cell @ (np.eye(3) + rng.normal(0, strain, (3, 3))), scale_atoms=True)
        frame.positions += rng.normal(0, size, (len(frame), 3))
    return labelled(frames, calculator)


def scaled(atoms, factor):
    return Atoms(atoms.numbers, atoms.positions * factor, cell=atoms.cell * factor, pbc=atoms.pbc)


def boxed(atoms):
    inside = Atoms(atoms.numbers, atoms.positions, pbc=True)
    inside.center(vacuum=10)
    return inside


def copper(*repeats):
    return bulk("Cu", cubic=True) * (repeats or (2, 1, 1))


def alloy(gold, seed, repeats=(2, 1, 1)):
    atoms = bulk("Cu", a=3.85, cubic=True) * repeats
    atoms.symbols[np.random.default_rng(seed).permutation(len(atoms))[:gold]] = "Au"
    return atoms


def dimers(symbol, lengths):
    return labelled([Atoms([symbol] * 2, [(0, 0, 0), (0, 0, r)]) for r in lengths])


def cubes(edges):
    return labelled([bulk("Cu", a=a, cubic=True) for a in edges])


def gas(n, seed, edge, least):
    rng, atoms = np.random.default_rng(seed), Atoms(cell=[edge] * 3, pbc=True)
    while len(atoms) < n:
        atoms += Atoms("Cu", [rng.uniform(0, edge, 3)])
        if len(atoms) > 1 and atoms.get_distances(-1, range(len(atoms) - 1), mic=True).min() < least:
            del atoms[-1]
    return atoms


def slabs(*layers):
    return [fcc111("Cu", (2, 1, n), vacuum=7, periodic=True) for n in layers]


def adsorbed():
    slab = fcc111("Pt", (2, 2, 2), vacuum=7)
    add_adsorbate(slab, molecule("H2O"), 2.6)
    return slab


def vacancies():
    return [copper(*repeats)[1:] for repeats in [(2, 1, 1), (2, 2, 1), (2, 2, 2)]]


def clusters():
    return [
        Atoms(c.numbers, c.positions)
        for c in (Octahedron("Cu", 2), Icosahedron("Cu", 2), Octahedron("Cu", 3))
    ]


def free(*symbols):
    return labelled([Atoms(symbol) for symbol in symbols])


def bond_scan(seed):
    frames = shaken(molecule("H2O"), 24, seed, 0.02).structures
    for atoms, length in zip(frames, np.linspace(0.8, 4, 24)):
        atoms.set_distance(0, 1, length, fix=0)
    return labelled(frames)


@cache
def _aspirin():
    from qmml_teach.datasets import load_aspirin

    return load_aspirin().split()[0]


def aspirin(n, seed):
    part = _aspirin().subset(np.random.default_rng(seed).permutation(950)[:n])
    return Data(part.structures, part.table["energy"].to_numpy(), list(part.table["forces"]))


def with_zeros(data, zero=-44_000):
    """With a zero of energy like that of an all-electron calculation."""
    return data._replace(y=data.y + [zero * ((atoms.numbers / 29) ** 2.4).sum() for atoms in data.structures])


RIGHT = {  # each takes a seed
    "bulk": lambda s: shaken(copper(), 24, s),
    "strained bulk": lambda s: shaken(copper(), 24, s, 0.04, 0.03),
    "all-electron bulk": lambda s: with_zeros(shaken([copper(), copper(1, 1, 1)], 24, s)),
    "alloys": lambda s: shaken([alloy(k % 7 + 1, s + k) for k in range(24)], 24, s, strain=0.01),
    "slabs": lambda s: shaken(slabs(3, 4, 5, 7), 24, s, 0.03),
    "perfect slabs": lambda s: labelled(slabs(*range(3, 10 + s % 4))),
    "perfect facets": lambda s: labelled(
        [build("Cu", (1, 1, n), vacuum=7) for build in (fcc100, fcc110, fcc111) for n in range(3, 7 + s % 3)]
    ),
    "perfect clusters": lambda s: labelled([Icosahedron("Cu", 3)[:n] for n in range(4, 16 + 2 * (s % 5))]),
    "clusters of every size": lambda s: shaken([Icosahedron("Cu", 3)[:n] for n in range(4, 20)], 16, s),
    "polymorphs": lambda s: shaken(
        [bulk("Cu", kind, a=a) * (2, 1, 1) for kind, a in [("fcc", 3.6), ("bcc", 2.87), ("sc", 2.4)]],
        21,
        s,
        0.01,
    ),
    "relaxed molecules": lambda s: with_zeros(
        labelled([g2[name] for name in g2.names if set(g2[name].symbols) <= set("HCNO")][s % 3 :: 3])
    ),
    "slabs and bulk": lambda s: shaken([*slabs(3, 5), copper()], 24, s, 0.04),
    "vacancies": lambda s: shaken(vacancies(), 18, s, 0.02),
    "strained vacancies": lambda s: shaken(vacancies(), 18, s, 0.02, 0.005),
    "clusters": lambda s: shaken(clusters(), 18, s),
    "clusters and bulk": lambda s: shaken([*clusters()[:2], copper()], 24, s),
    "boxed clusters and bulk": lambda s: shaken([*map(boxed, clusters()[:2]), copper()], 24, s),
    "water on platinum": lambda s: shaken([adsorbed(), molecule("H2O")], 16, s, 0.03),
    "vapour": lambda s: labelled([gas(10, 20 * s + k, 12, 2.2) for k in range(16)]),
    "thin vapour": lambda s: labelled([gas(10, 20 * s + k, 14, 3.3) for k in range(16)]),
    "solid argon": lambda s: shaken(bulk("Ar", a=5.3, cubic=True), 20, s, 0.1, 0.02, argon),
    "a coarse scan of volume": lambda s: cubes([*np.linspace(3.3, 4.2, 4 + 3 * s), 5.0, 6.5]),
    "a long scan of volume": lambda s: cubes(np.linspace(3.2, 8, 12 + s)),
    "a scan of a bond": bond_scan,
    "a dimer": lambda s: dimers("Cu", np.linspace(1.6, 6, 12 + s)),
    "high pressure": lambda s: shaken([scaled(copper(), f) for f in (0.75, 0.8, 0.9, 1)], 24, s, 0.04),
    "bulk and dimers": lambda s: shaken(copper(), 40, s) + dimers("Cu", np.linspace(1 + s / 5, 4, 12)),
    "bulk and a free atom": lambda s: shaken(copper(), 20, s) + free("Cu"),
    "water and free atoms": lambda s: shaken(molecule("H2O"), 20, s, 0.03) + free("H", "O"),
    "methanol": lambda s: shaken(molecule("CH3OH"), 20, s, 0.04),
    "several molecules": lambda s: shaken([molecule(m) for m in ("H2O", "CH4", "CO2", "C2H6")], 24, s, 0.03),
    "aspirin": lambda s: aspirin(10 + 10 * (s % 4), s),
    "one structure": lambda s: shaken(copper(), 1, s),
    "three structures": lambda s: shaken(molecule("NH3"), 3, s),
    "seven structures": lambda s: shaken(molecule("CH4"), 7, s),
}


def with_forces(change):
    return lambda data: data._replace(forces=[change(F) for F in data.forces])


def in_unit(factor):
    return lambda data: data._replace(structures=[scaled(atoms, factor) for atoms in data.structures])


def with_info(name, values):
    def change(data):
        frames = [atoms.copy() for atoms in data.structures]
        for k, atoms in enumerate(frames):
            atoms.info[name] = values[k % 2]
        return data._replace(structures=frames)

    return change


FAULTS = {  # each with the words of its refusal
    "positions in bohr": (in_unit(1 / Bohr), "bohr"),
    "positions in nanometres": (in_unit(0.1), "nanometres"),
    "mixed charges": (with_info("charge", [0, 1]), "charge"),
    "mixed spins": (with_info("multiplicity", [1, 3]), "spin"),
    "gradients": (with_forces(np.negative), "gradients"),
    "forces per bohr": (with_forces(lambda F: F * Bohr), "same unit"),
    "forces in another unit": (with_forces(lambda F: F * 23.06), "same unit"),
    "forces of zero": (with_forces(np.zeros_like), "exactly zero"),
    "energies per atom": (lambda d: d._replace(y=d.y / list(map(len, d.structures))), "total energy"),
}
SOUND = {  # what the faults are put into
    "strained copper": lambda s: shaken(copper(), 30, s, 0.08, 0.02),
    "alloys": RIGHT["alloys"],
    "methanol": lambda s: shaken(molecule("CH3OH"), 30, s, 0.04),
    "aspirin": lambda s: aspirin(50, s),
}
