"""Which of a student's files counts: for each day of the assignment, the latest that has answers to it.

Copying changes a file's date, so only a platform can say which is the latest. Otherwise the fullest counts.
"""

from dataclasses import replace

from nbformat import NotebookNode

from .. import notebooks
from ..running import Limits
from .assignment import Assignment
from .restoring import is_submission, mistaken_file, restore
from .results import Exercise, Result
from .scoring import score
from .uploads import Upload

ABSENT = "Not handed in."
MOST_NAMED = 3  # files in one note


def grade_student(
    student: str, files: list[Upload], assignment: Assignment, limits: Limits, earlier: Result | None = None
) -> Result:
    """The student's result, with a note on every notebook that did not count. `earlier` fills any gap."""
    versions, refused, others = _open_all(files, assignment)
    kept = {item.name: item for item in (earlier.exercises if earlier else []) if item.messages != [ABSENT]}
    counting = _choose(versions, assignment, {name for name, item in kept.items() if item.work})
    if not counting and earlier and kept:
        useless = [
            f"{path}: {' '.join(mistaken_file(sheet, assignment))}" for path, sheet in versions.items()
        ]
        note = f"as graded before, and not {', '.join(_some(useless + refused + others))}"
        return replace(earlier, notes=list(dict.fromkeys([*earlier.notes, note])))
    if not counting:
        return Result(student, _some(refused + others), file=files[0].path, told=_some(refused + others))

    found, notes, told = dict[str, Exercise](), [], []
    for path, parts in counting.items():
        try:
            exercises, remarks = score(versions[path], assignment.only(parts), limits)
        except OSError:  # a full disk is no student's fault
            raise
        except Exception as error:  # whatever one notebook does to its kernel, the class must be graded
            return Result(student, [f"{path}: could not be run ({type(error).__name__}: {error})"], file=path)
        notes += mistaken_file(versions[path], assignment.only(parts)) + remarks
        found |= {item.name or path: item for item in exercises}
    if old := [name for name in assignment.worth() if name in kept.keys() - found.keys()]:
        told.append(f"as graded before ({', '.join(old)})")
        found |= {name: kept[name] for name in old}
    if absent := [name for name in assignment.worth() if name not in found]:
        told.append(f"not handed in ({', '.join(absent)})")
        found |= {name: Exercise(name, "", assignment.worth()[name], messages=[ABSENT]) for name in absent}
    if unused := [path for path in versions if path not in counting]:
        told.append(f"{' and '.join(counting)} counted, and not {', '.join(_some(unused))}")
    told += [f"ignored {note}" for note in _some(refused)]
    outside = [item for item in found.values() if not item.name]
    exercises = outside + [found[name] for name in assignment.worth()]
    return Result(student, list(dict.fromkeys(notes + told)), exercises, next(iter(counting)), told)


def _choose(versions: dict[str, NotebookNode], assignment: Assignment, done: set[str]) -> dict[str, set[str]]:
    """The files that count, each with its days. `done` are the exercises that were answered before."""
    counting: dict[str, set[str]] = {}
    for part in assignment.parts():
        alone = assignment.only({part})
        holding = [path for path, notebook in versions.items() if is_submission(notebook, alone)]
        # Handing in the blank sheet or the solutions as well, or later, must not undo a student's own work.
        own = [path for path in holding if not mistaken_file(versions[path], alone)]
        fallback = [] if done & alone.worth().keys() else holding
        if chosen := own or fallback:
            counting.setdefault(chosen[0], set()).add(part)
    return counting


def _open_all(
    files: list[Upload], assignment: Assignment
) -> tuple[dict[str, NotebookNode], list[str], list[str]]:
    """The sheet's versions, the latest first; notes on the other notebooks; and on the other files."""
    versions, refused, others = [], list[str](), list[str]()
    for upload in files:
        try:
            notebook = _open(upload, assignment)
            written = sum(len(step.source) for step in restore(notebook, assignment)[0] if step.own)
            versions.append((upload.order, written, upload.path, notebook))
        except ValueError as error:
            # Beside a notebook, data files and a platform's receipts are not worth a mention.
            serious = upload.refusal or upload.path.lower().endswith(".ipynb")
            (refused if serious else others).append(f"{upload.path}: {error}")
    versions.sort(key=lambda version: version[:3], reverse=True)
    return {path: notebook for *_, path, notebook in versions}, refused, others


def _open(upload: Upload, assignment: Assignment) -> NotebookNode:
    content = upload.read()
    try:
        notebook = notebooks.parse(content)
    except ValueError:
        raise ValueError("corrupt, or not a notebook") from None
    if not is_submission(notebook, assignment):
        raise ValueError(f"wrong sheet, with no exercise of {assignment.name}")
    return notebook


def _some(notes: list[str]) -> list[str]:
    more = len(notes) - MOST_NAMED
    return notes[:MOST_NAMED] + [f"{more} more files"] * (more > 0)
