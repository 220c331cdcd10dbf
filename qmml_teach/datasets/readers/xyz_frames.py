"""Cutting an xyz file into frames, so that a broken one can be named and the next one still found.

ASE parses each frame. Given the whole file, it would stop without a word at the first blank line.
"""

import io
import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ase import Atoms
from ase.data import atomic_numbers, chemical_symbols
from ase.io.extxyz import key_val_str_to_dict, read_xyz

_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_ATOM = re.compile(rf"(\w+)((?:\s+{_NUMBER}){{3}})(?:\s|$)")
_EXPONENT = re.compile(r"(?:\*\^|(?<=\.\d)[dD]|(?<=\d\d)[dD](?=[+-]))(?=[+-]?\d)")  # Mathematica's, Fortran's
_NAME = re.compile(r"""(?:^|\s)name\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
_COLON_PAIR = re.compile(rf"\b([A-Za-z]\w*):\s+({_NUMBER})(?=[,;]?(?:\s|$))")  # energy: -5.07
_KEY = re.compile(r'"[^"]*"|\b(\w+)\s*[=:]')
# A number that goes on after a space: -1.17 x 10^3, -1.17 E+3, -1 234.5
_SPACED = re.compile(
    r"\b(\w+)\s*[=:]\s*"
    r"([+-]?(?:[\d.]+\s+(?:[x×*·]\s*10\S*|[eE]\s*[+-]?\d+)|\d{1,3}(?:\s\d{3})+(?:\.\d*)?))(?!\S)"
)
_RESERVED = re.compile(r"\b(?:lattice|properties)(?=\s*=)", re.IGNORECASE)
_BOHR = re.compile(r"(?<![/*\w])bohrs?\b", re.IGNORECASE)  # but not a force in hartree/bohr
_BROKEN_ATOM = re.compile(r"[A-Za-z]{1,2}\d*\s+[-+.]?\d")
_FOUR_NUMBERS = re.compile(rf"(\w+)\s+({_NUMBER})((?:\s+{_NUMBER}){{3}})(?:\s|$)")
_PROTEIN_NAMES = {"CA", "CD", "CE", "HE", "HG", "HO", "ND", "NE", "SG"}  # CA: alpha carbon, or calcium


def split_frames(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number of each frame's first line, and its lines. A frame starts at a lone whole number.

    >>> list(split_frames("1\\n7\\nH 0 0 0\\n\\n1\\n\\nHe 0 0 0"))
    [(1, ['1', '7', 'H 0 0 0', '']), (5, ['1', '', 'He 0 0 0'])]
    """
    start, frame = 0, list[str]()
    for k, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        is_comment = len(frame) == 1 and frame[0].isdecimal()
        if frame and line.isdecimal() and not is_comment:
            yield start, frame
            frame = []
        if frame or line:
            start = start if frame else k
            frame.append(line)
    if frame:
        yield start, frame


def parse_frame(start: int, lines: list[str]) -> Atoms:
    """One frame, with the properties on its comment line in ``info``.

    >>> parse_frame(1, ["1", "gap=1.5", "H 0 0 7.4*^-1"]).positions
    array([[0.  , 0.  , 0.74]])
    """
    if not lines[0].isdecimal():
        raise ValueError(f"it starts with {reprlib.repr(lines[0])}. Start it with the number of atoms.")
    count = int(lines[0])
    comment = _RESERVED.sub(lambda match: match[0].capitalize(), "".join(lines[1:2]).replace("−", "-"))
    if _BOHR.search(comment):
        raise ValueError("its comment says bohr. Give positions in angstrom, and then remove that word.")
    body = [(k, _plain_numbers(line)) for k, line in enumerate(lines[2:], start + 2) if line]
    cell = [line for _, line in body if line.startswith("VEC")]
    body = [(k, line) for k, line in body if not line.startswith("VEC")]
    extended = "Properties=" in comment
    # Notes may follow the atoms, as in QM9's files, but more atoms may not.
    surplus = [line for _, line in body[count:] if extended or _ATOM.match(line) or _BROKEN_ATOM.match(line)]
    found = min(len(body), count) + len(surplus)
    if found != count:
        raise ValueError(
            f"it announces {count} atoms, but {found} follow its comment line. Mend the count or the lines."
        )
    if count and not extended and all(_number_before_x(line) for _, line in body[:count]):
        raise ValueError(
            "its second column seems to be a charge, a flag or an index, and not x. Remove that column, or "
            "write x with a decimal point."
        )
    atoms = [line if extended else _plain_atom(k, line) for k, line in body[:count]]
    frame = io.StringIO("\n".join([str(count), comment, *atoms, *cell, ""]))
    return next(read_xyz(frame, 0, properties_parser=_properties))


def _plain_numbers(line: str) -> str:
    return _EXPONENT.sub("e", line.replace("−", "-").replace("–", "-"))  # signs as pasted from a paper


def _number_before_x(line: str) -> bool:
    """Whether a line is like GAMESS's ``O 8.0 x y z``, or Gaussian's ``O -1 x y z``."""
    match = _FOUR_NUMBERS.match(line)
    if not match:
        return False
    is_flag = match[2].lstrip("-").isdecimal() and match[3].count(".") == 3
    return is_flag or float(match[2]) == atomic_numbers.get(match[1].capitalize())


def _plain_atom(k: int, line: str) -> str:
    match = _ATOM.match(line)
    if not match:
        raise ValueError(f"line {k} is {reprlib.repr(line)}. Write an element and three coordinates.")
    letters = match[1].rstrip("0123456789")  # C12 is the twelfth carbon
    if letters in _PROTEIN_NAMES:
        raise ValueError(f"line {k} starts with {match[1]!r}. Write {letters[0]} or {letters.capitalize()}.")
    symbol = "H" if letters == "D" else letters.capitalize()
    if match[1].isdecimal() and int(match[1]) < len(chemical_symbols):
        symbol = chemical_symbols[int(match[1])]
    if symbol not in atomic_numbers:
        raise ValueError(f"line {k} starts with {match[1]!r}. Write an element's symbol or atomic number.")
    return symbol + match[2]


def _properties(comment: str) -> dict[str, Any]:
    if "=" in comment:
        properties = key_val_str_to_dict(re.sub(r"(?<=[\d.])\*\^", "e", _NAME.sub("", comment)) or "name=")
    else:
        properties = {"comment": comment} | {key: float(value) for key, value in _COLON_PAIR.findall(comment)}
    properties |= dict(_SPACED.findall(comment))  # whole, as text, for the rules of a table's cell to judge
    # "free energy=1 total energy=2" has no one energy.
    uses = Counter(_KEY.findall(comment))
    properties = {key: value for key, value in properties.items() if uses[key] < 2}
    if name := _NAME.search(comment):  # as text, where ASE would make 7 of 007
        properties["name"] = name[1] or name[2] or name[3] or ""
    return properties
