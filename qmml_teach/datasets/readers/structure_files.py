"""Reading the user's own structures, with labels from the same files or from a table."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from ..dataset import Dataset
from .cells import matching, number
from .files import report, require_size, suffix_of
from .grids import read_grid
from .structure_formats import Entry, read_entries
from .table_files import tabulate, target_names

MAX_FILES = 200_000
_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".md", ".pdf", ".png", ".jpg", ".py", ".ipynb")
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
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Structures and their values, from a file or a folder in xyz, CIF, POSCAR or any format of ASE's.

    Parameters
    ----------
    target : str, list of str, or None
        The properties to be learned, such as the ``energy=`` of an xyz comment line. None reads structures
        that have no values yet. The table also has ``name``, ``formula`` and ``n_atoms``.
    labels, name : optional
        A table that holds the targets instead, and its column of names. A structure is called by its
        ``name=``, or by its file. Rows are joined to structures by name, never by order.
    skip_bad : bool
        Leave out what cannot be read or matched, and list it in ``skipped``. Otherwise it is an error.
    pattern, format : str, optional
        Which of a folder's files to read, as in ``"*.cif"``; and ASE's name for their format.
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
    root, table_path = Path(path).expanduser(), None if labels is None else Path(labels).expanduser()
    files = _files(root, pattern, table_path)
    table = None
    if table_path:  # first, since a mistake in it shows sooner
        grid = read_grid(table_path, [name, *targets], sheet, encoding)
        table = tabulate(grid, name, "name", str, targets, decimal)
    entries = [entry for file, shown in files for entry in read_entries(file, shown, format, encoding)]

    if table is None:
        unmatched = []
        for entry in entries:
            entry.problem = entry.problem or _take_labels(entry, targets)
    else:
        unmatched = table.skipped + _join_labels(entries, table)
    problems = [f"{entry.place}: {entry.problem}" for entry in entries if entry.problem] + unmatched
    good = [(entry, entry.atoms) for entry in entries if entry.atoms and not entry.problem]
    report(problems, len(good), skip_bad)

    rows = []
    for entry, atoms in good:
        row = {"name": entry.names[0], "formula": atoms.get_chemical_formula(), "n_atoms": len(atoms)}
        others = {f"{key} (given)" if key in row else key: value for key, value in entry.values.items()}
        rows.append(row | {key: others[key] for key in targets} | others)
    units = {} if table is None else table.units
    return Dataset(pd.DataFrame(rows), [atoms for _, atoms in good], units, root.name, skipped=problems)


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


def _take_labels(entry: Entry, targets: list[str]) -> str | None:
    """Turn the entry's own values into its targets, or say why not."""
    for target in targets:
        names = list(entry.values)
        found = matching(target, names)
        if len(found) != 1:
            return (
                f"it has no single number called {target!r}, only {names[:20]}. Add {target}=VALUE to it, "
                "or pass a table as labels=."
            )
        try:
            entry.values[target] = number(entry.values.pop(names[found[0]]), {"."})
        except ValueError as cause:
            return f"its {target!r} cannot be used: {cause}"
    return None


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
