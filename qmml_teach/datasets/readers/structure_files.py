"""Reading the user's own structures, with labels from the same files or from a table."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import pandas as pd
from ase.data import chemical_symbols
from ase.symbols import Symbols

from ..._support.checks import require_choice
from ..dataset import Dataset
from . import physics
from .arrays import take_arrays
from .cells import key, looks_numeric, matching, number, split_unit
from .files import report, require_size, suffix_of
from .formats import read_entries
from .grids import read_grid
from .record import Entry, Record, Refusal
from .table_files import tabulate, target_names
from .units import UNIT, standard

MAX_FILES = 200_000
_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".md", ".pdf", ".png", ".jpg", ".py", ".ipynb")
_WITH_UNIT = re.compile(rf"(.*\d)\s*({UNIT})")
_NOTES = re.compile(r"readme|licen[cs]e|thumbs\.db$|desktop\.ini$", re.IGNORECASE)


def read_structures(
    path: str | os.PathLike[str],
    target: str | Sequence[str] | None,
    labels: str | os.PathLike[str] | None = None,
    name: str = "name",
    skip_bad: bool = False,
    *,
    pattern: str = "*",
    format: str | None = None,
    forces: str | None = None,
    elements: Sequence[str] | None = None,
    lengths: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Structures and their values, from a file or a folder: xyz, CIF, SDF, a program's output and more.

    Parameters
    ----------
    target : str, list of str, or None
        The properties to be learned, such as the ``energy=`` of an xyz comment line. None reads structures
        that have no values yet. The table also has ``name``, ``formula`` and ``n_atoms``, and ``forces`` and
        ``stress`` if the files give them.
    labels, name : optional
        A table that holds the targets instead, and its column of names. A structure is called by its
        ``name=``, or by its file. Rows are joined to structures by name, never by order.
    skip_bad : bool
        Leave out what cannot be read or matched, and list it in ``skipped``. Otherwise it is an error.
    pattern, format : str, optional
        Which of a folder's files to read, as in ``"*.cif"``; and ASE's name for their format.
    forces : str, optional
        Which column holds the forces, if there are several. One with "grad" in its name is negated.
    elements : list of str, optional
        The elements of types 1, 2, ..., for files that only number their atoms.
    lengths : "angstrom", "bohr", "nm" or "pm", optional
        The files' unit of length, from which positions, forces and stress are converted. By default a file
        that seems not to be in angstrom is refused.
    sheet, decimal, encoding : str, optional
        As for `read_table`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "h2.xyz").write_text("2\\nenergy=-31.8\\nH 0 0 0\\nH 0 0 0.74\\n")
    ...     read_structures(folder, "energy").table
      name formula  n_atoms  energy
    0   h2      H2        2   -31.8
    """
    targets = target_names(target, reserved=[name, "name", "formula", "n_atoms"])
    require_choice("lengths", lengths, [None, *physics.LENGTHS])
    if elements is not None and (isinstance(elements, str) or not set(elements) <= set(chemical_symbols[1:])):
        raise ValueError(f"elements must be a list of symbols such as ['Si', 'O'], but it is {elements!r}.")
    root, table_path = Path(path).expanduser(), None if labels is None else Path(labels).expanduser()
    files = _files(root, pattern, table_path)
    table = None
    if table_path:  # first, since a mistake in it shows sooner
        grid = read_grid(table_path, [name, *targets], sheet, encoding)
        table = tabulate(grid, name, "name", str, targets, decimal)
    entries = []
    for file, shown in files:
        found = list(read_entries(file, shown, format, encoding, elements))
        physics.check(found, lengths)
        entries += found
    own = [] if table else [name for name in targets if name not in ("forces", "stress")]
    for entry in entries:
        if entry.record and not entry.problem:
            try:
                _take_labels(entry, entry.record, own, forces, physics.LENGTHS[lengths or "angstrom"])
            except Refusal as cause:
                entry.problem = str(cause)
    unmatched = [] if table is None else table.skipped + _join_labels(entries, table)
    for entry in entries:
        if not entry.problem and (lacking := [name for name in targets if name not in entry.values]):
            entry.problem = (
                f"it has no {lacking[0]} that go with its energy. Add them, or name them with forces=."
            )
    problems = [f"{entry.place}: {entry.problem}" for entry in entries if entry.problem] + unmatched
    good = [(entry, entry.record) for entry in entries if entry.record and not entry.problem]
    report(problems, len(good), skip_bad)

    rows = []
    for entry, record in good:
        row = {
            "name": entry.names[0],
            "formula": _formula(tuple(record.atoms.numbers.tolist())),
            "n_atoms": len(record.atoms),
        }
        others = {f"{key} (given)" if key in row else key: value for key, value in entry.values.items()}
        rows.append(row | {key: others[key] for key in targets} | others)
    units = _units(good, own) if table is None else table.units
    return Dataset(
        pd.DataFrame(rows), [record.atoms for _, record in good], units, root.name, skipped=problems
    )


