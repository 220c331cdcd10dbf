"""The instructor's decisions, each under a name that says what it is about, and the grades that they give."""

import json
from dataclasses import replace
from typing import Any

from .results import GRADE_AGAIN, Exercise, Result, key

Value = float | str | None  # None where a decision has been withdrawn
Decisions = dict[str, Value]


def about(what: str, result: Result, item: Exercise | None = None) -> str:
    """The name of a decision. One about a written answer lapses if the answer or its worth changes.

    The points for an exercise that is all written are its mark. Records store these names.

    >>> about("penalty", Result("student-a", []))
    '"student-a": penalty'
    """
    whose = json.dumps(result.student, ensure_ascii=False)  # in quotes, no name is the start of another
    if item is None:
        return f"{whose}: {what}"
    if what == "points" and not 0 < item.worth == item.written_worth:
        return f"{whose}: points for {item.name}"
    answer = f"{item.name} (answer {key(result.student, item.name, item.answer)})"
    if what == "comment":
        return f"{whose}: comment on {answer}"
    return f"{whose}: mark out of {item.written_worth:g} for {answer}"


def exercises_of(result: Result, worth: dict[str, float]) -> list[Exercise]:
    """The student's exercises. Work that could not be graded gets empty ones, to hold points set by hand."""
    return result.exercises or [Exercise(name, "", points) for name, points in worth.items()]


def apply(decisions: Decisions, result: Result, worth: dict[str, float]) -> Result:
    """The grade: what the checks found, with the decisions about this student. `result` is not changed."""

    def decided(what: str, item: Exercise | None = None, otherwise: Value = None) -> Any:
        value = decisions.get(about(what, result, item))
        return otherwise if value is None else value

    exercises = []
    for item in exercises_of(result, worth):
        mark, comment = decided("mark", item, item.mark), decided("comment", item, item.comment)
        by_hand = decided(f"points for {item.name}")
        messages = [words for words in item.messages if by_hand is None or words != GRADE_AGAIN]
        exercises.append(replace(item, mark=mark, comment=comment, by_hand=by_hand, messages=messages))
    graded = result.exercises or any(item.by_hand is not None for item in exercises)
    notes = [note for note in result.notes if not decided(f"remark '{note}'")]
    return replace(
        result,
        exercises=exercises if graded else [],
        notes=notes,
        told=[note for note in result.told if note in notes],
        penalty=decided("penalty"),
        by_hand=decided("score"),
        comment=decided("comment", otherwise=""),
    )
