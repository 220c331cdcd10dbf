"""Showing the library's real source code in a notebook."""

import ast
import inspect
import textwrap
from typing import Any


class Source(str):
    """Python source that a notebook shows highlighted.

    >>> Source("x = 1")._repr_markdown_().splitlines()
    ['````python', 'x = 1', '````']
    """

    def _repr_markdown_(self) -> str:
        return f"````python\n{self}\n````"


def show_source(*objects: Any, docstrings: bool = False) -> Source:
    """The source of some functions or classes. Make it the last line of a cell.

    >>> from qmml_teach.kernels import linear
    >>> print(show_source(linear))
    def linear(X: ArrayLike, Z: ArrayLike | None = None) -> np.ndarray:
        X, Z = as_rows(X, Z)
        require_memory(len(X), len(Z))
        return X @ Z.T
    """
    sources = [textwrap.dedent(inspect.getsource(thing)).rstrip() for thing in objects]
    return Source("\n\n\n".join(sources if docstrings else map(_without_docstrings, sources)))


def _without_docstrings(source: str) -> str:
    dropped: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            first = node.body[0]
            dropped.update(range(first.lineno, (first.end_lineno or first.lineno) + 1))
    return "\n".join(line for number, line in enumerate(source.splitlines(), 1) if number not in dropped)
