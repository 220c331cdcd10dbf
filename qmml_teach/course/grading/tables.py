"""CSV files that go through a spreadsheet and come back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from openpyxl.utils import get_column_letter

from ..layout import CourseError
from . import files
from .decisions import Value

LONGEST_FIELD = 30_000  # a spreadsheet's cell holds 32,767 characters


@dataclass
class Row:
    """One row as it was saved. `cells` are in the file's order, by their headings in lower case."""

    path: Path
    line: int
    cells: dict[str, str]

    def has(self, column: str) -> bool:
        """Whether the table has that column."""
        return column.casefold() in self.cells

    def text(self, column: str) -> str:
        """A cell's text, or "" if there is no such column."""
        return plain(self.cells.get(column.casefold(), ""))

    def place(self, column: str) -> str:
        """Where a spreadsheet shows that cell."""
        letter = get_column_letter(list(self.cells).index(column.casefold()) + 1)
        return f"{self.path}, cell {letter}{self.line}"

    def number(self, column: str, most: float, shown: float | None = None) -> float | None:
        """Points, with a decimal point or comma, or None if empty. What we have `shown` is in range."""
        if not (text := self.text(column)):
            return None
        if re.fullmatch(r"-?(\d+[.,]?\d*|[.,]\d+)([eE][+-]\d+)?", text):
            points = float(text.replace(",", "."))
            if field(points) == field(shown):
                return shown
            if 0 <= points <= most:
                return points
        raise CourseError(f"{self.place(column)} has '{text}'. Give a number from 0 to {most:g}.")


def read(path: Path, needed: Iterable[str]) -> list[Row]:
    """The rows that hold anything."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    except (ValueError, csv.Error) as error:
        raise CourseError(
            f"Cannot read {path}. Save it again as 'CSV UTF-8', or remove it if it is empty."
        ) from error
    headings = [name.strip().casefold() for name in header]
    if wrong := [name for name in needed if headings.count(name.casefold()) != 1]:
        raise CourseError(f"The first row of {path} must name the column '{wrong[0]}' once.")
    names = [name if headings.index(name) == k else f"({k})" for k, name in enumerate(headings)]
    rows = []
    for line, cells in enumerate(lines, start=2):
        if "".join(cells[len(names) :]).strip():
            raise CourseError(f"{path}, row {line}, has more cells than there are columns.")
        if "".join(cells).strip():
            rows.append(Row(path, line, dict.fromkeys(names, "") | dict(zip(names, cells))))
    return rows


def write(path: Path, rows: Iterable[Sequence[Value]]) -> None:
    """A file in which no text can be taken for a formula."""
    text = io.StringIO()
    for row in rows:
        fields = list(map(field, row))
        # A spreadsheet may also split at these, which would move points into other exercises' columns.
        splits = re.search(r"[;\t]", "".join(fields))
        csv.writer(text, quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL).writerow(fields)
    content = text.getvalue()
    files.write(path, content if content.isascii() else "\ufeff" + content)  # Excel needs it to see UTF-8


def field(value: Value) -> str:
    """A value as it is written."""
    if not isinstance(value, str):
        return "" if value is None else f"{value:g}"
    return ("'" if re.match(r"\s*[=+@-]", value) else "") + value[:LONGEST_FIELD].replace("\0", "")


def plain(text: str) -> str:
    """Text without what writing it, or a spreadsheet, may add or change."""
    text = text[:LONGEST_FIELD].replace("\0", "").encode(errors="replace").decode()
    return re.sub(r"^'(?=\s*[=+@-])", "", "\n".join(text.splitlines())).strip()
