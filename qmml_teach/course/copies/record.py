"""What the course has put into a copy, so that the user's changes can be told from ours."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from .. import notebooks

FILE, FORMAT = ".qmml-teach.json", 1
GIVEN = "qmml_teach_given"  # in a notebook's metadata: a hash of each cell of the version that it started as


@dataclass
class Issued:
    """The fingerprints of one file as it was last given, and for a sheet those of each cell, by its id."""

    versions: list[str] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)
    earlier: list[str] = field(default_factory=list)  # a tab that was left open may save one of these again

    def add(self, name: str, content: bytes) -> None:
        """Note a new version. The texts of earlier cells stay known."""
        versions = [fingerprint(name, content)]
        self.versions, self.earlier = versions, sorted({*self.earlier, *self.versions} - {*versions})
        for cell in notebooks.parse(content).cells if is_sheet(name) else []:
            self.cells[cell.id] = sorted({*self.cells.get(cell.id, []), digest(cell.source.strip())})

    def has(self, name: str, cell: NotebookNode) -> bool:
        """Whether the course has ever given this text to the cell of that id."""
        return digest(cell.source.strip()) in self.cells.get(name, [])


def is_sheet(name: str) -> bool:
    """Whether the file is one that learners answer in."""
    return name.startswith("exercises/") and name.endswith(".ipynb")


def stamp(notebook: NotebookNode) -> None:
    """Note in the notebook itself which version it is. That stays true whichever tab saves it last."""
    notebook.metadata[GIVEN] = [digest(cell.source.strip()) for cell in notebook.cells]


def is_behind(name: str, mine: bytes, content: bytes) -> bool:
    """Whether the user's notebook started as another version. A sheet with no stamp may have."""
    try:
        theirs, ours = (notebooks.parse(text).metadata.get(GIVEN) for text in (mine, content))
    except ValueError:
        return False
    return bool(ours and (theirs or is_sheet(name))) and theirs != ours


def digest(value: Any) -> str:
    """A short hash."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(name: str, content: bytes) -> str:
    """A hash that running a notebook, saving it or converting its line ends does not change."""
    try:
        cells = notebooks.parse(content).cells if name.endswith(".ipynb") else []
    except ValueError:
        cells = []
    texts = [
        [
            cell.cell_type,
            cell.source.strip(),
            *map(cell.metadata.get, ("nbgrader", "mystnb")),
            notebooks.tags(cell),
        ]
        for cell in cells
        if cell.source.strip()
    ]
    return digest(texts or content.replace(b"\r\n", b"\n").hex())


def read(folder: Path) -> dict[str, Issued]:
    """The folder's record. Where it is silent or lost, a file may come from before records were kept."""
    try:
        return _parse((folder / FILE).read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


@cache
def unrecorded() -> dict[str, Issued]:
    """What the first release put into its copies, which have no record."""
    return _parse(Path(__file__).with_name("first_release.json").read_bytes())


def as_bytes(record: dict[str, Issued]) -> bytes:
    """The record as it is stored."""
    files = {name: vars(issued) for name, issued in sorted(record.items())}
    return json.dumps({"format": FORMAT, "files": files}).encode() + b"\n"


def _parse(content: bytes) -> dict[str, Issued]:
    files = json.loads(content)["files"]
    return {
        name: Issued(item["versions"], item["cells"], item.get("earlier", [])) for name, item in files.items()
    }
