"""An assignment: the master notebook with its solutions, and the blank sheet that students get."""

import copy
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_notebook
from nbgrader.nbgraderformat import MetadataValidator, ValidationError
from nbgrader.nbgraderformat.common import SchemaMismatchError
from nbgrader.preprocessors import ClearMarkScheme
from nbgrader.utils import is_grade, is_solution, is_task

from .. import notebooks, sheets
from ..copies.record import digest
from ..layout import CourseError, course_root
from ..sheets import grade_id
from .selection import select

POINTS = re.compile(r"\A### POINTS (\d+(?:\.\d+)?) *\n")
MARKER = re.compile(  # anything that was meant as one
    r"""^\W*( (?i: (begin|end)\W*(solution|hidden\W*test|mark\W*scheme) | \#\#+\ *points?[\ :]*\d )
            | START\W*(SOLUTION|HIDDEN) | (SOLUTION|HIDDEN\W*TESTS?)\W*(BEGIN|START|END)
            | POINTS?[\ :]+\d | [\d.]+\ +POINTS?\b ).*""",
    re.MULTILINE | re.VERBOSE,
)
LOOSE_HEADING = re.compile(r"^#+ *Exercise *\d.*", re.IGNORECASE | re.MULTILINE)
REGION = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME).*?END \1", re.DOTALL)
COURSE_LINK = re.compile(r"\[([^\]]*)\]\(\.\./(?:book|exercises|solutions)/[^)]*\)")
ISSUED = "qmml_issued"  # in a cell's metadata: a hash of its text as the student got it
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


@dataclass
class Assignment:
    """`master`, `sheet` and `owners` run in step: for each cell, its two versions and its exercise."""

    name: str
    master: NotebookNode
    sheet: NotebookNode
    owners: list[str]  # "" for a cell that belongs to no exercise
    files: Path | None  # a folder of data that the notebook reads
    show_hidden: bool = False  # whether feedback may tell what a hidden test found

    def worth(self) -> dict[str, float]:
        """The points that each exercise can earn."""
        points: dict[str, float] = {}
        for owner, cell in zip(self.owners, self.master.cells):
            if is_grade(cell) or is_task(cell):
                points[owner] = points.get(owner, 0) + float(cell.metadata.nbgrader.points)
        return points

    def titles(self) -> dict[str, str]:
        """The title of each exercise, or "" where it has no heading."""
        found = {number: title for number, title, _ in sheets.exercises(self.master)}
        return {name: found.get(name, "") for name in self.worth()}

    def hashes(self) -> tuple[str, str]:
        """One of the questions, which mending a check leaves as it is, and one of the checks."""
        questions = [cell.source.strip() for cell in self.sheet.cells if not sheets.is_check(cell)]
        checks = [cell.source for cell in self.master.cells if sheets.is_check(cell)]
        return digest(list(filter(None, questions))), digest(checks)

    def parts(self) -> list[str]:
        """The days that the exercises come from. Each may be handed in as a notebook of its own."""
        return list(dict.fromkeys(map(_part, self.worth())))

    def only(self, parts: set[str]) -> "Assignment":
        """The same for some of those days. A cell outside the exercises goes with the next one."""
        following = [next(filter(None, self.owners[k:]), "") for k in range(len(self.owners))]
        keep = [not owner or _part(owner) in parts for owner in following]
        master, sheet = (
            NotebookNode(notebook, cells=list(compress(notebook.cells, keep)))
            for notebook in (self.master, self.sheet)
        )
        return replace(self, master=master, sheet=sheet, owners=list(compress(self.owners, keep)))


def _part(exercise: str) -> str:
    return exercise.partition(".")[0] if exercise[0].isdigit() and "." in exercise else ""


def is_written(cell: NotebookNode) -> bool:
    """Whether a person must mark the cell."""
    return is_task(cell) or (is_grade(cell) and is_solution(cell))


def without_course_links(cell: NotebookNode) -> str:
    """The cell's source, with plain words for the links that work only inside the course."""
    if cell.cell_type != "markdown":
        return cell.source
    return COURSE_LINK.sub(r"\1", cell.source).replace(sheets.TO_SOLUTION.format("worked solution"), "")


