"""Reading what the instructor has typed into one table of grades, and into its list of answers to mark."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..layout import CourseError
from . import gradebook, legacy, tables
from .decisions import Value, about, apply, exercises_of
from .gradebook import Gradebook, column
from .results import Result, key
from .tables import Row


@dataclass
class Cell:
    """A cell in which a decision can be typed: what we wrote there, what it holds, and what that means."""

    row: Row
    column: str
    about: str
    shown: Value
    typed: Value
    meant: Value

    @property
    def place(self) -> str:
        """Where a spreadsheet shows it."""
        return self.row.place(self.column)


def in_list(book: Gradebook, path: Path, said: list[str]) -> Iterator[Cell]:
    """The marks and their comments. `said` gets the rows that are for other answers."""
    answers, taken = book.written(), set()
    for row in tables.read(path, ["key", "points", "comment"]):
        if (name := row.text("key")) in taken or not re.fullmatch(r"k[0-9a-f]{12}", name):
            raise CourseError(f"{row.place('key')}: the key '{name}' is repeated or damaged.")
        taken.add(name)
        if name not in answers:
            said.append(f"{row.place('key')}: these grades have no such answer, so the row is not used.")
            continue
        grade, item = answers[name]
        _require_in_step(row, grade.student, book)
        yield _number(row, "points", about("mark", grade, item), item.mark, item.written_worth)
        yield _comment(row, about("comment", grade, item), item.comment)


def in_table(book: Gradebook, path: Path) -> Iterator[Cell]:
    """The scores, points, penalties, comments and remarks."""
    needed = [*gradebook.FIRST, *map(column, book.worth), *gradebook.LAST]
    taken = set()
    for row in tables.read(path, ["student", "score"] if book.is_old else needed):
        result = _owner(row, book)
        if result.student in taken:
            raise CourseError(f"{row.place('student')}: {result.student} has two rows, and may have one.")
        taken.add(result.student)
        others = list(_beside_the_score(row, apply(book.decisions, result, book.worth), book))
        yield from others
        yield from _score(row, result, book, others)


def _beside_the_score(row: Row, grade: Result, book: Gradebook) -> Iterator[Cell]:
    for item in exercises_of(grade, book.worth):
        if item.name and row.has(column(item.name)):
            shown = item.points if grade.exercises else None
            yield _number(row, column(item.name), about("points", grade, item), shown, item.worth)
    status = row.text("status")
    for note in grade.notes if row.has("status") else []:
        withdrawn = None if tables.plain(note) in status else "withdrawn"
        yield Cell(row, "status", about(f"remark '{note}'", grade), None, withdrawn, withdrawn)
    if book.is_old:  # any further columns are the instructor's own
        return
    yield _number(row, "penalty", about("penalty", grade), grade.penalty, book.total)
    yield _comment(row, about("comment", grade), grade.comment)
    if set(re.findall(r"\w+", status)) - set(re.findall(r"\w+", tables.plain(grade.status))) - {"ok"}:
        raise CourseError(f"{row.place('status')}: a remark can only be deleted. Use the column 'comment'.")
    if row.number("max_score", math.inf, book.total) != book.total:
        raise CourseError(f"{row.place('max_score')} must stay {book.total:g}. To scale, export --out-of.")


def _score(row: Row, result: Result, book: Gradebook, others: list[Cell]) -> list[Cell]:
    """A score that only adds up the row's other cells is no decision of its own."""
    shown = apply(book.decisions, result, book.worth).score
    cell = _number(row, "score", about("score", result), shown, 2 * book.total)
    edited = {other.about: other.meant for other in others if other.typed != other.shown}
    summed = apply(book.decisions | edited, result, book.worth)
    if book.is_old and isinstance(cell.typed, float):
        summed.penalty = None
        meant = legacy.adjusted(summed, round(cell.typed - (summed.tally or 0), 6))
        return [replace(cell, about=what, meant=value) for what, value in meant.items()]
    return [replace(cell, meant=None) if tables.field(cell.typed) == tables.field(summed.tally) else cell]


def _owner(row: Row, book: Gradebook) -> Result:
    """By the key. Older tables have none, and a spreadsheet may have dropped a name's leading zeros."""
    name = row.text("student")
    if book.is_old:
        found = [result for result in book.results if tables.plain(result.student) == name]
        found = found or [result for result in book.results if result.student.lstrip("0") == name]
    else:
        found = [result for result in book.results if key(result.student) == row.text("key")]
    if len(found) != 1:
        raise CourseError(
            f"{row.place('student')}: cannot tell which student '{name}' is. Put back the name and any key. "
            "To add a student, grade an empty folder that has their name, with --after."
        )
    _require_in_step(row, found[0].student, book)
    return found[0]


def _require_in_step(row: Row, student: str, book: Gradebook) -> None:
    name = row.text("student")
    if name != student.lstrip("0") and any(name == other.student != student for other in book.results):
        raise CourseError(f"{row.place('student')} has {name}, with the key of {student}. Sort whole rows.")


def _number(row: Row, name: str, what: str, shown: float | None, most: float) -> Cell:
    typed = row.number(name, most, shown)
    return Cell(row, name, what, shown, typed, typed)


def _comment(row: Row, what: str, shown: str) -> Cell:
    return Cell(row, "comment", what, tables.plain(shown), row.text("comment"), row.text("comment"))
