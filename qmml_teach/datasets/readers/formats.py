"""Sending each file to the library that reads its format best, and naming each record that comes back."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ase.io.formats import UnknownFileTypeError, filetype, ioformats

from . import ase_formats, xyz
from .files import read_bytes, read_text, suffix_of
from .record import Elements, Entry, Frame, Record, Refusal

BY_SUFFIX = {
    **dict.fromkeys([".xyz", ".extxyz"], "extxyz"),
    **dict.fromkeys([".vasp", ".poscar"], "vasp"),
    **dict.fromkeys([".sdf", ".sd", ".mol"], "sdf"),
    **dict.fromkeys([".data", ".lmp"], "lammps-data"),
    **dict.fromkeys([".dump", ".lammpstrj"], "lammps-dump-text"),
    ".cif": "cif",
}
OUTPUTS = {"gaussian-out", "orca-output", "gamess-us-out", "nwchem-out"}  # ASE's names for what cclib reads


def read_entries(
    path: Path, shown: Path, format: str | None, encoding: str | None, elements: Elements
) -> Iterator[Entry]:
    """Each record of a file. `shown` is the file's path as messages and names give it."""
    stem = shown.with_name(shown.name[: shown.name.lower().rindex(suffix_of(shown))] or shown.name)
    names = [stem.as_posix(), shown.as_posix(), stem.name, shown.name]
    folders = [shown.parent.as_posix(), shown.parent.name] if shown.parent.name else []
    names = names + folders if suffix_of(shown) else folders + names  # NaCl/POSCAR is known by its folder
    try:
        with warnings.catch_warnings(action="ignore"):
            frames = _frames(path, format, encoding, elements)
        if not frames:
            raise Refusal("it holds no structure. Check that it is whole, or name its format with format=.")
    except Exception as error:
        yield Entry(shown.as_posix(), names, problem=_cause(error).replace(f"{path.name} is", "it is", 1))
        return
    for k, (where, read) in enumerate(frames, 1):
        entry = Entry(f"{shown.as_posix()}, frame {k}{where}", names)
        if len(frames) > 1:
            entry.names = [f"{name}:{k}" for name in names]
        try:
            entry.record = read()
            entry.values = _values(entry.record)
            own = entry.values.pop("name", "")
            entry.names = [str(name) for name in (own, *entry.names, entry.values.get("comment", "")) if name]
        except Exception as error:
            entry.problem = _cause(error)
        yield entry


def _frames(path: Path, format: str | None, encoding: str | None, elements: Elements) -> list[Frame]:
    given, format = format, format or BY_SUFFIX.get(suffix_of(path))
    if format in ("xyz", "extxyz", "cif", "sdf", "mol"):
        return _text_frames(read_text(path, encoding), path, format, elements)
    data = read_bytes(path)  # which refuses an empty or oversized file
    if format is None:
        try:
            format = filetype(str(path.absolute()))  # ASE would take mysql.traj for a server's address
        except UnknownFileTypeError:
            format = ""
    if format in OUTPUTS or (not given and (format not in ioformats or suffix_of(path) in (".out", ".log"))):
        from . import quantum

        if parser := quantum.parser_for(text := data.decode("utf-8-sig", "replace")):
            return quantum.frames(text, parser)
    if suffix_of(path) in (".smi", ".smiles"):
        raise Refusal("SMILES have no geometry. Put them in a table, and use read_table(smiles=...).")
    if format not in ioformats:
        raise Refusal(
            "its format is unknown. Name one of ASE's with format=, or leave the file out with pattern=."
        )
    if format in ase_formats.TEXT:
        return ase_formats.frames(read_text(path, encoding), path, format, elements)
    return ase_formats.binary_frames(path, format)


def _text_frames(text: str, path: Path, format: str, elements: Elements) -> list[Frame]:
    """gemmi and RDKit are imported only when they are needed."""
    if format == "cif":
        from . import cif

        return cif.frames(text)
    if format in ("sdf", "mol"):
        from . import molecules

        return molecules.frames(text)
    if re.match(r"(?:\s*#.*)*\s*(?:lattice_vector|atom|atom_frac)\s", text):  # FHI-aims, under the name xyz
        return ase_formats.frames(text, path, "aims", elements)
    return xyz.frames(text, elements)


def _values(record: Record) -> dict[str, Any]:
    """The single numbers and texts that the file gives for a structure."""
    found = record.atoms.info | getattr(record.atoms.calc, "results", {})
    found |= found.pop("key_value_pairs", {})
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in found.items()}
    return {str(name): value for name, value in plain.items() if isinstance(value, str | int | float)}


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be opened ({error.strerror}). Check its name and its permissions."
    # The libraries' hundred parsers share no type of error, and most of their messages are about their code.
    text = re.search(r"'([^']{1,40})'$", str(error)) if isinstance(error, KeyError | ValueError) else None
    cause = (
        f"it has {text[1]!r} where its format needs something else"
        if text
        else "it ends early or is out of order"
    )
    return f"{cause}. Check that it is whole, or name its format with format=."