def load(source: str) -> Assignment:
    """The assignment for a day, a choice of exercises, or the path of a master notebook."""
    files = None
    if source.lower().endswith(".ipynb"):
        path = Path(source)
        name, original, files = path.stem, notebooks.read(path), path.with_name(f"{path.stem}_files")
    else:
        name, original = select(source, course_root())
    master = _tidy(original)
    if not master.cells:
        raise CourseError(f"{source} has no cells.")
    owners = _owners(master, source)
    try:
        _label(master, owners)
        MetadataValidator().validate_nb(master)
        sheet, _ = ClearMarkScheme().preprocess(sheets.blank_sheet(master), {})
    except SyntaxError as error:
        raise CourseError(
            f"A solution in {source} is not plain Python ({error.msg}):\n{error.text}"
        ) from error
    except (RuntimeError, ValidationError, SchemaMismatchError) as error:
        raise CourseError(f"{source} is not a sound master notebook: {error}") from error
    for k, cell in enumerate(sheet.cells):
        # nbgrader drops an END that has no BEGIN, and keeps the secret above it.
        if marker := MARKER.search(cell.source) or MARKER.search(REGION.sub("", master.cells[k].source)):
            raise CourseError(
                f"{source} has the line '{marker[0].strip()}', which is misspelt, misplaced or unpaired, "
                "so a solution could leak. See 'Your own exercises' in the teaching guide."
            )
        if attachments := cell.get("attachments"):  # those of a model answer must go with its text
            cell.attachments = {key: item for key, item in attachments.items() if key in unquote(cell.source)}
        if not owners[k] and (is_grade(cell) or is_task(cell)):
            owners[k] = grade_id(cell)
    for cell in sheets.pack_checks(sheet, master).cells:
        cell.metadata[ISSUED] = digest(cell.source.strip())
    assignment = Assignment(name, master, sheet, owners, files if files and files.is_dir() else None)
    if not assignment.worth():
        raise CourseError(f"Nothing in {source} earns points. Start each check cell with '### POINTS 1'.")
    if idle := [owner for owner in owners if owner and owner not in assignment.worth()]:
        raise CourseError(
            f"Exercise {idle[0]} of {source} earns no points, so its answer may not be hidden either. Start "
            "its check or model answer with a line like '### POINTS 1', or give it another kind of heading."
        )
    return assignment


def editable_master(assignment: Assignment) -> NotebookNode:
    """The master with its marks in the text, where an instructor can see them, and no cell locked."""
    master = copy.deepcopy(assignment.master)
    master.cells[0].source = master.cells[0].source.replace(sheets.TITLE_SUFFIX, "", 1)
    for cell in master.cells:
        if is_task(cell):  # text has no mark for these
            continue
        if is_solution(cell) and cell.cell_type == "code" and "BEGIN SOLUTION" not in cell.source:
            cell.source = f"### BEGIN SOLUTION\n{cell.source}\n### END SOLUTION"
        if is_grade(cell):
            cell.source = f"### POINTS {cell.metadata.nbgrader.points:g}\n{cell.source}"
        for key in "nbgrader", "editable", "deletable", "jupyter":
            cell.metadata.pop(key, None)
    return master


def _tidy(original: NotebookNode) -> NotebookNode:
    """Without explanations, stored widgets, or links that only work inside the course."""
    master = new_notebook(metadata=from_dict({"kernelspec": KERNEL, "language_info": {"name": "python"}}))
    taken = set()
    for k, cell in enumerate(copy.deepcopy(original.cells)):
        if sheets.SOLUTIONS_ONLY & set(notebooks.tags(cell)):
            continue
        cell.source = without_course_links(cell)
        if "id" not in cell or cell.id in taken:
            cell.id = f"cell-{k}"
        taken.add(cell.id)
        master.cells.append(cell)
    return master


def _owners(master: NotebookNode, source: str) -> list[str]:
    if any(POINTS.match(cell.source) for cell in master.cells):  # nbgrader's own masters need no headings
        text = "\n".join(cell.source for cell in master.cells if cell.cell_type == "markdown")
        if wrong := [line for line in LOOSE_HEADING.findall(text) if not sheets.HEADING.match(line)]:
            raise CourseError(f"{source} has the heading '{wrong[0]}'. Write it as '## Exercise 1.2: Title'.")
    exercises = list(sheets.exercises(master))
    for number, count in Counter(number for number, _, _ in exercises).items():
        if count > 1:
            raise CourseError(f"{source} has {count} exercises numbered {number}. Give each its own number.")
    owners = {cell.id: number for number, _, cells in exercises for cell in cells}
    return [owners.get(cell.id, "") for cell in master.cells]


def _label(master: NotebookNode, owners: list[str]) -> None:
    """Give nbgrader's metadata to the cells that are marked only in their text, or were copied."""
    taken: Counter[str] = Counter()
    for owner, cell in zip(owners, master.cells):
        points = POINTS.match(cell.source) if cell.cell_type != "raw" else None
        solution = "BEGIN SOLUTION" in cell.source
        if points or (solution and "nbgrader" not in cell.metadata):
            solution = solution or cell.cell_type == "markdown"
            kind = "check" if not solution else "written" if points else "answer"
            cell.metadata.nbgrader = {
                "grade_id": grade_id(cell) or f"{kind}-{owner.replace('.', '-') or 'cell'}",
                "grade": bool(points),
                "solution": solution,
                "locked": not solution,
                "task": False,
                "schema_version": 3,
            } | ({"points": float(points[1])} if points else {})
            cell.metadata.update(deletable=False, editable=solution, jupyter={"source_hidden": not solution})
            cell.metadata = from_dict(cell.metadata)
            cell.source = POINTS.sub("", cell.source)
        MetadataValidator().upgrade_cell_metadata(cell)
        if name := grade_id(cell):
            taken[name] += 1
            if taken[name] > 1:
                cell.metadata.nbgrader.grade_id = f"{name}-copy{taken[name]}"
