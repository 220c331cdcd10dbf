"""CIF and POSCAR files, which people edit by hand. ASE parses them, and we check that it lost no atom."""

import io
import re
import warnings
from typing import Any

from ase import Atoms
from ase.data import atomic_numbers
from ase.io.cif import CIFBlock, parse_cif
from ase.io.vasp import read_vasp


def cif_blocks(text: str) -> list[CIFBlock]:
    """The data blocks that have a cell or atoms, and not those that only describe a paper.

    >>> [b.name for b in cif_blocks("data_paper\\n_journal_year 1913\\ndata_salt\\n_cell_length_a 5.6")]
    ['salt']
    """
    lines = [line for line in io.StringIO(text, newline=None) if line.strip()]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Wrong number")  # ASE would go on without those rows
        try:
            blocks = list(parse_cif(io.StringIO("".join(lines))))
        except UserWarning as warning:
            raise ValueError(f"a loop_ has a row too long or too short ({warning}). Mend it.") from None
    return [
        block for block in blocks if any(tag.startswith(("_cell_length", "_atom_site_")) for tag in block)
    ]


def parse_cif_block(block: CIFBlock) -> Atoms:
    """One block's crystal, with its tags in ``info``."""
    tags: dict[str, Any] = dict(block)
    if "_atom_site_type_symbol" in tags:  # ASE would take NA for nitrogen
        tags["_atom_site_type_symbol"] = [str(s).capitalize() for s in tags["_atom_site_type_symbol"]]
    else:
        for label in map(str, tags.get("_atom_site_label", [])):
            if re.match("[A-Z]{2}", label) and (symbol := label[:2].capitalize()) in atomic_numbers:
                raise ValueError(
                    f"the label {label} may be {label[0]} or {symbol}. Add an _atom_site_type_symbol column."
                )
    block = CIFBlock(block.name, tags)
    if not block.has_structure():
        raise ValueError("it does not give an element and a position for every site. Add them.")
    if "_atom_site_fract_x" in block and block.get_cellpar() is None:
        raise ValueError("its cell is incomplete. Give all three lengths and all three angles.")
    atoms = block.get_atoms(store_tags=True)
    if lost := set(block.get_symbols()) - set(atoms.symbols):
        raise ValueError(
            f"it has partly occupied sites, shared by {min(lost)}. Choose one ordering of its atoms."
        )
    return atoms


def parse_poscar(text: str) -> Atoms:
    """The crystal in a POSCAR or CONTCAR file.

    >>> parse_poscar("iron\\n2.87\\n1 0 0\\n0 1 0\\n0 0 1\\nFe\\n2\\nDirect\\n0 0 0\\n.5 .5 .5\\n").symbols
    Symbols('Fe2')
    """
    lines = [line.strip() for line in io.StringIO(text, newline=None)]
    try:
        atoms = read_vasp(io.StringIO("\n".join([*lines, ""])))
    except AttributeError:  # ASE asks for the file's name, to look for the elements in a POTCAR beside it
        raise ValueError("it names no elements. Add a line of their symbols above the counts.") from None
    mode = 6 if lines[5][0].isdigit() else 7  # the line that says Direct or Cartesian
    mode += lines[mode].lower().startswith("s")  # Selective dynamics
    if re.match(r"[-+.\d]", lines[mode]):
        raise ValueError(f"line {mode + 1} should say Direct or Cartesian. Add that line.")
    end = mode + 1 + len(atoms)
    # Velocities may follow, after a blank line or a heading.
    if not re.match("$|cart|direct|lattice", "".join(lines[end : end + 1]), re.IGNORECASE):
        raise ValueError(
            f"it announces {len(atoms)} atoms, but goes on at line {end + 1}. Mend the counts, and keep one "
            "structure in a file."
        )
    return atoms