@lru_cache(4096)
def _formula(numbers: tuple[int, ...]) -> str:
    return Symbols(numbers).get_chemical_formula()


def _files(root: Path, pattern: str, labels: Path | None) -> list[tuple[Path, Path]]:
    """Each file to read, and its path within the folder. mol2 comes before mol10."""
    if root.is_file():
        require_size(root.name, root.stat().st_size)
        return [(root, Path(root.name))]
    if not root.is_dir():
        raise FileNotFoundError(f"There is no file or folder {root}. Check its name, and where you work.")
    found = list(islice((file for file in root.rglob(pattern) if not file.is_dir()), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise ValueError(f"{root.name} has more than the limit of {MAX_FILES:,} files. Read it in parts.")
    files = [
        (file, shown)
        for file, shown in ((file, file.relative_to(root)) for file in found)
        if not any(part.startswith(".") for part in shown.parts)
        and not (suffix_of(file) in _DOCUMENTS or _NOTES.match(file.name))
        and not (labels and file.name == labels.name and file.samefile(labels))
    ]
    if not files:
        raise ValueError(f"{root} has no structure file that matches {pattern!r}. Check the folder.")
    require_size(root.name, sum(file.stat().st_size for file, _ in files if file.exists()))
    return sorted(files, key=lambda pair: re.sub(r"\d+", lambda m: m[0].zfill(20), pair[1].as_posix()))


def _take_labels(entry: Entry, record: Record, targets: list[str], forces: str | None, length: float) -> None:
    """Turn the entry's own values into its targets, and add its forces and stress."""
    names, used = list(entry.values), {}
    for target in targets:
        found = matching(target, names)
        if len(found) != 1:
            raise Refusal(
                f"it has no single number called {target!r}, only {names[:20]}. Add {target}=VALUE to it, "
                "or pass a table as labels=."
            )
        used[target] = names[found[0]]
    energies = [name for name in names if "energy" in name.lower() and looks_numeric(entry.values[name])]
    wanted = [name for name in energies if name in used.values()]
    for target, name in used.items():
        value = entry.values.pop(name)
        if isinstance(value, str) and (match := _WITH_UNIT.fullmatch(value)):
            value, record.units[name] = match.groups()
        stated = [other for other in names if key(other) in (key(name) + "unit", key(name) + "units")]
        stated += [other for other in names if key(other) in ("unit", "units") and name in energies]
        unit = (
            record.units.get(name)
            or split_unit(name)[1]
            or (str(entry.values.get(stated[0])) if stated else "")
        )
        record.units[target] = "" if standard(unit) in ("Å", "bohr", "nm") and name in energies else unit
        try:
            entry.values[target] = number(value, {"."})
        except ValueError as cause:
            raise Refusal(f"its {target!r} cannot be used: {cause}") from None
    entry.values |= take_arrays(
        record.atoms, wanted, [n for n in energies if n not in wanted], forces, length
    )


def _units(good: list[tuple[Entry, Record]], targets: list[str]) -> dict[str, str]:
    """The unit of each target for which the files state one. They must all state the same."""
    units = {}
    for target in targets:
        stated = {standard(unit): entry for entry, record in good[::-1] if (unit := record.units.get(target))}
        if len(stated) > 1:
            places = " and ".join(f"in {unit} in {entry.place}" for unit, entry in list(stated.items())[::-1])
            raise ValueError(f"{target!r} is {places}. Convert them to one unit, or read them separately.")
        if stated and not split_unit(target)[1]:
            (units[target],) = stated
    return units


def _join_labels(entries: list[Entry], labels: Dataset) -> list[str]:
    """Give each entry its one row of labels, or a problem. Returns the problems of rows that nobody took."""
    rows_called: dict[str, list[int]] = {}
    for row, name in labels.table["name"].items():
        rows_called.setdefault(_composed(name), []).append(row)
    # Letter case counts here, since CO is not Co.
    taken = [next((n for n in map(_composed, entry.names) if n in rows_called), None) for entry in entries]
    takers, records = Counter(taken), labels.table.to_dict("index")
    for entry, name in zip(entries, taken):
        if entry.problem:
            continue
        if name is None:
            entry.problem = f"{labels.citation} has no usable row called {entry.names[0]!r}. Add or mend it."
        elif len(rows_called[name]) > 1:
            entry.problem = f"rows {rows_called[name]} of {labels.citation} are all {name!r}. Keep one."
        elif takers[name] > 1:
            entry.problem = f"{takers[name]} structures are called {name!r}. Give each a name of its own."
        else:
            record = dict(records[rows_called[name][0]])
            entry.names = [record.pop("name")]
            own = {f"{key} (in file)" if key in record else key: v for key, v in entry.values.items()}
            entry.values = record | own
    return [
        f"{labels.citation}, row {row}: no structure is called {name!r}. Check the spelling and letter case."
        for name, rows in rows_called.items()
        if name not in takers
        for row in rows
    ]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores the accents of file names apart
