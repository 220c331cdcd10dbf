"""The files that Moodle and Canvas import. docs/grading.md says what each was checked against."""

import re
import zipfile
from pathlib import Path

from ..checks import plain_name
from ..layout import CourseError
from . import commands, feedback, files, gradebook, platforms, tables
from .decisions import Value
from .platforms import Origin
from .results import Result

GROUP = re.compile(r"\b(group|team|groupe|gruppe|gruppo|grupo|groep|équipe|equipo)\d*\b", re.IGNORECASE)
NOT_IN_FILE_NAMES = re.compile(r"""[&<>"`|':\\/]""")  # Moodle leaves these out
WORKSHEET = "download the grading worksheet from Moodle, and give it with --worksheet"


def export(
    table: Path, platform: str, title: str | None, out_of: float | None, bonus: bool, worksheet: Path | None
) -> list[str]:
    """Write the platform's grades and zip of feedback beside `table`. Return what to tell the user."""
    if platform not in ("moodle", "canvas") or (worksheet and platform != "moodle"):
        raise CourseError("--for must be moodle or canvas, and --worksheet is only for moodle.")
    book, _, said = commands.up_to_date(table)
    total = book.total
    out_of = out_of or total
    grades = _ready(book.grades(), platform, worksheet, said)
    points = {origin: round((grade.score or 0) * out_of / total, 2) for origin, grade in grades.items()}
    if not bonus and (over := [grades[one].student for one in grades if points[one] > round(out_of, 2)]):
        raise CourseError(
            f"{over[0]!r} has more than {total:g} points. If you mean that, add --above-maximum."
        )
    rows = (
        _moodle(points, out_of) if platform == "moodle" else _canvas(points, title or book.assignment, out_of)
    )
    sheet, bundle = (gradebook.companion(table, f"{platform}{end}") for end in (".csv", "-feedback.zip"))
    with files.all_or_none(table.parent) as draft, zipfile.ZipFile(draft / bundle.name, "w") as archive:
        if any(origin.id.isdigit() for origin in grades):
            tables.write(draft / sheet.name, rows)
            said.append(f"Wrote {sheet}. Its grades are out of {out_of:g}, as the assignment's must be.")
        for origin, grade in grades.items():
            name, text = _feedback(origin, grade, book.assignment, total)
            archive.writestr(name, text.encode(errors="replace"), zipfile.ZIP_DEFLATED)
    if not all(origin.id.isdigit() for origin in grades):
        said.append(f"Canvas imports no anonymous grades: type those of {table.name} into SpeedGrader.")
    if platform == "moodle" and not worksheet:
        said.append(f"If the work was handed in by groups, do not upload this: {WORKSHEET}.")
    return [*said, f"Wrote {bundle}, with the feedback for {len(grades)} students."]


def _ready(
    grades: list[Result], platform: str, worksheet: Path | None, said: list[str]
) -> dict[Origin, Result]:
    """The grades that can be sent, by who gets them. `said` gets the others."""
    people = tables.read(worksheet, ["Identifier"]) if worksheet else None
    ready: dict[Origin, Result] = {}
    for grade in grades:
        origin = _upload(grade, platform)[1]
        if origin and platform == "moodle" and people is None and GROUP.search(origin.name):
            raise CourseError(
                f"{origin.name!r} looks like a group, whose number is no student's: {WORKSHEET}."
            )
        recipients = [] if not origin else [origin] if people is None else _members(origin, people)
        if not recipients:
            why = "nobody in the worksheet fits" if origin else f"its file has no {platform.title()} number"
            said.append(f"Left out {grade.student}: {why}.")
        elif not grade.is_final:
            said.append(f"Left out {grade.student}: {grade.status}.")
        elif twice := {one.id for one in recipients} & {one.id for one in ready}:
            raise CourseError(
                f"Two rows are for number {min(twice)}. Give their files one name, and grade again."
            )
        else:
            ready |= dict.fromkeys(recipients, grade)
    if not ready:
        raise CourseError(
            f"Nothing can be exported. {said[-1]!r}\nGrade the zip as {platform.title()} names it, "
            "and mark the written answers."
        )
    return ready


def _upload(result: Result, platform: str) -> tuple[str, Origin | None]:
    """The part of the graded file's path that the platform made."""
    found = ((part, platforms.origin(part)) for part in re.split(r"[/\\]", result.file))
    return next(((part, one) for part, one in found if one and one.platform == platform), ("", None))


def _members(origin: Origin, people: list[tables.Row]) -> list[Origin]:
    """Whom a file is from, by Moodle's worksheet: the group of that name, or the student of that number."""
    group, alone = [], []
    for row in people:
        number = row.text("Identifier").removeprefix("Participant ")
        if not number.isdecimal():
            raise CourseError(
                f"{row.place('Identifier')} should be like 'Participant 12'. Use Moodle in English."
            )
        person = Origin("moodle", row.text("Full name") or "Participant", number, 0)
        if NOT_IN_FILE_NAMES.sub("", row.text("Group").replace("_", " ")) == origin.name:
            group.append(person)
        elif person.id == origin.id and plain_name(origin.name).endswith(plain_name(person.name)):
            alone.append(person)
    return group or alone


def _feedback(origin: Origin, grade: Result, title: str, total: float) -> tuple[str, str]:
    if origin.platform == "moodle":  # which finds the student by the second word between underscores
        name = re.sub(r"[_.~/\\]", " ", origin.name).strip()
        return f"{name}_{origin.id}_assignsubmission_file_/feedback.html", feedback.page(grade, title, total)
    # Canvas shows the file under the name of the one that was handed in.
    numbers = f"{origin.id}_{origin.order}_"
    stem = _upload(grade, "canvas")[0].partition(numbers)[0]
    return f"{stem}{numbers}feedback.ipynb", feedback.notebook(grade, title, total)


def _moodle(points: dict[Origin, float], out_of: float) -> list[list[Value]]:
    rows: list[list[Value]] = [[f"Participant {one.id}", one.name, points[one], out_of, ""] for one in points]
    return [["Identifier", "Full name", "Grade", "Maximum grade", "Last modified (grade)"], *rows]


def _canvas(points: dict[Origin, float], title: str, out_of: float) -> list[list[Value]]:
    rows: list[list[Value]] = [
        [one.name, one.id, "", "", "", points[one]] for one in points if one.id.isdigit()
    ]
    header: list[Value] = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title]
    return [header, ["Points Possible", "", "", "", "", out_of], *rows]
