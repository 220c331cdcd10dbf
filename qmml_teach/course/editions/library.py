"""Finding the library's code by name. It is parsed, since importing it would hold the lab up for seconds."""

import ast
import re
from dataclasses import dataclass
from functools import cache

from ..layout import PACKAGE

AUTODOC = re.compile(r"^```\{eval-rst\}\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass
class Definition:
    """A function or class."""

    module: str
    name: str
    summary: str
    source: str


@cache
def definitions(module: str) -> dict[str, Definition]:
    """The public functions and classes of a module, or those that a package hands on."""
    path = PACKAGE.parent.joinpath(*module.split("."))
    files = path / "__init__.pyi", path / "__init__.py", path.with_suffix(".py")
    text = next((file.read_text(encoding="utf-8") for file in files if file.is_file()), "")
    found, lines = {}, text.splitlines()
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            start = min(part.lineno for part in [node, *node.decorator_list])
            summary = (ast.get_docstring(node) or "").partition("\n\n")[0]
            source = "\n".join(lines[start - 1 : node.end_lineno])
            found[node.name] = Definition(module, node.name, summary, source)
        elif isinstance(node, ast.ImportFrom) and path.is_dir() and node.level == 1 and node.module:
            if node.module.startswith("_"):  # a private half
                continue
            inner = definitions(f"{module}.{node.module}")
            found |= {alias.name: inner[alias.name] for alias in node.names if alias.name in inner}
    return found


def listed(text: str) -> dict[str, Definition]:
    """What the autodoc directives in some text show, by the name under which they show it."""
    found: dict[str, Definition] = {}
    for kind, name in re.findall(r"^\.\. auto(\w+):: (qmml_teach\S*)", text, re.MULTILINE):
        module, _, member = (name, "", "") if kind == "module" else name.rpartition(".")
        found |= {f"{module}.{key}": item for key, item in definitions(module).items() if member in ("", key)}
    return found


def written_out(text: str) -> str:
    """The library's page for JupyterLab, which has no autodoc: each name with its source."""

    def entries(block: re.Match[str]) -> str:
        return "\n\n".join(
            f"### `{name}`\n\n{item.summary}\n\n````python\n{item.source}\n````"
            for name, item in listed(block[1]).items()
        )

    return AUTODOC.sub(entries, text)
