"""One student's feedback, as a page or as a notebook. Neither runs or loads what the student wrote."""

import html
import re
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat.v4 import new_markdown_cell, new_notebook, new_raw_cell

from .. import notebooks
from ..pages import render
from .results import Result

LAYOUT = re.compile("display|mathvariant|stretchy|fence|form|accent|width|linethickness|columnalign")
LONGEST_FORMULA = 2000


def page(result: Result, title: str, total: float) -> str:
    """Self-contained HTML."""
    return render(
        "feedback.html", result=result, title=title, total=total, told=_told(result), markdown=as_html
    )


def notebook(result: Result, title: str, total: float) -> str:
    """The same in text cells, for a platform that returns feedback under the name of the student's file."""
    cells = [new_markdown_cell(f"# Feedback on {title}: {result.score:g} of {total:g} points")]
    cells += map(new_raw_cell, filter(None, [*_told(result), result.comment]))
    for item in result.exercises:
        points = "not marked" if item.points is None else f"{item.points:g} of {item.worth:g}"
        cells.append(new_markdown_cell(f"## {item.name} {item.title} ({points})"))
        for kind, content in item.work:
            if kind == "image":
                cells.append(
                    new_markdown_cell(f"![A figure](data:image/png;base64,{''.join(content.split())})")
                )
            elif kind == "text":  # with a space, a tag is no tag and a picture is a link
                cells.append(new_markdown_cell(re.sub(r"<(?=[A-Za-z/!?])|!(?=\[)", r"\g<0> ", content)))
            else:
                cells.append(new_raw_cell(content))
        cells += [new_raw_cell(f"FEEDBACK: {words}") for words in [*item.messages, item.comment] if words]
    return notebooks.as_text(new_notebook(cells=cells))


def _told(result: Result) -> list[str]:
    """What the student is told of their files and of the instructor's decisions. No suspicion is among it."""
    told = ["This work could not be graded by the checks."] * (not result.exercises) + result.told
    return told + result.decided


def as_html(text: str) -> Markup:
    """HTML that the student typed shows as text, and a picture as its address.

    >>> as_html("*a* <b>")
    Markup('<p><em>a</em> &lt;b&gt;</p>\\n')
    """
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    markdown.use(
        dollarmath_plugin, renderer=_mathml, double_inline=True, allow_labels=False, allow_digits=False
    )
    markdown.use(amsmath_plugin, renderer=lambda tex: _mathml(tex, {"display_mode": True}))
    return Markup(markdown.render(text))


def _mathml(tex: str, options: dict[str, bool]) -> str:
    try:
        if len(tex) > LONGEST_FORMULA or "command" in tex or "\\def" in tex:  # a macro can grow without end
            raise ValueError
        formula = convert_to_element(tex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter has a kind for each slip, and they share no base
        return f"<code>{html.escape(tex)}</code>"
    for element in formula.iter():  # its own serialiser would let \text{<script>} through
        element.text = html.unescape(element.text or "")
        element.attrib = {name: value for name, value in element.attrib.items() if LAYOUT.fullmatch(name)}
    return tostring(formula, encoding="unicode")
