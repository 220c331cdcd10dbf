"""Every other format. ASE parses it, and we ask of the text what ASE does not tell."""

import io
import re
from functools import partial
from pathlib import Path
from typing import Any

import ase.io
import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers
from ase.io.aims import read_aims

from .record import Elements, Frame, Record, Refusal, element_of_label, element_of_type, refused

# What starts each record. ASE stops at the first record of some formats, and at a broken one in others.
RECORD = {
    "cfg": r"^Number of particles",
    "espresso-in": r"^\s*ATOMIC_POSITIONS",
    "gaussian-in": r"\A|^--[Ll]ink1--",
    "gromos": r"^POSITION",
    "lammps-dump-text": r"^ITEM: TIMESTEP",
    "proteindatabank": r"^MODEL",
    "res": r"^TITL",
    "vasp-xdatcar": r"configuration=",
    "xsf": r"^\s*PRIMCOORD",
}
# What a program writes when it has finished, and when its electrons did not converge.
ENDINGS = {
    "aims-output": ("Have a nice day", "SELF-CONSISTENCY CYCLE DID NOT CONVERGE"),
    "espresso-out": ("JOB DONE", "convergence NOT achieved"),
    "gaussian-out": ("Normal termination", "Error termination"),
    "nwchem-out": ("Total times", "failed to converge"),
    "vasp-out": ("General timing and accounting", None),
    "vasp-xml": ("</modeling>", None),
}
TEXT = {*RECORD, *ENDINGS, "vasp", "aims", "gromacs", "lammps-data"}
EV = {*ENDINGS, "castep-castep", "gpaw-out", "abinit-out"}  # outputs whose energies ASE converts


def binary_frames(path: Path, format: str) -> list[Frame]:
    """The frames of a format that needs no check of its own."""
    images: Any = ase.io.read(str(path.absolute()), ":", format, do_not_split_by_at_sign=True)
    return [("", partial(Record, atoms, units={"energy": "eV"} if format in EV else {})) for atoms in images]


def frames(text: str, path: Path, format: str, elements: Elements) -> list[Frame]:
    """The frames of one of the `TEXT` formats, and a refusal for each that is missing or unfinished."""
    text = re.sub(r"\r\n?", "\n", text)
    if format == "vasp":
        return [("", partial(_poscar, text, elements))]
    if format == "gromacs":
        return [("", partial(_gro, part)) for part in _gro_parts(text)]
    finished, failed = ENDINGS.get(format, ("", None))
    if failed and failed in text:
        raise Refusal(f"its calculation failed, with {failed!r}. Run it again, or leave it out.")
    if format in OWN:
        found: list[Frame] = [("", partial(Record, atoms)) for atoms in OWN[format](text, elements)]
    else:
        found = binary_frames(path, format)
    for k in _unconverged_steps(text, format):
        found[k : k + 1] = [("", refused("its electrons did not converge within NELM steps. Run it again."))]
    count = len(re.findall(RECORD[format], text, flags=re.MULTILINE)) if format in RECORD else 0
    if count > len(found):
        cause = (
            f"the file holds {count} records, and ASE reads {len(found)}. Mend it, or save each separately."
        )
        found.append(("", refused(cause)))
    if found and finished not in text:
        found.append(("", refused("the calculation did not finish. Wait, or run it again.")))
    return found


def _parse(text: str, format: str, **options: Any) -> Any:
    return ase.io.read(io.StringIO(text), ":", format, **options)


def _unconverged_steps(text: str, format: str) -> list[int]:
    """VASP goes on to the next geometry when it has used up NELM steps."""
    limit = re.findall(r'NELM(?:\s*=|">)\s*(\d+)', text) if format.startswith("vasp-") else []
    if not limit or int(limit[0]) < 2:
        return []
    if format == "vasp-xml":
        used = [part.count("<scstep>") for part in text.split("<calculation>")[1:]]
    else:
        used = [int(k) for k in dict(re.findall(r"Iteration\s*(\d+)\(\s*(\d+)\)", text)).values()]
    return [k for k, steps in enumerate(used) if steps >= int(limit[0])]


def _poscar(text: str, elements: Elements) -> Record:
    lines = [line.strip() for line in text.split("\n")]
    if len(lines) < 8 or not lines[5]:
        raise Refusal("it is too short for a POSCAR. Check that it was saved whole.")
    if lines[5][0].isdigit():  # before VASP 5, the elements were not in the file
        lines.insert(5, " ".join(elements or _title_elements(lines[0], lines[5].split())))
    mode = 7 + lines[7].lower().startswith("s")  # the line that says Direct or Cartesian
    first = mode + 1 + text.count("\n") + 1 - len(lines)  # its number in the file
    if re.match(r"[-+.\d]", lines[mode]):
        raise Refusal(f"line {first} should say Direct or Cartesian. Add that line.")
    if len(lines[5].split("!")[0].split()) != len(counts := re.findall(r"\d+", lines[6].split("!")[0])):
        raise Refusal(
            f"it counts {len(counts)} kinds of atom, and its elements are {lines[5]!r}. Give one each."
        )
    (atoms,) = _parse("\n".join([*lines, ""]), "vasp")
    # Velocities may follow, after a blank line or a heading.
    if not re.match("$|cart|direct|lattice", "".join(lines[mode + 1 + len(atoms) :][:1]), re.IGNORECASE):
        raise Refusal(
            f"it announces {len(atoms)} atoms, but goes on at line {first + 1 + len(atoms)}. Mend the "
            "counts, and keep one structure in a file."
        )
    return Record(atoms)


