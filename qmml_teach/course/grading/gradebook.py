"""The files that grading leaves: the table, the list to mark, the pages, and the record behind them."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from uuid import uuid4

from ..layout import CourseError
from ..pages import render
from . import feedback, files, legacy, tables
from .decisions import Decisions, Value, about, apply
from .results import Exercise, Result, key

FORMAT = 3  # of the record; docs/grading.md says what may change
FIRST, LAST = (
    ["student", "score", "max_score", "status"],
    ["penalty", "comment", "key"],
)  # round the exercises
LIST = ["key", "student", "exercise", "max_points", "points", "comment", "answer"]


@dataclass
class Gradebook:
    """A class's results for one assignment, as the checks found them, and the instructor's decisions."""

    assignment: str
    worth: dict[str, float]
    results: list[Result]
    titles: dict[str, str] = field(default_factory=dict)
    questions: str = ""  # a hash of the sheet without its checks
    checks: str = ""  # and one of the checks
    decisions: Decisions = field(default_factory=dict)
    seen: dict[str, list[Value]] = field(default_factory=dict)  # each edited cell, as read and as meant
    id: str = field(default_factory=lambda: uuid4().hex)
    earlier: list[str] = field(default_factory=list)  # the ids of all the tables that this one follows
    format: int = FORMAT

    @property
    def total(self) -> float:
        """The most that the exercises give."""
        return sum(self.worth.values())

    @property
    def is_old(self) -> bool:
        """Whether its table is from a release that had no keys and no column for a penalty."""
        return self.format < 3

    def grades(self) -> list[Result]:
        """The results with the decisions applied."""
        return [apply(self.decisions, result, self.worth) for result in self.results]

    def written(self) -> dict[str, tuple[Result, Exercise]]:
        """The written answers by their keys, exercise by exercise."""
        found = [(grade, item) for grade in self.grades() for item in grade.exercises if item.written_worth]
        found.sort(key=lambda pair: list(self.worth).index(pair[1].name))
        return {key(grade.student, item.name, item.answer): (grade, item) for grade, item in found}


def companion(table: Path, end: str) -> Path:
    """A file or folder that goes with a table of grades."""
    if table.suffix != ".csv":
        raise CourseError(f"A table of grades must be a .csv file, such as grades.csv, and not {table}.")
    return table.with_name(f"{table.stem}-{end}")


def require_free(table: Path) -> None:
    """Refuse, before any work is done, a name that is taken or a folder that cannot be written."""
    ends = "feedback", "marks.csv", "record.json", "similar.csv"
    files.require_new(table, *(companion(table, end) for end in ends))
    with files.all_or_none(table.parent):
        pass


def write(book: Gradebook, table: Path, listed: set[str]) -> None:
    """Write all but the list of similar answers. `listed` has the keys of the answers in earlier tables."""
    files.write(companion(table, "record.json"), json.dumps(asdict(book)))
    grades, total = book.grades(), book.total
    rows: list[list[Value]] = [[*FIRST, *map(column, book.worth), *LAST]]
    for grade in grades:
        points = {item.name: item.points for item in grade.exercises}
        first = [grade.student, grade.score, total, grade.status]
        rows.append([*first, *map(points.get, book.worth), grade.penalty, grade.comment, key(grade.student)])
    tables.write(table, rows)
    to_mark = [
        (name, grade.student, column(item.name), item.written_worth, item.mark, item.comment, item.answer)
        for name, (grade, item) in book.written().items()
        if item.points is None or (name not in listed and about("mark", grade, item) not in book.decisions)
    ]
    if to_mark:
        tables.write(companion(table, "marks.csv"), [LIST, *to_mark])
    (folder := companion(table, "feedback")).mkdir()
    pages = list(zip(_page_names(grades), grades))
    for name, grade in pages:
        files.write(folder / name, feedback.page(grade, book.assignment, total))
    files.write(folder / "index.html", render("class.html", rows=pages, title=book.assignment, total=total))


def read(table: Path) -> Gradebook:
    """The record behind a table of grades, from this release or an earlier one."""
    record = companion(table, "record.json")
    try:
        stored = json.loads(content := record.read_text(encoding="utf-8"))
        if stored["format"] > FORMAT:
            raise CourseError(
                f"{record} has format {stored['format']}, from a later release of the course. "
                f"This one reads up to format {FORMAT}, so update it."
            )
        stored["results"] = [
            row | {"exercises": [Exercise(**item) for item in row["exercises"]]} for row in stored["results"]
        ]
        if stored["format"] < 3:
            return Gradebook(**legacy.upgraded(stored), id=key(table.stem, content))
        return Gradebook(**stored | {"results": [Result(**row) for row in stored["results"]]})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CourseError(
            f"Cannot read {record}, which `grade` writes beside {table.name}: {error}\n"
            "If it is damaged, put back a copy, or move it out of that folder."
        ) from error


def column(exercise: str) -> str:
    """An exercise's name in a table. A spreadsheet would read a bare 7.10 as 7.1."""
    return f"ex{exercise}" if exercise[0].isdigit() or exercise.casefold() in FIRST + LAST else exercise


def _page_names(results: list[Result]) -> list[str]:
    """A file name for each student that is safe, and distinct, on every system."""
    taken, names = set(), []
    for result in results:
        name = stem = re.sub(r"[^\w-]+", "_", result.student).strip("_-")[:50] or "student"
        copies = 1
        while name.casefold() in taken or re.fullmatch(r"(?i)index|con|prn|aux|nul|(com|lpt)\d", name):
            name = f"{stem}_{(copies := copies + 1)}"
        taken.add(name.casefold())
        names.append(f"{name}.html")
    return names
