"""Reading the user's own table of formulas and values."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import compress, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...representations.formulas import parse_formula
from ..dataset import Dataset
from .alignment import aligned, repeats_header, rows_above
from .cells import Cell, key, looks_numeric, matching, split_unit
from .columns import Column
from .files import report
from .grids import Grid, read_grid
from .record import Refusal
from .units import factors, standard

_SUMMARY = re.compile(
    r"(?:total|sum|mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|variance|s\.?[de]\.?m?|r?sd|"
    r"st(?:andar)?d?\.? ?(?:dev(?:iation)?|err(?:or)?)?)\W*",
    re.IGNORECASE,
)
_ERROR_BAR = re.compile(r"err|uncert|sigma|std|dev|^s[de]m?$|±")


def read_table(
    path: str | os.PathLike[str],
    target: str | Sequence[str] | None,
    formula: str | None = "formula",
    skip_bad: bool = False,
    *,
    smiles: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Formulas, SMILES or conditions and their values, from a CSV, TSV or xlsx file.

    Parameters
    ----------
    target : str, list of str, or None
        The columns to be learned. Letter case, spaces and a unit in brackets do not matter, and the table
        uses the names as you give them here. A column with no number in it is read as class labels. None
        reads rows that have no values yet.
    formula : str or None
        The column of formulas, which the table calls ``formula``; or None if there is none. All other columns
        are kept.
    smiles : str, optional
        A column of SMILES, in place of formulas. The table calls it ``smiles``, and adds each one's
        ``formula``.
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
    subject, title = (smiles, "smiles") if smiles else (formula, "formula")
    targets = target_names(target, reserved=[subject, title, "formula"] if subject else [])
    grid = read_grid(Path(path).expanduser(), [subject, *targets] if subject else targets, sheet, encoding)
    check: Callable[[str], Any] = cache(parse_formula)
    if smiles:
        from ...representations.smiles import formula_of

        check = cache(formula_of)
    data = tabulate(grid, subject, title, check, targets, decimal)
    if subject and not smiles and (data.skipped or "smiles" in key(subject)):
        _require_no_smiles(grid, subject)
    report(data.skipped, len(data), skip_bad)
    data.table = data.table.reset_index(drop=True)
    if smiles:
        data.table = data.table.rename(columns={"formula": "formula (given)"})
        data.table.insert(1, "formula", data.table["smiles"].map(check))
    return data


def _require_no_smiles(grid: Grid, subject: str) -> None:
    """In a column of SMILES, CO is methanol. The rows that are also formulas must not be kept as such."""
    from ...representations.smiles import formula_of

    def passes(check: Callable[[str], Any], cell: str) -> bool:
        with suppress(ValueError):
            return bool(check(cell))
        return False

    i = _position(grid, subject)
    cells = list({str(row[i]): None for row in grid.rows.values() if i < len(row) and row[i] != ""})[:200]
    molecules = [cell for cell in cells if passes(formula_of, cell)]
    telling = "smiles" in key(subject) or not all(passes(parse_formula, cell) for cell in molecules)
    if telling and 2 * len(molecules) > len(cells):
        raise ValueError(f"{grid.source}: column {grid.header[i]!r} holds SMILES. Pass smiles={subject!r}.")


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
    subject: str | None,
    title: str,
    check: Callable[[str], object],
    targets: list[str],
    decimal: str | None,
) -> Dataset:
    """The good rows, indexed by their numbers in the file, with the rest in ``skipped``.

    The column `subject`, if any, says what a row is about. It must pass `check`, and is renamed to `title`.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.', ',' or None, but it is {decimal!r}.")
    asked = ({title: subject} if subject else {}) | {name: name for name in targets}
    chosen = {name: _position(grid, given) for name, given in asked.items()}
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{grid.source}: two of {list(asked.values())} name one column. Give each once.")
    rows, problems = aligned(grid, [chosen[name] for name in targets], decimal)
    problems |= {} if subject else _not_data(grid, rows)
    rows = {k: row for k, row in rows.items() if k not in problems}
    columns = _columns(grid, list(rows.values()))
    marks = _marks(grid, columns, decimal)

    def read_subject(cell: Cell) -> str:
        if cell == "":
            raise ValueError("it is empty. Fill it in, or remove the row if it holds units or totals.")
        check(str(cell))
        return str(cell)

    readers: dict[int, Callable[[Cell], Any]] = {chosen[title]: read_subject} if subject else {}
    values: dict[str, list[Any]] = {}
    for name, i in chosen.items():
        if i not in readers:  # a row that is bad already has no say in what the column holds
            sound = Column([cell for k, cell in zip(rows, columns[i].cells) if k not in problems])
            readers[i] = sound.target_reader(marks[i], certain=bool(decimal))
        values[name] = []
        for k, cell in zip(rows, columns[i].cells):
            try:
                values[name].append(None if k in problems else readers[i](cell))
            except ValueError as cause:
                values[name].append(None)
                problems[k] = f"{grid.source}, row {k}, column {grid.header[i]!r}: {cause}"
    for k in sorted(problems) if asked else []:
        repeats_header(grid, k, next(iter(asked.values())))

    good = [k not in problems for k in rows]
    table: dict[str, Any] = {name: list(compress(column, good)) for name, column in values.items()}
    if not all(good):
        columns = _columns(grid, list(compress(rows.values(), good)))
    names, kept = {i: name for name, i in chosen.items()}, list(compress(rows, good))
    for i, name in enumerate(grid.header):
        if i not in names and (name or any(cell != "" for cell in columns[i].cells)):
            name = name or f"column {i + 1}"
            while name in table:
                name += f" (column {i + 1})"
            names[i] = name
            table[name] = columns[i].other(marks[i], bool(decimal))
    units = {name: unit for name in targets if (unit := _one_unit(grid, table, names, name))}
    units = {name: unit for name, unit in units.items() if not split_unit(name)[1]}
    skipped = rows_above(grid, readers) + [problems[k] for k in sorted(problems)]
    return Dataset(pd.DataFrame(table, index=kept), None, units, grid.source, skipped=skipped)


