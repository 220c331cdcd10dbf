"""From Markdown to slides, and every deck and guide against its chapters."""

import re
from itertools import accumulate, pairwise
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from qmml_teach.course import notebooks, sheets
from qmml_teach.course.layout import STUDIES, CourseError, part_number, parts_in
from qmml_teach.course.site.slides.decks import write_decks
from qmml_teach.course.site.slides.markup import parse
from qmml_teach.course.site.slides.pacing import pace, pause_seconds, read_plan

ROOT = Path(__file__).parents[3]
DAYS = parts_in(ROOT / "book")
DECKS = sorted(path.stem for path in ROOT.glob("slides/*.md"))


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


def test_one_line_of_an_output():
    chapter = new_notebook(cells=[new_code_cell(outputs=[new_output("stream", text="a: 1\nb: 2\n")])])
    (line,) = parse("# Day\n\n![line: b:](day01/a)", {"day01/a": chapter})[0].columns[0]
    assert '<pre class="output">b: 2</pre>' in line


@pytest.mark.parametrize(
    "block, message",
    [
        ("![a level line](day01/a)", "(?s)line 3: 0 of .*A rising line"),
        ("![line](day01/a)", "2 of the chapter's figures"),
        ("![output: RMSE](day01/a)", "0 of the chapter's outputs"),
        ("![line: RMSE](day01/a)", "0 of the chapter's printed lines"),
        ("![rising](day01/b)", "no chapter 'day01/b'"),
        ("See ![rising](day01/a)", "paragraph of its own"),
        ("Text\nNotes: would be shown to the class", "blank lines"),
    ],
)
def test_a_mistake_stops_the_build(block, message):
    with pytest.raises(CourseError, match=message):
        slides(f"# Day\n\n{block}")


def test_a_topic_lasts_until_the_next():
    deck = slides("# Day\n\n## A\n\n<!-- topic: Glass -->\n\n## B\n\n## C\n\n<!-- topic: -->\n")
    assert [slide.topic for slide in deck] == ["", "Glass", "Glass", ""]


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
    assert set(re.findall(rf"[Ee]xercises? \**({part_number(day)}\.\d+)", deck + guide)) <= known


GUIDE = "## The hour\n\n| 0–7 | Start; **Exercise 1.1** |\n| 7–20 | **Exercise 1.10** |\n| 20–50 | End |\n"
MARKED = (
    "# Day\n\n## Pause: a (4 minutes)\n\n## B\n\n## Pause: c (13 minutes)\n\n<!-- plan: 1.10 -->\n\n"
    "## D\n\nNotes: Last.\n\n<!-- plan: End -->\n"
)


def build(folder, deck, guide):
    for name, text in ("slides", deck), ("book/teaching", guide):
        if text:
            (folder / name).mkdir(parents=True)
            (folder / name / "day01.md").write_text(text, encoding="utf-8")
    write_decks([folder / "slides/day01.md"], {}, folder / "out")
    return (folder / "out/day01.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "deck, guide, seconds",
    [
        (MARKED, GUIDE, [90, 240, 90, 780, 1800]),
        (MARKED.replace("<!-- plan: End -->", ""), GUIDE, [90, 240, 90, 780, 1800]),
        (MARKED.partition("## D")[0], GUIDE, [90, 240, 90, 2580]),
        (MARKED, None, [0] * 5),
        (MARKED, "# A guide with no plan", [0] * 5),
        ("# Day\n\n## Pause: a (4 minutes)", GUIDE, [0] * 2),
    ],
)
def test_the_slides_share_the_plans_minutes(tmp_path, deck, guide, seconds):
    assert re.findall(r'data-timing="(\d+)"', build(tmp_path, deck, guide)) == list(map(str, seconds))


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("plan: End", "plan: Recap", "(?s)day01.md, slide 'D': 0 rows.*- End"),
        ("plan: End", "plan: Exercise", "2 rows"),
        ("plan: End", "plan: Exercise 1.1", "minutes 7 to 0"),
        ("(4 minutes)", "(7 minutes)", "minutes 0 to 7"),
    ],
)
def test_a_deck_that_contradicts_its_plan_stops_the_build(tmp_path, old, new, message):
    with pytest.raises(CourseError, match=message):
        build(tmp_path, MARKED.replace(old, new), GUIDE)


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def paced(day):
    """The day's plan, and its slides by starting minute. Each figure is replaced by its chapter's name."""
    plan = read_plan(read(f"book/teaching/{day}.md"))
    deck = parse(re.sub(r"(?m)^!\[.*\]\((.*)\)$", r"from:\1", read(f"slides/{day}.md")), {})
    pace(deck, plan)
    starts = accumulate((slide.seconds for slide in deck), initial=0)
    return plan, {start / 60: slide for start, slide in zip(starts, deck)}