def _title_elements(title: str, counts: list[str]) -> list[str]:
    """The title's symbols, if it is nothing but one symbol for each count, or a formula with those counts."""
    parts = re.findall(r"([A-Z][a-z]?)(\d*)", title) if re.fullmatch(r"([A-Z][a-z]?\d*\s*)+", title) else []
    if len(parts) == len(counts) and all(symbol in atomic_numbers for symbol, _ in parts):
        shares = {int(count) / int(amount or 1) for (_, amount), count in zip(parts, counts)}
        if len(shares) == 1 or title.split() == [symbol for symbol, _ in parts]:
            return [symbol for symbol, _ in parts]
    raise Refusal("it names no elements. Add a line of their symbols above the counts, or pass elements=.")


def _pdb(text: str, elements: Elements) -> list[Atoms]:
    lines = text.split("\n")
    for k, line in enumerate(lines):
        if line.startswith(("ATOM", "HETATM")):
            if line[16:17].strip() and line[16] != line[15] and 0 < float(line[54:60].strip() or 1) < 1:
                raise Refusal(
                    f"line {k + 1} is one of an atom's several places. Choose one ordering of its atoms."
                )
            if not line[76:78].strip().isalpha():
                # A name in its proper columns puts the element in the first two.
                name = line[13] if line[12] == " " and not line[14].islower() else line[12:16].strip()
                symbol = _element(name, line[17:20].strip(), "Give the element in columns 77 and 78.")
                lines[k] = f"{line[:76]:76}{symbol:>2}"
    images = [atoms for atoms in _parse("\n".join([*lines, "END\n"]), "proteindatabank") if len(atoms)]
    box = re.search(r"^CRYST1(.{48})(.{0,12})", text, flags=re.MULTILINE)
    # A cell of 1 angstrom stands for none, and under symmetry the atoms listed do not fill the cell.
    periodic = box and float(box[1][:9]) > 1 and box[2].replace(" ", "") in ("", "P1")
    for atoms in images:
        atoms.cell, atoms.pbc = (
            (atoms.cell if atoms.cell.any() else images[0].cell, True) if periodic else (None, False)
        )
        if "CA" in atoms.arrays.get("atomtypes", []) and 6 in atoms.numbers and 1 not in atoms.numbers:
            raise Refusal("its hydrogen atoms are implied, and have no position. Add them first.")
    return images


def _element(name: str, residue: str, advice: str) -> str:
    """From an atom's name. An ion is named like its residue, and no carbon is called CL."""
    if name == residue or name[:2] in ("CL", "BR", "FE", "CU", "SI"):
        return element_of_label(name.capitalize(), advice)
    return element_of_label(name[0] if re.match(r"H[EGO]\d", name) else name, advice)


def _gro_parts(text: str) -> list[str]:
    lines, parts = text.rstrip().split("\n"), []
    while lines:
        size = int(lines[1]) + 3 if lines[1:] and lines[1].strip().isdecimal() else len(lines)
        parts.append("\n".join([*lines[:size], ""]))
        del lines[:size]
    return parts


def _gro(text: str) -> Record:
    (atoms,) = _parse(text, "gromacs")
    advice = "Convert the file to a format that names its elements."
    atoms.symbols = [
        _element(line[10:15].strip(), line[5:10].strip(), advice)
        for line in text.split("\n")[2 : 2 + len(atoms)]
    ]
    return Record(atoms)


def _lammps_data(text: str, elements: Elements) -> list[Atoms]:
    (atoms,) = _parse(text, "lammps-data")
    return [_named(atoms, atoms.arrays["type"], elements)]


def _lammps_dump(text: str, elements: Elements) -> list[Atoms]:
    columns = "".join(re.findall(r"^ITEM: ATOMS(.*)", text, flags=re.MULTILINE)[:1]).split()
    images = _parse(text, "lammps-dump-text")
    return (
        images
        if "element" in columns
        else [_named(a, a.arrays.get("type", a.numbers), elements) for a in images]
    )


def _named(atoms: Atoms, types: np.ndarray, elements: Elements) -> Atoms:
    """The elements are the user's, or else those whose standard masses the file gives to two decimals."""
    if elements is None and "masses" in atoms.arrays:
        masses = atoms.get_masses()
        if np.allclose(masses, atomic_masses[atoms.numbers], atol=0.011, rtol=1e-4) and np.any(
            masses.round(4) != 1
        ):
            return atoms
    atoms.symbols = [element_of_type(int(number), elements) for number in types]
    atoms.set_masses(None)
    return atoms


OWN = {
    "aims": lambda text, _: [read_aims(io.StringIO(text))],
    "lammps-data": _lammps_data,
    "lammps-dump-text": _lammps_dump,
    "proteindatabank": _pdb,
}
