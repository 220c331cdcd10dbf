"""The instructor's plans, against the minutes and the prerequisites that the chapters state."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest

from qmml_teach.course import notebooks, sheets
from qmml_teach.course.layout import part_name
from qmml_teach.course.site.slides.pacing import read_plan

BOOK = Path(__file__).resolve().parents[2] / "book"
PAGE = (BOOK / "teaching/plans.md").read_text(encoding="utf-8")
SECTIONS = {part.partition("\n")[0]: part for part in PAGE.split("\n## ")}
TIMED = ["A term of twelve weeks", "A two-day workshop", "Three hours on kernel methods"]


def text(path):
    return path.read_text(encoding="utf-8")


def links(words, folder=BOOK / "teaching"):
    return [(folder / target).resolve() for target in re.findall(r"\]\(([^)#]+)", words)]


def chapters(*paths):
    """Those chapters. A day's page stands for all of its own."""
    days = [path.parent for path in paths if path.name == "index.md"]
    return {path for path in paths if path.suffix == ".ipynb"} | {
        one for day in days for one in day.glob("*.ipynb")
    }


def days(words):
    """The pages of the days in words such as "Days 0 to 4, and Day 6"."""
    ranges = re.findall(r"Days? (\d+)(?: to (\d+))?", words)
    numbers = [k for first, last in ranges for k in range(int(first), int(last or first) + 1)]
    return [BOOK / part_name(k) / "index.md" for k in numbers]


@cache
def opening(chapter):
    """What the chapter needs, and its minutes."""
    first = notebooks.read(chapter).cells[0].source
    needs, minutes = re.search(
        r"\*\*Before you start:\*\*(.*?)\*\*Time:\*\* about (\d+)", first, re.S
    ).groups()
    whole_day = set(chapter.parent.glob("*.ipynb")) if "the rest of Day" in needs else set()
    return chapters(*links(needs, chapter.parent)) | whole_day, int(minutes)


def taught(path):
    """The chapters that a link covers: those that are read, or those of a class."""
    if path.parent.name != "teaching":
        return chapters(path)
    if not (page := BOOK / path.stem / "index.md").exists():  # a second session
        covered = re.search(r"(?s)They cover (.*?)Students need", text(path))[1]
        return chapters(*links(covered))
    core = re.findall(r"(?m)^\| (.*?) \| \d+ \|.*\(\d+ minutes\)", text(page))
    return chapters(*links(" ".join(core), page.parent))


def unmet(assumed, steps):
    """The chapters that come before something which they need. Each step is a list of links."""
    known, early = chapters(*assumed), set()
    for step in steps:
        new = set().union(*map(taught, step))
        known |= new
        early |= {chapter for chapter in new if opening(chapter)[0] - known}
    return early


@cache
def exercise_minutes():
    solved = (notebooks.read(path) for path in BOOK.parent.glob("solutions/*.ipynb"))
    statements = {number: cells[0].source for sheet in solved for number, _, cells in sheets.exercises(sheet)}
    found = {number: re.search(r"(\d+) minutes", words) for number, words in statements.items()}
    return {number: int(stated[1]) for number, stated in found.items() if stated}


def minutes(cell):
    """What a cell says that it takes, or else what its classes, chapters or exercises do."""
    if stated := re.search(r"\((\d+) minutes\)", cell):
        return int(stated[1])
    classes = sum(read_plan(text(path))[-1].end for path in links(cell) if path.parent.name == "teaching")
    reading = sum(opening(chapter)[1] for chapter in chapters(*links(cell)))
    return classes + reading + sum(exercise_minutes()[number] for number in re.findall(r"\d+\.\d+", cell))


def tables(section):
    """Each table's rows, without its header."""
    found = re.findall(r"(?m)(?:^\|.*\n)+", SECTIONS[section])
    return [
        [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]] for table in found
    ]


def clock(time):
    hours, rest = time.split(":")
    return 60 * int(hours) + int(rest)


def test_the_length_of_the_course():
    def hours(pattern):
        return round(sum(opening(chapter)[1] for chapter in BOOK.glob(f"{pattern}/*.ipynb")) / 60)

    assert f"take {hours('day*')} hours to work through" in PAGE
    assert f"the case studies take {hours('studies')} hours more" in PAGE


@pytest.mark.parametrize("plan", TIMED)
def test_a_plans_minutes_add_up(plan):
    total = 0
    for rows in tables(plan):
        lengths = []
        for _, *cells, stated in rows:
            parts = list(filter(None, map(minutes, cells)))
            assert stated == " + ".join(map(str, parts)) + f" = {sum(parts)}" * (len(parts) > 1)
            lengths.append(sum(parts))
        if ":" in rows[0][0]:
            assert [clock(after[0]) - clock(row[0]) for row, after in pairwise(rows)] == lengths[:-1]
        else:
            assert [row[0] for row in rows] == [str(week) for week in range(1, 13)]
        total += sum(lengths)
    assert f"That is {round(total / 60)} hours in all" in SECTIONS[plan]


@pytest.mark.parametrize("plan", TIMED)
def test_a_plan_teaches_what_a_chapter_needs_first(plan):
    assumed = days(re.search(r"\*\*Assumes:\*\*(.*)", SECTIONS[plan])[1])
    steps = [links(" ".join(row)) for rows in tables(plan) for row in rows]
    assert any(steps) and not unmet(assumed, steps)


def test_the_term_names_the_chapters_that_it_leaves_out_and_its_cuts_are_safe():
    (rows,) = tables(TIMED[0])
    read = chapters(*links(" ".join(row[2] for row in rows)))
    left_out = re.search(r"(?s)\*\*Left out:\*\*(.*?)\n\n", SECTIONS[TIMED[0]])[1]
    assert set(links(left_out)) == set(BOOK.glob("day*/*.ipynb")) - read
    lighter = [links(row[1] if row[0] == "8" else " ".join(row)) for row in rows if row[0] != "10"]
    assert not unmet([], lighter)


def classes(words):
    return [[BOOK / "teaching" / f"{page.parent.name}.md"] for page in days(words)]


@pytest.mark.parametrize("row", tables("The full workshop")[0], ids=lambda row: row[0])
def test_the_formats_of_the_full_workshop(row):
    _, assumed, in_class, exercises, hours, _ = row
    in_all = sum(read_plan(text(guide))[-1].end + 60 * int(exercises) for (guide,) in classes(in_class))
    assert in_all == 60 * int(hours) and not unmet(days(assumed), classes(in_class))


def test_a_plan_that_skips_day_4_is_noticed():
    early = unmet(days("Days 0 to 3"), classes("Days 5 to 10"))
    assert {chapter.parent.name for chapter in early} == {"day05", "day06", "day08"}
