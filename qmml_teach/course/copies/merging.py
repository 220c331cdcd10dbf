"""A sheet's new statements and checks, put around the learner's answers."""

import copy
from collections import defaultdict

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from .. import sheets
from .record import GIVEN, Issued, digest


def merge(mine: NotebookNode, new: NotebookNode, issued: Issued) -> NotebookNode:
    """The new sheet, with everything that the learner wrote outside the checks."""
    standing: dict[str, NotebookNode] = {}  # the learner's version of each of the course's cells
    following: dict[str | None, list[NotebookNode]] = defaultdict(list)  # their own cells, by the one above
    above, current = None, {cell.id for cell in new.cells}
    for cell in mine.cells:
        name = _which(cell, new, issued)
        if name in current and name not in standing:
            standing[name], above = cell, name
        elif name in current and is_solution(cell) and issued.has(name, standing[name]):
            standing[name] = cell  # a copy that holds the answer, after the blank original
        elif not (issued.has(name, cell) or (name in issued.cells and sheets.is_check(cell))):
            following[above].append(cell)

    cells, given = list(following[None]), mine.metadata.get(GIVEN)
    for cell in new.cells:
        old = standing.get(cell.id)
        unchanged = digest(cell.source.strip()) in given if given else issued.has(cell.id, cell)
        if old is None:
            cells.append(cell)
        elif sheets.is_check(cell) or issued.has(cell.id, old) or old.source == cell.source:
            if cell.cell_type == old.cell_type == "code" and _code(old) == _code(cell):
                cell.outputs, cell.execution_count = old.get("outputs", []), old.get("execution_count")
            cells.append(cell)
        elif is_solution(cell) or unchanged:
            cells.append(old)
        else:  # both have changed it. Ours runs last, so that a correction takes effect
            old.metadata.pop("nbgrader", None)
            old.id = f"{cell.id}-yours"
            cells += [old, cell]
        cells += following[cell.id]

    merged, taken = copy.deepcopy(new), set()
    merged.metadata, merged.cells = mine.metadata, cells
    if GIVEN in new.metadata:
        merged.metadata[GIVEN] = new.metadata[GIVEN]
    for k, cell in enumerate(cells):
        if "id" not in cell or cell.id in taken:
            cell.id = f"yours-{k}"
        taken.add(cell.id)
    return merged


def _which(cell: NotebookNode, new: NotebookNode, issued: Issued) -> str:
    """The id that the course gave the cell. Editors differ in what they keep."""
    if name := sheets.grade_id(cell):
        return next((other.id for other in new.cells if sheets.grade_id(other) == name), cell.get("id", ""))
    if cell.get("id") in issued.cells:
        return cell.id
    same = [name for name in issued.cells if issued.has(name, cell)]
    return same[0] if len(same) == 1 else cell.get("id", "")


def _code(cell: NotebookNode) -> str:
    return sheets.unpacked(cell.source).strip()
