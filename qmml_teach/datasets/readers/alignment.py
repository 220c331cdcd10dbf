"""Rows that are not where the header says: shifted sideways, above it, or under a second header.

Each of these would otherwise give a wrong value, or lose a row, without any error.
"""

import contextlib
from collections.abc import Callable, Sequence
from functools import cache, partial

from .cells import Cell, key, looks_numeric, matching
from .grids import Grid


def aligned(
    grid: Grid, targets: list[int], decimal: str | None
) -> tuple[dict[int, Sequence[Cell]], dict[int, str]]:
    """Rows as wide as the header, and the problem with each whose cells may have shifted.

    `targets` are the positions of the columns to be learned.
    """
    width = len(grid.header)
    all_alike = len({len(row) for row in grid.rows.values()}) == 1  # as when each ends with a separator
    numeric = cache(partial(_mostly_numbers, grid))
    rows, problems = {}, {}
    for k, row in grid.rows.items():
        count = f"{grid.source}, row {k}: it has {len(row)} cells and the header has {width}."
        if len(row) > width and (any(row[width:]) or not all_alike):
            problems[k] = (
                f"{count} Put quotes round a cell that holds {grid.separator!r}, and write decimals with "
                "a point."
            )
        # A note left off the end is harmless, but a missing number could be any of the row's numbers.
        elif grid.separator and any(map(numeric, range(len(row), width))):
            problems[k] = f"{count} Keep the {grid.separator!r} of an empty cell, to show which one it is."
        # Ge,0,67 under formula,gap,note
        elif (
            (grid.separator, decimal, len(row)) == (",", None, width)
            and any(str(row[i]).lstrip("+-−").isdecimal() for i in targets if i < width - 1)
            and looks_numeric(row[-1])
            and not numeric(width - 1)
        ):
            problems[k] = (
                f"{grid.source}, row {k}: a decimal comma may have pushed {row[-1]!r} into the last column. "
                "Write decimals with a point, or pass decimal='.' if the row is right."
            )
        else:
            rows[k] = row if len(row) == width else [*row[:width], *[""] * (width - len(row))]
    return rows, problems


def rows_above(grid: Grid, readers: dict[int, Callable[[Cell], object]]) -> list[str]:
    """A problem for each row above the header that reads as data, as when the header was sorted too."""
    problems = []
    for k, row in grid.above.items():
        with contextlib.suppress(ValueError, LookupError):  # a title or a note
            if [read(row[i]) for i, read in readers.items()]:
                problems.append(
                    f"{grid.source}, row {k}: it looks like data, but is above the header. Move or remove it."
                )
    return problems


def repeats_header(grid: Grid, k: int, name: str) -> bool:
    """Whether row k is the header again. Raises if it is another, whose rows may have other units."""
    names = [str(cell) for cell in grid.rows[k]]
    if not matching(name, names):
        return False
    if _spelling(names) != _spelling(grid.header):
        raise ValueError(
            f"{grid.source}, row {k}: a second table starts here, under {names}. Save it separately."
        )
    return True


def _mostly_numbers(grid: Grid, i: int) -> bool:
    """Whether column i has a name, and more numbers than text."""
    filled = [row[i] for row in grid.rows.values() if i < len(row) and row[i] != ""]
    return bool(grid.header[i]) and 2 * sum(map(looks_numeric, filled)) > len(filled)


def _spelling(names: list[str]) -> str:
    return "\n".join(map(key, names)).rstrip()
