"""Reading the user's own table of formulas and values."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from ...representations.formulas import parse_formula
from ..dataset import Dataset
from .alignment import aligned, require_one_table, rows_above
from .cells import Cell, decimal_marks, matching, number, split_unit
from .files import report
from .grids import Grid, read_grid

_CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")  # 007, 12E3 and the like are labels that a float would spoil


def read_table(
    path: str | os.PathLike[str],
    target: str | Sequence[str] | None,
    formula: str = "formula",
    skip_bad: bool = False,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Formulas and their values, from a CSV, TSV or xlsx file.

    Parameters
    ----------
    target : str, list of str, or None
        The columns to be learned. Letter case, spaces and a unit in brackets do not matter, and the table
        uses the names as you give them here. None reads formulas that have no values yet.
    formula : str
        The column of formulas. The table calls it ``formula``. All other columns are kept.
    skip_bad : bool
        Leave out the rows that cannot be read, and list them in ``skipped``. Otherwise they are an error.
    sheet, decimal, encoding : str, optional
        A workbook's sheet, the decimal mark and the code page, for when the file does not settle them.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := Path(folder, "gaps.csv")).write_text("My gaps\\nFormula;Gap (eV)\\nSi;1,12\\n")
    ...     gaps = read_table(file, "gap")
    >>> gaps, gaps.table["gap"].tolist()
    (Dataset of 1 rows: formula, gap (eV), [1.12])
    """
    targets = target_names(target, reserved=[formula, "formula"])
    grid = read_grid(Path(path).expanduser(), [formula, *targets], sheet, encoding)
    data = tabulate(grid, formula, "formula", functools.cache(parse_formula), targets, decimal)
    data.skipped[:0] = rows_above(grid, formula, targets, parse_formula)
    report(data.skipped, len(data), skip_bad)
    data.table = data.table.reset_index(drop=True)
    return data


def target_names(target: str | Sequence[str] | None, reserved: Sequence[str]) -> list[str]:
    """`target` as a list of different names, none of them `reserved`."""
    names = [] if target is None else list(target) if np.ndim(target) else [target]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise TypeError("target must be the name of a property, such as 'energy', a list of names, or None.")
    if len(set(names)) < len(names) or set(names) & set(reserved):
        raise ValueError(f"target is {target!r}. Name each property once, and none of {sorted({*reserved})}.")
    return [str(name) for name in names]


def tabulate(
    grid: Grid,
    subject: str,
    title: str,
    check: Callable[[str], object],
    targets: list[str],
    decimal: str | None,
) -> Dataset:
    """The good rows, indexed by their numbers in the file, with the rest in ``skipped``.

    The column `subject` says what a row is about. It must pass `check`, and is renamed to `title`.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.', ',' or None, but it is {decimal!r}.")
    chosen = {title: _position(grid, subject)} | {name: _position(grid, name) for name in targets}
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{grid.source}: two of {[subject, *targets]} name one column. Give each once.")
    rows, problems = aligned(grid, [chosen[name] for name in targets], decimal)
    readers = _number_readers(grid, rows, decimal)

    good: dict[int, list[Cell]] = {}
    for k, row in rows.items():
        name = title
        try:
            values: list[Cell] = [str(row[chosen[title]])]
            if not values[0]:
                raise ValueError("it is empty. Fill it in, or remove the row if it holds units or totals.")
            check(str(values[0]))
            for name in targets:
                values.append(readers[chosen[name]](row[chosen[name]]))
            good[k] = values
        except ValueError as cause:
            problems[k] = f"{grid.source}, row {k}, column {grid.header[chosen[name]]!r}: {cause}"
    require_one_table(grid, subject, sorted(problems))

    columns = {name: [values[i] for values in good.values()] for i, name in enumerate(chosen)}
    units = {name: unit for name in targets if (unit := split_unit(grid.header[chosen[name]])[1])}
    for i, name in enumerate(grid.header):
        cells = [rows[k][i] for k in good]
        if i not in chosen.values() and (name or any(cell != "" for cell in cells)):
            name = name or f"column {i + 1}"
            while name in columns:
                name += f" (column {i + 1})"
            columns[name] = _numbers_or_text(cells, readers[i])
    units = {name: unit for name, unit in units.items() if not split_unit(name)[1]}
    table = pd.DataFrame(columns, index=list(good))
    return Dataset(table, None, units, grid.source, skipped=[problems[k] for k in sorted(problems)])


def _position(grid: Grid, name: str) -> int:
    found = matching(name, grid.header)
    if len(found) > 1:
        raise ValueError(
            f"{grid.source}: {name!r} could be any of the columns {[grid.header[i] for i in found]}. "
            "Give the full name of one, or rename the others."
        )
    return found[0]


def _number_readers(
    grid: Grid, rows: dict[int, list[Cell]], decimal: str | None
) -> list[Callable[[Cell], float]]:
    """For each column, `number` with the decimal marks of the column, or else those of the whole file."""
    if decimal:
        return [functools.partial(number, marks={decimal}, certain=True)] * len(grid.header)
    marks = [decimal_marks(row[i] for row in rows.values()) for i in range(len(grid.header))]
    in_file = set(chain(*marks))
    usual = "," if grid.separator == ";" else "."  # semicolons are used where the comma is the decimal mark
    return [functools.partial(number, marks=own or in_file or {usual}) for own in marks]


def _numbers_or_text(cells: list[Cell], read: Callable[[Cell], float]) -> list[Cell]:
    """Another column: numbers if every filled cell is one, and otherwise the text as it was typed."""
    if not any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in cells):
        with contextlib.suppress(ValueError):
            values = [np.nan if cell == "" else read(cell) for cell in cells]
            whole = all(str(cell).lstrip("-").isdigit() for cell in cells)
            return [int(value) if whole else value for value in values]
    return [str(cell) for cell in cells]
