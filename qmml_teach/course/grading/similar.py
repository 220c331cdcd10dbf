"""Answers that are the same beyond chance. They are listed for the instructor, and never change a mark."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from nbgrader.utils import is_solution
from scipy.cluster.hierarchy import DisjointSet

from .assignment import Assignment
from .decisions import Value
from .gradebook import Gradebook, column
from .results import Result

RUN = 5  # words in a row make one piece of an answer
FEWEST = {"code": 25, "text": 8}  # pieces; two people may well write a shorter answer alike
ALIKE = 0.8  # the share of their pieces that two answers must have in common
SOLUTION = "the solutions"
COLUMNS = ["student", "other", "exercises", "count", "most_alike_percent"]
Pieces = frozenset[tuple[str, ...]]


class Match(NamedTuple):
    """Students who share the answer to an exercise. A `natural` answer is no reason to list them."""

    students: frozenset[str]
    exercise: str
    likeness: float = 1
    natural: bool = False


def groups(
    book: Gradebook, assignment: Assignment, also: list[tuple[str, frozenset[str]]]
) -> list[list[Value]]:
    """A row for each group that shares answers. Whole notebooks come first, then the most copies."""
    whole = list(_whole_copies(book.results, assignment))
    matches = whole + [Match(students, name) for name, students in also if len(students) > 1]
    matches += [
        match for name in book.worth for kind in FEWEST for match in _matches(book, assignment, name, kind)
    ]
    rows: list[tuple[tuple[bool, int], list[Value]]] = []
    for group in dict.fromkeys(match.students for match in matches if not match.natural):
        shared = [match for match in matches if group <= match.students]
        names = [column(name) for name in book.worth if any(match.exercise == name for match in shared)]
        first, *others = sorted(group, key=lambda student: (student == SOLUTION, student))
        percent = round(100 * max(match.likeness for match in shared))
        rank = any(match.students == group for match in whole), len(names) * len(others)
        rows.append((rank, [first, ", ".join(others), " ".join(names), len(names), percent]))
    return [row for _, row in sorted(rows, key=lambda ranked: ranked[0], reverse=True)]


def _whole_copies(results: list[Result], assignment: Assignment) -> Iterator[Match]:
    """Students whose work is the same letter for letter, even if no single answer is long."""
    given = _pieces([cell.source for cell in assignment.sheet.cells], "text")
    authors = defaultdict(set)
    for result in results:
        work = [(item.name, kind, text) for item in result.exercises for kind, text in item.work]
        authors[tuple(part for part in work if part[1] in FEWEST)].add(result.student)
    for parts, students in authors.items():
        fewest = min((FEWEST[kind] for _, kind, _ in parts), default=1)
        if len(students) > 1 and len(_pieces([text for *_, text in parts], "text") - given) >= fewest:
            yield from (Match(frozenset(students), name) for name, _, _ in parts)


def _matches(book: Gradebook, assignment: Assignment, name: str, kind: str) -> Iterator[Match]:
    cells = [
        pair
        for owner, *pair in zip(assignment.owners, assignment.master.cells, assignment.sheet.cells)
        if owner == name
    ]
    texts = [blank.source for _, blank in cells]
    # What the sheet itself shows, such as code with a planted bug, is nobody's answer.
    given = _pieces([*texts, *re.findall(r"```\w*\n(.*?)```", "\n".join(texts), re.DOTALL)], kind, 0)
    solution = [
        cell.source
        for cell, _ in cells
        if is_solution(cell) and (cell.cell_type == "code") == (kind == "code")
    ]
    model, answers = _pieces(solution, kind) - given, {}
    for result in book.results:
        work = [
            text for item in result.exercises if item.name == name for sort, text in item.work if sort == kind
        ]
        if len(pieces := _pieces(work, kind) - given) >= FEWEST[kind]:
            answers[result.student] = pieces
    for student, pieces in answers.items():
        if (likeness := _likeness(pieces, model)) >= ALIKE:
            yield Match(frozenset([student, SOLUTION]), name, likeness)
    linked, closest = DisjointSet(answers), dict.fromkeys(answers, 0.0)
    for one, other in combinations(answers, 2):
        if (likeness := _likeness(answers[one], answers[other])) >= ALIKE:
            linked.merge(one, other)
            closest[one] = max(closest[one], likeness)
    for group in linked.subsets():
        if len(group) > 1:
            # Code that a large part of the class has written is the natural answer. Prose never is.
            natural = kind == "code" and len(group) > max(5, len(answers) / 3)
            yield Match(frozenset(group), name, max(closest[student] for student in group), natural)


def _likeness(one: Pieces, other: Pieces) -> float:
    """The share of the shorter answer that is in the longer, so that padding a copy does not hide it."""
    shorter, longer = sorted([len(one), len(other)])
    return len(one & other) / max(shorter, longer / 2)


def _pieces(sources: Iterable[str], kind: str, fewest_lines: int = 2) -> Pieces:
    if kind == "text":
        words = re.findall(r"\w+", " ".join(sources).casefold())
    else:
        statements = [statement for source in sources for statement in _statements(source)]
        nodes = [node for statement in statements for node in ast.walk(statement)]
        lines = sum(isinstance(node, ast.stmt) and not isinstance(node, ast.FunctionDef) for node in nodes)
        words = [word for statement in statements for word in _words(statement)] * (lines >= fewest_lines)
    return frozenset(zip(*(words[k:] for k in range(RUN))))


def _statements(source: str) -> list[ast.stmt]:
    """The code without its comments, docstrings, imports and printing."""

    class Bare(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
            idle = isinstance(node.value, ast.Constant) or ast.unparse(node).startswith("print(")
            return None if idle else node

        def visit_Import(self, node: ast.AST) -> None:
            return None

        visit_ImportFrom = visit_Import

    try:
        return Bare().visit(ast.parse(re.sub(r"^\s*[%!].*", "", source, flags=re.MULTILINE))).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _words(node: ast.AST) -> Iterator[str]:
    """The code's structure, in which all names of variables are alike."""
    detail = repr(node.value) if isinstance(node, ast.Constant) else getattr(node, "attr", "")
    yield f"{type(node).__name__} {detail}"
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr_context):
            yield from _words(child)