def _columns(grid: Grid, rows: list[Sequence[Cell]]) -> list[Column]:
    return [Column(cells) for cells in (zip(*rows) if rows else [()] * len(grid.header))]


def _marks(grid: Grid, columns: list[Column], decimal: str | None) -> list[set[str]]:
    """For each column, the decimal marks that it uses, or else those of the whole file."""
    if decimal:
        return [{decimal}] * len(columns)
    in_file = set[str]().union(*(column.marks for column in columns))
    usual = "," if grid.separator == ";" else "."  # semicolons are used where the comma is the decimal mark
    return [column.marks or in_file or {usual} for column in columns]


def _not_data(grid: Grid, rows: dict[int, Sequence[Cell]]) -> dict[int, str]:
    """With no formula to check, these are the rows that give themselves away: headers again, and totals."""
    name, problems = split_unit(next(filter(None, grid.header)))[0], {}
    for k, row in rows.items():
        if not any(map(looks_numeric, row)) and repeats_header(grid, k, name):
            problems[k] = f"{grid.source}, row {k}: it repeats the header. Remove it."
    first = {k: str(next((cell for cell in row if cell != ""), "")) for k, row in rows.items()}
    last = list(takewhile(lambda k: _SUMMARY.fullmatch(first[k]), reversed(first)))
    category = any(_SUMMARY.fullmatch(cell) for k, cell in first.items() if k not in last)
    if not category and any(first[k] != "Se" for k in last):  # alone, that is selenium
        problems |= {
            k: f"{grid.source}, row {k}: it seems to sum up the rows above. Remove it." for k in last
        }
    return problems


def _one_unit(grid: Grid, table: dict[str, Any], names: dict[int, str], target: str) -> str | None:
    """The target's unit. If a column gives one for each row, it and the values are brought to one."""
    i = next(i for i, name in names.items() if name == target)
    stem, in_header = split_unit(grid.header[i])
    numeric = [j for j, name in names.items() if np.asarray(table[name][:1]).dtype.kind in "if"]
    titles = {
        j: re.fullmatch(r"(.*?)units?(?:of)?(.*)", key(grid.header[j])) for j in names if j not in numeric
    }
    whose = {j: title[1] + title[2] for j, title in titles.items() if title and i in numeric}
    own = [j for j in whose if whose[j] and key(stem) in (whose[j], whose[j] + "value")]
    for j in own or [j for j in whose if not whose[j]]:
        # A bare "unit" belongs to the numbers just before it and their error bars, or else to the target.
        before = takewhile(lambda k: k in numeric and k != i, range(j - 1, -1, -1))
        bars = list(takewhile(lambda k: _ERROR_BAR.search(grid.header[k].lower()), before))
        owner = j - 1 - len(bars)
        given = [str(unit) or in_header or "" for unit in table[names[j]]]
        if not own and owner in numeric and owner != i:
            if not in_header and len(whose) == 1 and len(set(map(standard, filter(None, given)))) > 1:
                raise ValueError(
                    f"{grid.source}: column {grid.header[j]!r} holds several units, which may be those of "
                    f"{stem!r} or of {grid.header[owner]!r}. Say which in its name, as in '{stem} unit'."
                )
            continue
        try:
            unit, factor = factors(given, in_header)
        except Refusal as cause:
            raise ValueError(f"{grid.source}, column {grid.header[i]!r}: {cause}") from None
        for k in [i, *(bars if owner == i else [])]:
            table[names[k]] = [value * factor[old] for value, old in zip(table[names[k]], given)]
        table[names[j]] = [unit] * len(given)
        return unit
    return in_header


def _position(grid: Grid, name: str) -> int:
    found = matching(name, grid.header)
    if len(found) > 1:
        raise ValueError(
            f"{grid.source}: {name!r} could be any of the columns {[grid.header[i] for i in found]}. "
            "Give the full name of one, or rename the others."
        )
    return found[0]