def numbers(text):
    return set(re.findall(r"\d+\.\d+", text))


@pytest.mark.parametrize("day", DECKS)
def test_the_deck_follows_the_plan(day):
    plan, deck = paced(day)
    assert [0, *(row.end for row in plan)] == [*(row.start for row in plan), 60 if day in DAYS else 90]
    assert [start for start, slide in deck.items() if slide.mark] == [row.start for row in plan]
    pauses = {start: slide for start, slide in deck.items() if slide.kind == "pause"}
    assert {start: (pause_seconds(slide), numbers(slide.title)) for start, slide in pauses.items()} == {
        row.start: (60 * (row.end - row.start), numbers(row.words)) for row in plan if row.words[:2] == "**"
    }
    assert not re.search(r"[Mm]inute\s+\d", read(f"slides/{day}.md")), "the build writes these in the notes"
    named = re.findall(r"[Mm]inute\s+(\d+)", read(f"book/teaching/{day}.md"))
    assert set(map(int, named)) <= {row.start for row in plan}


@pytest.mark.parametrize("day", DAYS)
def test_the_days_page_agrees_with_the_chapters_and_the_plan(day):
    plan, deck = paced(day)
    rows = re.findall(r"(?m)^\| \[.*?\]\((.*?)\.ipynb\) \| (\d+) \|(.*)", read(f"book/{day}/index.md"))
    assert len(rows) == len(list(ROOT.glob(f"book/{day}/*.ipynb")))
    for name, minutes, _ in rows:
        assert f"**Time:** about {minutes} minutes" in read(f"book/{day}/{name}.ipynb")
    if day == STUDIES and not re.search(r"(?mi)^\|.*one-hour core", read(f"book/{day}/index.md")):
        return
    core = {name: int(found[1]) for name, _, text in rows if (found := re.search(r"\((\d+) minutes\)", text))}
    ends = list(accumulate(core.values()))
    assert ends[-1] == 60 and set(ends) <= {row.end for row in plan}
    stretches = dict(zip(core, pairwise([0, *ends])))
    for start, slide in deck.items():
        for name in re.findall(rf"from:{day}/([\w-]+)", str(slide.columns)):
            if name in core and start >= plan[0].end:  # the opening may look ahead
                assert stretches[name][0] <= start < stretches[name][1], slide.title


@pytest.mark.parametrize("day", DECKS)
def test_the_sheet_agrees_with_the_plan(day):
    plan, deck = paced(day)
    sheet = notebooks.read(ROOT / "solutions" / f"{day.removesuffix('b')}.ipynb")
    minutes = {
        number: int(found[1])
        for number, _, cells in sheets.exercises(sheet)
        if (found := re.search(r"(\d+) minutes", cells[0].source))
    }
    in_class = {number: slide for slide in deck.values() for number in numbers(slide.title) & set(minutes)}
    assert all(pause_seconds(slide) <= 60 * minutes[number] for number, slide in in_class.items())
    homework = numbers(plan[-1].words.partition("homework:")[2])
    on_slide = re.search(r"(?:Homework|At home): exercises (.*?)\.(?!\d)", read(f"slides/{day}.md"))
    assert homework == (numbers(on_slide[1]) if on_slide else set())
    assert homework <= set(minutes)
    if day not in DAYS:  # the sheet's advice is for the first session
        return
    advice = re.search(r"If you have one hour, do (.*?)\.(?!\d)", sheet.cells[0].source)
    hour = numbers(advice[1]) if advice else set(minutes)
    assert hour >= homework | set(in_class) and sum(minutes[number] for number in hour) <= 60


@pytest.mark.parametrize("day", DECKS)
def test_no_pause_goes_on_to_reveal_an_answer(day):
    pauses = [slide for slide in paced(day)[1].values() if slide.kind == "pause"]
    assert not [slide.title for slide in pauses if "data-fragment-index" in str(slide.columns)]


def test_the_studies_slides_name_their_study():
    deck = paced(STUDIES)[1].values()
    titles = {
        path.stem: notebooks.read(path).cells[0].source.partition("\n")[0].removeprefix("# ")
        for path in ROOT.glob("book/studies/*.ipynb")
    }
    for slide in deck:
        assert {titles[name] for name in re.findall(r"from:studies/([\w-]+)", str(slide.columns))} <= {
            slide.topic
        }
    assert {slide.topic for slide in deck} == {"", *titles.values()}
    assert sum(not slide.topic for slide in deck) == 3  # the title, the list of studies, and the close
