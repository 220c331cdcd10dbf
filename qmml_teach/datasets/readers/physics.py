"""The one check that every structure passes, whatever its format."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from ase import Atoms

from ..._support.atoms.seen import UNITS, wrong_units
from ..._support.atoms.structures import partly_occupied
from .cells import key
from .contacts import closest_pairs
from .record import Entry, Record, Refusal

# The least distance between two atoms, over the sum of their covalent radii. Calculations do squeeze atoms.
LEAST, LEAST_MEASURED = 0.35, 0.5
LENGTHS = {"angstrom": 1.0, "bohr": UNITS["bohr"], "nm": UNITS["nanometres"], "pm": UNITS["picometres"]}
FORMULA_KEYS = {"formula", "chemicalformula", "molecularformula", "pubchemmolecularformula"}


def check(entries: Sequence[Entry], lengths: str | None) -> None:
    """Give a problem to each entry of one file that is no possible structure, or not the one it claims."""
    for entry, record in _sound(entries):
        try:
            _require_atoms(record.atoms)
            _require_formula(record, entry)
        except Refusal as cause:
            entry.problem = str(cause)
        if lengths:
            record.atoms.cell *= LENGTHS[lengths]
            record.atoms.positions *= LENGTHS[lengths]
    if not lengths:
        _check_units(_sound(entries))
    sound = _sound(entries)
    for (entry, record), pair in zip(sound, closest_pairs([record.atoms for _, record in sound])):
        scan = len(record.atoms) == 2 and pair.i != pair.j and pair.distance > 0.1 and not record.measured
        if pair.stretch < (LEAST_MEASURED if record.measured else LEAST) and not scan:
            first, second = (f"{k + 1} ({record.atoms.symbols[k]})" for k in (pair.i, pair.j))
            entry.problem = (
                f"atom {first} is {pair.distance:.2f} angstrom from "
                f"{'its image' if pair.i == pair.j else f'atom {second}'}, which no atoms can be. Look for a "
                "repeated atom, fractional coordinates, or a wrong cell or symmetry."
            )


def _sound(entries: Sequence[Entry]) -> list[tuple[Entry, Record]]:
    return [(entry, entry.record) for entry in entries if entry.record and not entry.problem]


def _require_atoms(atoms: Atoms) -> None:
    if not (len(atoms) and atoms.numbers.all() and np.isfinite(atoms.positions).all()):
        raise Refusal(
            "it needs at least one atom, real elements and finite positions. Remove any dummy atoms."
        )
    if partly_occupied(atoms):
        raise Refusal("it has partly occupied sites. Choose one ordering of its atoms.")
    if any(atoms.pbc.tolist()):
        periodic = atoms.cell.array[atoms.pbc]
        if not (np.isfinite(periodic).all() and np.linalg.det(periodic @ periodic.T) > 1e-12):
            raise Refusal(
                "it is periodic, but its cell is missing or flat. Give the cell, or set pbc to false."
            )


def is_multiple(atoms: Atoms, formula: dict[str, float]) -> bool:
    """Whether the atoms are in the formula's proportions, as far as a rounded formula can tell."""
    counts, total = Counter(atoms.get_chemical_symbols()), sum(formula.values())
    slack = 1e-9 if all(amount == round(amount) for amount in formula.values()) else 0.02
    return counts.keys() == formula.keys() and all(
        abs(counts[symbol] / len(atoms) - amount / total) <= slack * (amount + 0.25) / total
        for symbol, amount in formula.items()
    )


def _require_formula(record: Record, entry: Entry) -> None:
    formula = record.formula
    for name, value in entry.values.items():
        if "ormula" in name.lower() and key(name) in FORMULA_KEYS and not formula:
            from ...representations.formulas import parse_formula

            with suppress(ValueError):
                formula = parse_formula(value)
    if formula and not is_multiple(record.atoms, formula):
        stated = " ".join(f"{symbol}{amount:g}" for symbol, amount in formula.items())
        raise Refusal(
            f"its atoms make {record.atoms.get_chemical_formula()}, but it states the formula {stated}. Add "
            "the missing atoms, or mend the symmetry; if the atoms are what you want, remove that formula."
        )


def _check_units(sound: list[tuple[Entry, Record]]) -> None:
    """By what the file says, and by the geometry. A dimer shows nothing, so it goes with its file."""
    structures = [record.atoms for _, record in sound]
    found = wrong_units(structures) if structures else {}
    telling = sum(len(atoms) > 2 or atoms.pbc.any() for atoms in structures)
    usual = Counter(found.values()).most_common(1)[0][0] if 2 * len(found) > telling else None
    for k, (entry, record) in enumerate(sound):
        unit = found.get(k) or usual
        if unit:
            option = next(name for name, size in LENGTHS.items() if size == UNITS[unit])
            entry.problem = (
                f"its atoms are as far apart as they would be in {unit}. Pass lengths={option!r}, or "
                "lengths='angstrom' if it really is stretched so."
            )
        elif record.lengths == "bohr" or (record.lengths and not _only_angstrom_fits(record.atoms)):
            entry.problem = f"its comment says {record.lengths}. Pass lengths='bohr', or lengths='angstrom'."


def _only_angstrom_fits(atoms: Atoms) -> bool:
    return len(atoms) == 1 and not atoms.pbc.any() or closest_pairs([atoms])[0].stretch < 1.25
