"""From Markdown to slides, and every deck and guide against its chapters."""

import re
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from qmml_teach.course import notebooks, sheets
from qmml_teach.course.layout import CourseError
from qmml_teach.course.site.slides.decks import write_decks
from qmml_teach.course.site.slides.markup import parse

ROOT = Path(__file__).parents[3]
DAYS = sorted(path.name for path in ROOT.glob("book/day*"))


def figure(alt, png):
    shown = new_output("display_data", {"image/png": png})
    return new_code_cell(metadata={"mystnb": {"image": {"alt": alt}}}, outputs=[shown])


PRINTS = new_code_cell(outputs=[new_output("stream", text="MAE < 3"), new_output("stream", text=".4\n")])
CHAPTER = new_notebook(cells=[figure("A rising line", "AAAA"), figure('A "falling" line', "BBBB"), PRINTS])


def slides(source):
    return parse(source, {"day01/a": CHAPTER})


def test_headings_columns_steps_and_notes():
    title, pause = slides(
        "# Day\n\n## Pause: try\n\n```python\n# not a heading\n```\n\n|||\n\n. . .\n\n$a<b_1 * c_1$\n\n"
        "Notes: First.\n\nSecond."
    )
    assert (title.kind, pause.kind) == ("title", "pause")
    (code,), (maths,) = pause.columns
    assert "not a heading" in code and "fragment" not in code
    assert r"\(a&lt;b_1 * c_1\)" in maths and "fragment" in maths
    assert "".join(pause.notes).split() == ["<p>", "First.</p>", "<p>Second.</p>"]


def test_figures_and_outputs_come_from_the_chapter():
    image, output = slides("# Day\n\n![falling](day01/a)\n\n![output: MAE](day01/a)")[0].columns[0]
    assert 'base64,BBBB" alt="A &quot;falling&quot; line"' in image and "MAE &lt; 3.4" in output


@pytest.mark.parametrize(
    "block, message",
    [
        ("![a level line](day01/a)", "(?s)line 3: 0 of .*A rising line"),
        ("![line](day01/a)", "2 of the chapter's figures"),
        ("![output: RMSE](day01/a)", "0 of the chapter's outputs"),
        ("![rising](day01/b)", "no chapter 'day01/b'"),
        ("See ![rising](day01/a)", "paragraph of its own"),
        ("Text\nNotes: would be shown to the class", "blank lines"),
    ],
)
def test_a_mistake_stops_the_build(block, message):
    with pytest.raises(CourseError, match=message):
        slides(f"# Day\n\n{block}")


def test_a_deck_needs_only_its_own_folder(tmp_path):
    (source := tmp_path / "day01.md").write_text("# Day 1\n\n![rising](day01/a)")
    index = write_decks([source], {Path("book/day01/a.ipynb"): CHAPTER}, tmp_path / "out")
    links = re.findall(
        r'(?:src|href)="(?!data:)([^"]+)', index.read_text() + (index.parent / "day01.html").read_text()
    )
    assert len(links) == 7 and all((index.parent / link).is_file() for link in links)


@pytest.mark.parametrize("day", DAYS)
def test_each_day_has_a_deck_and_a_guide_that_name_real_exercises(day):
    deck, guide = (
        (ROOT / folder / f"{day}.md").read_text(encoding="utf-8") for folder in ("slides", "book/teaching")
    )
    assert "\n## Pause:" in deck and f"slides/{day}.html" in guide
    for heading in "The hour", "What to type live", "Common misconceptions", "What to cut", "Marking":
        assert f"\n## {heading}\n" in guide
    known = {number for number, _, _ in sheets.exercises(notebooks.read(ROOT / "exercises" / f"{day}.ipynb"))}
    assert set(re.findall(rf"[Ee]xercises? \**({int(day[3:])}\.\d+)", deck + guide)) <= known
