"""Sharing the minutes of a teaching guide's plan among the slides of its deck."""

import re
from itertools import pairwise
from typing import NamedTuple

from ...layout import CourseError
from .markup import Slide


class Row(NamedTuple):
    """A row of the plan: its first and last minute, and what happens."""

    start: int
    end: int
    words: str


def read_plan(guide: str) -> list[Row]:
    """The rows of the table under "The hour", or under "The session" for a class of another length."""
    section = re.search(r"## The (?:hour|session)\n(.*?)(?:\n## |\Z)", guide, flags=re.DOTALL)
    table = section[1] if section else ""
    rows = re.findall(r"^\| *(\d+) *[–-] *(\d+) *\|([^|]*)", table, flags=re.MULTILINE)
    return [Row(int(start), int(end), words.strip()) for start, end, words in rows]


def pause_seconds(slide: Slide) -> int:
    """The time that a pause states in its title, or else 0."""
    stated = re.search(r"\((\d+) minutes?\)", slide.title)
    return 60 * int(stated[1]) if stated and slide.kind == "pause" else 0


def pace(slides: list[Slide], plan: list[Row]) -> None:
    """Give each slide its seconds, and note the minutes on each marked one. This needs marks and a plan."""
    starts = {k: _row(slide, plan).start for k, slide in enumerate(slides) if slide.mark and plan}
    if not starts:
        return
    starts = {0: plan[0].start} | starts | {len(slides): plan[-1].end}
    for (first, start), (last, end) in pairwise(starts.items()):
        part = slides[first:last]
        sharing = [slide for slide in part if not pause_seconds(slide)]
        spare = 60 * (end - start) - sum(map(pause_seconds, part))
        if spare < len(sharing):
            raise CourseError(
                f"slide '{part[0].title}': The plan gives minutes {start} to {end} to the slides from here "
                "to the next mark, which is too little. Check the marks' order and the pauses' minutes."
            )
        for slide in part:
            slide.seconds = pause_seconds(slide)
        sharing = sharing or part
        for k, slide in enumerate(sharing):
            slide.seconds += (spare + k) // len(sharing)  # whole seconds that add up to `spare`
        if part[0].notes:
            part[0].notes.insert(0, f"<p><strong>Minutes {start}–{end}.</strong></p>")


def _row(slide: Slide, plan: list[Row]) -> Row:
    found = [row for row in plan if re.search(rf"{re.escape(slide.mark)}(?!\d)", row.words)]
    if len(found) != 1:
        listing = "".join(f"\n  - {row.words}" for row in plan)
        raise CourseError(
            f"slide '{slide.title}': {len(found)} rows of the guide's plan hold the words '{slide.mark}', "
            f"and exactly one must. Its rows are:{listing}"
        )
    return found[0]
