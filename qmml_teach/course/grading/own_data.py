"""Exercises on data that are drawn from the student's name, which a copied sheet carries with it."""

import re
from collections import defaultdict

from ..checks import plain_name
from .assignment import Assignment
from .results import Result

TYPED = re.compile(r"""^student\s*=\s*(["'])(.*)\1""", re.MULTILINE)


def note_shared_names(results: list[Result], assignment: Assignment) -> list[tuple[str, frozenset[str]]]:
    """Each exercise with the students who typed one name in it. Whose name it is, only a person can tell."""
    cells = assignment.master.cells
    personal = {owner for owner, cell in zip(assignment.owners, cells) if "own_rng(" in cell.source}
    examples = {plain_name(name) for cell in cells for _, name in TYPED.findall(cell.source)}
    users: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        for item in result.exercises:
            typed = TYPED.findall("\n".join(text for kind, text in item.work if kind == "code"))
            if item.name in personal and typed and (name := plain_name(typed[-1][1])):
                users[item.name, name].append(result)
    for (exercise, name), sharing in users.items():
        whose = "name from the solutions" if name in examples else "same name as another student"
        for result in sharing if name in examples or len(sharing) > 1 else []:
            result.note(f"typed the {whose} ({exercise})")
    return [(exercise, frozenset(one.student for one in some)) for (exercise, _), some in users.items()]
