"""From one notebook to points and messages for each exercise."""

import re
from collections.abc import Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader.utils import determine_grade, is_task

from .. import notebooks, report, running, sheets
from ..checks import NOT_ATTEMPTED, PASSED, CheckFailed
from ..layout import PART_TITLE
from .assignment import Assignment, is_written
from .restoring import Step, passed_when_saved, restore
from .results import NO_ANSWER, Exercise

SHEET_TITLE = re.compile(rf"# ({PART_TITLE}):? exercises")  # of one of the course's own sheets
# An answer may have used one of these names for something else.
CHECK_TOOLS = "from qmml_teach.course.checks import check, expect, require\n"
PASSED_BEFORE = (
    "Your saved copy shows this check as passed. For grading, the notebook runs afresh from the top, "
    "without your other files, and the check may try more inputs."
)
FAILED_HIDDEN = (
    "Your answer passes the tests that you can run, but fails on a further input, which is not shown."
)
LONGEST_TEXT = 4000  # characters of one cell's output on a feedback page
MOST_IMAGES = 4  # from one cell


def score(
    notebook: NotebookNode, assignment: Assignment, limits: running.Limits
) -> tuple[list[Exercise], list[str]]:
    """Run the notebook with the master's checks. Return the exercises, and notes on anything unusual.

    The points come from a run with the hidden tests. All that the student reads comes from one without them.
    """
    master = assignment.master.cells
    steps, notes = restore(notebook, assignment)
    full = [_code(step, assignment, hidden=True) for step in steps]
    visible = [_code(step, assignment, assignment.show_hidden) for step in steps]
    shown = running.run(visible, limits, assignment.files)
    judged = shown if visible == full else running.run(full, limits, assignment.files)
    stopped, titles = shown[1] | judged[1], assignment.titles()
    exercises = {name: Exercise(name, titles[name], worth) for name, worth in assignment.worth().items()}
    elsewhere = Exercise("", "Outside the exercises", 0)
    saved, lost, not_run = passed_when_saved(notebook, assignment), [], []
    for k, (step, cell, verdict) in enumerate(zip(steps, shown[0], judged[0])):
        if step.exercise is None:
            continue
        exercise, place = exercises.get(step.exercise, elsewhere), step.exercise or "the set-up"
        original = new_code_cell() if step.origin is None else master[step.origin]
        errors = [out for out in cell.outputs if out.output_type == "error"]
        if k in stopped:
            notes.append(f"{stopped[k]} ({place})")
            exercise.messages.append(f"A cell was stopped and left out: {stopped[k]}.")
        if sheets.is_check(original):
            if verdict.execution_count is not None:
                _score_check(verdict, cell, original, exercise)
                if step.origin in saved and report.status(verdict) != PASSED:
                    lost.append(place)
                    exercise.messages.append(PASSED_BEFORE)
            elif k not in stopped:
                not_run.append(place)
                exercise.messages.append(
                    "The check was not reached, because earlier cells had to be stopped."
                )
            continue
        if step.origin is not None and original.cell_type == "code" != step.cell_type:
            exercise.messages.append("A code cell had been turned into text, so it did not run.")
        unexpected = [out for out in errors if out.ename not in ("NotImplementedError", CheckFailed.__name__)]
        if unexpected and "raises-exception" not in notebooks.tags(original):
            notes.append(f"{unexpected[0].ename[:60]} ({place})")
        title = step.cell_type == "markdown" and SHEET_TITLE.match(step.source)
        if (step.own and step.source.strip() and not title) or unexpected:
            exercise.work += [["code" if step.cell_type == "code" else "text", step.source], *_shown(cell)]
    for what, places in ("passed only in the saved copy", lost), ("not reached", not_run):
        if places:
            notes.append(f"{what} ({', '.join(dict.fromkeys(places))})")
    _collect_written(steps, assignment, exercises)
    before = [elsewhere] if elsewhere.work or elsewhere.messages else []
    return before + list(exercises.values()), list(dict.fromkeys(notes))


def _code(step: Step, assignment: Assignment, hidden: bool) -> str:
    """What to run for a step. Only here can a hidden test enter."""
    if step.cell_type != "code":
        return ""
    if step.origin is None or not sheets.is_check(cell := assignment.master.cells[step.origin]):
        return step.source
    ours = any("qmml_teach.course.checks" in other.source for other in assignment.master.cells)
    tools = CHECK_TOOLS if ours and sheets.calls_check(cell) else ""
    return tools + (cell.source if hidden else step.source).strip()


def _score_check(cell: NotebookNode, shown: NotebookNode, original: NotebookNode, exercise: Exercise) -> None:
    cell.metadata = original.metadata
    cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]  # a warning costs no marks
    status = report.status(cell)
    if status == PASSED:
        try:
            earned, worth = determine_grade(cell)
        except ValueError:  # the cell ends in a number, which nbgrader reads as the points earned
            exercise.messages.append("The check ends in a number that is not between 0 and its points.")
            return
        exercise.earned += earned
        exercise.messages.append("Passed." if earned == worth else f"Partly right: {earned:g} of {worth:g}.")
    elif status == NOT_ATTEMPTED:
        exercise.messages.append("Not attempted, or the answer's cell did not run to its end.")
    else:  # without the traceback, which would show the hidden tests
        silent = "The check gave no result." if shown.source == cell.source else FAILED_HIDDEN
        errors = (_error(out) for out in shown.outputs if out.output_type == "error")
        exercise.messages.append(next(errors, silent))


def _collect_written(steps: list[Step], assignment: Assignment, exercises: dict[str, Exercise]) -> None:
    """Everything that a student wrote under a written exercise counts, in whichever cell it stands."""
    present = {step.origin for step in steps}
    doubtful = set()
    for k, (owner, cell) in enumerate(zip(assignment.owners, assignment.master.cells)):
        if is_written(cell):
            exercises[owner].written_worth += float(cell.metadata.nbgrader.points)
            if k not in present or is_task(cell):
                doubtful.add(owner)
    for name, exercise in exercises.items():
        if exercise.written_worth:
            own = [step.source.strip() for step in steps if step.exercise == name and step.own]
            exercise.answer = "\n\n".join(filter(None, own))
            if not exercise.answer and name not in doubtful:
                exercise.mark, exercise.comment = 0, NO_ANSWER


def _shown(cell: NotebookNode) -> Iterator[list[str]]:
    """A cell's output as text and PNG images. HTML and scripts are never passed on."""
    text, images = "", []
    for out in cell.outputs:
        data = out.get("data", {})
        if re.fullmatch(r"[A-Za-z0-9+/=\s]+", image := str(data.get("image/png", ""))):
            images.append(image)
        elif out.output_type != "error":
            text += out.get("text") or f"{data.get('text/plain', '')}\n"
    text = _shorten(text) + "".join(_error(out) for out in cell.outputs if out.output_type == "error")
    if text.strip():
        yield ["output", text]
    yield from (["image", image] for image in images[:MOST_IMAGES])


def _error(out: NotebookNode) -> str:
    if out.ename == CheckFailed.__name__:
        return _shorten(out.evalue)
    return _shorten(f"{out.ename}: {out.evalue}" if out.evalue else out.ename)


def _shorten(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "\n[cut short]\n"
