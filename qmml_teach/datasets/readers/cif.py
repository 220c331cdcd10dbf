"""CIF files. gemmi parses them and applies their symmetry."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

import gemmi
import numpy as np
from ase import Atoms
from ase.geometry import cellpar_to_cell, get_distances

from .contacts import closest_pairs
from .physics import is_multiple
from .record import Frame, Record, Refusal, element_of_label

CELL = [
    f"_cell_{name}"
    for name in ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
]
SAME_SITE = 0.1  # angstrom
ORDER_THEM = "Choose one ordering of its atoms."


def frames(text: str) -> list[Frame]:
    """The data blocks that have a cell or atoms, and not those that only describe a paper."""
    try:
        document = gemmi.cif.read_string(re.sub(r"\r\n?", "\n", text), check_level=0)
    except (ValueError, RuntimeError) as error:
        line = re.search(r":(\d+)", str(error))
        cause = "a loop_ has a row too long or too short" if "Wrong number" in str(error) else "it is not CIF"
        raise Refusal(
            f"{cause}{f', at line {line[1]}' if line else ''}. Mend it, and put quotes round a value with "
            "spaces."
        ) from None
    wanted = [*CELL, "_atom_site_label", "_atom_site_type_symbol"]
    blocks = [block for block in document if any(len(block.find_values(tag)) for tag in wanted)]
    return [(f" (data_{block.name})", partial(_read, block)) for block in blocks]


def _read(block: gemmi.cif.Block) -> Record:
    pairs: list[Any] = [item.pair for item in block]
    tags = {tag.lower(): _value(raw) for tag, raw in filter(None, pairs)}
    symbols, formula = _symbols(block), _formula(tags)
    fractions, cartesian = (_columns(block, f"_atom_site_{kind}_") for kind in ("fract", "Cartn"))
    if not symbols or len(symbols) not in (len(fractions), len(cartesian)):
        raise Refusal("it does not give an element and a position for every site. Add them.")
    if any(
        abs(share - 1) > 1e-3 for share in map(gemmi.cif.as_number, block.find_values("_atom_site_occupancy"))
    ):
        raise Refusal(f"it has partly occupied sites. {ORDER_THEM}")
    if not len(fractions) and not set(CELL) & set(tags):
        return Record(Atoms(symbols, cartesian, info=tags), formula)
    if not all(isinstance(tags.get(tag), int | float) for tag in CELL):
        raise Refusal("its cell is incomplete. Give all three lengths and all three angles.")
    if not gemmi.UnitCell(*(parameters := [tags[tag] for tag in CELL])).volume > 0:
        raise Refusal("its lengths and angles make no cell. Mend them.")
    cell = cellpar_to_cell(parameters)
    sites = Atoms(symbols, fractions @ cell if len(fractions) else cartesian, cell=cell, pbc=True, info=tags)
    choices = [_expanded(block, sites, operations) for operations in _operations(block, tags)]
    return Record(_chosen(choices, formula), formula, measured=True)


def _value(raw: str) -> Any:
    number = gemmi.cif.as_number(raw)  # 5.640(2) is 5.64
    return gemmi.cif.as_string(raw).strip() if np.isnan(number) else int(raw) if raw.isdecimal() else number


def _columns(block: gemmi.cif.Block, prefix: str) -> np.ndarray:
    rows = np.array([list(map(gemmi.cif.as_number, row)) for row in block.find(prefix, list("xyz"))])
    return rows if np.isfinite(rows).all() else rows[:0]


def _symbols(block: gemmi.cif.Block) -> list[str]:
    types = [gemmi.cif.as_string(raw).capitalize() for raw in block.find_values("_atom_site_type_symbol")]
    labels = types or [gemmi.cif.as_string(raw) for raw in block.find_values("_atom_site_label")]
    return [element_of_label(label, "Name the elements in _atom_site_type_symbol.") for label in labels]


def _formula(tags: dict[str, Any]) -> dict[str, float] | None:
    from ...representations.formulas import parse_formula

    with suppress(ValueError):
        return parse_formula(tags.get("_chemical_formula_sum", ""))
    return None


def _operations(block: gemmi.cif.Block, tags: dict[str, Any]) -> list[list[str]]:
    """The symmetry operations; or, for a space group that has two origins and names neither, both lists."""
    small = gemmi.make_small_structure_from_block(block)
    if small.symops:
        return [small.symops]
    name, number = small.spacegroup_hm.strip("? "), small.spacegroup_number
    if not (name or number or small.spacegroup):
        return [["x,y,z"]]
    if small.spacegroup_hall and small.spacegroup:
        groups = [small.spacegroup]
    else:
        origin = re.search(r"(?::\s*|\s)([SZ])$|:\s*([12])", name)  # S and Z are the ICSD's names for them
        stem = name[: origin.start()] if origin else re.sub(r"\s[HR]$", "", name) or str(number)
        given = tags.get("_space_group_it_coordinate_system_code", tags.get("_symmetry_space_group_setting"))
        group = gemmi.find_spacegroup_by_name(stem.replace("_", ""), small.cell.alpha, small.cell.gamma)
        if group is None or number not in (0, group.number):
            raise Refusal(
                f"its space group {name or number!r} is unknown, or not number {number}. List its operations."
            )
        origins = (
            [{"S": 1, "Z": 2}.get(origin[1], origin[2])] if origin else [given] if given in (1, 2) else [1, 2]
        )
        groups = [gemmi.SpaceGroup(f"{group.hm}:{k}") for k in origins] if group.ext in "12" else [group]
    if not small.cell.is_compatible_with_spacegroup(groups[0], 0.02):
        raise Refusal(f"its cell has not the shape that {groups[0].hm} needs. List its symmetry operations.")
    return [[operation.triplet() for operation in group.operations()] for group in groups]


def _expanded(block: gemmi.cif.Block, sites: Atoms, operations: list[str]) -> Atoms:
    small = gemmi.SmallStructure()
    small.cell, small.symops = gemmi.UnitCell(*sites.cell.cellpar()), operations
    for k, position in enumerate(sites.get_scaled_positions(wrap=False)):
        site = gemmi.SmallStructure.Site()
        site.label, site.fract = str(k), gemmi.Fractional(*position)
        small.add_site(site)
    small.determine_and_set_spacegroup("S")
    images = small.get_all_unit_cell_sites()
    kinds = np.array([int(image.label) for image in images])
    atoms = sites[kinds]
    atoms.set_scaled_positions(np.array([image.fract.tolist() for image in images]) % 1)
    atoms.new_array("spacegroup_kinds", kinds)
    _require_multiplicities(block, Counter(kinds.tolist()), len(operations))
    return _without_repeats(atoms, kinds)


def _require_multiplicities(block: gemmi.cif.Block, counts: Counter[int], operations: int) -> None:
    """Some programs give, under this name, the number of operations that leave the site where it is."""
    stated = [gemmi.cif.as_number(raw) for raw in block.find_values("_atom_site_symmetry_multiplicity")]
    for k, count in enumerate(stated):
        if count > 1 and operations > 1 and count not in (counts[k], operations / counts[k]):
            raise Refusal(
                f"site {k + 1} has the multiplicity {count:g}, but its symmetry makes {counts[k]} atoms of "
                "it. Check its coordinates, and the space group's setting."
            )


def _without_repeats(atoms: Atoms, kinds: np.ndarray) -> Atoms:
    """A file may list a site that its symmetry has made already."""
    while (closest := closest_pairs([atoms])[0]).distance < SAME_SITE and closest.i != closest.j:
        first, second = sorted([closest.i, closest.j])
        if atoms.numbers[first] != atoms.numbers[second]:
            shared = " and ".join(atoms.symbols[[first, second]])
            raise Refusal(f"it has partly occupied sites, shared by {shared}. {ORDER_THEM}")
        earlier, later = (atoms.positions[kinds == kinds[k]] for k in (first, second))
        repeated = np.flatnonzero(kinds == kinds[second])
        repeated = repeated[get_distances(later, earlier, atoms.cell, True)[1].min(axis=1) < SAME_SITE]
        atoms, kinds = atoms[np.delete(np.arange(len(atoms)), repeated)], np.delete(kinds, repeated)
    return atoms


def _chosen(choices: list[Atoms], formula: dict[str, float] | None) -> Atoms:
    """Of two origins, the one that gives the stated number of atoms, or else keeps them further apart."""
    Z = choices[0].info.get("_cell_formula_units_z")
    allowed = (
        [Z * sum(formula.values()), sum(formula.values())] if formula and isinstance(Z, int | float) else []
    )
    fitting = [atoms for atoms in choices if not allowed or np.isclose(len(atoms), allowed, rtol=0.01).any()]
    if not fitting and formula and is_multiple(choices[0], formula):
        raise Refusal(
            f"its cell holds {choices[0].get_chemical_formula()}, and not Z = {Z:g} times its formula. Check "
            "the space group and its setting, or mend _cell_formula_units_Z."
        )
    if len(fitting) < 2:
        return (fitting or choices)[0]
    first, second = (pair.stretch for pair in closest_pairs(fitting))
    if abs(first - second) < 0.1 * max(first, second):
        raise Refusal(
            "its space group has two origins, and it names neither. Add :1 or :2 to the group's name."
        )
    return fitting[int(second > first)]
