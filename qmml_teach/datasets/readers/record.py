"""What each format's reader hands over: a structure, and what its file says about it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ase import Atoms
from ase.data import atomic_numbers, chemical_symbols

Elements = Sequence[str] | None
Frame = tuple[str, Callable[[], "Record"]]  # where in its file a record is, and how to read it


class Refusal(ValueError):
    """A fault that we have put into words, with its way out."""


@dataclass
class Record:
    """The atoms, with their properties in ``info`` or a calculator, and the facts to check them against."""

    atoms: Atoms
    formula: dict[str, float] | None = None  # the composition that the file states, in any multiple
    units: dict[str, str] = field(default_factory=dict)  # of those properties that state one
    lengths: str | None = None  # "bohr" if the file says so, or "atomic units" if it may mean the lengths
    measured: bool = False  # a crystal structure, which no calculation has squeezed


@dataclass
class Entry:
    """A record, or the reason why there is none. `names` are what a table of labels may call it."""

    place: str
    names: list[str]
    record: Record | None = None
    problem: str | None = None
    values: dict[str, Any] = field(default_factory=dict)


def refused(cause: str) -> Callable[[], Record]:
    """A way to read a record that is known to be faulty."""

    def read() -> Record:
        raise Refusal(cause)

    return read


def element_of_type(number: int, elements: Elements) -> str:
    """The element that the user gave for a numbered type of atom."""
    if elements is None:
        raise Refusal(
            "its atoms have numbered types, and no elements. List them, as in elements=['Si', 'O']."
        )
    if not 1 <= number <= len(elements):
        raise Refusal(
            f"it has atoms of type {number}, and elements= lists {len(elements)}. List one for each."
        )
    return elements[number - 1]


def element_of_label(label: str, advice: str) -> str:
    """The element that an atom's name starts with, as in Na1, C12 or OW. CA may be two things."""
    letters = re.match(r"\d*([A-Za-z]*)", label)[1]  # type: ignore[index]
    one, two = letters[:1].upper(), letters[:2].capitalize()
    known = [
        symbol for symbol in dict.fromkeys([two, one]) if symbol in chemical_symbols[1:] or symbol == "D"
    ]
    if len(known) == 2 and not letters[1].islower():
        raise Refusal(f"the label {label} may be {one} or {two}. {advice}")
    if not known or (known[0] != letters.capitalize() and atomic_numbers.get(known[0], 1) > 16):  # Wat, Uiso
        raise Refusal(f"the label {label} names no element. {advice}")
    return "H" if known[0] == "D" else known[0]
