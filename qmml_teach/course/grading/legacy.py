"""Records of formats 1 and 2, which mix the instructor's decisions with what the checks found."""

from typing import Any

from .decisions import Decisions, about
from .results import GRADE_AGAIN, NO_ANSWER, Result

ACCUSED = "The name that you typed is another student's, so these are not your data."


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of today's record. Their notes go to the instructor alone, since some accuse."""
    results, decisions, titles = [], Decisions(), dict.fromkeys(stored["worth"], "")
    for row in stored["results"]:
        result = Result(row["student"], row["notes"], row["exercises"], row["file"])
        if change := row.get("adjustment"):
            decisions |= adjusted(result, change)
        for item in result.exercises:
            blank = not item.answer and item.comment == NO_ANSWER
            mark, comment = (0, NO_ANSWER) if blank else (None, "")
            if item.mark != mark:
                decisions[about("mark", result, item)], item.mark = item.mark, mark
            if item.comment != comment:
                decisions[about("comment", result, item)], item.comment = item.comment, comment
            if ACCUSED in item.messages:  # its points were taken away, and not stored
                item.messages = [GRADE_AGAIN]
            if item.name and item.title:
                titles[item.name] = item.title
        results.append(result)
    standing = {what: value for what, value in decisions.items() if value is not None}
    return stored | {"results": results, "decisions": standing, "titles": titles}


def adjusted(result: Result, change: float) -> Decisions:
    """A lowered score was a penalty. A raised one was a total, or a bonus if marks were still to come."""
    marked = all(item.points is not None for item in result.exercises)
    if not result.exercises or (change > 0 and marked):
        score, penalty = round((result.tally or 0) + change, 6), None
    else:
        score, penalty = None, round(-change, 6) or None
    return {about("score", result): score, about("penalty", result): penalty}
