"""Finding the table in a text file or a workbook: its header, and its numbered rows of cells."""

import csv
import io
import reprlib
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import openpyxl

from .cells import Cell, looks_numeric, matching
from .files import read_bytes, read_text, require_size, suffix_of

MAX_CELLS = 10_000_000
HEADER_WITHIN = 100  # rows
SEPARATORS = ",;\t|"


@dataclass
class Grid:
    """A header, and the rows below and above it that are not blank, by their numbers in the file."""

    source: str
    header: list[str]
    rows: Mapping[int, Sequence[Cell]]
    above: dict[int, list[Cell]]
    separator: str | None = None


def read_grid(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Grid:
    """The table whose header is the first row to hold all the `wanted` names."""
    suffix = suffix_of(path)
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path.name}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix in (".xlsx", ".xlsm"):
        grid = _from_workbook(path, wanted, sheet)
    else:
        grid = _from_text(path.name, read_text(path, encoding), wanted)
    if not grid.rows:
        raise ValueError(f"{grid.source} has no rows below its header. Check that it was saved whole.")
    _require_cells(grid.source, len(grid.rows) * len(grid.header))
    return grid


def _from_text(source: str, text: str, wanted: Sequence[str]) -> Grid:
    lines = io.StringIO(text, newline=None).readlines()
    seen: list[list[str]] = []
    found = []
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        above: dict[int, list[Cell]] = {}
        try:
            for row in islice(reader, HEADER_WITHIN):
                seen.append(names := [cell.strip() for cell in row])
                if _count(wanted, names) == len(wanted) and any(names):
                    found.append((reader.line_num, separator, names, dict(above)))
                    if len(wanted) > 1 or sum(map(bool, names)) > 1:
                        break
                if any(names):
                    above[reader.line_num] = [*names]
        except csv.Error:  # with the wrong separator, a stray quote can run on to the end of the file
            continue
    if not found:
        raise _no_header(source, wanted, seen)
    # One name alone may be a title, and not a header.
    found = [
        candidate for candidate in found if _heads_rows(candidate[2], candidate[1], lines[candidate[0] :])
    ] or found
    top, separator, header, above = min(found, key=lambda candidate: (candidate[0], -len(candidate[2])))
    _require_cells(source, text.count(separator) + len(lines))

    # Strict, because otherwise an unclosed quote swallows the rows below it without a word.
    body = (line.rstrip(" \n") + "\n" for line in lines[top:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows: dict[int, Sequence[Cell]] = {}
    start = top + 1
    try:
        for row in reader:
            if top + reader.line_num > start and any(_holds_a_row(cell, separator, header) for cell in row):
                raise csv.Error(f"it runs on to row {top + reader.line_num}")
            cells = tuple(map(str.strip, row))  # the garbage collector need not search a tuple of text
            if any(cells):
                rows[start] = cells
            start = top + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{source}, row {start}: a quotation mark is not closed, or has text after it ({error}). "
            "Mend or remove it."
        ) from None
    return Grid(source, header, rows, above, separator)


def _heads_rows(names: list[str], separator: str, below: list[str]) -> bool:
    """Whether there are several names, the second is no number, and the next row has several cells too."""
    following = next((line for line in islice(below, HEADER_WITHIN) if line.strip()), "")
    return sum(map(bool, names)) > 1 and separator in following and not any(map(looks_numeric, names[1:2]))


def _holds_a_row(cell: str, separator: str, header: list[str]) -> bool:
    """Whether a quoted cell has swallowed a row, as between two ditto marks."""
    lines = [[piece.strip() for piece in line.split(separator)] for line in cell.split("\n")[1:]]
    return any(len(line) >= len(header) and any(map(looks_numeric, line)) for line in lines)


def _from_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Grid:
    sheets = _read_sheets(path)
    if sheet is not None and sheet not in sheets:
        raise ValueError(f"{path.name} has no sheet {sheet!r}. Its sheets are {list(sheets)}.")
    seen: list[list[str]] = []
    found = {}
    for title in sheets if sheet is None else [sheet]:
        tops = sheets[title][:HEADER_WITHIN]
        # Where other rows have several cells, a name alone in its row is a title.
        least = 2 if len(wanted) < 2 and any(len(set(row) - {""}) > 1 for row in tops) else 1
        for top, row in enumerate(tops, 1):
            seen.append(names := [str(cell) for cell in row])
            if _count(wanted, names) == len(wanted) and sum(map(bool, names)) >= least:
                rows = {k: cells for k, cells in enumerate(sheets[title], 1) if set(cells) - {""}}
                below = {k: cells for k, cells in rows.items() if k > top}
                above = {k: cells for k, cells in rows.items() if k < top}
                found[title] = Grid(f"{path.name}, sheet {title!r}", names, below, above)
                break
    if not found:
        raise _no_header(path.name, wanted, seen)
    if len(found) > 1:
        raise ValueError(f"{path.name} has such a table on each of {list(found)}. Choose one with sheet=.")
    (grid,) = found.values()
    grid.header += [""] * (max(map(len, grid.rows.values()), default=0) - len(grid.header))
    return grid


def _read_sheets(path: Path) -> dict[str, list[list[Cell]]]:
    data = io.BytesIO(read_bytes(path))
    if not zipfile.is_zipfile(data):
        raise ValueError(f"{path.name} is no workbook, or has a password. Save it again as .xlsx or .csv.")
    sheets: dict[str, list[list[Cell]]] = {}
    size = cells = 0
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
        require_size(path.name, size)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, which we skip
            for page in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
                page.reset_dimensions()  # some programs record too small a size, which would cut rows off
                rows = sheets[page.title] = []
                for row in page.iter_rows(values_only=True):
                    cells += len(row) or 1
                    _require_cells(path.name, cells)
                    rows.append([_cell(value) for value in row])
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        require_size(path.name, size)
        _require_cells(path.name, cells)
        raise ValueError(f"{path.name} is damaged ({error}). Save it again as .xlsx or .csv.") from error
    return sheets


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else str(value).strip()


def _require_cells(source: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValueError(f"{source} has more than the limit of {MAX_CELLS:,} cells. Read it in parts.")


def _count(wanted: Sequence[str], names: Sequence[str]) -> int:
    short = [name for name in names if len(name) < 500]
    return sum(bool(matching(name, short)) for name in wanted)


def _no_header(source: str, wanted: Sequence[str], seen: list[list[str]]) -> ValueError:
    nearest = max(seen, key=lambda names: (_count(wanted, names), sum(map(bool, names))), default=[])
    missing = [name for name in wanted if not _count([name], nearest)]
    if not _count(wanted, nearest) and all(
        any(map(looks_numeric, names)) for names in seen if len(names) == len(nearest)
    ):
        return ValueError(
            f"{source} seems to have no header: its first rows all hold numbers. Add a line above them that "
            f"names the columns, such as {','.join(wanted)!r}."
        )
    hint = " If it has no formulas pass formula=None, or name a column of SMILES with smiles=." * (
        "formula" in missing
    )
    shown = reprlib.Repr()
    shown.maxlist, shown.maxstring = 30, 60
    return ValueError(
        f"{source} has no column {' or '.join(map(repr, missing))}. The likeliest header in its first "
        f"{HEADER_WITHIN} rows is {shown.repr(nearest)}. Pass the names that the file uses, and separate "
        f"columns by commas, semicolons or tabs.{hint}"
    )
