"""The meaning of a whole column: numbers, class labels or text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from .cells import Cell, decimal_marks, looks_numeric, number

MISSING = {"", "-", "--", "–", "—", "?"}
MISSING |= {"n/a", "na", "n.a.", "nan", "null", "nd", "n.d.", "#n/a", "missing", "unknown"}
_CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")  # 007, 12E3 and the like are labels that a float would spoil
_QUANTITY = re.compile(r"(?:[<>~≈≤≥]|ca\.?)?\s*[-+−]?(?:\d*[.,]\d|\d+(?:\s|$|[%°]|[kKmM]?(?:eV|K|Pa)))|#")
_PLAIN = b"0123456789.eE+-\n"
_CLEARLY_A_POINT = re.compile(r"\.(?!\d{3}\n)|\d{4}\.|(?<!\d)0?\.")  # as 1.234 is not


class Column:
    """The cells below one name, and the ways to read them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells

    @cached_property
    def _text(self) -> str | None:
        """The cells as lines, if they hold nothing but digits, points, signs and exponents."""
        with suppress(TypeError):  # a workbook's numbers are no text
            text = "\n".join(self.cells) + "\n"  # type: ignore[arg-type]
            others = text.encode().translate(None, _PLAIN)
            return None if others or text.count("\n") != len(self.cells) else text
        return None

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the column settles."""
        if self._text and "." not in self._text:
            return set()
        if self._text and self._floats is not None:
            return {"."} if _CLEARLY_A_POINT.search(self._text) else set()
        return decimal_marks(self.cells)

    @cached_property
    def _floats(self) -> np.ndarray | None:
        with suppress(ValueError):
            line = f"\n{self._text}".replace("\n", ",").replace(",,", ",nan,").replace(",,", ",nan,")
            values = np.loadtxt([line[1:-1]], delimiter=",", ndmin=1)
            return None if np.isinf(values).any() else values
        return None

    def quick_numbers(self, marks: set[str]) -> np.ndarray | None:
        """All the cells at once, with NaN for an empty one, if they are plain numbers with points."""
        return self._floats if self._text and (marks == {"."} or "." not in self._text) else None

    def other(self, marks: set[str], certain: bool) -> Any:
        """A column that is no target: numbers if every filled cell is one, and otherwise the text."""
        whole = self._text is not None and "." not in self._text
        if (whole or self._text is None) and any(
            isinstance(c, str) and _CODE.fullmatch(c) for c in self.cells
        ):
            return list(map(str, self.cells))
        values: Any = self.quick_numbers(marks)
        if values is None:
            try:
                values = np.array(
                    [np.nan if is_missing(c) else number(c, marks, certain) for c in self.cells]
                )
            except ValueError:
                return list(map(str, self.cells))
            if np.isnan(values).all() and any(self.cells):
                return list(map(str, self.cells))
        integers = (whole or self._text is None) and all(
            str(cell).lstrip("-").isdigit() for cell in self.cells
        )
        return values.astype(int) if integers else values

    def target_reader(self, marks: set[str], certain: bool) -> Callable[[Cell], Any]:
        """How to read each cell of a target: as a number or, if none is meant for one, as a class label."""
        labels = Counter(str(cell) for cell in self.cells if not is_missing(cell)) if not self._text else None
        if (
            not labels
            or {label.lower() for label in labels} == {"none"}
            or any(looks_numeric(label) or _QUANTITY.match(label) for label in labels)
        ):
            return partial(number, marks=marks, certain=certain)
        usual: dict[str, Any] = {}
        for label, _ in labels.most_common():
            usual.setdefault(_folded(label), label)
        return partial(_label, {"true": True, "false": False} if usual.keys() <= {"true", "false"} else usual)


def is_missing(cell: Cell) -> bool:
    """Whether a cell says that there is no value. Na and Nd are elements."""
    return str(cell).lower() in MISSING and cell not in ("Na", "Nd")


def _folded(label: str) -> str:
    """bcc is BCC, but Co is not CO."""
    return label if len(label) <= 2 else " ".join(label.casefold().split())


def _label(usual: dict[str, Any], cell: Cell) -> Any:
    if is_missing(cell):
        raise ValueError(f"{'it is empty' if cell == '' else f'{cell!r} is no class'}. Fill in its class.")
    return usual[_folded(str(cell))]
