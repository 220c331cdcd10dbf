"""From a deck's Markdown to the HTML of its slides."""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ...layout import CourseError
from . import figures

NOTES, COLUMN, STEP = "Notes:", "|||", ". . ."
KINDS = {"Pause:": "pause", "Live:": "live"}  # how a heading starts, and the slide's CSS class
MARK = re.compile(r"<!--\s*(plan|topic):(.*)-->\s*")


@dataclass
class Slide:
    """One slide, in HTML. Each column is a list of blocks."""

    title: str
    kind: str
    heading: str
    columns: list[list[str]] = field(default_factory=lambda: [[]])
    notes: list[str] = field(default_factory=list)
    mark: str = ""  # words from the row of the guide's plan that starts here
    topic: str = ""  # shown at its foot, and at that of the slides after it
    seconds: int = 0  # for the pacing timer, which shares the hour evenly among slides that have none


def parse(source: str, chapters: Mapping[str, NotebookNode]) -> list[Slide]:
    """The deck's slides. `chapters` maps a name such as ``day07/03-kernels`` to the executed notebook."""
    markdown = MarkdownIt("commonmark", {"highlight": _highlight}).enable("table")
    markdown.use(dollarmath_plugin, renderer=_maths, double_inline=True)

    def render(node: SyntaxTreeNode) -> str:
        return markdown.renderer.render(node.to_tokens(), markdown.options, {})

    slides: list[Slide] = []
    step = 0
    for node in SyntaxTreeNode(markdown.parse(source)).children:
        text = node.children[0].token.content if node.type in ("paragraph", "heading") else ""  # type: ignore[union-attr]
        try:
            if node.tag in ("h1", "h2"):
                kind = next((kind for start, kind in KINDS.items() if text.startswith(start)), "plain")
                topic = slides[-1].topic if slides else ""
                slides.append(Slide(text, "title" if node.tag == "h1" else kind, render(node), topic=topic))
                step = 0
            elif not slides:
                raise CourseError("A deck must start with a heading, such as '# Day 7: Regression'.")
            elif node.type == "html_block" and (mark := MARK.fullmatch(node.content)):
                setattr(slides[-1], "mark" if mark[1] == "plan" else "topic", mark[2].strip())
            elif slides[-1].notes or text.startswith(NOTES):
                slides[-1].notes.append(render(node).replace(f"<p>{NOTES}", "<p>", 1))
            elif text == COLUMN:
                slides[-1].columns.append([])
            elif text == STEP:
                step += 1
            else:
                slides[-1].columns[-1].append(_block(node, step, chapters, render))
        except CourseError as error:
            raise CourseError(f"line {node.map[0] + 1 if node.map else '?'}: {error}") from None
    if not slides:
        raise CourseError("line 1: The deck is empty. Start it with a heading.")
    return slides


def _block(
    node: SyntaxTreeNode,
    step: int,
    chapters: Mapping[str, NotebookNode],
    render: Callable[[SyntaxTreeNode], str],
) -> str:
    parts = list(node.walk(include_self=False))
    images = [part for part in parts if part.type == "image"]
    lines = {line for part in parts if part.type == "inline" for line in part.content.splitlines()}
    if any(line in (COLUMN, STEP) or line.startswith(NOTES) for line in lines):
        raise CourseError(f"Put blank lines around '{COLUMN}' and '{STEP}', and one before '{NOTES}'.")
    if not images:
        content = render(node)
    elif node.type != "paragraph" or len(node.children[0].children) > 1:
        raise CourseError("A figure must be a paragraph of its own, with blank lines around it.")
    elif (name := str(images[0].attrs["src"])) not in chapters:
        raise CourseError(f"There is no chapter '{name}'. Name one like this: day07/03-kernels")
    else:
        content = figures.find(chapters[name], images[0].content)
    classes = "block figure" if content.startswith("<figure>") else "block"
    if step:
        return f'<div class="{classes} fragment" data-fragment-index="{step}">{content}</div>'
    return f'<div class="{classes}">{content}</div>'


def _highlight(code: str, language: str, _: str) -> str:
    formatter = HtmlFormatter(nowrap=True, noclasses=True, style="default")
    return highlight(code, PythonLexer(), formatter) if language == "python" else ""


def _maths(tex: str, options: dict[str, bool]) -> str:
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(html.escape(tex))
