"""The structures in one file of any format that ASE reads, each with the place that it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import ase.io
import numpy as np
from ase import Atoms
from ase.io.formats import UnknownFileTypeError, filetype, ioformats

from .crystal_formats import cif_blocks, parse_cif_block, parse_poscar
from .files import read_bytes, read_text, suffix_of
from .xyz_frames import parse_frame, split_frames

_BY_SUFFIX = {".xyz": "extxyz", ".extxyz": "extxyz", ".cif": "cif", ".vasp": "vasp", ".poscar": "vasp"}


@dataclass
class Entry:
    """A structure, or the reason why there is none. `names` are what a table of labels may call it."""

    place: str
    names: list[str]
    atoms: Atoms | None = None
    problem: str | None = None
    values: dict[str, Any] = field(default_factory=dict)


def read_entries(path: Path, shown: Path, format: str | None, encoding: str | None) -> Iterator[Entry]:
    """Each frame of a file. `shown` is the file's path as messages and names give it."""
    stem = shown.with_name(shown.name[: shown.name.lower().rindex(suffix_of(shown))] or shown.name)
    names = [stem.as_posix(), shown.as_posix(), stem.name, shown.name]
    if not suffix_of(shown) and shown.parent.name:  # NaCl/POSCAR is known by its folder
        names = [shown.parent.as_posix(), shown.parent.name, *names]
    try:
        frames = _frames(path, format, encoding)
        if not frames:
            raise ValueError("it holds no structure. Check that it was saved whole.")
    except Exception as error:
        yield Entry(shown.as_posix(), names, problem=_cause(error).replace(f"{path.name} is", "it is", 1))
        return
    for k, (where, parse) in enumerate(frames, 1):
        entry = Entry(f"{shown.as_posix()}, frame {k}{where}", names)
        if len(frames) > 1:
            entry.names = [f"{name}:{k}" for name in names]
        try:
            atoms = parse()
            entry.values = _values(atoms)
            own = entry.values.pop("name", "")
            entry.names = [str(name) for name in (own, *entry.names, entry.values.get("comment", "")) if name]
            entry.atoms = _checked(atoms)
        except Exception as error:
            entry.problem = _cause(error)
        yield entry


def _frames(path: Path, format: str | None, encoding: str | None) -> list[tuple[str, Callable[[], Atoms]]]:
    format = format or _BY_SUFFIX.get(suffix_of(path))
    if format is None:
        read_bytes(path)  # refuses an empty or oversized file
        format = filetype(str(path.absolute()))  # absolute, or ASE takes mysql.traj for a server's address
    if format not in ioformats:
        raise UnknownFileTypeError(format)
    if format in ("xyz", "extxyz"):
        frames = split_frames(read_text(path, encoding))
        return [(f" (line {start})", partial(parse_frame, start, lines)) for start, lines in frames]
    if format == "cif":
        blocks = cif_blocks(read_text(path, encoding))
        return [(f" (data_{block.name})", partial(parse_cif_block, block)) for block in blocks]
    if format == "vasp":
        return [("", partial(parse_poscar, read_text(path, encoding)))]
    read_bytes(path)
    images: Any = ase.io.read(str(path.absolute()), ":", format, do_not_split_by_at_sign=True)
    return [("", partial(images.__getitem__, k)) for k in range(len(images))]


def _values(atoms: Atoms) -> dict[str, Any]:
    """The single numbers and texts that the file gives for a structure."""
    found = atoms.info | getattr(atoms.calc, "results", {})
    found |= found.pop("key_value_pairs", {})
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in found.items()}
    return {str(name): value for name, value in plain.items() if isinstance(value, str | int | float)}


def _checked(atoms: Atoms) -> Atoms:
    shares = [share for site in atoms.info.get("occupancy", {}).values() for share in site.values()]
    if any(isinstance(share, int | float) and abs(share - 1) > 1e-3 for share in shares):
        raise ValueError("it has partly occupied sites. Choose one ordering of its atoms.")
    if not (len(atoms) and atoms.numbers.all() and np.isfinite(atoms.positions).all()):
        raise ValueError("it needs at least one atom, real elements and finite positions.")
    return atoms


def _cause(error: Exception) -> str:
    if isinstance(error, UnknownFileTypeError):
        return "its format is unknown. Name one of ASE's with format=, or leave the file out with pattern=."
    if type(error) is ValueError and str(error).endswith("."):
        return str(error)
    # ASE's hundred parsers share no type of error, and many have no message.
    return f"ASE cannot read it ({error!r}). Check that it is whole, and in the format that its name implies."
